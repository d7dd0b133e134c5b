"""Counts a block's occupied node-hours from the sweep's readings, in a few writes an hour."""

from collections import defaultdict
from datetime import date, datetime, timedelta

from holdover.decisions.reservations import termination_time
from holdover.model.capacity import Reservation
from holdover.model.replace import replace
from holdover.model.usage import BlockUse, hours_by_day

# A block fills and empties in a burst of changes. Past these few, one waits for its turn.
_WRITES_AT_ONCE = 5
_BETWEEN_WRITES = timedelta(minutes=20)
# A block that is first seen this soon after its start has been watched from the start.
_FIRST_SWEEPS = timedelta(minutes=5)


def after_reading(stored: BlockUse | None, block: Reservation, now: datetime) -> BlockUse | None:
    """The record to write, if one is due."""
    block = replace(block, tags={})
    if stored is None:
        since = block.start if block.start and now - block.start <= _FIRST_SWEEPS else now
        return BlockUse(block=block, watched_since=since, written_at=(now,))
    recent = tuple(at for at in stored.written_at if now - at < timedelta(hours=1))
    may_write = len(recent) < _WRITES_AT_ONCE or now - recent[-1] >= _BETWEEN_WRITES
    if block == stored.block or not may_write:
        return None
    occupied = occupied_until(stored, now)
    return replace(stored, block=block, written_at=(*recent, now), occupied=occupied)


def occupied_until(use: BlockUse, moment: datetime) -> dict[date, float]:
    """Node-hours by day. No instance outlasts the moment at which EC2 empties the block."""
    block, totals = use.block, defaultdict(float, use.occupied)
    until = min(moment, termination_time(block) or moment)
    for day, hours in hours_by_day(use.written_at[-1], until):
        totals[day] = round(totals[day] + hours * (block.size - block.available), 4)
    return dict(totals)
