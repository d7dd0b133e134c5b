"""The MPI Operator: each MPIJob has worker pods of its own, and a Job for its launcher."""

from collections.abc import Sequence

from holdover_sandbox.kube import manifests
from holdover_sandbox.kube.api import Manifest
from holdover_sandbox.kube.pods import has_condition, is_deleting
from holdover_sandbox.kube.settling import Snapshot
from holdover_sandbox.owners.controllers import Controller, controlled_by, define
from holdover_sandbox.owners.jobs import Job, state_of
from holdover_sandbox.owners.owner import Surroundings

_API_VERSION = "kubeflow.org/v2beta1"
_JOB_NAME = "training.kubeflow.org/job-name"


class MpiOperator(Controller):
    """The simulated MPI Operator, and `mpirun`, which gives up when it loses a worker."""

    def __init__(self, section: Sequence[Job], around: Surroundings) -> None:
        super().__init__(section, around)
        self._api = around.plane.cluster
        self._ranks: dict[str, set[str]] = {}  # by job, the uids of the workers that it runs on

    def add_capacity(self) -> None:
        define(self._api, {"MPIJob.kubeflow.org": ("v2beta1",)}, namespaced=True)

    def add_objects(self) -> None:
        self.catch_up()

    def reconcile(self, cluster: Snapshot) -> bool:
        launchers = {one["metadata"]["name"]: one for one in self._api.list("Job")}
        for job in self._api.list("MPIJob"):
            launcher = launchers.get(f"{job['metadata']['name']}-launcher")
            if self._tend(job, launcher, _workers(job, cluster)):
                return True
        return False

    def _tend(self, job: Manifest, launcher: Manifest | None, workers: list[Manifest]) -> bool:
        name, state = job["metadata"]["name"], state_of(job)
        live = [pod for pod in workers if not is_deleting(pod)]
        if launcher is None:
            self._api.create(_launcher(job))
            return True
        lost = self._ranks.get(name, set()) - {pod["metadata"]["uid"] for pod in live}
        if state == "running" and (lost or state_of(launcher) == "failed"):
            return self._report(job, "Failed", "True")
        # It keeps the launcher in step with the MPIJob, whoever else has set it.
        stops = state != "running"
        if launcher["spec"]["suspend"] != stops and state_of(launcher) != "failed":
            self._api.patch("Job", launcher["metadata"]["name"], {"spec": {"suspend": stops}})
            return True
        if stops:
            self._ranks.pop(name, None)
            for pod in live:
                self._api.delete("Pod", pod["metadata"]["name"])
            return bool(live) or (state == "suspended" and self._report(job, "Suspended", "True"))
        is_resumed = has_condition(job, "Suspended") and self._report(job, "Suspended", "False")
        return self._add_workers(job, workers) or is_resumed

    def _add_workers(self, job: Manifest, workers: list[Manifest]) -> bool:
        name, spec = job["metadata"]["name"], job["spec"]["mpiReplicaSpecs"]["Worker"]
        wanted = {f"{name}-worker-{number}" for number in range(spec["replicas"])}
        missing = sorted(wanted - {pod["metadata"]["name"] for pod in workers})
        for pod_name in missing:
            pod = manifests.pod(pod_name, _labelled(spec["template"], name))
            pod["metadata"]["ownerReferences"] = controlled_by(job, _API_VERSION, "MPIJob")
            self._ranks.setdefault(name, set()).add(self._api.create(pod)["metadata"]["uid"])
        return bool(missing)

    def _report(self, job: Manifest, condition: str, status: str) -> bool:
        """Whether that was news."""
        if is_news := not has_condition(job, condition, status):
            change = {"status": {"conditions": [manifests.condition(condition, status)]}}
            self._api.patch("MPIJob", job["metadata"]["name"], change)
        return is_news


def _workers(job: Manifest, cluster: Snapshot) -> list[Manifest]:
    owners = controlled_by(job, _API_VERSION, "MPIJob")
    return [pod for pod in cluster.pods if pod["metadata"].get("ownerReferences") == owners]


def _launcher(job: Manifest) -> Manifest:
    name, spec = job["metadata"]["name"], job["spec"]
    owners = controlled_by(job, _API_VERSION, "MPIJob")
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": f"{name}-launcher", "ownerReferences": owners},
        "spec": {
            **spec["runPolicy"],
            "template": _labelled(spec["mpiReplicaSpecs"]["Launcher"]["template"], name),
        },
    }


def _labelled(template: Manifest, job: str) -> Manifest:
    metadata = template["metadata"]
    return template | {"metadata": metadata | {"labels": metadata["labels"] | {_JOB_NAME: job}}}
