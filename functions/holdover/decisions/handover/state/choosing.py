"""Which option a move tries next, and what becomes of the move when none is left."""

from collections.abc import Iterable, Iterator
from typing import assert_never

from holdover.decisions.handover import capacity, coverage, fit, gangs, ladder
from holdover.decisions.handover.causes import Source, cause_of
from holdover.decisions.handover.view import View
from holdover.model.options import OWN, Option, PassedOver
from holdover.model.replace import replace
from holdover.model.states import Attempt, Exhausted, Moving


def with_next_option(view: View, move: Moving) -> Moving:
    """The move attempting the best option that it has not tried, or else exhausted.

    An option that is held up, or only second best for the pods, is not passed over: its turn may
    still come.
    """
    offers = list(_untried(view, move))
    open_to_it = [one for one in offers if isinstance(one, Option)]
    option = fit.preferred(view, view.leaving(move), _not_held_up(view, open_to_it) or open_to_it)
    above = offers[: offers.index(option)] if option else offers
    closed = (one for one in above if isinstance(one, PassedOver))
    move = replace(move, passed_over=(*move.passed_over, *closed))
    if (option := option or _smaller_room(view, move)) is None:
        return _exhausted(view, move)
    move = replace(move, passed_over=tuple(one for one in move.passed_over if one.option != option))
    return replace(move, option=option, supply=_attempt(view, move, option))


def can_avoid_hold_up(view: View, move: Moving) -> bool:
    """Whether its option is held up, and an untried one launches in a group that is not."""
    is_held_up = view.launching_group(move.option).held_up and view.unfilled(move)
    return bool(is_held_up and _not_held_up(view, _untried(view, move)))


def _smaller_room(view: View, move: Moving) -> Option | None:
    """The last resort: the largest paid room that was passed over only for its size."""
    rooms = {
        one.option: capacity.room(view, one.option) or 0
        for one in move.passed_over
        if one.reason == _too_small(view, move, one.option)
    }
    is_gang = view.config.gang
    some = (
        one for one in rooms if not is_gang or gangs.holds_some_jobs(view, move, one, rooms[one])
    )
    return max(some, key=rooms.__getitem__, default=None)


def _too_small(view: View, move: Moving, option: Option) -> str | None:
    """To wait for a block that holds only some is to try the next rung after extensions close."""
    room, reservations = capacity.room(view, option), view.seen.reservations
    if view.config.gang:
        return gangs.objection(view, move, option, room)
    block, left = (
        reservations.get(one or "") for one in (option.reservation_id, move.reservation_id)
    )
    is_short = block and block.state == "scheduled" and room and room < move.needed
    if is_short and left and coverage.of(view, left).is_uncovered:
        return f"it has yet to start, and holds only {room} of the {move.needed} nodes"
    return None


def settles_for_less(view: View, move: Moving) -> bool:
    """Whether it has come back to paid room that is too small, as no rung had more."""
    waits_for_some = move.attempt and not view.config.gang and _too_small(view, move, move.option)
    return bool(waits_for_some) or gangs.settles_for_less(view, move)


def _not_held_up(view: View, offers: Iterable[ladder.Offer]) -> list[Option]:
    options = (one for one in offers if isinstance(one, Option))
    return [one for one in options if not view.launching_group(one).held_up]


def _untried(view: View, move: Moving) -> Iterator[ladder.Offer]:
    cause, tried = cause_of(move), {one.option for one in move.passed_over}
    for offer in (one for source in cause.sources for one in _offers(view, move, source)):
        option = offer if isinstance(offer, Option) else offer.option
        # A standby gives nodes. It cannot redirect the group's own launches.
        useless = option.standby and not (move.needed or cause.voluntary)
        if option in tried or useless or gangs.is_away_from_the_rest(view, move, option):
            continue
        tried.add(option)
        reason = offer.reason if isinstance(offer, PassedOver) else _objection(view, move, option)
        yield PassedOver(option, reason) if reason else option


def _objection(view: View, move: Moving, option: Option) -> str | None:
    """Pods that are fine where they are move only to where they can run."""
    could_stay = view.leaving(move) if cause_of(move).speculative else []
    return _too_small(view, move, option) or fit.passed_over(view, could_stay, option).reason


def _offers(view: View, move: Moving, source: Source) -> Iterable[ladder.Offer]:
    origin = move.origin.option
    match source:
        case "origin":
            return [origin]
        case "origin-with-room":
            surges = view.strategy.is_auto_scaling_group and not origin.standby
            return [origin] if surges and capacity.room(view, origin) != 0 else []
        case "own":
            return [OWN] if capacity.own_is_usable(view) else []
        case "ladder":
            wait_until = (move.deadline or move.since) + view.config.max_gap
            return [*ladder.own_successors(view, wait_until), *ladder.offers(view, wait_until)]
        case "better":
            ranks = [view.fallback[key].rank for key in move.leaving if key in view.fallback]
            return ladder.better_than(view, min(ranks, default=origin.rank))
        case _:
            assert_never(source)


def _attempt(view: View, move: Moving, option: Option) -> Attempt:
    room = capacity.room(view, option)
    no_limit = move.needed + len(view.members) + (view.config.max_fallback_nodes or 0)
    earlier = (one.id for one in view.failures(option) if one.of_update or one.at >= view.now)
    return Attempt(
        since=view.now,
        limit=no_limit if room is None else len(view.arrivals(move)) + room,
        earlier_failures=tuple(earlier),
    )


def _exhausted(view: View, move: Moving) -> Moving:
    option = move.option if _stays_on_failed_option(view, move) else move.origin.option
    move = replace(move, option=gangs.settled_on(view, move) or option, supply=Exhausted())
    if not cause_of(move).voluntary:
        return move
    # No node goes without its replacement.
    came = min(len(view.arrivals(move)), move.needed)
    leaving = move.leaving[: max(len(move.leaving) - (move.needed - came), 0)]
    return replace(move, leaving=leaving, asked=came, needed=came)


def _stays_on_failed_option(view: View, move: Moving) -> bool:
    """It does if that gave some nodes, or if the group has left capacity that has ended."""
    if view.strategy.recycles_to_swap and not view.launch_is_read_back:
        return False  # each new try at the swap would recycle nodes
    has_left = cause_of(move).capacity_ended and view.group.launch != view.own_launch
    return has_left or bool(view.arrivals(move))
