"""When to look at a group again, if no event comes first."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from holdover.decisions.handover import capacity, node_pools, state
from holdover.decisions.handover.notices import conditions, readiness, uncovered
from holdover.decisions.handover.state import attempts, pacing, phases
from holdover.decisions.handover.target import gang, jobs, node_pool, nodes, queue_holds, stoppages
from holdover.decisions.handover.view import View
from holdover.decisions.reservations import EARLIEST_LAUNCH, deadline, handover_time
from holdover.model.handovers import Undo
from holdover.model.states import Draining, Launching, Moving, Removing

WHILE_SHORT = timedelta(minutes=1)
_WHILE_MOVING = timedelta(seconds=20)
_WHILE_WAITING = timedelta(minutes=2)
_ON_THE_FALLBACK = timedelta(minutes=5)
_AT_REST = timedelta(hours=1)


def next_look(before: View, view: View) -> datetime:
    """The soonest of the group's pace and of the moments at which a decision may change."""
    if _goes_on_at_once(before, view):
        return view.now
    ahead = (moment for moment in _moments(view) if moment and not view.reached(moment))
    return min([view.now + _pace(view), *ahead])


def _goes_on_at_once(before: View, view: View) -> bool:
    """Whether this pass has changed the record in a way that the next one acts on."""
    old, new, move = before.record, view.record, view.move
    if View.of(view.seen, new, view.now).members != view.members:  # a standby has spare nodes
        return True
    if move is None:
        return old.move is not None
    is_new = old.move is None or old.move.cause != move.cause
    may_finish = isinstance(move.phase, Removing)
    return is_new or (may_finish and (old.state, old.written) != (new.state, new.written))


def _pace(view: View) -> timedelta:
    group, undo, move = view.group, view.undo, view.move
    is_unseen = not view.seen.nodes_known and view.strategy.provisions_itself
    if _jobs_are_moving(view) or (is_unseen and node_pools.ending(view)):
        return _WHILE_MOVING
    if move:
        is_active = isinstance(move.phase, Launching | Draining | Removing)
        is_drained = any(phases.has_due_order(one, view.now) for one in view.leaving(move))
        return _WHILE_MOVING if is_active or is_drained or not move.deadline else _WHILE_WAITING
    if group.refreshing and view.record.is_open:
        return WHILE_SHORT
    hook_in_use = undo.added_hook and (view.removing or group.terminating)
    leaves_block = undo.exclusions and (group.terminating or view.seen.marked_undisruptable)
    if group.shortfall or group.busy or hook_in_use or leaves_block or undo.of_gang != Undo():
        return WHILE_SHORT
    return _ON_THE_FALLBACK if view.record.is_open or view.record.stoppages else _AT_REST


def _jobs_are_moving(view: View) -> bool:
    """Whether some job's workers are stopping, or starting and not yet late."""
    resumed = {one.job: one for one in view.record.stoppages if one.may_run_since}
    return any(
        not view.reached(stoppages.stuck_at(view, job, resumed[job.ref]))
        if job.ref in resumed
        else job.stopping
        for job in view.seen.jobs
    )


def _moments(view: View) -> Iterator[datetime | None]:
    yield from view.removing.values()
    yield view.time_runs_out_at
    yield from (hold.until for hold in view.undo.held_queues.values())
    for stoppage in view.record.stoppages:
        yield gang.kept_until(view, stoppage)
        if stoppage.may_run_since and any(queue_holds.for_stopped_jobs(view, [stoppage])):
            yield view.now + queue_holds.LOOK_AGAIN
    for block in view.occupied:
        yield from (
            block.end and block.end - ahead for ahead in (*readiness.AHEAD, *uncovered.AHEAD)
        )
        # The workloads may have become slower since they were last read.
        yield (taken := deadline(block, view.config)) and taken - EARLIEST_LAUNCH
    for block in (*view.occupied, *capacity.targets(view, view.record.state.option)):
        yield handover_time(block, view.config)
        yield conditions.told_empty_at(block)
    for member in view.members:
        yield from (order.start for order in nodes.deadline_orders(view, member))
        yield from jobs.suspension_times(view, member) if view.config.gang else ()
    if view.strategy.provisions_itself:
        for block in node_pools.ending(view):
            yield node_pools.drain_start(view, block)
            yield timetable.first if (timetable := node_pool.timetable(view, block)) else None
        yield node_pool.drift_clears_at(view)
    yield from _in_move(view, view.move) if view.move else _at_rest(view)


def _in_move(view: View, move: Moving) -> Iterator[datetime | None]:
    block = view.seen.reservations.get(move.option.reservation_id or "")
    yield block.start if block else None
    yield nodes.detaches_at(view, move)
    yield timetable.first if (timetable := nodes.early_timetable(view)) else None
    if move.attempt and view.to_launch(move.option.standby):
        yield attempts.gives_up_at(view, move, move.attempt)
    if move.exhausted:
        yield view.record.pacing.fallback.until


def _at_rest(view: View) -> Iterator[datetime | None]:
    record = view.record
    yield from (record.pacing.fallback.until, record.pacing.failback.until)
    yield from (since + view.config.idle_time for since in record.memory.idle_since.values())
    if view.undo.original:
        yield from (pacing.rested_at(view), pacing.stay_ends_at(view))
    if view.yielded:
        yield view.yielded.since + state.YIELDS_AT_LEAST
