"""The report that comes 24 hours and 2 hours before a block ends.

A block can be extended only until an hour before its end, and AWS's own warning comes after that.
"""

from datetime import datetime, timedelta

from msgspec import Struct

from holdover.decisions.handover import capacity, fit, hindrances, ladder, standbys, timetables
from holdover.decisions.handover.notices import job_outlook, workloads
from holdover.decisions.handover.notices.message import Message, Said
from holdover.decisions.handover.notices.moves import scale_down_warning
from holdover.decisions.handover.view import View
from holdover.decisions.notices.wording import bullets, count, listing, moment
from holdover.decisions.reservations import deadline, handover_time
from holdover.model.capacity import Reservation
from holdover.model.checkups import Checkup
from holdover.model.duration import format_duration
from holdover.model.groups import Member
from holdover.model.jobs import JobSurvey
from holdover.model.options import Option
from holdover.model.replace import replace

AHEAD = (timedelta(hours=24), timedelta(hours=2))
_EXTENSIONS_CLOSE = timedelta(hours=1)


class Due(Struct, frozen=True):
    """A report that is due: its block, the members there, and what the ladder offers them."""

    block: Reservation
    end: datetime
    taken: datetime
    members: list[Member]
    offers: list[ladder.Offer]
    key: str
    successor: Option | None

    @property
    def options(self) -> list[Option]:
        return [offer for offer in self.offers if isinstance(offer, Option)]

    @property
    def first_unreserved(self) -> Option | None:
        pools = (one for one in self.options if one.market in ("on-demand", "spot"))
        return next((one for one in pools if not one.standby), None)


def due(view: View) -> Due | None:
    for block in view.occupied:
        end, taken = block.end, deadline(block, view.config)
        if taken is None or end is None or view.reached(end - _EXTENSIONS_CLOSE):
            continue
        reached = [ahead for ahead in AHEAD if view.reached(end - ahead)]
        key = f"readiness/{block.id}/{end:%F}/{format_duration(min(reached))}" if reached else ""
        if key and key not in view.record.notified:
            offers, inside = _offers(view, block, taken), view.inside(block)
            return Due(block, end, taken, inside, offers, key, _best(view, block, taken))
    return None


def outlook(
    view: View, block: Reservation, taken: datetime, survey: JobSurvey
) -> workloads.Outlook:
    successor = None if view.strategy.provisions_itself else _best(view, block, taken)
    members = view.inside(block)
    found = workloads.outlook(view, members, successor, taken)
    of_jobs = list(job_outlook.hindrances(view, survey))
    if successor or view.strategy.provisions_itself:
        of_jobs += job_outlook.of_flavors(view, members, successor)
    return replace(found, warnings=[*found.warnings, *map(str, of_jobs)])


def _best(view: View, block: Reservation, taken: datetime) -> Option | None:
    """Where a block's nodes would go, as things stand."""
    options = (one for one in _offers(view, block, taken) if isinstance(one, Option))
    return fit.preferred(view, view.inside(block), options)


def _offers(view: View, block: Reservation, taken: datetime) -> list[ladder.Offer]:
    return [
        offer
        for offer in ladder.offers(view, taken + view.config.max_gap)
        if (offer if isinstance(offer, Option) else offer.option).reservation_id != block.id
    ]


def report(view: View) -> Said:
    found, checkup = due(view), view.seen.checkup
    if found is None or checkup is None:
        return
    ahead = outlook(view, found.block, found.taken, checkup.jobs)
    warnings = [*ahead.warnings, *_warnings(view, found, checkup)]
    launch = handover_time(found.block, view.config)
    lines = (
        f"Its {count(len(found.members), 'node')} will go at {moment(found.taken)}.",
        f"The handover starts at {moment(launch)}." if launch and view.config.fallback else "",
        f"The drain starts at {moment(timetables.of(view, found.members, found.taken).first)}.",
        *_successor(view, found, checkup),
        *(["Needs a person:", *bullets(warnings)] if warnings else []),
        *ahead.lines,
        "In the way of the drain:" if checkup.obstacles else "",
        *bullets(checkup.obstacles),
        _extension(found, checkup),
        *(["Not checked:", *bullets(checkup.unknown)] if checkup.unknown else []),
    )
    left = timedelta(minutes=round((found.end - view.now) / timedelta(minutes=1)))
    title = f"block {found.block.id} ends in {format_duration(left)}"
    is_fine = not (warnings or checkup.obstacles)
    yield Message("readiness", "info" if is_fine else "warning", title, lines, found.key)


def _successor(view: View, found: Due, checkup: Checkup) -> list[str]:
    lines = []
    for offer in found.offers:
        if offer == found.successor:
            lines.append(f"The successor is {offer}.")
            break
        if isinstance(offer, Option):
            offer = fit.passed_over(view, found.members, offer)
        lines.append(f"Rung {offer.option.rank}, {offer.option}, is skipped: {offer.reason}.")
    if (launch := checkup.launch) and launch.passed:
        lines.append(f"Should it come to {launch.option}: {listing(launch.passed)}.")
    return lines


def _warnings(view: View, found: Due, checkup: Checkup) -> list[str]:
    warnings = []
    successor, cap = found.successor, view.config.max_fallback_nodes or 0
    if view.strategy.provisions_itself:
        pass  # Karpenter chooses the successor
    elif view.group.hands_off:
        warnings.append(f"Holdover launches no replacement: {view.group.hands_off}.")
    elif successor is None:
        warnings.append("No rung can take over, so the pods will have nowhere to go.")
    elif cap < len(found.members):
        warnings.append(f"`maxFallbackNodes` allows only {cap} of the {len(found.members)} nodes.")
    if checkup.launch:
        warnings += [f"For {checkup.launch.option}: {one}." for one in checkup.launch.problems]
    warnings += [*standbys.mismatches(view), *map(str, hindrances.of(view))]
    action = capacity.scale_down_before(view, found.block)
    if action and not action.by_eks:
        warnings.append(scale_down_warning(view, action))
    return warnings


def _extension(found: Due, checkup: Checkup) -> str:
    offer, closes = checkup.extension, moment(found.end - _EXTENSIONS_CLOSE)
    if offer is None:
        return "AWS has offered no extension."
    return (
        f"Until {closes}, {offer.price} buys {offer.hours} hours more, to {moment(offer.ends)}: "
        f"aws ec2 purchase-capacity-block-extension --capacity-reservation-id {found.block.id} "
        f"--capacity-block-extension-offering-id {offer.offering_id}"
    )
