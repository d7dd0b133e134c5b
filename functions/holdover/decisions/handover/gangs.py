"""With `gang: true`, a group needs all its nodes, in one zone, and waits a while for them."""

from collections.abc import Iterator
from datetime import timedelta

from holdover.decisions.handover import packing
from holdover.decisions.handover.causes import cause_of
from holdover.decisions.handover.view import View
from holdover.model.groups import Member
from holdover.model.options import Option
from holdover.model.replace import replace
from holdover.model.states import Moving

_KEPT_BY_DEFAULT = timedelta(hours=4)


def longest_kept(view: View) -> timedelta:
    """For how long a stopped job has nodes kept for it."""
    return view.config.max_fallback_time or _KEPT_BY_DEFAULT


def awaits_failing_launches(view: View) -> bool:
    """Whether a suspended job waits for nodes whose launches fail.

    It has no pods to show for that, so an autoscaler gives those launches up for good.
    """
    record = view.record
    has_failed = record.pacing.fallback.failures or (view.move and view.move.passed_over)
    suspended = (one for one in record.stoppages if one.may_run_since is None)
    waits = any(not view.reached(one.since + longest_kept(view)) for one in suspended)
    return waits and bool(has_failed)


def in_one_zone(view: View, option: Option) -> Iterator[Option]:
    """The option once for each zone of the group, that of its nodes first."""
    by_zone: dict[str, list[str]] = {}
    for subnet in view.own_launch.subnets:
        if zone := view.seen.zones.get(subnet):
            by_zone.setdefault(zone.name, []).append(subnet)
    if not (view.config.gang and len(by_zone) > 1 and view.strategy.is_auto_scaling_group):
        yield option
        return
    now_in = {member.instance.zone for member in view.members}
    for name in sorted(by_zone, key=lambda name: name not in now_in):
        yield replace(option, subnets=tuple(by_zone[name]))


def is_away_from_the_rest(view: View, move: Moving, option: Option) -> bool:
    """Whether one of `in_one_zone`'s options is in another zone than the nodes that stay."""
    zones = {view.seen.zones[one].name for one in option.subnets if one in view.seen.zones}
    return bool(zones and not option.reservation_id and _staying_zones(view, move) - zones)


def objection(view: View, move: Moving, option: Option, room: int | None) -> str | None:
    """Why an option with that much room cannot hold the gang, if it cannot."""
    if not view.config.gang:
        return None
    if move.needed < move.asked:
        return f"`maxFallbackNodes` allows {move.needed}, and the gang needs {move.asked}"
    reservation = view.seen.reservations.get(option.reservation_id or "")
    if reservation and move.needed and _staying_zones(view, move) - {reservation.zone}:
        return f"it is in {reservation.zone}, away from the rest of the gang"
    if room is not None and room < move.needed:
        return f"it has room for {room}, and the gang needs {move.needed}"
    return None


def holds_some_jobs(view: View, move: Moving, option: Option, room: int | None) -> bool:
    """Whether an option is paid for, and could run a whole job though not the whole gang."""
    reservation = view.seen.reservations.get(option.reservation_id or "")
    if not (view.config.gang and reservation and room) or cause_of(move).voluntary:
        return False
    jobs, nodes = packing.demands(view, move.leaving), min(room, move.needed)
    is_beside = not _staying_zones(view, move) - {reservation.zone}
    return nodes < move.asked and is_beside and bool(packing.on_new_nodes(view, jobs, nodes))


def settles_for_less(view: View, move: Moving) -> bool:
    """Whether the move is taking paid room that it knows to be too small."""
    attempt = move.attempt if view.config.gang and move.option.reservation_id else None
    return attempt is not None and min(attempt.limit, move.needed) < move.asked


def useless(view: View, move: Moving) -> list[Member]:
    """The replacements that go when an option fails: all but those in paid room it settled for."""
    if not view.config.gang or (settles_for_less(view, move) and not view.unfilled(move)):
        return []
    earlier = [one for one in _paid_arrivals(view, move) if not _is_from(move.option, one)]
    return [one for one in view.arrivals(move) if one not in earlier]


def settled_on(view: View, move: Moving) -> Option | None:
    """The paid room that the move has kept, though it is too small."""
    kept = _paid_arrivals(view, move) if view.config.gang else []
    return view.fallback[kept[0].id] if kept else None


def split(view: View, move: Moving) -> str | None:
    """Why the replacements cannot work together, if they cannot."""
    arrived = {member.instance.zone for member in view.arrivals(move)}
    zones = arrived | _staying_zones(view, move)
    if view.config.gang and move.needed and arrived and len(zones) > 1:
        return f"it spread the gang over {' and '.join(sorted(zones))}"
    return None


def _staying_zones(view: View, move: Moving) -> set[str]:
    return {member.instance.zone for member in (*view.staying(move), *_paid_arrivals(view, move))}


def _paid_arrivals(view: View, move: Moving) -> list[Member]:
    found = ((one, view.fallback.get(one.id)) for one in view.arrivals(move))
    return [one for one, rung in found if rung and rung.market == "reservation"]


def _is_from(option: Option, member: Member) -> bool:
    return member.instance.reservation_id == option.reservation_id
