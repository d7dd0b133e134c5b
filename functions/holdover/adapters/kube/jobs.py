"""Finds, suspends and resumes the jobs that own a gang's pods."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import cache, partial

from msgspec.structs import replace

from holdover.adapters.kube.api import CONNECTIONS, ApiError, path, unless_forbidden
from holdover.adapters.kube.cluster import Cluster
from holdover.adapters.kube.kueue import Kueue
from holdover.decisions import kueue, suspension
from holdover.decisions.drain.marks import Patch
from holdover.decisions.drain.pods import is_workload
from holdover.decisions.kueue import Workload
from holdover.decisions.suspension import UNKNOWN_KIND, Resource, Rules
from holdover.decisions.switches import FIELD_MANAGER, Switch, Switchable
from holdover.model.job_kinds import plural
from holdover.model.jobs import Job, JobRef, JobSurvey, Stoppage
from holdover.model.kube import Owner, Pod, Shape
from holdover.model.scheduling import Replica

_LONGEST_CHAIN = 3  # a Job, its JobSet, and that one's TrainJob
_FORBIDDEN = "Holdover may not read it or its Workload; apply what `holdover rbac` prints"


class _Version(Shape, frozen=True):
    git_version: str


def find(
    cluster: Cluster,
    nodes: Mapping[str, str],
    suspended: Collection[JobRef],
    stoppages: Collection[Stoppage] = (),
) -> tuple[Job, ...]:
    """The jobs with pods on `nodes` (names by instance), and those that Holdover has stopped.

    An owner of a kind that Holdover does not know is a job if its pods are on several nodes.
    """
    reader = _Reader(cluster, suspended, [one.job for one in stoppages if one.queue])
    known = (*suspended, *(one.job for one in stoppages))
    placed: dict[JobRef, list[tuple[str, Pod]]] = defaultdict(list, {ref: [] for ref in known})
    with ThreadPoolExecutor(CONNECTIONS) as threads:
        for instance, pods in zip(nodes, threads.map(cluster.pods, nodes.values()), strict=True):
            for pod in filter(is_workload, pods):
                if (owner := pod.controller) and not suspension.keeps_replicas(owner):
                    placed[reader.topmost(pod, owner)].append((instance, pod))
    jobs = (reader.job(ref, pods) for ref, pods in placed.items())
    return tuple(job for job in jobs if job)


def survey(cluster: Cluster, nodes: Mapping[str, str]) -> JobSurvey:
    jobs = find(cluster, nodes, ())
    version = cluster.api.get_if_allowed("/version", _Version) if jobs else None
    return JobSurvey(jobs=jobs, kubernetes_version=version.git_version if version else "")


def set_suspended(cluster: Cluster, job: JobRef, *, suspended: bool) -> None:
    """Judges the job afresh, since a person may have changed it after it was observed."""
    rules, read = _rules(job), partial(_read, cluster, job)
    if (resource := read()) is None:
        return

    def edit(switch: Switch, found: Switchable) -> Patch | None:
        if not suspended:
            return switch.turned_off(found)
        latest = found if isinstance(found, Resource) else resource
        is_due = not (switch.is_on(found) or rules.is_finished(latest) or rules.objection(latest))
        return switch.turned_on(found) if is_due else None

    queues = Kueue(cluster.api)
    # A job that is to be resumed, and has no mark of its own, was stopped through its Workload.
    is_kueues = not (suspended or rules.switch.is_marked(resource))
    if workload := _workload(queues, job, resource, is_kueues=is_kueues):
        queues.change_workload(job, workload, partial(edit, kueue.DEACTIVATION))
    else:
        url = f"{_path(job)}?fieldManager={FIELD_MANAGER}"
        cluster.api.change(url, resource, read, partial(edit, rules.switch))


class _Reader:
    """Reads each object once, so it must not outlive one observation."""

    def __init__(
        self, cluster: Cluster, suspended: Collection[JobRef], queued: Collection[JobRef]
    ) -> None:
        self._cluster, self._suspended, self._queued = cluster, suspended, queued
        self._kueue, self._forbidden = Kueue(cluster.api), set[JobRef]()
        self._read, self._pods = cache(partial(_read, cluster)), cache(cluster.replicas_in)

    def topmost(self, pod: Pod, controller: Owner) -> JobRef:
        """A job's own controller would undo the suspension of anything beneath it."""
        namespace = pod.metadata.namespace
        found, owner = _ref(controller, namespace), suspension.next_owner(pod.metadata)
        for _ in range(_LONGEST_CHAIN):
            if owner is None:
                break
            ref = _ref(owner, namespace)
            try:
                resource = self._read(ref)
            except ApiError as error:
                if error.status != 403:
                    raise
                self._forbidden.add(ref)
                return ref
            if resource is None:
                break
            found, owner = ref, suspension.next_owner(resource.metadata)
        return found

    def job(self, ref: JobRef, placed: list[tuple[str, Pod]]) -> Job | None:
        grace = max((pod.own_grace for _, pod in placed), default=0)
        instances = tuple(dict.fromkeys(instance for instance, _ in placed))
        rules = suspension.rules_for(ref.api_version, ref.kind)
        pods = self._pods_of(ref, rules)
        workers = suspension.workers(pods)
        job = Job(ref=ref, instances=instances, grace=timedelta(seconds=grace), workers=workers)
        if rules is None:
            why = _FORBIDDEN if ref in self._forbidden else UNKNOWN_KIND
            return replace(job, cannot_suspend=why) if workers.nodes > 1 else None
        try:
            return self._described(job, rules, pods)
        except ApiError as error:
            if error.status != 403:
                raise
        # Lost access must not make Holdover forget a job that it has suspended.
        known = ref in self._suspended
        return replace(
            job,
            cannot_suspend=_FORBIDDEN,
            suspended=known,
            marked=known,
            suspended_by_holdover=known,
        )

    def _described(self, job: Job, rules: Rules, pods: list[Replica]) -> Job | None:
        if (resource := self._read(job.ref)) is None:
            return None
        is_kueues = job.ref in self._queued or any(kueue.has_kueues_label(p.metadata) for p in pods)
        workload = _workload(self._kueue, job.ref, resource, is_kueues=is_kueues)
        switch = kueue.DEACTIVATION if workload else rules.switch
        is_ours = switch.is_holdovers(workload or resource)
        admission = kueue.admission(workload) if workload else None
        has_quota = admission is not None and admission.queue is not None
        is_stopping = rules.is_stopping(resource, pods, self._cluster.api.server_time)
        return replace(
            job,
            demand=suspension.demand(
                resource, pods, workload.spec.get("priority") if workload else None
            ),
            admission=admission,
            suspended=switch.is_on(workload or resource),
            marked=switch.is_marked(workload or resource),
            suspended_by_holdover=is_ours,
            stopping=is_ours and (is_stopping or has_quota),
            finished=rules.is_finished(resource),
            failed=rules.has_failed(resource),
            cannot_suspend=rules.objection(resource),
        )

    def _pods_of(self, ref: JobRef, rules: Rules | None) -> list[Replica]:
        if rules:
            labelled = self._pods(ref.namespace, rules.pod_label)
            return [pod for pod in labelled if rules.runs(ref.name, pod)]
        pods = self._pods(ref.namespace, "")
        return [pod for pod in pods if pod.controller and pod.controller.uid == ref.uid]


