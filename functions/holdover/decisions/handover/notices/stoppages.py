"""What people are told of stopped jobs: when they run again, or what is in their way."""

from datetime import timedelta
from typing import assert_never

from holdover.decisions.handover import events as event
from holdover.decisions.handover.notices.message import Message, Said
from holdover.decisions.handover.target.stoppages import stuck_at
from holdover.decisions.handover.view import View
from holdover.decisions.kueue import HELD
from holdover.decisions.notices.wording import bullets, count, kubectl_patch, listing
from holdover.model.duration import format_duration
from holdover.model.jobs import Job, Stoppage
from holdover.model.notices import Severity

_STARTING, _FAILED = "is slow to start", "has failed"
_MAY_LOSE_PLACE = "A job that waits may now be admitted first, and take the new nodes."


def worded(view: View, what: event.StoppageEvent) -> Said:
    lines: tuple[str, ...]
    match what:
        case event.JobsRunning(jobs):
            lines = tuple(bullets(_running(view, *one) for one in jobs))
            is_whole = not any(_is_short(*one) for one in jobs)
            names = listing((str(job.ref) for job, _ in jobs), 3)
            title = f"{names} {'runs' if len(jobs) == 1 else 'run'} again"
            key = f"jobs/running/{jobs[0][0].ref.uid}/{jobs[0][1].since}"
            yield Message("job-running", "info" if is_whole else "warning", title, lines, key)
        case event.JobsStuck(jobs):
            yield from _stuck(view, jobs)
        case event.HoldExpired(queue):
            lines = "It has been held for an hour, and the gang is not back yet.", _MAY_LOSE_PLACE
            title = f"lifting the hold on ClusterQueue {queue}"
            yield Message("queue-hold-expired", "warning", title, lines, f"jobs/hold/{queue}")
        case event.HoldReverted(queue):
            lines = "GitOps may have reverted it. Holdover does not hold it again.", _MAY_LOSE_PLACE
            title = f"someone changed Holdover's hold on ClusterQueue {queue}"
            yield Message("change-reverted", "warning", title, lines, f"jobs/hold/{queue}")
        case event.NodesLetGo(instances, after):
            stopped = listing(str(one.job) for one in view.record.stoppages)
            lines = (
                f"Not running after {format_duration(after)}: {stopped}.",
                "An autoscaler may now remove those that are empty, and they may not come back.",
            )
            title = f"no longer keeping {count(len(instances), 'node')} for the gang"
            yield Message("gang-nodes-released", "warning", title, lines, "jobs/let-go")
        case _:
            assert_never(what)


def still_held(view: View) -> Said:
    """While Holdover is paused or only observes, it lifts no hold of its own."""
    for name, queue in view.seen.cluster_queues.items():
        if queue.held_until and view.record.group in queue.holders:
            lines = (
                "It admits no job, and Holdover changes nothing until the group's mode is `act`.",
                f"To lift the hold yourself: {release_command(name)}",
            )
            title, key = f"ClusterQueue {name} stays held", f"jobs/paused/{name}/{queue.held_until}"
            yield Message("handover-paused", "warning", title, lines, key)


def release_command(queue: str) -> str:
    patch = {"metadata": {"annotations": {HELD: None}}, "spec": {"stopPolicy": "None"}}
    return kubectl_patch("clusterqueue", queue, patch)


def _running(view: View, job: Job, stoppage: Stoppage) -> str:
    had = f", but it had {stoppage.workers}" if _is_short(job, stoppage) else ""
    ready = f"It has {count(job.workers.ready, 'pod')} Ready{had}."
    return f"{job.ref} was stopped for {_stopped_for(view, stoppage)}. {ready}"


def _is_short(job: Job, stoppage: Stoppage) -> bool:
    return job.workers.ready + job.workers.succeeded < stoppage.workers


def _stuck(view: View, jobs: tuple[tuple[Job, Stoppage], ...]) -> Said:
    """One message for each kind of trouble, and another when that kind meets a further job."""
    by_trouble: dict[str, list[tuple[Job, Stoppage, str]]] = {}
    for job, stoppage in jobs:
        trouble, detail = _trouble(view, job, stoppage)
        by_trouble.setdefault(trouble, []).append((job, stoppage, detail))
    for trouble, some in by_trouble.items():
        lines = bullets(
            f"{job.ref}, stopped for {_stopped_for(view, stoppage)}: {detail}"
            for job, stoppage, detail in some
        )
        first, others = some[0][0].ref, len(some) - 1
        title = f"{first} {trouble}" + (f", like {count(others, 'other job')}" if others else "")
        prefix = f"jobs/on/stuck/{trouble}/"
        key = prefix + max(stuck_at(view, job, one).isoformat() for job, one, _ in some)
        if any(told.startswith(prefix) and told >= key for told in view.record.notified):
            continue
        severity: Severity = "warning" if trouble == _STARTING else "critical"
        can_end = trouble != _FAILED
        yield Message(
            "job-stuck", severity, title, tuple(lines), key, "jobs-stuck" if can_end else None
        )


def _trouble(view: View, job: Job, stoppage: Stoppage) -> tuple[str, str]:
    """What is the matter, in words that follow the job's name, and then the particulars."""
    workers = job.workers
    if job.failed:
        return _FAILED, "it failed after it was resumed. Look at its conditions and events."
    if job.admission and job.awaits_admission:
        queue = view.seen.cluster_queues.get(stoppage.queue or "")
        if queue and queue.is_stopped:
            return "is not admitted", f"ClusterQueue {stoppage.queue} is stopped, or gone."
        reason = job.admission.message or "nothing yet"
        return "has lost its place in the queue", f"it waits for admission. Kueue says: {reason}"
    ready = f"{workers.ready} of {count(max(workers.live, stoppage.workers), 'pod')} Ready."
    if workers.why_unscheduled:
        return "has nowhere to run", f"{ready} The scheduler says: {workers.why_unscheduled}"
    if not workers.live:
        return "has no pods", "its controller has made none. Look at its conditions and events."
    return _STARTING, f"{ready} The others have a node."


def _stopped_for(view: View, stoppage: Stoppage) -> str:
    return format_duration(timedelta(seconds=round((view.now - stoppage.since).total_seconds())))
