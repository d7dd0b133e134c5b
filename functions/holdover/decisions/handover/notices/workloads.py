"""What people are told of the workloads ahead of a move: how each goes, and what it will lose."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from holdover.decisions.handover import fit, ladder, timetables
from holdover.decisions.handover.view import View, residents
from holdover.decisions.notices.wording import bullets, count, moment
from holdover.decisions.workloads.start_times import BOOT_TIME
from holdover.decisions.workloads.timetable import Departure
from holdover.model.duration import format_duration
from holdover.model.groups import Member
from holdover.model.kube import workload_name
from holdover.model.options import Option


class Outlook(Struct, frozen=True):
    """The lines about the workloads of some nodes."""

    warnings: list[str]
    timetable: list[str]

    @property
    def lines(self) -> list[str]:
        return ["Workloads:", *bullets(self.timetable)] if self.timetable else []


def outlook(
    view: View, members: Sequence[Member], option: Option | None, deadline: datetime | None
) -> Outlook:
    """`option`: where their replacements launch, if Holdover chooses that."""
    misfits = fit.misfits(view, members, option) if option else []
    unfit = {one.workload: one.reason for one in misfits}
    warnings = [
        f"{workload_name(key)} cannot run on {option}: {why}." for key, why in unfit.items()
    ]
    departures = [one for one in timetables.departures(view, members) if one.workload not in unfit]
    if deadline is None:
        return Outlook(warnings, [])
    available = min(timetables.available(view), deadline - view.now)
    if (
        ready := _replacements_from(view, option, deadline)
    ) and ready > deadline - view.config.drain_time:
        warnings += _gap(view, option, deadline, ready)
        warnings += _stranded(view, members, departures, deadline, ready)
        return Outlook(warnings, [])
    warnings += [line for one in departures for line in _warnings(view, one, available)]
    return Outlook(warnings, [_entry(view, one, deadline, available) for one in departures])


def _entry(view: View, one: Departure, deadline: datetime, available: timedelta) -> str:
    start = max(timetables.start_of(view, one, deadline), view.now)
    how = {
        "surge": f"from {moment(start)}, each replacement is Ready before its pod stops",
        "waves": f"from {moment(start)}, {one.missing} at a time, as its budget allows",
        "groups": f"from {moment(start)}, {count(one.leaving, 'group')}, one at a time",
        "suspend": f"suspended at {moment(start)}, and resumed on the new nodes",
        "evict": f"evicted at {moment(start)}",
        "last-call": "held until just before the deadline",
    }[one.way]
    takes = f"about {_minutes(one.takes)}" if one.start_time is not None else "an unknown time"
    lost = one.loses(available)
    loses = f"It is short of {count(lost, 'replica')} meanwhile" if lost else "It loses no replica"
    if one.goes_down(available) or one.way == "suspend":
        loses = "It is down meanwhile"
    subject = f"{workload_name(one.workload)}, {count(one.pods, 'pod')}"
    return f"{subject}: {how}. That takes {takes}. {loses}."


def _replacements_from(view: View, option: Option | None, deadline: datetime) -> datetime | None:
    """When an option can first launch, if that is not at once."""
    block = view.seen.reservations.get(option.reservation_id or "") if option else None
    start = block.start if block and block.state == "scheduled" else None
    if option and block and view.strategy.recycles_to_swap and not option.standby:
        return max(start or deadline, deadline)  # EKS swaps only an empty group
    return start


def _gap(view: View, option: Option | None, deadline: datetime, ready: datetime) -> Iterator[str]:
    if ready > deadline:
        bridge = next((one for one in ladder.options(view) if one.market != "reservation"), None)
        how = (
            f"it with {bridge}" if bridge else "it, if the ladder has an on-demand rung or standby"
        )
        span = f"from {moment(deadline)} until {option} starts, at {moment(ready)}"
        yield f"The group has no nodes {span}. `maxGap: 0s` bridges {how}."


def _stranded(
    view: View,
    members: Sequence[Member],
    departures: list[Departure],
    deadline: datetime,
    ready: datetime,
) -> Iterator[str]:
    held = {one.pod.workload for one in residents(members) if one.budget or one.protected}
    for one in departures:
        is_whole = one.replicas is None or one.leaving >= one.replicas
        state = "down" if is_whole else f"short of {count(one.leaving, 'replica')}"
        start = moment(max(deadline - view.config.drain_time, view.now))
        if one.workload in held and one.way != "suspend":
            start += f", or {moment(deadline)} at the latest,"
        back = (ready + BOOT_TIME + (one.start_time or timedelta(0))).replace(second=0)
        name = workload_name(one.workload)
        yield f"{name} will be {state} from {start} until about {moment(back)}."


def _warnings(view: View, one: Departure, available: timedelta) -> Iterator[str]:
    name, listed = workload_name(one.workload), view.record.config
    if one.lead > available:
        limit = "there is time for"
        if available == timetables.available(view) and listed.sets_drain_time:
            limit = "`drainTime` gives it"
        elif available == timetables.available(view) and listed.sets_launch_time:
            limit = "`launchTime` leaves it"
        fate = "be down" if one.goes_down(available) else "lose replicas"
        needs = f"it needs {_minutes(one.lead)} to move"
        yield f"{name} may {fate}: {needs}, and {limit} only {_minutes(available)}."
    elif one.goes_down(available):
        yield f"{name} will be down while it restarts: it cannot run a second copy first."


def _minutes(time: timedelta) -> str:
    return format_duration(timedelta(minutes=max(round(time / timedelta(minutes=1)), 1)))
