"""Which of a gang's jobs fit, whole, on fewer nodes than it had."""

from collections.abc import Iterable, Mapping, Sequence

from holdover.decisions.handover.view import View, residents
from holdover.model.groups import Member
from holdover.model.jobs import Demand, JobRef


def demands(view: View, leaving: Iterable[str] = ()) -> dict[JobRef, Demand]:
    """Of the jobs that are suspended, and of those that will be when these instances go."""
    going = set(leaving)
    running = (one for one in view.seen.jobs if one.is_running and not one.cannot_suspend)
    found = {one.ref: one.demand for one in running if going.intersection(one.instances)}
    return found | {one.job: one.demand for one in view.record.stoppages if not one.may_run_since}


def on_new_nodes(view: View, jobs: Mapping[JobRef, Demand], nodes: int) -> list[JobRef]:
    """Those that would run on that many empty nodes, of the kind that the group has had."""
    largest = max((n for one in jobs.values() for n in one.accelerators), default=1)
    each = max(map(_accelerators, view.members), default=0) or largest
    return _fitting(view, jobs, [each] * nodes, each)


def on_members(
    view: View, jobs: Mapping[JobRef, Demand], members: Sequence[Member]
) -> list[JobRef]:
    """Those that can run beside the pods there, and beside jobs whose pods are on their way."""
    starting = {one.job: one.demand for one in view.record.stoppages if one.may_run_since}
    starting = {ref: demand for ref, demand in starting.items() if ref not in jobs}
    on_their_way = {
        w for job in view.seen.jobs if job.ref in starting for w in job.workers.workloads
    }
    in_jobs = {key for job in view.seen.jobs for key in job.workers.workloads}
    each, free = max(map(_accelerators, members), default=0) or 1, []
    for member in members:
        pods = [one.pod for one in residents([member]) if one.pod.workload not in on_their_way]
        if offered := _accelerators(member):
            free.append(offered - sum(pod.accelerators for pod in pods))
        else:
            free.append(int(not any(pod.workload in in_jobs for pod in pods)))
    for demand in starting.values():
        free = _after(demand, free, each) or [0] * len(free)
    return _fitting(view, jobs, free, each)


def _fitting(view: View, jobs: Mapping[JobRef, Demand], free: list[int], each: int) -> list[JobRef]:
    """By priority and then age. One that does not fit leaves the room to those after it."""
    chosen = []
    for ref in sorted(jobs, key=lambda r: (-jobs[r].priority, jobs[r].created or view.now, str(r))):
        if (left := _after(jobs[ref], free, each)) is not None:
            chosen.append(ref)
            free = left
    return chosen


def _after(demand: Demand, free: list[int], each: int) -> list[int] | None:
    """The accelerators left on each node, if the job fits. One that uses none takes whole nodes."""
    left, pods = list(free), demand.accelerators or (each,) * demand.nodes
    for wanted in sorted(pods, reverse=True):
        if not (roomy := [room for room in left if room >= wanted]):
            return None
        left[left.index(min(roomy))] -= wanted
    return left if pods else None


def _accelerators(member: Member) -> int:
    return sum(member.node.accelerators.values()) if member.node else 0
