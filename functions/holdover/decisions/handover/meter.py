"""Counts what the fallback uses: node-hours, and the time since on-demand was first used."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

from holdover.decisions.handover.view import View
from holdover.model.capacity import Instance
from holdover.model.handovers import Handover
from holdover.model.replace import replace
from holdover.model.usage import FallbackDay, FallbackHours, Product, hours_by_day

_READ_EVERY = timedelta(minutes=5)
_DAYS_AT_ONCE = 30  # after a long pause, so that they fit in one transaction
_TIME_STAYS_UP = timedelta(days=1)


def read(view: View) -> Handover:
    """The record, with what the fallback has used since the last reading."""
    meter, now = view.record.meter, view.now
    in_trouble = view.group.shortfall or view.deficit or view.move
    if any(option.market == "on-demand" for option in view.fallback.values()):
        meter = replace(meter, on_demand_since=meter.on_demand_since or now)
    elif not (in_trouble or view.record.state.option.market == "on-demand" or _stays_up(view)):
        meter = replace(meter, on_demand_since=None)
    is_due = view.move or view.reached(meter.read_at and meter.read_at + _READ_EVERY)
    if not (view.undo.original and is_due):
        return replace(view.record, meter=meter)
    totals = defaultdict(float, {(h.day, h.product): h.hours for h in view.record.fallback_hours})
    added = 0.0
    for instance in (one.instance for one in view.billed):
        for day, hours in hours_by_day(max(meter.read_at or now, instance.launched_at), now):
            totals[day, _product(instance)] += hours
            added += hours
    used = (FallbackHours(day=d, product=p, hours=round(n, 5)) for (d, p), n in totals.items())
    meter = replace(meter, node_hours=round(meter.node_hours + added, 3), read_at=now)
    return replace(view.record, meter=meter, fallback_hours=tuple(used))


def filed(record: Handover, now: datetime) -> tuple[Handover, tuple[FallbackDay, ...]]:
    """Takes the days that are over out of the record."""
    today = (record.meter.read_at or now).astimezone(UTC).date()
    over = sorted({one.day for one in record.fallback_hours if one.day < today})[:_DAYS_AT_ONCE]
    days = tuple(
        FallbackDay(
            day=day,
            group=record.group,
            filed_in=record.revision,
            used=tuple(one for one in record.fallback_hours if one.day == day),
        )
        for day in over
    )
    left = tuple(one for one in record.fallback_hours if one.day not in over)
    return replace(record, fallback_hours=left), days


def _product(instance: Instance) -> Product:
    return Product(
        market="spot" if instance.spot else "on-demand",
        instance_type=instance.type,
        zone=instance.zone,
        platform=instance.platform or "",
        tenancy=instance.tenancy or "default",
    )


def _stays_up(view: View) -> bool:
    """An autoscaler that gives up on its launches, and later asks again, gets no fresh time."""
    ran_out = view.time_runs_out_at
    if not (ran_out and ran_out <= view.now < ran_out + _TIME_STAYS_UP):
        return False
    return all(one.instance.launched_at < ran_out for one in view.members)
