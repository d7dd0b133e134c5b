"""What people are told about a gang's jobs."""

from collections.abc import Iterable
from typing import assert_never

from holdover.decisions.handover import events as event
from holdover.decisions.handover.notices import stoppages
from holdover.decisions.handover.notices.message import Forget, Message, Said
from holdover.decisions.handover.view import View
from holdover.decisions.notices.wording import bullets, count, listing, moment
from holdover.model.jobs import JobRef
from holdover.model.keys import group_name


def worded(view: View, what: event.JobEvent) -> Said:
    if isinstance(what, event.StoppageEvent):
        yield from stoppages.worded(view, what)
        return
    lines: tuple[str, ...]
    match what:
        case event.JobsSuspended(jobs):
            lines = (
                "Its nodes are going.",
                "Holdover resumes it when the whole gang is Ready again.",
                *_holds(view),
            )
            yield Forget("jobs/on/")
            yield Message("job-suspended", "info", f"suspending {_names(jobs)}", lines)
        case event.JobsResumed(jobs, why):
            title = f"resuming {_names(jobs)}"
            lines = f"Its workers have stopped, and {why}.", *_held_for_others(view)
            yield Message("job-resumed", "info", title, lines, f"jobs/on/{jobs[0].uid}")
        case event.JobsStranded(jobs, nodes):
            lines = (
                f"Cordoned, not Ready or without GPUs: {listing(nodes)}.",
                "Mend or replace those nodes, or resume it yourself.",
            )
            title = f"{_names(jobs)} cannot resume"
            yield Message("job-waiting", "warning", title, lines, "jobs/waiting")
        case event.JobsLeftOut(jobs, nodes):
            lines = (
                f"The group has {count(nodes, 'node')} of {view.owner_size}. Jobs get them by "
                "priority, and then by age.",
                "These stay suspended until there is room:",
                *bullets(map(str, jobs)),
            )
            title = f"no room for {_names(jobs)}"
            yield Message("job-waiting", "warning", title, lines, "jobs/on/left-out")
        case event.JobsUnsuspendable(found):
            reasons = bullets(f"{job.ref}: {job.cannot_suspend}" for job in found)
            lines = *reasons, "The pods are drained like any others."
            title = f"{count(len(found), 'job')} cannot be suspended"
            yield Message("job-left-alone", "warning", title, lines, "jobs/alone")
        case event.JobTakenOver(job):
            why = job.why_taken_over
            line = f"Holdover had suspended it, but {why}. It will not be touched again."
            if job.ref not in view.record.jobs_left_alone:
                yield Message("job-left-alone", "warning", f"leaving {job.ref} as it is", (line,))
        case event.GangAtRest():
            yield Forget("jobs/")
        case _:
            assert_never(what)


def _holds(view: View) -> Iterable[str]:
    for name, queue in view.seen.cluster_queues.items():
        if queue.held_until:
            until = moment(queue.held_until)
            yield f"ClusterQueue {name} admits nothing meanwhile, until {until} at the latest."
        elif not (queue.is_stopped or name in view.undo.held_queues):
            yield f"ClusterQueue {name} admits nothing meanwhile, for an hour at most."


def _held_for_others(view: View) -> Iterable[str]:
    for name, queue in view.seen.cluster_queues.items():
        others = [group_name(one) for one in queue.holders if one != view.record.group]
        if queue.held_until and others:
            until = f"until {listing(others)} has moved too, or {moment(queue.held_until)}"
            yield f"ClusterQueue {name} admits nothing {until}."


def _names(refs: Iterable[JobRef]) -> str:
    return listing(map(str, refs), most=3)
