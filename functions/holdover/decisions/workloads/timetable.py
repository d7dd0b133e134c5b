"""How each workload leaves its nodes, and how long before their deadline it has to begin."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from math import ceil
from typing import Literal

from holdover.decisions.suspension import may_belong_to_job
from holdover.decisions.workloads.start_times import group_start_time, start_time
from holdover.model.kube import Budget, Pod, WorkerGroup
from holdover.model.residents import Resident

Way = Literal[
    "surge",  # each replacement is Ready before its pod stops
    "waves",  # as many at a time as its budget allows
    "groups",  # a LeaderWorkerSet's, one at a time
    "suspend",  # a gang's job stops its own pods
    "evict",  # all at once
    "last-call",  # an annotation or its budget holds it until just before the deadline
]

# A cold node must pull the image. No API says how long that takes, but big models have big images.
_SHORTEST_PULL, _LONGEST_PULL = timedelta(minutes=1), timedelta(minutes=5)
_MARGIN = timedelta(minutes=1)


@dataclass(frozen=True, kw_only=True)
class Departure:
    """One workload's way off the nodes."""

    workload: str
    way: Way
    pods: int
    leaving: int  # replicas, which for a LeaderWorkerSet are groups of pods
    replicas: int | None
    start_time: timedelta | None  # None if no pod shows it
    takes: timedelta  # until all its pods are Ready elsewhere
    lead: timedelta = timedelta(0)  # before the deadline; none if an early start gains nothing
    missing: int = 0  # replicas at a time, when it has its lead

    def loses(self, available: timedelta) -> int:
        """The most replicas that it is short of, if it starts this long before the deadline."""
        return self.missing if self.lead <= available else self.leaving

    def goes_down(self, available: timedelta) -> bool:
        return self.replicas is not None and self.loses(available) >= max(self.replicas, 1)


def departures(
    residents: Sequence[Resident], boot_time: timedelta, *, suspended: Collection[str] = ()
) -> list[Departure]:
    """The slowest first. `boot_time`: for nodes that launch only once pods ask for them."""
    by_workload: dict[str, list[Resident]] = defaultdict(list)
    for one in residents:
        by_workload[one.pod.workload].append(one)
    found = (
        _in_groups(own, boot_time)
        if own[0].pod.worker_group
        else _departure(own, residents, boot_time, suspended)
        for own in by_workload.values()
    )
    return sorted(found, key=lambda one: (-one.lead, -one.takes, one.workload))


def _departure(
    own: list[Resident], residents: Sequence[Resident], boot: timedelta, suspended: Collection[str]
) -> Departure:
    first, starts = own[0], start_time(one.pod for one in own)
    stops, budget = _grace(own), first.budget
    allowed = _allowed(budget) if budget else len(own)
    takes = boot + _pull(starts) + (starts or timedelta(0)) + stops
    if first.starts_in_order:  # the pods that stop together come back one after another
        takes += (min(max(allowed, 1), len(own)) - 1) * (starts or timedelta(0))
    way: Way = "evict"
    lead, missing = timedelta(0), len(own)
    if any(one.surges for one in own):  # the others are not Ready, and have nothing to lose
        way, lead, missing = "surge", takes + _MARGIN, 0
    elif first.pod.workload in suspended:
        way = "suspend"
    elif allowed <= 0 or any(one.protected for one in own):
        way = "last-call"
    elif budget and not may_belong_to_job(first.pod):  # a job keeps its nodes as long as it can
        sharing = [one for one in residents if one.budget == budget and not one.surges]
        waves = (
            len(sharing) - allowed + 1 if first.starts_in_order else ceil(len(sharing) / allowed)
        )
        if waves > 1:
            waiting = boot + _until_last_wave(sharing, waves)
            way, missing = "waves", min(allowed, len(own))
            takes, lead = waiting + takes - boot, waiting + stops + _MARGIN
    return Departure(
        workload=first.pod.workload,
        way=way,
        pods=len(own),
        leaving=len(own),
        replicas=first.replicas,
        start_time=starts,
        takes=takes,
        lead=lead,
        missing=missing,
    )


def _in_groups(own: list[Resident], boot: timedelta) -> Departure:
    """Each group goes to nodes of its own, which have yet to pull the image."""
    groups: dict[WorkerGroup | None, list[Pod]] = defaultdict(list)
    for one in own:
        groups[one.pod.worker_group].append(one.pod)
    starts, stops = group_start_time(groups.values()), _grace(own)
    each = boot + _pull(starts) + (starts or timedelta(0)) + stops
    is_held = any(one.protected or (one.budget and _allowed(one.budget) <= 0) for one in own)
    in_turn = 1 if is_held else len(groups)
    return Departure(
        workload=own[0].pod.workload,
        way="last-call" if is_held else "groups",
        pods=len(own),
        leaving=len(groups),
        replicas=own[0].replicas,
        start_time=starts,
        takes=in_turn * each,
        lead=(in_turn - 1) * each + stops + _MARGIN if in_turn > 1 else timedelta(0),
        missing=len(groups) if is_held else 1,
    )


def _allowed(budget: Budget) -> int:
    return budget.status.expected_pods - budget.status.desired_healthy


def _until_last_wave(sharing: list[Resident], waves: int) -> timedelta:
    """The last wave need only have stopped by the deadline. Each new node pulls the image once."""
    starts = start_time(one.pod for one in sharing)
    pulls = min(len({one.pod.spec.node_name for one in sharing}), waves - 1)
    return (waves - 1) * (_grace(sharing) + (starts or timedelta(0))) + pulls * _pull(starts)


def _pull(starts: timedelta | None) -> timedelta:
    return min(max(starts or _SHORTEST_PULL, _SHORTEST_PULL), _LONGEST_PULL)


def _grace(residents: Iterable[Resident]) -> timedelta:
    return timedelta(seconds=max(one.pod.own_grace for one in residents))
