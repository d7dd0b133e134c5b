"""Adds up a month from the daily totals in the table."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from holdover.adapters.services import Services
from holdover.decisions.block_use import occupied_until
from holdover.model.handovers import Handover
from holdover.model.keys import GroupKey
from holdover.model.usage import KEPT_FOR, BlockUse, FallbackDay, FallbackHours, midnight
from holdover_cli.account import UnusableError
from holdover_cli.output import Output
from holdover_cli.report.prices import Prices

_HOUR = timedelta(hours=1)


class BlockHours(Output, frozen=True, kw_only=True):
    """In node-hours. Those that were paid are the sum of the other three."""

    block: str
    instance_type: str
    zone: str
    paid: float
    occupied: float
    idle: float
    unwatched: float  # before Holdover first saw the block


class FallbackCost(Output, frozen=True, kw_only=True):
    group: str
    cluster: str
    market: str
    instance_type: str
    node_hours: float
    cost: float | None  # in US dollars; None if a price is not known


class Month(Output, frozen=True, kw_only=True):
    month: str
    until: datetime
    blocks: list[BlockHours]
    fallbacks: list[FallbackCost]
    notes: list[str]


def read_month(services: Services, first: datetime | None) -> Month:
    now = services.clock.now().replace(microsecond=0)
    start = first or midnight(now.astimezone(UTC).date().replace(day=1))
    if start > now:
        raise UnusableError(f"{start:%Y-%m} has not begun")
    end = min((start + timedelta(days=31)).replace(day=1), now)
    uses = sorted(services.store.all(BlockUse), key=lambda one: (one.block.start or now, one.id))
    blocks = [hours for use in uses if (hours := _block_hours(use, start, end, now)).paid]
    prices = Prices(services.clients, start, end, now)
    fallbacks = list(_fallback_costs(services, f"{start:%Y-%m}", prices))
    notes = [*prices.problems, *sorted(services.store.passed_over)]
    if start < now - KEPT_FOR:
        notes.append(f"Totals are kept for {KEPT_FOR.days} days, so some of this month's are gone.")
    return Month(month=f"{start:%Y-%m}", until=end, blocks=blocks, fallbacks=fallbacks, notes=notes)


def _block_hours(use: BlockUse, start: datetime, end: datetime, now: datetime) -> BlockHours:
    block = use.block
    begins, ends = max(block.start or start, start), min(block.end or end, end)
    paid = round(max((ends - begins) / _HOUR, 0) * block.size, 2)
    unwatched = round(max((min(use.watched_since, ends) - begins) / _HOUR, 0) * block.size, 2)
    days = occupied_until(use, now).items()
    occupied = round(sum(hours for day, hours in days if start <= midnight(day) < end), 2)
    return BlockHours(
        block=block.id,
        instance_type=block.instance_type,
        zone=block.zone,
        paid=paid,
        occupied=occupied,
        idle=round(max(paid - occupied - unwatched, 0), 2),
        unwatched=unwatched,
    )


def _fallback_costs(services: Services, month: str, prices: Prices) -> Iterator[FallbackCost]:
    # The groups' records first: a day that is filed meanwhile is then seen twice, and counts once.
    records = {one.group: one for one in services.store.all(Handover)}
    used = [(key, one) for key, record in records.items() for one in record.fallback_hours]
    for day in services.store.all(FallbackDay, month):
        if day.group not in records or day.filed_in < records[day.group].revision:
            used += [(day.group, one) for one in day.used]
    rows: dict[tuple[str, str, str], list[FallbackHours]] = defaultdict(list)
    for group, one in used:
        if f"{one.day:%Y-%m}" == month:
            rows[group, one.product.market, one.product.instance_type].append(one)
    for (group, market, instance_type), days in sorted(rows.items()):
        costs = [
            price * d.hours for d in days if (price := prices.on(d.day, d.product)) is not None
        ]
        key = GroupKey.parse(group)
        yield FallbackCost(
            group=key.name,
            cluster=records[group].config.cluster if group in records else key.cluster,
            market=market,
            instance_type=instance_type,
            node_hours=round(sum(one.hours for one in days), 2),
            cost=round(sum(costs), 2) if len(costs) == len(days) else None,
        )
