"""What a gang should be: which jobs are stopped, and what is held for them meanwhile."""

from datetime import datetime

from msgspec import Struct

from holdover.decisions.handover import events as event
from holdover.decisions.handover import gangs
from holdover.decisions.handover.target import jobs, queue_holds, stoppages
from holdover.decisions.handover.target.jobs import Jobs
from holdover.decisions.handover.view import View
from holdover.model.handovers import QueueHold
from holdover.model.jobs import Stoppage


class Gang(Struct, frozen=True, kw_only=True):
    """The target of a group with `gang: true`. For any other it is empty."""

    jobs: Jobs
    stoppages: tuple[Stoppage, ...] = ()
    holds: dict[str, QueueHold] = {}
    kept: tuple[str, ...] = ()  # instances that look empty, and that no autoscaler may remove
    events: tuple[event.JobEvent, ...] = ()


def of(view: View, emptied: frozenset[str]) -> Gang:
    wanted = jobs.of(view, emptied)
    stopped, followed = stoppages.of(view, wanted)
    # A hold for the jobs that are left out would keep those that fit from being admitted.
    holds, of_holds = queue_holds.of(view, [s for s in stopped if s.job not in wanted.left_out])
    events = [*wanted.events, *followed, *of_holds]
    kept = wanted.staying if view.seen.nodes_known else view.undo.kept_nodes
    if any(isinstance(one, event.JobsStuck) for one in followed):
        kept = tuple(key for key in kept if not _awaits_hand_over(view, key))
    if all(view.reached(kept_until(view, one)) for one in stopped):
        kept = ()
        if stopped and view.undo.kept_nodes:
            events.append(event.NodesLetGo(view.undo.kept_nodes, gangs.longest_kept(view)))
    return Gang(jobs=wanted, stoppages=stopped, holds=holds, kept=kept, events=tuple(events))


def restored(view: View) -> Gang:
    """Every job is resumed, and followed no further than its queue's hold requires."""
    resumed = Jobs(why_resumed="a person asked for it")
    stopped, _ = stoppages.of(view, resumed)
    queues = view.undo.held_queues.keys() & queue_holds.for_stopped_jobs(view, stopped)
    queued = tuple(one for one in stopped if one.queue in queues)
    holds, _ = queue_holds.of(view, queued, ahead=False)
    return Gang(jobs=resumed, stoppages=queued, holds=holds)


def _awaits_hand_over(view: View, instance: str) -> bool:
    """A standby with a ladder takes its nodes over once they are unmarked, and may need to soon."""
    lenders = (one for one in view.seen.standbys.values() if one.has_ladder)
    return any(instance in one.group.ids for one in lenders)


def kept_until(view: View, stoppage: Stoppage) -> datetime:
    return stoppage.since + gangs.longest_kept(view)
