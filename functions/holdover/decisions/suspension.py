"""Each kind of job's own rules for being suspended, as its controller applies them."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from holdover.decisions.switches import Switch, Switchable
from holdover.decisions.workloads.start_times import start_time
from holdover.model.job_kinds import JOB_KINDS, JobKind
from holdover.model.jobs import Demand, Workers
from holdover.model.kube import Condition, Metadata, Owner, Pod, Shape
from holdover.model.scheduling import Replica

SUSPENDED = "holdover/suspended"
UNKNOWN_KIND = "Holdover cannot suspend that kind"

_STUCK_AFTER = timedelta(minutes=1)


class _Status(Shape, frozen=True):
    conditions: tuple[Condition, ...] = ()
    job_deployment_status: str = ""


class Resource(Switchable, frozen=True):
    """What Holdover reads of a job of any kind."""

    status: _Status = _Status()


class Rules:
    """Those that every kind but the RayJob follows."""

    def __init__(self, kind: JobKind) -> None:
        self.pod_label = kind.pod_label
        self.switch = Switch(field=kind.field, on=True, off=False, mark=SUSPENDED)

    def has_reported_suspension(self, job: Resource) -> bool:
        return _has(job, "Suspended")

    def has_failed(self, job: Resource) -> bool:
        return _has(job, "Failed", "FailureTarget")

    def is_finished(self, job: Resource) -> bool:
        has_ended = self.has_failed(job) or _has(job, "Complete", "Completed", "Succeeded")
        return has_ended or job.metadata.deletion_timestamp is not None

    def runs(self, name: str, pod: Pod) -> bool:
        """Whether the pod is one of the job of that name."""
        return pod.metadata.labels.get(self.pod_label) == name

    def objection(self, job: Resource) -> str | None:
        return None

    def is_stopping(self, job: Resource, pods: Iterable[Pod], server_time: datetime) -> bool:
        """Controllers report a suspension while the workers are still writing their checkpoints."""
        is_reported = self.has_reported_suspension(job)
        return not is_reported or any(_is_alive(pod, server_time) for pod in pods)


class _RayRules(Rules):
    def has_reported_suspension(self, job: Resource) -> bool:
        return job.status.job_deployment_status == "Suspended"

    def has_failed(self, job: Resource) -> bool:
        return job.status.job_deployment_status in ("Failed", "ValidationFailed")

    def is_finished(self, job: Resource) -> bool:
        return job.status.job_deployment_status == "Complete" or super().is_finished(job)

    def runs(self, name: str, pod: Pod) -> bool:
        # By now the RayJob has forgotten its deleted cluster's name: its own, and a random suffix.
        stem = pod.metadata.labels.get(self.pod_label, "").rpartition("-")[0]
        return name in (stem, stem.removesuffix("-raycluster"))

    def objection(self, job: Resource) -> str | None:
        # The API server accepts the first two, and KubeRay then fails the job for good.
        if job.spec.get("clusterSelector"):
            return "KubeRay cannot suspend a job that has a `clusterSelector`"
        if not job.spec.get("shutdownAfterJobFinishes"):
            return "KubeRay suspends only a job that has `shutdownAfterJobFinishes: true`"
        if job.spec.get("submissionMode") == "InteractiveMode":
            return "it was submitted by hand, so a resume would not start it again"
        return None


_RULES = {
    (one.group, one.kind): (_RayRules if one.kind == "RayJob" else Rules)(one) for one in JOB_KINDS
}
_LEADS_TO_A_JOB = {*_RULES, ("ray.io", "RayCluster")}


def rules_for(api_version: str, kind: str) -> Rules | None:
    return _RULES.get(_group_and_kind(api_version, kind))


def next_owner(metadata: Metadata) -> Owner | None:
    """The object's controller, if that is a job or can lead to one."""
    for owner in metadata.owner_references:
        if owner.controller and _group_and_kind(owner.api_version, owner.kind) in _LEADS_TO_A_JOB:
            return owner
    return None


def may_belong_to_job(pod: Pod) -> bool:
    return next_owner(pod.metadata) is not None


def keeps_replicas(owner: Owner) -> bool:
    """Whether it is one of Kubernetes' own controllers whose pods can go one at a time."""
    return owner.api_version == "apps/v1" or owner.kind == "ReplicationController"


def workers(pods: Sequence[Pod]) -> Workers:
    """From all the pods of one job."""
    live = [pod for pod in pods if pod.is_live]
    return Workers(
        live=len(live),
        ready=sum(pod.ready for pod in live),
        succeeded=sum(pod.status.phase == "Succeeded" for pod in pods),
        nodes=len({pod.spec.node_name for pod in live} - {""}),
        # A job runs only once its slowest worker does.
        start_time=max((start_time([pod]) or timedelta(0) for pod in live), default=timedelta(0)),
        why_unscheduled=next(filter(None, (pod.why_unscheduled for pod in live)), None),
        workloads=frozenset(pod.workload for pod in live),
    )


def demand(job: Resource, pods: Sequence[Replica], priority: int | None) -> Demand:
    """`priority`: the one that Kueue gives it, which comes before its pods' own."""
    live = [pod for pod in pods if pod.is_live]
    of_pods = max((pod.spec.priority for pod in live), default=0)
    return Demand(
        nodes=workers(live).nodes,
        accelerators=tuple(pod.accelerators for pod in live if pod.accelerators),
        priority=of_pods if priority is None else priority,
        created=job.metadata.creation_timestamp,
    )


def _group_and_kind(api_version: str, kind: str) -> tuple[str, str]:
    return api_version.partition("/")[0], kind


def _has(job: Resource, *conditions: str) -> bool:
    return any(one.type in conditions and one.status == "True" for one in job.status.conditions)


def _is_alive(pod: Pod, server_time: datetime) -> bool:
    due = pod.metadata.deletion_timestamp
    stuck = due is not None and server_time > due + _STUCK_AFTER  # as on a node that has died
    return pod.status.phase not in ("Succeeded", "Failed") and not stuck
