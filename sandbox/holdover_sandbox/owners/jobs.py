"""Training jobs. This makes them, and watches how they fare: their controllers are elsewhere."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Annotated, Literal

from msgspec import Meta

from holdover.model import config
from holdover_sandbox.kube import manifests
from holdover_sandbox.kube.api import Manifest
from holdover_sandbox.kube.pods import app_of, has_condition, is_deleting, is_finished, is_ready
from holdover_sandbox.kube.settling import Snapshot
from holdover_sandbox.owners.owner import GROUP_LABEL, Owner, Surroundings
from holdover_sandbox.scenario_fields import Name, SomeNodes

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
# A job's place in the scenario's list. Creation timestamps are too coarse to tell which came first.
SUBMITTED = "sandbox.holdover/submitted"

_NEWS = {
    "running": "runs",
    "suspended": "is suspended",
    "failed": "has failed: it lost a worker, and its backoffLimit is 0",
}


class Job(config.Section, frozen=True):
    """A job in a scenario file. It fails with its first lost worker, as a training job does."""

    name: Name
    workers: SomeNodes
    kind: Literal["Job", "MPIJob"] = "Job"
    queue: Name | None = None  # one of Kueue's
    gpus: Annotated[int, Meta(ge=0, le=64)] = 0
    group: Name | None = None
    grace: timedelta = timedelta(seconds=30)
    start_time: timedelta = timedelta(seconds=10)
    shutdown_time: timedelta = timedelta(seconds=5)

    def __post_init__(self) -> None:
        if self.queue and self.kind != "Job":
            raise ValueError("the sandbox's Kueue queues only the kind `Job`")


Section = tuple[Job, ...]


class Jobs(Owner):
    """Creates a scenario's jobs, and reports how they fared."""

    section: Section

    def __init__(self, section: Section, around: Surroundings) -> None:
        super().__init__(section, around)
        self._api = around.plane.cluster
        self._states: dict[str, str] = {}
        self._seen: Snapshot | None = None
        self._have_run: set[str] = set()
        self._stopped_since: dict[str, datetime] = {}
        self._stopped = timedelta(0)  # in stops that are over

    def add_objects(self) -> None:
        for place, job in enumerate(self.section):
            manifest = _manifest(job)
            manifest["metadata"]["annotations"] = {SUBMITTED: str(place)}
            self._api.create(manifest)

    def step(self, cluster: Snapshot) -> bool:
        if cluster is not self._seen:
            self._seen = cluster
            self._tell_of_changes()
            self._count_stops(cluster)
        return False

    def unsettled(self, cluster: Snapshot) -> str | None:
        """Waits for Kubernetes' own controller, which also runs an MPIJob's launcher."""
        live = Counter(app_of(p) for p in cluster.pods if not (is_deleting(p) or is_finished(p)))
        for job in self._api.list("Job"):
            name, state = job["metadata"]["name"], state_of(job)
            wanted = job["spec"]["parallelism"] if state == "running" else 0
            reported = has_condition(job, "Suspended") == job["spec"]["suspend"]
            counted = job["status"].get("active", 0) == wanted or state == "running"
            if live[name] != wanted or not ((reported and counted) or state == "failed"):
                return f"Job {name} is {state} and has {live[name]} pods"
        return None

    def figures(self) -> Mapping[str, float]:
        return {
            "jobsFailed": sum(state == "failed" for state in self._read_states().values()),
            "jobsRunning": len(self._running(self._api.list("Pod"))),
        }

    def time_jobs_stopped(self) -> timedelta:
        now = self.around.clock.now()
        return sum((now - since for since in self._stopped_since.values()), self._stopped)

    def suspended_jobs(self) -> Iterable[str]:
        states = self._read_states().items()
        return [name for name, state in states if state == "suspended" and name in self._have_run]

    def _read_states(self) -> dict[str, str]:
        return {job.name: state_of(self._api.get(job.kind, job.name)) for job in self.section}

    def _tell_of_changes(self) -> None:
        states = self._read_states()
        for job in self.section:
            state = states[job.name]
            if self._states.get(job.name, state) != state:
                text = f"{job.kind} {job.name} {_NEWS[state]}"
                self.around.journal.write("Cluster", text, trouble=state == "failed")
        self._states = states

    def _count_stops(self, cluster: Snapshot) -> None:
        """A job is stopped whenever a worker is not Ready, once all of them have been."""
        now, running = self.around.clock.now(), self._running(cluster.pods)
        self._have_run |= running
        for name in self._have_run:
            if name not in running:
                self._stopped_since.setdefault(name, now)
            elif since := self._stopped_since.pop(name, None):
                self._stopped += now - since

    def _running(self, pods: list[Manifest]) -> set[str]:
        ready = Counter(app_of(pod) for pod in pods if is_ready(pod))
        return {job.name for job in self.section if ready[job.name] == job.workers}


def state_of(job: Manifest) -> str:
    """Of a Job or an MPIJob."""
    if has_condition(job, "FailureTarget") or has_condition(job, "Failed"):
        return "failed"
    return "suspended" if job["spec"].get("runPolicy", job["spec"])["suspend"] else "running"


def _manifest(job: Job) -> Manifest:
    template = manifests.pod_template(
        job.name,
        gpus=job.gpus,
        grace=job.grace,
        start_time=job.start_time,
        shutdown_time=job.shutdown_time,
        restartPolicy="Never",
        nodeSelector={GROUP_LABEL: job.group} if job.group else {},
    )
    if job.kind == "MPIJob":
        launcher = manifests.pod_template(f"{job.name}-launcher", restartPolicy="Never")
        roles = {
            "Launcher": {"replicas": 1, "template": launcher},
            "Worker": {"replicas": job.workers, "template": template},
        }
        return {
            "apiVersion": "kubeflow.org/v2beta1",
            "kind": "MPIJob",
            "metadata": {"name": job.name},
            "spec": {"runPolicy": {"suspend": False, "backoffLimit": 0}, "mpiReplicaSpecs": roles},
            "status": {},
        }
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": job.name, "labels": {QUEUE_LABEL: job.queue} if job.queue else {}},
        "spec": {
            "suspend": bool(job.queue),  # as Kueue's webhook would set it
            "completionMode": "Indexed",
            "completions": job.workers,
            "parallelism": job.workers,
            "backoffLimit": 0,
            "template": template,
        },
    }
