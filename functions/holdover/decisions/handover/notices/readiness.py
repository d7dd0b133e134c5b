"""The report that comes 24 hours and 2 hours before a block ends.

A block can be extended only until an hour before its end, and AWS's own warning comes after that.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec import Struct

from holdover.decisions.handover import (
    capacity,
    coverage,
    fit,
    hindrances,
    ladder,
    packing,
    standbys,
    succession,
    timetables,
)
from holdover.decisions.handover.coverage import Cover
from holdover.decisions.handover.notices import job_outlook, uncovered, workloads
from holdover.decisions.handover.notices.message import Message, Remember, Said
from holdover.decisions.handover.notices.moves import scale_down_warning
from holdover.decisions.handover.succession import Succession
from holdover.decisions.handover.view import View, ids
from holdover.decisions.notices.wording import bullets, count, listing, moment
from holdover.decisions.reservations import deadline, extensions_close, handover_time
from holdover.model.capacity import Reservation
from holdover.model.checkups import Checkup
from holdover.model.duration import format_duration
from holdover.model.groups import Member
from holdover.model.jobs import JobSurvey
from holdover.model.notices import Severity
from holdover.model.options import Option
from holdover.model.replace import replace

AHEAD = (timedelta(hours=24), timedelta(hours=2))


class Due(Struct, frozen=True):
    """A report that is due: its block, the members there, and what follows."""

    cover: Cover
    end: datetime
    taken: datetime
    members: list[Member]
    key: str

    @property
    def block(self) -> Reservation:
        return self.cover.block


def due(view: View) -> Due | None:
    for cover in coverage.to_report(view):
        block = cover.block
        end, taken = block.end, deadline(block, view.config)
        if taken is None or end is None or view.reached(extensions_close(block)):
            continue
        reached = [ahead for ahead in AHEAD if view.reached(end - ahead)]
        key = f"readiness/{block.id}/{end:%F}/{format_duration(min(reached))}" if reached else ""
        if key and key not in view.record.notified:
            return Due(cover, end, taken, view.inside(block), key)
    return None


def first_unreserved(view: View) -> Option | None:
    """The option whose launch is checked ahead of time."""
    pools = (one for one in ladder.options(view) if one.market in ("on-demand", "spot"))
    return next((one for one in pools if not one.standby), None)


def outlook(
    view: View, block: Reservation, taken: datetime, survey: JobSurvey
) -> workloads.Outlook:
    successor, members = succession.of(view, block).first, view.inside(block)
    found = workloads.outlook(view, members, successor, taken)
    of_jobs = list(job_outlook.hindrances(view, survey))
    if successor or view.strategy.provisions_itself:
        of_jobs += job_outlook.of_flavors(view, members, successor)
    return replace(found, warnings=[*found.warnings, *map(str, of_jobs)])


def reports(view: View) -> Said:
    """The readiness report or, if none is due, the shorter warning that a block is uncovered."""
    found, checkup = due(view), view.seen.checkup
    yield from uncovered.all_clear(view)
    if found is None:
        yield from uncovered.warning(view)
    elif checkup:
        yield _report(view, found, checkup)
        if found.cover.is_uncovered:
            yield Remember(uncovered.key_of(view, found.cover))


def _report(view: View, found: Due, checkup: Checkup) -> Message:
    ahead, cover = outlook(view, found.block, found.taken, checkup.jobs), found.cover
    following = succession.of(view, found.block)
    warnings = [
        *([uncovered.shortfall(view, cover)] if cover.is_uncovered else []),
        *_shortfalls(view, found, following),
        *ahead.warnings,
        *_warnings(view, found, checkup),
    ]
    lines = (
        f"Its {count(len(found.members), 'node')} will go at {moment(found.taken)}.",
        *_launch(view, found.block),
        f"The drain starts at {moment(timetables.of(view, found.members, found.taken).first)}.",
        *_successors(view, found, following, checkup),
        *(["Needs a person:", *bullets(warnings)] if warnings else []),
        *ahead.lines,
        "In the way of the drain:" if checkup.obstacles else "",
        *bullets(checkup.obstacles),
        *uncovered.remedies(view, cover, checkup),
        *(["Not checked:", *bullets(checkup.unknown)] if checkup.unknown else []),
    )
    left = timedelta(minutes=round((found.end - view.now) / timedelta(minutes=1)))
    title = f"block {found.block.id} ends in {format_duration(left)}"
    severity: Severity = "warning" if warnings or checkup.obstacles else "info"
    severity = uncovered.severity(view, cover) if cover.is_uncovered else severity
    return Message(
        "readiness", severity, title, lines, found.key, "uncovered" if cover.is_uncovered else None
    )


def _launch(view: View, block: Reservation) -> Iterator[str]:
    launch, needed = handover_time(block, view.config), coverage.launch_time_to_extend(view, block)
    if launch and view.config.fallback:
        yield f"The handover starts at {moment(max(launch, view.now))}."
        if view.config.launch_time < needed:
            yield (
                f"With `launchTime: {format_duration(needed)}` it would start "
                f"{format_duration(coverage.BEFORE_EXTENSIONS_CLOSE)} before extensions close, so "
                "that the block could still be extended if nothing launched."
            )


def _successors(view: View, found: Due, following: Succession, checkup: Checkup) -> Iterator[str]:
    first = following.first
    higher = (one for one in ladder.options(view) if first and one.rank < first.rank)
    unfit = (fit.passed_over(view, found.members, one) for one in higher)
    skipped = {one.option: one for one in (*unfit, *following.skips) if one.reason}
    for one in sorted(skipped.values(), key=lambda one: one.option.rank):
        yield f"Rung {one.option.rank}, {one.option}, is skipped: {one.reason}."
    if len(following.takes) > 1 or (first and following.missing):
        shares = (f"{option} for {count(nodes, 'node')}" for option, nodes in following.takes)
        yield f"The successor is {', and then '.join(shares)}."
    elif first:
        yield f"The successor is {first}."
    if (launch := checkup.launch) and launch.passed:
        yield f"Should it come to {launch.option}: {listing(launch.passed)}."
        yield "None of that shows whether EC2 will have capacity."


def _shortfalls(view: View, found: Due, following: Succession) -> Iterator[str]:
    cap, nodes = view.config.max_fallback_nodes or 0, len(found.members)
    if view.strategy.provisions_itself:
        return  # Karpenter chooses the successor
    if view.group.hands_off:
        yield f"Holdover launches no replacement: {view.group.hands_off}."
    elif following.first is None:
        yield "No rung can take over, so the pods will have nowhere to go."
    elif following.missing:
        yield f"No rung can supply the other {count(following.missing, 'node')}."
    if view.config.fallback and not view.group.hands_off and cap < nodes:
        yield f"`maxFallbackNodes` allows only {cap} of the {nodes} nodes."
    jobs = packing.demands(view, ids(found.members))
    running = packing.on_new_nodes(view, jobs, min(found.cover.room, cap))
    if found.cover.is_uncovered and running and (waiting := [j for j in jobs if j not in running]):
        yield (
            f"Unless a rung supplies the whole gang, only {listing(map(str, running))} will run "
            f"there, and {listing(map(str, waiting))} will wait."
        )


def _warnings(view: View, found: Due, checkup: Checkup) -> Iterator[str]:
    if checkup.launch:
        yield from (f"For {checkup.launch.option}: {one}." for one in checkup.launch.problems)
    yield from (*standbys.mismatches(view), *map(str, hindrances.of(view)))
    action = capacity.scale_down_before(view, found.block)
    if action and not action.by_eks:
        yield scale_down_warning(view, action)
