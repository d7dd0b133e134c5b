"""Kueue, for Jobs that ask for GPUs. It counts quota and knows nothing of nodes.

Each ClusterQueue takes the jobs whose queue has its name, oldest first, and passes over one that
does not fit. There are no cohorts, priorities or preemptions.
"""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Annotated

from msgspec import Meta, field

from holdover.model import config
from holdover.model.clock import earliest
from holdover_sandbox.kube import manifests
from holdover_sandbox.kube.api import Manifest
from holdover_sandbox.kube.manifests import GPU
from holdover_sandbox.kube.pods import has_condition
from holdover_sandbox.kube.settling import Snapshot, count_of
from holdover_sandbox.owners.controllers import Controller, controlled_by, define
from holdover_sandbox.owners.jobs import QUEUE_LABEL, SUBMITTED, state_of
from holdover_sandbox.owners.owner import Surroundings
from holdover_sandbox.scenario_fields import Name

_GROUP = "kueue.x-k8s.io"
_JOB_UID = f"{_GROUP}/job-uid"
_POD_SET = f"{_GROUP}/podset"
# An evicted Workload is put back in line by another controller than the one that admits.
_TO_REQUEUE = timedelta(seconds=1)


class Flavor(config.Section, frozen=True):
    """A ResourceFlavor in a scenario file, with its quota."""

    name: Name
    gpus: Annotated[int, Meta(ge=0, le=9999)]
    node_labels: dict[str, str] = field(default_factory=dict)


class ClusterQueue(config.Section, frozen=True):
    """A ClusterQueue in a scenario file."""

    name: Name
    flavors: Annotated[tuple[Flavor, ...], Meta(min_length=1)]


class Section(config.Section, frozen=True):
    """`kueue` in a scenario file."""

    cluster_queues: tuple[ClusterQueue, ...] = ()


