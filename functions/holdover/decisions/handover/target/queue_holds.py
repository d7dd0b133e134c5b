"""Which of Kueue's ClusterQueues should admit nothing, so that a gang keeps its place.

A stopped job gives up its quota. A job that waits would be admitted, and take the new nodes.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta

from holdover.decisions.handover import events as event
from holdover.decisions.handover.view import View
from holdover.model.handovers import QueueHold
from holdover.model.jobs import ClusterQueue, Stoppage
from holdover.model.replace import replace

LONGEST_HOLD = timedelta(hours=1)
# Replacements may launch two hours ahead, and the hold must not run out before the job stops.
_AHEAD_OF_THE_DRAIN = timedelta(minutes=30)
_TO_REQUEUE = timedelta(seconds=20)
LOOK_AGAIN = _TO_REQUEUE / 4  # while Kueue has yet to put a resumed job in line


def of(
    view: View, stoppages: Sequence[Stoppage], *, ahead: bool = True
) -> tuple[dict[str, QueueHold], list[event.JobEvent]]:
    """The undo log's entries, by ClusterQueue. `ahead`: also for jobs that have yet to stop."""
    if not view.seen.nodes_known:
        return view.undo.held_queues, []
    needed = {*for_stopped_jobs(view, stoppages), *(_for_coming_nodes(view) if ahead else ())}
    stopping_now = {one.queue for one in stoppages} - {one.queue for one in view.record.stoppages}
    holds, events = {}, list[event.JobEvent]()
    for name in sorted(needed.union(view.undo.held_queues)):
        queue, hold = queue_of(view, name), view.undo.held_queues.get(name)
        is_holder = view.record.group in queue.holders
        if hold and hold.state == "over" and name in stopping_now:  # it ran out ahead of the stop
            hold = None
        if queue.is_stopped and not (queue.held_until or hold):  # somebody else's stop will do
            continue
        hold = hold or QueueHold(until=view.now + LONGEST_HOLD)
        if hold.state in ("asked", "standing"):
            hold, news = _advanced(view, name, hold) if name in needed else (_over(hold), None)
            events += [news] if news else []
        if name in needed or is_holder or (hold.state == "reverted" and view.move):
            holds[name] = hold
    return holds, events


def for_stopped_jobs(view: View, stoppages: Iterable[Stoppage]) -> Iterator[str]:
    """Until Kueue has a resumed job in line again, the next in line would still get in first."""
    jobs = {one.ref: one for one in view.seen.jobs}
    for one in stoppages:
        job, since = jobs.get(one.job), one.may_run_since
        is_queued = job and not job.suspended and (not job.admission or job.admission.is_queued)
        if one.queue and not (since and (is_queued or view.reached(since + _TO_REQUEUE))):
            yield one.queue


def _for_coming_nodes(view: View) -> Iterator[str]:
    """From the launch of the replacements, which a queue with spare quota would fill."""
    move = view.move
    if not (view.config.gang and move and view.arrivals(move)):
        return
    if view.reached(move.deadline and move.deadline - view.config.drain_time - _AHEAD_OF_THE_DRAIN):
        for job in view.seen.jobs:
            will_stop = job.is_running and not job.cannot_suspend
            queue = job.admission.queue if job.admission else None
            if queue and will_stop and set(job.instances).intersection(move.leaving):
                yield queue


def queue_of(view: View, name: str) -> ClusterQueue:
    """One that Holdover may no longer read is taken to be as Holdover left it."""
    if name in view.seen.cluster_queues:
        return view.seen.cluster_queues[name]
    hold = view.undo.held_queues.get(name)
    if hold is None or hold.state in ("asked", "reverted"):
        return ClusterQueue()
    return ClusterQueue(is_stopped=True, held_until=hold.until, holders=(view.record.group,))


def _advanced(view: View, name: str, hold: QueueHold) -> tuple[QueueHold, event.JobEvent | None]:
    queue = queue_of(view, name)
    hold = replace(hold, until=queue.held_until or hold.until)
    is_holder = view.record.group in queue.holders
    if view.reached(hold.until):
        return _over(hold), event.HoldExpired(name)
    if is_holder and queue.held_until:
        return replace(hold, state="standing"), None
    if is_holder or hold.state == "standing":
        return replace(hold, state="reverted"), event.HoldReverted(name)
    return _over(hold) if queue.is_stopped and not queue.held_until else hold, None


def _over(hold: QueueHold) -> QueueHold:
    return replace(hold, state="over")
