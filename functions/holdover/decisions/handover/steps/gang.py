"""The steps on a gang's jobs and their ClusterQueues."""

from collections.abc import Iterator

from holdover.decisions.handover.target.gang import Gang
from holdover.decisions.handover.target.jobs import is_holdovers
from holdover.decisions.handover.target.queue_holds import queue_of
from holdover.decisions.handover.view import View
from holdover.model.steps import HoldQueue, ReleaseQueue, ResumeJob, Step, SuspendJob


def stops(view: View, gang: Gang) -> Iterator[Step]:
    """A queue is held before its job gives up the quota."""
    for name, hold in gang.holds.items() if view.seen.nodes_known else ():
        if hold.state == "asked":
            what, why = f"Hold ClusterQueue {name}", "a job that waits would take the new nodes"
            yield HoldQueue(queue=name, until=hold.until, what=what, why=why)
    for job in view.seen.jobs:
        if job.ref in gang.jobs.suspended and not job.suspended:
            why = "its workers then stop together, and none counts as failed"
            yield SuspendJob(job=job.ref, what=f"Suspend {job.ref}", why=why)


def starts(view: View, gang: Gang) -> Iterator[Step]:
    let_go = set(view.undo.suspended_jobs).difference(gang.jobs.suspended)
    for job in (one for one in view.seen.jobs if one.marked and one.ref in let_go):
        if is_holdovers(job):
            yield ResumeJob(job=job.ref, what=f"Resume {job.ref}", why=gang.jobs.why_resumed)
        else:
            yield ResumeJob(job=job.ref, what=f"Unmark {job.ref}", why=job.why_taken_over)
    for name in sorted({*gang.holds, *view.seen.cluster_queues}) if view.seen.nodes_known else ():
        queue, hold = queue_of(view, name), gang.holds.get(name)
        is_done = hold and hold.state in ("over", "reverted") and view.record.group in queue.holders
        # Whichever group sees a hold past its end lifts it: the one that took it may be stuck.
        is_overdue = queue.held_until is not None and view.reached(queue.held_until)
        if is_done or is_overdue:
            why = "the hold has run out" if is_overdue else "no job of the group's needs the hold"
            yield ReleaseQueue(queue=name, what=f"Release ClusterQueue {name}", why=why)