class Kueue(Controller):
    """The simulated Kueue."""

    section: Section

    def __init__(self, section: Section, around: Surroundings) -> None:
        super().__init__(section, around)
        self._api = around.plane.cluster
        self._line: list[str] = []  # Workloads, oldest first: their timestamps are whole seconds
        self._requeue_at: dict[str, datetime] = {}
        self._policies = {queue.name: "None" for queue in section.cluster_queues}
        self._jumps = 0

    def add_capacity(self) -> None:
        define(self._api, {f"Workload.{_GROUP}": ("v1beta2",)}, namespaced=True)
        kinds = {f"{kind}.{_GROUP}": ("v1beta2",) for kind in ("ClusterQueue", "ResourceFlavor")}
        define(self._api, kinds, namespaced=False)
        queues = self.section.cluster_queues
        for name, flavor in {one.name: one for queue in queues for one in queue.flavors}.items():
            self._create("ResourceFlavor", {"name": name}, spec={"nodeLabels": flavor.node_labels})
        for queue in queues:
            quotas = [
                {"name": one.name, "resources": [{"name": GPU, "nominalQuota": str(one.gpus)}]}
                for one in queue.flavors
            ]
            groups = [{"coveredResources": [GPU], "flavors": quotas}]
            spec = {"stopPolicy": "None", "resourceGroups": groups}
            self._create("ClusterQueue", {"name": queue.name}, spec=spec)

    def add_objects(self) -> None:
        self.catch_up()

    def next_due(self) -> datetime | None:
        return earliest(super().next_due(), *self._requeue_at.values())

    def step(self, cluster: Snapshot) -> bool:
        now = self.around.clock.now()
        for name in [name for name, at in self._requeue_at.items() if at <= now]:
            del self._requeue_at[name]
            self._set_status(self._api.get("Workload", name), Requeued=("True", "Reactivated"))
        return super().step(cluster)

    def figures(self) -> Mapping[str, float]:
        policies = [one["spec"]["stopPolicy"] for one in self._api.list("ClusterQueue")]
        return {"queuesLeftHeld": len(policies) - policies.count("None"), "placesLost": self._jumps}

    def reconcile(self, cluster: Snapshot) -> bool:
        queues = {one["metadata"]["name"]: one for one in self._api.list("ClusterQueue")}
        self._tell_of_policies(queues)
        workloads = {one["metadata"]["labels"][_JOB_UID]: one for one in self._api.list("Workload")}
        for job in sorted(self._api.list("Job", labels=QUEUE_LABEL), key=_age):
            workload = workloads.get(job["metadata"]["uid"])
            if workload is None:
                self._add_workload(job)
                return True
            queue = queues.get(workload["spec"]["queueName"])
            policy = queue["spec"]["stopPolicy"] if queue else "Hold"
            if self._tend_workload(workload, job, policy) or self._tend_job(job, workload):
                return True
        in_line = sorted(workloads.values(), key=lambda w: self._line.index(w["metadata"]["name"]))
        return any(self._admit_next(queue, in_line) for queue in queues.values())

    def _add_workload(self, job: Manifest) -> None:
        metadata, spec = job["metadata"], job["spec"]
        name = f"job-{metadata['name']}"
        pod_set = {"name": "main", "count": spec["parallelism"], "template": spec["template"]}
        self._create(
            "Workload",
            {
                "name": name,
                "labels": {_JOB_UID: metadata["uid"]},
                "ownerReferences": controlled_by(job, "batch/v1", "Job"),
            },
            spec={
                "active": True,
                "queueName": metadata["labels"][QUEUE_LABEL],
                "podSets": [pod_set],
            },
            status={},
        )
        self._line.append(name)

    def _tend_workload(self, workload: Manifest, job: Manifest, policy: str) -> bool:
        name, is_active = workload["metadata"]["name"], workload["spec"]["active"]
        has_quota = "admission" in workload["status"]
        if state_of(job) == "failed":
            return self._set_status(workload, {"admission": None}, Finished=("True", "Failed"))
        if has_quota and not has_condition(workload, "Evicted"):
            reason = "ClusterQueueStopped" if is_active else "Deactivated"
            is_evicted = not is_active or policy == "HoldAndDrain"
            return is_evicted and self._set_status(workload, Evicted=("True", reason))
        # The quota is free as soon as no pod is active, though they may still be stopping.
        if has_quota and job["spec"]["suspend"] and not job["status"].get("active"):
            reason = _condition(workload, "Evicted")["reason"]
            pending, out_of_line = ("False", "Pending"), ("False", reason)
            return self._set_status(
                workload, {"admission": None}, QuotaReserved=pending, Requeued=out_of_line
            )
        if is_active and has_condition(workload, "Requeued", "False") and policy != "HoldAndDrain":
            self._requeue_at.setdefault(name, self.around.clock.now() + _TO_REQUEUE)
        return False

    def _tend_job(self, job: Manifest, workload: Manifest) -> bool:
        """Whoever else sets a Job's `suspend`, Kueue sets it back."""
        name, admission = job["metadata"]["name"], workload["status"].get("admission")
        may_run = admission is not None and not has_condition(workload, "Evicted")
        if state_of(job) == "failed" or job["spec"]["suspend"] != may_run:
            return False
        if not may_run:
            self._api.patch("Job", name, {"spec": {"suspend": True}})
        own = workload["spec"]["podSets"][0]["template"]["spec"].get("nodeSelector", {})
        selector = dict.fromkeys(job["spec"]["template"]["spec"].get("nodeSelector", {})) | own
        if may_run:
            flavor = self._api.get("ResourceFlavor", _flavor_of(workload))
            selector |= flavor["spec"].get("nodeLabels", {})
        # The template of a Job that has started may not change.
        self._api.patch("Job", name, {"status": {"startTime": None}}, part="status")
        template = {
            "metadata": {"labels": {_POD_SET: "main" if may_run else None}},
            "spec": {"nodeSelector": selector},
        }
        self._api.patch("Job", name, {"spec": {"suspend": not may_run, "template": template}})
        return True

    def _admit_next(self, queue: Manifest, in_line: list[Manifest]) -> bool:
        name, spec = queue["metadata"]["name"], queue["spec"]
        own = [one for one in in_line if one["spec"]["queueName"] == name]
        free = Counter(
            {
                flavor["name"]: count_of(str(flavor["resources"][0]["nominalQuota"]))
                for flavor in spec["resourceGroups"][0]["flavors"]
            }
        )
        for one in own:
            free.subtract({_flavor_of(one): _gpus(one)} if "admission" in one["status"] else {})
        for workload in filter(_is_pending, own) if spec["stopPolicy"] == "None" else ():
            if flavor := next((key for key in free if free[key] >= _gpus(workload)), None):
                self._admit(workload, name, flavor, own[: own.index(workload)])
                return True
            message = f"insufficient unused quota for {GPU}"
            if self._set_status(workload, message=message, QuotaReserved=("False", "Pending")):
                return True
        return False

    def _admit(self, workload: Manifest, queue: str, flavor: str, older: list[Manifest]) -> None:
        self._jumps += any(has_condition(one, "Evicted") for one in older)
        assignment = {"name": "main", "flavors": {GPU: flavor}}
        self._set_status(
            workload,
            {"admission": {"clusterQueue": queue, "podSetAssignments": [assignment]}},
            QuotaReserved=("True", "QuotaReserved"),
            Evicted=("False", "QuotaReserved"),
        )
        job = workload["metadata"]["ownerReferences"][0]["name"]
        self.around.journal.write("Cluster", f"Kueue admits Job {job} to the flavor {flavor}")

    def _set_status(
        self,
        workload: Manifest,
        fields: Manifest | None = None,
        message: str = "",
        **conditions: tuple[str, str],
    ) -> bool:
        """Each condition is a status and a reason. Whether any of them was news."""
        new = {
            kind: manifests.condition(kind, status) | {"reason": reason, "message": message}
            for kind, (status, reason) in conditions.items()
        }
        old = {one["type"]: one for one in workload["status"].get("conditions", [])}
        parts = ("status", "reason", "message")
        if all(old.get(kind, {}).get(part) == new[kind][part] for kind in new for part in parts):
            return False
        status = {"conditions": list((old | new).values()), **(fields or {})}
        self._api.patch("Workload", workload["metadata"]["name"], {"status": status})
        return True

    def _tell_of_policies(self, queues: dict[str, Manifest]) -> None:
        for name, queue in queues.items():
            if self._policies[name] != (policy := queue["spec"]["stopPolicy"]):
                self._policies[name] = policy
                news = "admits jobs again" if policy == "None" else f"has the stopPolicy {policy}"
                self.around.journal.write("Cluster", f"ClusterQueue {name} {news}")

    def _create(self, kind: str, metadata: Manifest, **parts: Manifest) -> None:
        manifest = {"apiVersion": f"{_GROUP}/v1beta2", "kind": kind, "metadata": metadata}
        self._api.create(manifest | parts)


def _age(job: Manifest) -> int:
    return int(job["metadata"]["annotations"][SUBMITTED])


def _condition(workload: Manifest, kind: str) -> Manifest:
    return dict(next(one for one in workload["status"]["conditions"] if one["type"] == kind))


def _is_pending(workload: Manifest) -> bool:
    is_out = has_condition(workload, "Finished") or has_condition(workload, "Requeued", "False")
    return workload["spec"]["active"] and not (is_out or "admission" in workload["status"])


def _flavor_of(workload: Manifest) -> str:
    return str(workload["status"]["admission"]["podSetAssignments"][0]["flavors"][GPU])


def _gpus(workload: Manifest) -> int:
    (pod_set,) = workload["spec"]["podSets"]
    limits = pod_set["template"]["spec"]["containers"][0]["resources"].get("limits", {})
    return int(pod_set["count"]) * count_of(limits.get(GPU, "0"))
