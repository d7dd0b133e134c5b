"""A block's occupied hours, from a reading each minute."""

from datetime import timedelta
from random import Random

import pytest
from msgspec.structs import replace

from holdover.decisions.block_use import after_reading, occupied_until
from tests.support.world import at, block

WEEK = 7 * 24 * 60
BLOCK = block(starts=0, ends=WEEK, size=8)


def follow(occupants, first=0):
    """The record at the block's end, and the minutes at which it was written."""
    stored, writes = None, []
    for minute in range(first, WEEK):
        reading = replace(BLOCK, available=8 - occupants(minute))
        if use := after_reading(stored, reading, at(minute)):
            stored, writes = use, [*writes, minute]
    return stored, writes


def test_a_steady_block_takes_three_writes_and_is_split_at_midnight():
    use, writes = follow(lambda minute: 8 if 5 <= minute < WEEK - 40 else 0)
    days = occupied_until(use, at(2 * WEEK))
    assert writes == [0, 5, WEEK - 40]
    assert days[at(0).date()] == pytest.approx(8 * (14 - 5 / 60))
    assert sum(days.values()) == pytest.approx(8 * (WEEK - 45) / 60)
    assert use.expires == BLOCK.end + timedelta(days=400)


def test_a_block_that_changes_every_minute_takes_a_few_writes_an_hour_and_stays_within_2_percent():
    occupants = Random(1).choices(range(5, 9), k=WEEK)
    use, writes = follow(occupants.__getitem__)
    assert max(sum(first <= one < first + 60 for one in writes) for first in writes) <= 7
    counted = sum(occupants[: WEEK - 30]) / 60
    assert sum(occupied_until(use, at(WEEK)).values()) == pytest.approx(counted, rel=0.02)


def test_time_before_the_first_reading_is_not_counted():
    use, _ = follow(lambda minute: 8, first=WEEK - 90)
    assert use.watched_since == at(WEEK - 90)
    assert sum(occupied_until(use, at(WEEK)).values()) == 8


def test_a_block_that_fills_over_several_readings_is_counted_full_at_once():
    assert follow(lambda minute: min(2 * minute, 8))[1] == [0, 1, 2, 3, 4]