def _workload(queues: Kueue, ref: JobRef, job: Resource, *, is_kueues: bool) -> Workload | None:
    """A role without Kueue's rights will do for a job that shows no sign of being Kueue's."""
    if _rules(ref).switch.is_holdovers(job):
        return None
    read = partial(queues.workload, ref)
    return read() if is_kueues or kueue.has_kueues_label(job.metadata) else unless_forbidden(read)


def _read(cluster: Cluster, ref: JobRef) -> Resource | None:
    """None if it is gone, or if its name now belongs to another."""
    resource = cluster.api.get(_path(ref), Resource)
    return resource if resource and resource.metadata.uid == ref.uid else None


def _ref(owner: Owner, namespace: str) -> JobRef:
    return JobRef(
        api_version=owner.api_version,
        kind=owner.kind,
        namespace=namespace,
        name=owner.name,
        uid=owner.uid,
    )


def _rules(ref: JobRef) -> Rules:
    rules = suspension.rules_for(ref.api_version, ref.kind)
    assert rules is not None
    return rules


def _path(ref: JobRef) -> str:
    group, _, version = ref.api_version.partition("/")
    names = group, version, ref.namespace, plural(ref.kind), ref.name
    return path("/apis/{}/{}/namespaces/{}/{}/{}", *names)
