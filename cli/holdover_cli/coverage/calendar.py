"""Draws coverage as a calendar, a row for each block and one for its group."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import typer

from holdover.decisions.notices.wording import count, listing, moment
from holdover.model.usage import midnight
from holdover_cli.coverage.report import Block, Coverage, GroupCoverage, Span
from holdover_cli.output import indented, printable

_WIDTH, _MOST_COLUMNS_A_DAY = 60, 8
_MARGIN = 24  # a reservation's id, indented
_DAY = timedelta(days=1)
_LEGEND = "= a block   ? not paid for yet   # all its nodes   - too few   ! a gap   . no block"

Cell = tuple[datetime, datetime]


def coverage_lines(found: Coverage) -> Iterator[str]:
    first = midnight(found.start.astimezone(UTC).date())
    days = (found.end - first) // _DAY + 1
    columns = min(max(_WIDTH // days, 1), _MOST_COLUMNS_A_DAY)
    step = _DAY / columns
    cells = [
        (max(first + n * step, found.start), min(first + (n + 1) * step, found.end))
        for n in range(days * columns)
    ]
    drawn = [one for one in found.groups if one.blocks or one.gaps]
    for group in drawn:
        yield from _group(group, _dates(first, days, columns), cells)
        yield ""
    yield f"{_LEGEND}   (days are UTC's)" if drawn else "No listed group has a block."
    if drawn and (others := [one.group for one in found.groups if one not in drawn]):
        yield printable(f"Without blocks: {listing(others)}.")
    yield from map(printable, found.unknown)
    if uncovered := [one.group for one in found.groups if one.uncovered]:
        text = printable(f"Uncovered within three days: {listing(uncovered)}.")
        yield typer.style(text, fg="red", bold=True)
    elif drawn and not found.unknown:
        yield "No group is uncovered within three days."


def _group(group: GroupCoverage, dates: str, cells: list[Cell]) -> Iterator[str]:
    title = f"{group.group} in {group.cluster} needs {count(group.nodes, 'node')}"
    yield typer.style(printable(title), bold=True)
    yield _row("", dates)
    for block in group.blocks:
        yield _row(block.id, "".join(_of_block(block, cell) for cell in cells))
    yield _row("nodes in blocks", "".join(_of_group(group, cell) for cell in cells))
    yield ""
    for block in group.blocks:
        unpaid = "" if block.state in ("active", "scheduled") else f", {block.state}"
        what = f"{block.size} {block.instance_type} in {block.zone}{unpaid}"
        then = f"  then {block.followed_by}{': UNCOVERED' * block.uncovered}"
        yield from indented([f"{block.id}: {what}, until {moment(block.end)}", printable(then)])
    for span in sorted((*group.gaps, *group.shortfalls), key=lambda one: one.start):
        what = f"Only {span.nodes} of {group.nodes} nodes" if span.nodes else "Gap"
        until = "on" if span.end >= cells[-1][1] else f"to {moment(span.end)}"
        yield f"  {what} from {moment(span.start)} {until}"


def _dates(first: datetime, days: int, columns: int) -> str:
    """As many as there is room for, each above the start of its day."""
    apart = -(-len("Mar 04 ") // columns)
    labels = (f"{first + day * _DAY:%b %d}" for day in range(0, days, apart))
    return "".join(f"{label:{apart * columns}}" for label in labels)


def _row(name: str, marks: str) -> str:
    return f"{'  ' + name:{_MARGIN}}{marks}".rstrip()


def _of_block(block: Block, cell: Cell) -> str:
    start, end = cell
    if not max(start, block.start) < min(end, block.end):
        return " "
    return "=" if block.state in ("active", "scheduled") else "?"


def _of_group(group: GroupCoverage, cell: Cell) -> str:
    """The worst that happens in it, so that half an hour's gap shows in a day."""
    start, end = max(cell[0], group.needed_from), cell[1]
    if start >= end:
        return " "
    if any(one.start <= start and end <= one.end for one in group.gaps):
        return "."
    if _overlaps(group.gaps, cell):
        return "!"
    return "-" if _overlaps(group.shortfalls, cell) else "#"


def _overlaps(spans: list[Span], cell: Cell) -> bool:
    return any(one.start < cell[1] and cell[0] < one.end for one in spans)
