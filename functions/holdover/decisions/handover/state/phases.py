"""Which phase a move is in."""

from datetime import datetime, timedelta

from holdover.decisions.drain.orders import is_due, standing_orders
from holdover.decisions.handover import capacity, replacements
from holdover.decisions.handover.causes import cause_of
from holdover.decisions.handover.view import View
from holdover.model.groups import Member
from holdover.model.states import (
    Draining,
    Launching,
    Moving,
    Phase,
    Removing,
    WaitingForCapacity,
    WaitingForDrain,
)

VOLUNTARY_PATIENCE = timedelta(minutes=30)


def phase_of(view: View, move: Moving) -> Phase:
    if not has_replacements(view, move) or (view.must_empty_first(move) and not move.exhausted):
        return WaitingForCapacity() if view.waits_for_capacity(move) else Launching()
    leaving = view.leaving(move)
    if leaving and not _drain_is_due(view, move):
        return WaitingForDrain()
    if not all(is_empty(view, move, one) for one in leaving):
        since = move.phase.since if isinstance(move.phase, Draining) else view.now
        # Nodes that empty one after another are not blocked, however long all of them take.
        emptied = (one.drain.finished_at for one in leaving if one.drain)
        return Draining(max([since, *filter(None, emptied)]))
    # Nothing is written to a busy group, so its last changes have yet to be asked for.
    return move.phase if view.group.busy else Removing()


def has_replacements(view: View, move: Moving) -> bool:
    """Whether they are Ready, or there are no more to wait for.

    Once they have been Ready, one that flaps does not hold up the drain.
    """
    arrivals = view.arrivals(move)
    if move.has_replacements and not move.exhausted and len(arrivals) >= move.needed:
        return True
    expected = min(len(arrivals), move.needed) if move.exhausted else move.needed
    return sum(replacements.is_usable(view, move, one) for one in arrivals) >= expected


def is_empty(view: View, move: Moving, member: Member) -> bool:
    """Whether an old node can be terminated."""
    if member.node is None:  # a replacement that never joined, and is not needed after all
        return view.seen.nodes_known and cause_of(move).voluntary
    # The drain's record may be a minute old, but the node was read just now.
    drained = member.drain is not None and member.drain.phase == "drained"
    may_be_extended = member.instance.reservation_id in view.seen.awaiting_payment
    return drained and member.node.cordoned and member.node.pods == 0 and not may_be_extended


def is_blocked(view: View, move: Moving) -> bool:
    """Whether a voluntary drain has been held up for too long."""
    if not (cause_of(move).voluntary and isinstance(move.phase, Draining)):
        return False
    drains = [one.drain for one in view.leaving(move) if one.drain]
    held_up = any(one.tally.blocked or one.overruled or one.trouble for one in drains)
    patience = max(VOLUNTARY_PATIENCE, view.config.drain_time)
    return held_up and view.reached(move.phase.since + patience)


def _drain_is_due(view: View, move: Moving) -> bool:
    if cause_of(move).voluntary:
        # The nodes of a move that is undone must be back at work before pods are sent to them.
        causes = ("block-end", "handover") if cause_of(move).undoes_a_move else ("block-end",)
        is_off = any(_is_cordoned_for(one, causes) for one in view.staying(move))
        return not (capacity.to_attach(view) or is_off)
    start = move.deadline and move.deadline - view.config.drain_time
    return view.reached(start) or any(has_due_order(one, view.now) for one in view.leaving(move))


def _is_cordoned_for(member: Member, causes: tuple[str, ...]) -> bool:
    node, drain = member.node, member.drain
    return bool(node and node.cordoned and drain and drain.cause in causes)


def has_due_order(member: Member, now: datetime) -> bool:
    orders = standing_orders(member.drain, now) if member.drain else []
    return any(is_due(order, now) for order in orders)
