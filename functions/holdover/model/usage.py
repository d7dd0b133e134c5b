"""The daily totals that `holdover report` adds up. Days are UTC's."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta

from msgspec import Struct

from holdover.model.capacity import Reservation
from holdover.model.records import Record

KEPT_FOR = timedelta(days=400)


class Product(Struct, frozen=True, kw_only=True, order=True):
    """All that an instance's list price depends on."""

    market: str  # `spot` or `on-demand`
    instance_type: str
    zone: str
    platform: str
    tenancy: str


class FallbackHours(Struct, frozen=True, kw_only=True):
    """The node-hours of one product that a group's fallback used in a day."""

    day: date
    product: Product
    hours: float


class FallbackDay(Record, frozen=True, kw_only=True):
    """A group's day, filed once it is over. Until then it is part of the group's own record."""

    KIND = "fallback-day"

    schema: int = 2
    day: date
    group: str
    filed_in: int  # the revision of the group's record, so that no two have one id
    used: tuple[FallbackHours, ...]

    @property
    def id(self) -> str:
        return f"{self.day}/{self.group}/{self.filed_in}"

    @property
    def expires(self) -> datetime | None:
        return midnight(self.day) + timedelta(days=1) + KEPT_FOR


class BlockUse(Record, frozen=True, kw_only=True):
    """How much of a Capacity Block has run instances, whoever launched them."""

    KIND = "block-use"

    schema: int = 2
    block: Reservation  # as last read. It is taken to have stayed so since
    watched_since: datetime
    written_at: tuple[datetime, ...]  # the last few times
    occupied: dict[date, float] = {}  # node-hours, up to the last of those

    @property
    def id(self) -> str:
        return self.block.id

    @property
    def expires(self) -> datetime | None:
        return (self.block.end or self.written_at[-1]) + KEPT_FOR


def midnight(day: date) -> datetime:
    """With which the day begins."""
    return datetime.combine(day, time(), UTC)


def hours_by_day(start: datetime, end: datetime) -> Iterator[tuple[date, float]]:
    while start < end:
        day = start.astimezone(UTC).date()
        until = min(midnight(day) + timedelta(days=1), end)
        yield day, (until - start) / timedelta(hours=1)
        start = until
