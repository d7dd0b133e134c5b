"""The warning that no block is booked to follow a group's, while one can still be bought."""

from collections.abc import Iterator
from datetime import timedelta

from holdover.decisions.handover import coverage, succession
from holdover.decisions.handover.coverage import Cover
from holdover.decisions.handover.notices import purchases
from holdover.decisions.handover.notices.message import Forget, Message, Said
from holdover.decisions.handover.view import View
from holdover.decisions.notices.wording import bullets, count, moment
from holdover.decisions.reservations import deadline, extensions_close
from holdover.model.checkups import Checkup
from holdover.model.duration import format_duration
from holdover.model.notices import Severity

# Payment for a block can take twelve hours, so by then there is no night left to sleep on it.
_URGENT = timedelta(hours=24)
AHEAD = (coverage.WARNED_AHEAD, timedelta(days=2), _URGENT)


def due(view: View) -> Cover | None:
    """A block of which people have yet to be warned today."""
    untold = (one for one in _warned_of(view) if key_of(view, one) not in view.record.notified)
    return next(untold, None)


def key_of(view: View, cover: Cover) -> str:
    """It changes each day, and when a purchase is made or its payment fails."""
    stage = min((one for one in AHEAD if _is_within(view, cover, one)), default=AHEAD[0])
    bought = "+".join(one.id for one in (*cover.booked, *cover.unpaid))
    return f"{_prefix(cover)}{cover.block.end:%F}/{format_duration(stage)}/{bought}"


def is_urgent(view: View, cover: Cover) -> bool:
    return _is_within(view, cover, _URGENT)


def severity(view: View, cover: Cover) -> Severity:
    is_alone = succession.of(view, cover.block).unreserved is None
    return "critical" if is_alone and is_urgent(view, cover) else "warning"


def shortfall(view: View, cover: Cover) -> str:
    if not cover.booked:
        later = next((one for one in coverage.coming(view) if one not in cover.unpaid), None)
        until = f" before {moment(later.start)}" if later and later.start else ""
        return f"No block is booked to follow it{until}."
    return f"What is booked to follow it holds only {cover.room} of its {cover.nodes} nodes."


def remedies(view: View, cover: Cover, checkup: Checkup) -> Iterator[str]:
    yield purchases.extension(view, cover.block, checkup)
    yield from purchases.next_blocks(view, cover, checkup)
    yield purchases.warning(checkup)


def warning(view: View) -> Said:
    cover, checkup = due(view), view.seen.checkup
    if cover is None or checkup is None:
        return
    block, fallback = cover.block, succession.of(view, cover.block).unreserved
    taken = deadline(block, view.config) or view.now
    lines = (
        f"Its {count(len(view.inside(block)), 'node')} will go at {moment(taken)}.",
        shortfall(view, cover),
        f"The group would fall back on {fallback}, if EC2 has any then."
        if fallback
        else "No other rung follows, so pods will have nowhere to go.",
        *remedies(view, cover, checkup),
        *(["Not checked:", *bullets(checkup.unknown)] if checkup.unknown else []),
    )
    title = f"block {block.id} ends at {moment(block.end or taken)}, and is not covered"
    yield Message(
        "block-uncovered", severity(view, cover), title, lines, key_of(view, cover), "uncovered"
    )


def all_clear(view: View) -> Said:
    for cover in coverage.of_occupied(view):
        was_told = any(key.startswith(_prefix(cover)) for key in view.record.notified)
        if was_told and cover.booked and not cover.is_uncovered:
            starts = (f"{one.id}, from {moment(one.start or view.now)}" for one in cover.booked)
            lines = f"Its {count(cover.nodes, 'node')} have room in:", *bullets(starts)
            yield Forget(_prefix(cover))
            yield Message("block-covered", "info", f"block {cover.block.id} is covered", lines)


def _warned_of(view: View) -> Iterator[Cover]:
    for one in coverage.to_report(view):
        is_open = not view.reached(extensions_close(one.block))
        if one.is_uncovered and is_open and _is_within(view, one, coverage.WARNED_AHEAD):
            yield one


def _is_within(view: View, cover: Cover, time: timedelta) -> bool:
    return view.reached(cover.block.end and cover.block.end - time)


def _prefix(cover: Cover) -> str:
    return f"uncovered/{cover.block.id}/"
