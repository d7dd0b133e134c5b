"""Where the handover would take a block's nodes, by the choice that it will itself make."""

from datetime import datetime

from msgspec import Struct

from holdover.decisions.handover import capacity
from holdover.decisions.handover.state import choosing, moves, sizing
from holdover.decisions.handover.view import View
from holdover.decisions.reservations import deadline, handover_time
from holdover.model.capacity import Reservation
from holdover.model.groups import Observation
from holdover.model.options import OWN, Option, PassedOver
from holdover.model.replace import replace
from holdover.model.states import AtHome, Moving


class Succession(Struct, frozen=True, kw_only=True):
    """The options that the move would take if every launch worked, with the nodes of each."""

    takes: tuple[tuple[Option, int], ...] = ()
    skips: tuple[PassedOver, ...] = ()
    missing: int = 0

    @property
    def first(self) -> Option | None:
        return self.takes[0][0] if self.takes else None

    @property
    def unreserved(self) -> Option | None:
        """The option that it takes which nobody has booked."""
        return next((one for one, _ in self.takes if one.market != "reservation"), None)


def of(view: View, block: Reservation, *, nodes: int = 0) -> Succession:
    """`nodes`: those that will be in a block which the group has yet to enter."""
    if view.strategy.provisions_itself or view.group.hands_off:
        return Succession()
    later, move = _at_its_start(view, block)
    if not move.leaving:
        needed = min(nodes, view.config.max_fallback_nodes or 0)
        move = replace(move, asked=nodes, needed=needed, origin=AtHome())
    takes, missing = [], move.needed
    while missing and (move := choosing.with_next_option(later, move)).attempt:
        room = capacity.room(later, move.option)
        takes.append((move.option, missing if room is None else min(room, missing)))
        missing -= takes[-1][1]
        if choosing.settles_for_less(later, move):
            break
        move = replace(move, passed_over=(*move.passed_over, PassedOver(move.option, "")))
    skips = (one for one in move.passed_over if one.reason and one.option != OWN)
    others = tuple(one for one in skips if one.option.reservation_id != block.id)
    return Succession(takes=tuple(takes), skips=others, missing=missing)


def started(seen: Observation, now: datetime) -> Observation:
    """With the reservations active that will have started by then."""
    begun = {
        key: replace(one, state="active", available=one.size)
        for key, one in seen.reservations.items()
        if one.state == "scheduled" and one.start and one.start <= now
    }
    return replace(seen, reservations=seen.reservations | begun)


def _at_its_start(view: View, block: Reservation) -> tuple[View, Moving]:
    start = max(handover_time(block, view.config) or view.now, view.now)
    seen = started(view.seen, start)
    if not view.inside(block):  # the nodes that it has now will have gone by then
        seen = replace(
            seen, members=(), standbys={k: replace(s, members=()) for k, s in seen.standbys.items()}
        )
    later = View(seen, view.record, start)
    move = moves.new(later, "block-ending", "")
    move = replace(move, reservation_id=block.id, deadline=deadline(block, view.config))
    return later, sizing.sized(later, move)
