"""What people can buy, with its price and its command. Holdover itself buys nothing."""

import json
import re
import shlex
from collections.abc import Iterator
from datetime import timedelta

from holdover.decisions.handover import coverage
from holdover.decisions.handover.coverage import Cover
from holdover.decisions.handover.view import View
from holdover.decisions.notices.wording import count, listing, moment
from holdover.decisions.reservations import EARLIEST_LAUNCH, extensions_close
from holdover.model.capacity import Reservation
from holdover.model.checkups import Checkup, Offering, Search
from holdover.model.config import ReservationRung

_DAY = timedelta(days=1)
_LONGEST_SOUGHT = 7  # days


def search(view: View, cover: Cover) -> Search | None:
    """For a block as long as the present one, up to any that is booked, or else for a day."""
    block, rung = cover.block, _rung(view)
    if cover.unpaid or block.id in view.seen.awaiting_payment:
        return None
    # UltraServers are sold by a type of their own, which a reservation does not show.
    if not cover.is_uncovered or block.ultraserver or block.end is None:
        return None
    more = rung.subnets if rung and view.strategy.is_auto_scaling_group else ()
    zones = map(view.seen.zones.get, (*view.own_launch.subnets, *more))
    later = (one.start for one in coverage.coming(view) if one not in cover.booked and one.start)
    lengths = block.end - (block.start or block.end), *(start - block.end for start in later)
    days = min(max(min(lengths) // _DAY, 1), _LONGEST_SOUGHT)
    return Search(
        instance_type=block.instance_type,
        count=cover.nodes if view.config.gang else cover.nodes - cover.room,
        zones=tuple(sorted({one.name for one in zones if one} or {block.zone})),
        earliest=max(block.end - EARLIEST_LAUNCH, view.now),
        hours=tuple(dict.fromkeys((24 * days, 24))),
    )


def extension(view: View, block: Reservation, checkup: Checkup) -> str:
    offer, closes = checkup.extension, extensions_close(block) or view.now
    if block.id in view.seen.awaiting_payment:
        return "An extension is bought, and awaits payment."
    if offer is None:
        return "AWS has offered no extension."
    command = _ec2(
        block,
        "purchase-capacity-block-extension",
        *("--capacity-reservation-id", block.id),
        *("--capacity-block-extension-offering-id", offer.offering_id),
    )
    terms = f"{offer.price} buys {offer.hours} hours more, to {moment(offer.ends)}"
    return f"Until {moment(closes)}, {terms}: {command}"


def next_blocks(view: View, cover: Cover, checkup: Checkup) -> Iterator[str]:
    for one in cover.unpaid:
        yield f"Block {one.id} is bought, but is still {one.state}, so no other is offered."
    for one in cover.unplaced if cover.is_uncovered else ():
        yield (
            f"Block {one.id} is booked from {moment(one.start or view.now)}, but no rung or "
            "standby names it. If it is this group's, name it, and buy no other."
        )
    wanted = search(view, cover)
    if wanted is None or checkup.offerings is None:
        return
    what = f"{wanted.count} {wanted.instance_type} in {listing(wanted.zones)}"
    if not checkup.offerings:
        yield f"No block of {what} is on sale."
        return
    yield f"The soonest blocks of {what}:"
    yield from (f"- {_offer(view, cover.block, one)}" for one in checkup.offerings)
    rung = _rung(view)
    if rung is None:
        yield f"Then create a group for it whose name matches {coverage.block_standbys(view)}."
    elif rung.id:
        yield "Then put its id in the `reservation` rung, and deploy."


def warning(checkup: Checkup) -> str:
    is_offered = checkup.extension or checkup.offerings
    return "A purchase cannot be undone, and each run of a command buys again." * bool(is_offered)


def minutes_to_extend(view: View, block: Reservation) -> str | None:
    """None once extensions have closed."""
    closes = extensions_close(block)
    if closes is None or view.reached(closes):
        return None
    return count((closes - view.now) // timedelta(minutes=1), "minute")


def _offer(view: View, block: Reservation, offering: Offering) -> str:
    rung = _rung(view)
    tags = [{"Key": key, "Value": value} for key, value in (rung.tags if rung else {}).items()]
    specifications = [{"ResourceType": "capacity-reservation", "Tags": tags}]
    command = _ec2(
        block,
        "purchase-capacity-block",
        *("--capacity-block-offering-id", offering.id),
        *("--instance-platform", block.platform),
        *(("--tag-specifications", json.dumps(specifications, separators=(",", ":"))) * bool(tags)),
    )
    span = f"{moment(offering.start)} to {moment(offering.end)}"
    return f"{span}, in {offering.zone}, for {offering.price}: {command}"


def _rung(view: View) -> ReservationRung | None:
    """The one that a new block would be found by."""
    rungs = [one.reservation for one in view.config.fallback if one.reservation]
    return max(rungs, key=lambda one: bool(one.tags), default=None)


def _ec2(block: Reservation, *words: str) -> str:
    region = re.match(r"[a-z-]+\d+", block.zone)
    return shlex.join(["aws", "ec2", *words, *(("--region", region[0]) if region else ())])
