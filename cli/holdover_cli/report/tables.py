"""A month's report, as text and as CSV."""

import csv
import io
from collections.abc import Iterator, Sequence

from holdover.decisions.notices.wording import moment
from holdover_cli.output import printable, section
from holdover_cli.report.month import Month

_UNKNOWN = "unknown"
_COLUMNS = (
    *("month", "kind", "name", "cluster", "market", "instance_type", "zone"),
    *(
        "paid_hours",
        "occupied_hours",
        "idle_hours",
        "unwatched_hours",
        "fallback_hours",
        "cost_usd",
    ),
)


def report_lines(found: Month) -> Iterator[str]:
    yield f"{found.month}, until {moment(found.until)}"
    if not (found.blocks or found.fallbacks):
        yield "Holdover has seen no block and no fallback in this month."
    yield from section("Capacity Blocks, in node-hours", _blocks(found))
    yield from section("Fallbacks, at list prices", _fallbacks(found))
    yield from section("Notes", map(printable, found.notes))


def csv_text(found: Month) -> str:
    text = io.StringIO()
    table = csv.DictWriter(text, _COLUMNS, lineterminator="\n")
    table.writeheader()
    for block in found.blocks:
        row = {"month": found.month, "kind": "block", "name": block.block, "zone": block.zone}
        row |= {"market": "capacity-block", "instance_type": block.instance_type}
        hours = {name: getattr(block, name) for name in ("paid", "occupied", "idle", "unwatched")}
        table.writerow(row | {f"{name}_hours": value for name, value in hours.items()})
    for one in found.fallbacks:
        row = {"month": found.month, "kind": "fallback", "name": _as_text(one.group)}
        row |= {"cluster": _as_text(one.cluster), "market": one.market}
        cost = _UNKNOWN if one.cost is None else f"{one.cost:.2f}"
        row |= {"instance_type": one.instance_type, "cost_usd": cost}
        table.writerow(row | {"fallback_hours": one.node_hours})
    return text.getvalue()


def _as_text(name: str) -> str:
    """A spreadsheet may read a cell that starts with no letter as a formula or a number."""
    name = printable(name)
    return name if name[:1].isalpha() else f"'{name}"


def _blocks(found: Month) -> Iterator[str]:
    width = 7 if any(one.unwatched for one in found.blocks) else 6
    rows = [
        (b.block, b.instance_type, b.zone, *map(_figure, (b.paid, b.occupied, b.idle, b.unwatched)))
        for b in found.blocks
    ]
    heading = "Block", "Type", "Zone", "Paid", "Occupied", "Idle", "Unwatched"
    yield from _table([row[:width] for row in (heading, *rows)], texts=3) if rows else ()


def _fallbacks(found: Month) -> Iterator[str]:
    rows = [
        (printable(f.group), f.market, f.instance_type, _figure(f.node_hours), _figure(f.cost))
        for f in found.fallbacks
    ]
    costs = [one.cost for one in found.fallbacks]
    total = None if None in costs else sum(filter(None, costs))
    last = "Total", "", "", _figure(sum(one.node_hours for one in found.fallbacks)), _figure(total)
    heading = "Group", "Market", "Type", "Node-hours", "USD"
    yield from _table([heading, *rows, last], texts=3) if rows else ()


def _table(rows: Sequence[Sequence[str]], *, texts: int) -> Iterator[str]:
    """The first `texts` columns are set to the left, and the figures to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = enumerate(zip(row, widths, strict=True))
        yield "  ".join(f"{cell:{'<' if n < texts else '>'}{width}}" for n, (cell, width) in cells)


def _figure(value: float | None) -> str:
    return _UNKNOWN if value is None else f"{value:,.2f}"
