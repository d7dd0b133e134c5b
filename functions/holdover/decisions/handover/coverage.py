"""Whether a block is booked to follow the one that a group is in."""

from datetime import timedelta

from msgspec import Struct

from holdover.decisions.handover import capacity, ladder, standbys
from holdover.decisions.handover.view import View
from holdover.decisions.reservations import deadline, extensions_close, is_ending, standing
from holdover.model.capacity import Reservation
from holdover.model.keys import name_matches
from holdover.model.options import OWN, Option
from holdover.model.replace import replace

WARNED_AHEAD = timedelta(days=3)
# Time for the ladder to run out, and for a person to extend the block after all.
BEFORE_EXTENSIONS_CLOSE = timedelta(minutes=15)
# Within this, a block follows even if `maxGap` would rather bridge the gap than wait.
_FOLLOWS_WITHIN = timedelta(hours=1)


class Cover(Struct, frozen=True, kw_only=True):
    """What follows one block."""

    block: Reservation
    nodes: int  # that the group needs then
    room: int  # that it can count on
    booked: tuple[Reservation, ...]
    unpaid: tuple[Reservation, ...]  # whenever they start
    unplaced: tuple[Reservation, ...]  # paid for and fitting, but named by no rung or standby
    is_uncovered: bool


def of(view: View, block: Reservation) -> Cover:
    nodes = nodes_needed(view, block)
    known = usable(view)
    booked = tuple(one for one in known if is_paid(view, one) and _follows(view, one, block))
    unnamed = [one for one in _perhaps_bought_for(view, block) if one not in known]
    rooms = [room_in(view, one, besides=block) for one in booked]
    room = max(rooms, default=0) if view.config.gang else sum(rooms)
    return Cover(
        block=block,
        nodes=nodes,
        room=room,
        booked=booked,
        unpaid=tuple(one for one in (*known, *unnamed) if not is_paid(view, one)),
        unplaced=tuple(one for one in unnamed if is_paid(view, one)),
        is_uncovered=room < nodes and goes_from_block_to_block(view),
    )


def is_paid(view: View, reservation: Reservation) -> bool:
    """One that nodes run in is, whatever state the payment for an extension may give it."""
    return reservation.state in ("active", "scheduled") or reservation in view.occupied


def of_occupied(view: View) -> list[Cover]:
    """For each block that the group has nodes in, the first to end first."""
    blocks = [one for one in view.occupied if one.kind == "block" and one.end]
    return [of(view, one) for one in sorted(blocks, key=lambda one: (one.end, one.id))]


def to_report(view: View) -> list[Cover]:
    """Not a block that a move is still entering: its nodes may be about to change hands."""
    arriving = view.arrivals(view.move) if view.move else []
    return [c for c in of_occupied(view) if any(m not in arriving for m in view.inside(c.block))]


def nodes_needed(view: View, block: Reservation) -> int:
    """The nodes that are in the block or will move there, with any that the group is owed."""
    if inside := view.inside(block):
        return len(inside) + view.deficit
    own = (one.size for one in capacity.targets(view, OWN) if standing(one) == "coming")
    return view.owner_size or max(own, default=0)


def room_in(view: View, reservation: Reservation, *, besides: Reservation | None = None) -> int:
    """What the group can have of it. Nodes that have just come from `besides` are its own."""
    arrived = view.arrivals(view.move) if view.move else []
    own = view.inside(reservation)
    own = [one for one in own if one in arrived] if besides and view.inside(besides) else own
    lenders = (
        key for key, one in view.seen.standbys.items() if one.reservation_id == reservation.id
    )
    spare = sum(len(standbys.spare(view, key)) for key in lenders)
    return capacity.free(view, reservation) + len(own) + spare


def usable(view: View) -> list[Reservation]:
    """The reservations that it could launch into, at some time and given room. By their start."""
    live = {
        key: one
        for key, one in view.seen.reservations.items()
        if standing(one) in ("active", "coming") or one in view.occupied
    }
    at_hand = {
        key: replace(one, state="active", end=None, available=1) for key, one in live.items()
    }
    supposed = View(replace(view.seen, reservations=at_hand, claimed={}), view.record, view.now)
    ids = {one.reservation_id for one in ladder.offers(supposed) if isinstance(one, Option)}
    ids |= {one.id for one in (*capacity.targets(view, OWN), *view.occupied)}
    found = (one for key, one in live.items() if key in ids)
    return sorted(found, key=lambda one: (one.start or view.now, one.id))


def is_in_use(view: View) -> bool:
    """False for an empty group whose own block is over, as last week's node group is."""
    return bool(view.owner_size) or not capacity.is_spent(view, OWN)


def coming(view: View) -> list[Reservation]:
    """The blocks that are bought for the group, and have yet to start."""
    blocks = (one for one in usable(view) if one.kind == "block" and one not in view.occupied)
    return [one for one in blocks if standing(one) == "coming"]


def goes_from_block_to_block(view: View) -> bool:
    """Whether its ladder has a `reservation` rung, or a standby on a block."""
    has_rung = any(rung.reservation for rung in view.config.fallback)
    return has_rung or block_standbys(view) is not None


def block_standbys(view: View) -> str | None:
    """The rung that names them. The next may not exist yet, but the glob matches the group too."""
    for pattern in view.config.standbys:
        ids = (one.reservation_id for one in standbys.matching(view, pattern) if one.reservation_id)
        found = map(view.seen.reservations.get, ids)
        if name_matches(view.name, pattern) or any(not r or r.kind == "block" for r in found):
            return pattern
    return None


def launch_time_to_extend(view: View, block: Reservation) -> timedelta:
    """The `launchTime` with which a ladder that fails leaves time to extend the block."""
    listed, closes = view.record.config, extensions_close(block)
    taken = deadline(block, listed)
    if not (taken and closes):
        return timedelta(0)
    return taken - listed.drain_time - closes + BEFORE_EXTENSIONS_CLOSE


def least_launch_time(view: View) -> timedelta:
    """What an uncovered block calls for. It cannot shrink under a handover that it has begun."""
    if view.record.config.sets_launch_time:
        return timedelta(0)
    uncovered = (one.block for one in of_occupied(view) if one.is_uncovered)
    has_begun = any(is_ending(one, view.config, view.now) for one in view.occupied)
    known = view.record.memory.least_launch_time if has_begun else timedelta(0)
    return max([known, *(launch_time_to_extend(view, one) for one in uncovered)])


def _perhaps_bought_for(view: View, block: Reservation) -> list[Reservation]:
    """With no rung by tags, a new block is the group's only once a person has named it."""
    if any(rung.reservation and rung.reservation.tags for rung in view.config.fallback):
        return []
    zones = {block.zone, *(one.name for one in view.seen.zones.values())}
    return [
        one
        for one in view.seen.reservations.values()
        if (one.kind, one.instance_type, standing(one)) == ("block", block.instance_type, "coming")
        if one.zone in zones and _follows(view, one, block)
    ]


def _follows(view: View, other: Reservation, block: Reservation) -> bool:
    if block.end is None or (other.end and other.end <= block.end):
        return False
    start, taken = other.start or view.now, deadline(block, view.config) or block.end
    return start <= block.end + _FOLLOWS_WITHIN or start <= taken + view.config.max_gap
