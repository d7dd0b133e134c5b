"""One move from start to end: replacements first, then the drain, then the old nodes go."""

from collections.abc import Sequence
from datetime import timedelta
from typing import assert_never

from holdover.decisions.handover import capacity, replacements
from holdover.decisions.handover import events as event
from holdover.decisions.handover.causes import CAUSES, cause_of
from holdover.decisions.handover.state import attempts, choosing, pacing, phases, sizing
from holdover.decisions.handover.state.transition import Transition
from holdover.decisions.handover.view import View, has_pods, ids
from holdover.decisions.notices.wording import moment
from holdover.decisions.reservations import deadline, is_ending
from holdover.model.capacity import Reservation
from holdover.model.groups import ScheduledAction
from holdover.model.options import OWN, Option
from holdover.model.replace import replace
from holdover.model.states import (
    AtHome,
    Launching,
    MoveCause,
    Moving,
    OnFallback,
    Removing,
    Resting,
)

# A scheduled scale-down this close to a block's old deadline was meant for it.
_SAME_DEADLINE = timedelta(minutes=10)


def new(
    view: View, cause: MoveCause, why: str, *, asked: int = 0, leaving: Sequence[str] = ()
) -> Moving:
    """A move that has yet to start. One that takes over from another keeps that one's origin."""
    origin = view.move.origin if view.move else view.record.state
    assert isinstance(origin, Resting)
    old = [one for one in view.members if one.id in leaving]
    return Moving(
        cause=cause,
        why=why,
        since=view.now,
        origin=origin,
        option=origin.option,
        quiet=CAUSES[cause].recurs and view.record.pacing.fallback.failures > 0,
        asked=asked,
        needed=asked,
        resources=replacements.needed_resources(old or view.members)
        or view.record.memory.resources,
        leaving=tuple(leaving),
        present=tuple(sorted(view.listed)),
    )


def start(view: View, move: Moving) -> Transition:
    move, ran_out = _supplied(view, sizing.sized(view, move))
    return Transition(move, (*ran_out, event.MoveStarted(move)))


def advance(view: View, stored: Moving, drifted: Sequence[event.Event]) -> Transition:
    if block := _extended_block(view, stored):
        return _after_extension(view, stored, block)
    if _is_overtaken(view, stored):
        return abandon(view, stored)
    was_cut = any(isinstance(one, event.SizeCut) for one in drifted)
    move = _retried(view, sizing.sized(view, stored, was_cut=was_cut))
    move, ran_out = _supplied(view, attempts.judged(view, move))
    if phases.is_blocked(view, move):
        return _retreat(view, move).after(*ran_out, event.DrainBlocked(move))
    if stuck := _undrainable(view, move):
        rejected = tuple(key for key in move.rejected if key not in stuck)
        move = replace(move, rejected=rejected, present=move.present + stuck)
        return Transition(move, (*ran_out, event.LeftAsSurplus(stuck)))
    # Only a move that has not changed has had all its steps asked for.
    return (
        _finish(view, move)
        if move == stored and _is_done(view, move)
        else Transition(move, ran_out)
    )


def abandon(view: View, move: Moving) -> Transition:
    """Ends a move where it stands. The nodes that have come stay."""
    events = event.MoveAbandoned(move), event.LeftAsSurplus(move.rejected)
    return Transition(_after(view, move.option), events)


def resting(view: View, option: Option) -> Resting:
    return AtHome() if option == OWN and not view.fallback else OnFallback(option)


def _supplied(view: View, move: Moving) -> tuple[Moving, tuple[event.Event, ...]]:
    """The move with an option if it needs one, in the phase that follows from that."""
    chooses = cause_of(move).launches and move.supply is None
    move = choosing.with_next_option(view, move) if chooses else move
    move = replace(move, phase=phases.phase_of(view, move))
    if chooses and choosing.settles_for_less(view, move):  # nothing more to tell when that is full
        return replace(move, quiet=True), (event.SettledForLess(move),)
    return move, (event.LadderExhausted(move),) if chooses and move.exhausted else ()


def _retried(view: View, move: Moving) -> Moving:
    """Climbs the ladder again while a block's nodes still run: capacity may have come back."""
    short = move.exhausted and len(view.arrivals(move)) < move.needed
    in_time = cause_of(move).leaves_block and view.leaving(move)
    if short and in_time and view.reached(view.record.pacing.fallback.until):
        return replace(move, supply=None, passed_over=(), phase=Launching(), quiet=True)
    return move


def _extended_block(view: View, move: Moving) -> Reservation | None:
    """The block that the move is leaving, if its nodes no longer go when the move thinks."""
    block = view.seen.reservations.get(move.reservation_id or "")
    if not (block and cause_of(move).leaves_block) or is_ending(block, view.config, view.now):
        return None
    if move.cause == "scale-down":  # it goes on, unless the scheduled action is deleted in time
        return None if view.reached(move.deadline) or _scale_down(view, move, block) else block
    taken = deadline(block, view.config)
    return block if taken and move.deadline and taken > move.deadline else None


