"""When the workloads in a block leave it: at `drainTime`, or earlier if they need to."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from holdover.decisions.handover.view import View, residents
from holdover.decisions.reservations import EARLIEST_LAUNCH, is_ending, standing, with_lead
from holdover.decisions.workloads import timetable
from holdover.decisions.workloads.start_times import BOOT_TIME
from holdover.decisions.workloads.timetable import Departure
from holdover.model.drains import Timetable
from holdover.model.groups import Member


def departures(view: View, members: Sequence[Member]) -> list[Departure]:
    boot_time = BOOT_TIME if view.strategy.provisions_itself else timedelta(0)
    jobs = (one for one in view.seen.jobs if view.config.gang and not one.cannot_suspend)
    suspended = {key for job in jobs for key in job.workers.workloads}
    return timetable.departures(residents(members), boot_time, suspended=suspended)


def lead(view: View) -> timedelta:
    """What the slowest workload needs. It cannot shrink under a handover that it has begun."""
    known, blocks = view.record.memory.lead, [one for one in view.occupied if one.kind == "block"]
    if not (view.seen.nodes_known and _is_replaced(view)):
        return known
    inside = [view.inside(block) for block in blocks]
    leads = [one.lead for members in inside for one in departures(view, members)]
    unread = any(one.node and one.node.residents is None for some in inside for one in some)
    active = (one for one in view.seen.reservations.values() if standing(one) == "active")
    has_begun = any(is_ending(one, view.config, view.now) for one in active)
    longest = max([*leads, known if unread or has_begun else timedelta(0)])
    return min(longest, EARLIEST_LAUNCH) if longest > view.config.drain_time else timedelta(0)


def available(view: View) -> timedelta:
    """The longest that a workload can have before the deadline."""
    listed = view.record.config
    if listed.sets_drain_time or not _is_replaced(view):
        return listed.drain_time
    earliest = with_lead(listed, EARLIEST_LAUNCH).launch_time + listed.drain_time
    boot_time = timedelta(0) if view.strategy.provisions_itself else BOOT_TIME
    return max(earliest - boot_time, listed.drain_time)


def start_of(view: View, departure: Departure, deadline: datetime) -> datetime:
    return deadline - max(min(departure.lead, available(view)), view.config.drain_time)


def of(view: View, members: Sequence[Member], deadline: datetime) -> Timetable:
    others = deadline - view.config.drain_time
    starts = ((one.workload, start_of(view, one, deadline)) for one in departures(view, members))
    return Timetable(tuple((name, start) for name, start in starts if start < others), others)


def _is_replaced(view: View) -> bool:
    """With no nodes to go to, a workload gains nothing by leaving early."""
    return bool(view.config.fallback) or view.strategy.provisions_itself
