"""What a NodePool should be while one of its blocks is ending.

A requirement keeps it out of the block. That makes the block's nodes drift, so they are marked
do-not-disrupt until it is time to delete their NodeClaims.
"""

from datetime import datetime, timedelta

from holdover.decisions.drain.pods import eludes_karpenter
from holdover.decisions.handover import node_pools, timetables
from holdover.decisions.handover.strategies.node_pool import EVERY_RESERVATION
from holdover.decisions.handover.target.nodes import Nodes, timed_orders
from holdover.decisions.handover.view import View, ids, residents
from holdover.decisions.reservations import deadline
from holdover.model.capacity import Reservation
from holdover.model.drains import Order, Timetable
from holdover.model.groups import Member

_DRIFT_CLEARS_IN = timedelta(minutes=1)


def exclusions(view: View) -> frozenset[str]:
    if view.yielded:
        return frozenset()
    if view.group.hands_off or not view.seen.nodes_known:  # some nodes may not be marked yet
        stands = (key for key, state in view.undo.exclusions.items() if state == "standing")
        return view.seen.excluded.intersection(view.undo.exclusions).union(stands)
    return frozenset(_exclusion(view, block) for block in node_pools.ending(view))


def nodes(view: View) -> Nodes:
    if view.yielded:
        return Nodes()
    if view.group.hands_off:
        return Nodes(undisruptable=tuple(view.seen.marked_undisruptable))
    ending = node_pools.ending(view)
    inside = [member for block in ending for member in view.inside(block) if member.node]
    free = ids(one for one in view.members if not _drifts(view, one))
    return Nodes(
        undisruptable=(*ids(inside), *view.seen.marked_undisruptable.difference(free)),
        orders=_missing_orders(view, ending),
        # Karpenter provisions for the pods of a node that is being deleted, not of a cordoned one.
        terminated=ids(
            member
            for block in ending
            if _may_leave(view, block) and view.reached(node_pools.drain_start(view, block))
            for member in view.inside(block)
            if not _is_being_emptied(view, block, member)
        ),
    )


def timetable(view: View, block: Reservation) -> Timetable | None:
    """None unless Holdover itself has to move some pods, for which Karpenter would not wait."""
    inside = view.inside(block)
    found = timetables.of(view, inside, deadline(block, view.config) or view.now)
    is_needed = found.early or _needs_holdover(inside)
    return found if is_needed and _may_leave(view, block) else None


def drift_clears_at(view: View) -> datetime | None:
    """When Karpenter has had time to see that a requirement has gone."""
    lifted_at = view.record.pacing.last_move_at
    return lifted_at and lifted_at + _DRIFT_CLEARS_IN


def _exclusion(view: View, block: Reservation) -> str:
    return block.id if node_pools.others(view) else EVERY_RESERVATION


def _drifts(view: View, member: Member) -> bool:
    excluded = view.undo.exclusions.keys() & {EVERY_RESERVATION, member.instance.reservation_id}
    is_ending = view.reservation_of(member) in node_pools.ending(view)
    return is_ending or bool(excluded) or not view.reached(drift_clears_at(view))


def _may_leave(view: View, block: Reservation) -> bool:
    is_kept_out = _exclusion(view, block) in view.seen.excluded
    return is_kept_out and block.id not in view.seen.awaiting_payment


def _needs_holdover(members: list[Member]) -> bool:
    """Karpenter neither surges, nor moves a LeaderWorkerSet's groups in turn."""
    pods = residents(members)
    return any(one.surges or one.pod.worker_group or eludes_karpenter(one.pod) for one in pods)


def _is_being_emptied(view: View, block: Reservation, member: Member) -> bool:
    """Once its NodeClaim is deleted, Karpenter evicts released pods, and waits for only some."""
    drain = member.drain
    is_ours = drain and any(one.timetable for one in drain.orders.values())
    is_under_way = drain and is_ours and drain.phase != "drained"
    is_held = is_under_way or _needs_holdover([member])
    return bool(is_held) and not view.reached(deadline(block, view.config))


def _missing_orders(view: View, ending: list[Reservation]) -> dict[Order, tuple[str, ...]]:
    """The sweep gives these too, but with no timetable, and perhaps after the nodes have left."""
    orders: dict[Order, tuple[str, ...]] = {}
    for block in ending:
        timed = timetable(view, block)
        is_due = view.reached(timed.first if timed else node_pools.drain_start(view, block))
        for member in view.inside(block) if is_due else ():
            for order in timed_orders(view, member, timed):
                stored = member.drain.orders.get(order.cause) if member.drain else None
                if member.node and (stored is None or (order.timetable and not stored.timetable)):
                    orders[order] = (*orders.get(order, ()), member.id)
    return orders