def _scale_down(view: View, move: Moving, block: Reservation) -> ScheduledAction | None:
    """The scheduled action that was meant for the block's old end, if it still stands."""
    action = capacity.scale_down_before(view, block)
    is_meant = action and move.deadline and action.at <= move.deadline + _SAME_DEADLINE
    return action if is_meant else None


def _after_extension(view: View, move: Moving, block: Reservation) -> Transition:
    """Calls the move off: the block's nodes go back to work, and the replacements leave.

    The sweep moves the deadline of those nodes' drains, and the drain function then uncordons them.
    """
    # A scale-down at the old time takes the nodes all the same, but leaves a standby's alone.
    if move.option.standby and (action := _scale_down(view, move, block)):
        move = replace(
            move, cause="scale-down", deadline=min(action.at, move.deadline or action.at)
        )
        return Transition(move, (event.BlockExtended(move, block, action),))
    scale_down = capacity.scale_down_before(view, block)
    running = {*ids(view.members), *view.seen.detached}
    lost = len(set(move.leaving) - running)
    replacements = [one.id for one in view.members if one.id not in move.present]
    why = f"Capacity Block {block.id} now ends at {moment(block.end or view.now)}."
    back = new(view, "called-off", why, asked=min(lost, move.needed), leaving=replacements)
    back = replace(back, present=tuple(sorted({*back.present, *running})), quiet=True)
    # Its phase is worked out in the next pass, once the nodes are on their way back.
    back = choosing.with_next_option(view, back)
    return Transition(back, (event.BlockExtended(back, block, scale_down),))


def _is_overtaken(view: View, move: Moving) -> bool:
    cause = cause_of(move)
    if capacity.ending_block(view) and not (cause.leaves_block or view.yielded):
        return True
    if cause.when_blocked == "keep-draining":  # the nodes are better moved than released
        return phases.is_blocked(view, move) and not view.yielded and pacing.has_paid_room(view)
    # The group is losing nodes, which is no time to give up a good one.
    return cause.speculative and bool(move.attempt) and view.group.shortfall > view.to_launch()


def _retreat(view: View, move: Moving) -> Transition:
    """What follows a voluntary drain that is blocked."""
    stuck, when_blocked = ids(view.leaving(move)), cause_of(move).when_blocked
    spare = ids(view.arrivals(move))[: len(stuck)]
    abandoned = abandon(view, move)
    match when_blocked:
        case "keep-draining" | None:
            return Transition(move)
        case "give-back" if spare and capacity.room(view, move.option) is None:
            why = "The node it was to replace cannot be drained."
            back = replace(new(view, "called-off", why, leaving=spare), quiet=True)
            return start(view, back).after(*abandoned.events)
        case "give-back" | "release-later":  # they have been replaced, and must not be again
            return abandoned.after(event.LeftAsSurplus(stuck))
        case "keep":
            return abandoned
        case _:
            assert_never(when_blocked)


def _undrainable(view: View, move: Moving) -> tuple[str, ...]:
    """Rejected replacements whose pods will not move. They go later, so that the move can end."""
    return ids(
        one
        for one in view.members
        if one.id in move.rejected and has_pods(one) and one.drain
        if (order := one.drain.orders.get("handover"))
        if view.reached(order.at + phases.VOLUNTARY_PATIENCE)
    )


def _is_done(view: View, move: Moving) -> bool:
    """Whether the old nodes have gone, and the group reads as Holdover last set it."""
    gone = isinstance(move.phase, Removing) and view.listed.keys().isdisjoint(move.outgoing)
    # The size is left alone during a removal, so it has been set only by a pass that saw none.
    written = view.record.written
    is_sized = written.desired[-1:] == (view.group.desired,) and not written.removals
    # While detached nodes run, an extension can still call the move off.
    can_be_spared = view.seen.detached.intersection(move.leaving) and (
        not view.reached(move.deadline) or move.reservation_id in view.seen.awaiting_payment
    )
    is_swapped = view.launch_is_read_back or capacity.launch_option(view) != view.own_option
    is_unswapped = view.own_option != OWN and view.group.launch == view.own_launch
    awaits_swap = view.group.refreshing and is_unswapped
    is_read_back = is_sized and is_swapped and not (view.group.busy or awaits_swap)
    return gone and is_read_back and not can_be_spared


def _finish(view: View, move: Moving) -> Transition:
    standby, finished = view.seen.standbys.get(move.option.standby or ""), event.MoveFinished(move)
    if standby and standby.has_ladder and move.option.reservation_kind == "block":
        marked = any(one.node and one.node.protected_by_holdover for one in view.arrivals(move))
        if marked or not view.seen.nodes_known:  # they are about to go out of this group's sight
            return Transition(move)
        return Transition(_after(view, OWN), (finished, event.HandedOver(move)))
    gives_up_rung = view.time_is_up and not cause_of(move).launches and capacity.own_is_usable(view)
    return Transition(_after(view, OWN if gives_up_rung else move.option), (finished,))


def _after(view: View, option: Option) -> Resting:
    return view.yielded or resting(view, capacity.option_after_launching(view, option))
