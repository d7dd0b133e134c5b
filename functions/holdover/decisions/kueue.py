"""What Kueue's Workloads and ClusterQueues say, and the patches that stop a job and hold a queue.

Kueue undoes a suspension of the job itself. These fields are the same in v1beta1 and v1beta2.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from holdover.decisions.drain.marks import Patch
from holdover.decisions.suspension import SUSPENDED
from holdover.decisions.switches import Switch, Switchable
from holdover.model.jobs import Admission, ClusterQueue
from holdover.model.kube import ExplainedCondition, Metadata, Shape

HELD = "holdover/held"

DEACTIVATION = Switch(field="spec.active", on=False, off=True, mark=SUSPENDED)
_HOLD = Switch(field="spec.stopPolicy", on="Hold", off="None", mark=HELD)
# Kueue puts `podset` on the pods that it admits, even for a job that names no queue.
_LABELS = ("kueue.x-k8s.io/queue-name", "kueue.x-k8s.io/podset", "kueue.x-k8s.io/managed")


class _Assignment(Shape, frozen=True):
    flavors: dict[str, str] = {}  # by resource


class _Admission(Shape, frozen=True):
    cluster_queue: str
    pod_set_assignments: tuple[_Assignment, ...] = ()


class _Status(Shape, frozen=True):
    admission: _Admission | None = None
    conditions: tuple[ExplainedCondition, ...] = ()

    def condition(self, kind: str, status: str) -> ExplainedCondition | None:
        return next((c for c in self.conditions if (c.type, c.status) == (kind, status)), None)


class Workload(Switchable, frozen=True):
    """Kueue's record of one job."""

    status: _Status = _Status()


class _HoldMark(Struct, frozen=True):
    """The value of a held ClusterQueue's annotation, as JSON. Groups share one hold through it."""

    until: Annotated[datetime, Meta(tz=True)]
    groups: tuple[str, ...]


def has_kueues_label(metadata: Metadata) -> bool:
    return any(key in metadata.labels for key in _LABELS)


def current(workloads: Iterable[Workload]) -> Workload | None:
    """Of one job's Workloads, the one that counts. An elastic job keeps its finished ones."""

    def rank(one: Workload) -> tuple[bool, bool, bool, datetime]:
        is_open = not one.status.condition("Finished", "True")
        is_marked, has_quota = DEACTIVATION.is_marked(one), one.status.admission is not None
        return is_open, is_marked, has_quota, one.metadata.creation_timestamp

    return max(workloads, key=rank, default=None)


def admission(workload: Workload) -> Admission:
    status = workload.status
    if granted := status.admission:
        flavors = (pair for one in granted.pod_set_assignments for pair in one.flavors.items())
        return Admission(queue=granted.cluster_queue, flavors=frozenset(flavors))
    refusal = status.condition("QuotaReserved", "False")
    return Admission(
        message=refusal.message if refusal else "",
        is_queued=not status.condition("Requeued", "False"),
    )


def cluster_queue(queue: Switchable) -> ClusterQueue:
    mark = _mark(queue)
    return ClusterQueue(
        is_stopped=queue.spec.get("stopPolicy", _HOLD.off) != _HOLD.off,
        held_until=mark.until if mark and _HOLD.is_holdovers(queue) else None,
        holders=mark.groups if mark else (),
    )


def held(queue: Switchable, group: str, until: datetime) -> Patch | None:
    """A group that joins a hold does not prolong it. Somebody else's stop is left as it is."""
    found = cluster_queue(queue)
    if found.held_until is None:
        return None if found.is_stopped else _holding(queue, until, [group])
    is_holder = group in found.holders
    return None if is_holder else _holding(queue, found.held_until, [*found.holders, group])


def released(queue: Switchable, group: str, now: datetime) -> Patch | None:
    """The hold goes with the last group that needs it or, whoever still does, at its end."""
    found = cluster_queue(queue)
    if not found.holders:
        return None
    others = [one for one in found.holders if one != group]
    if found.held_until and now < found.held_until and others:
        return _holding(queue, found.held_until, others) if group in found.holders else None
    return _HOLD.turned_off(queue)


def _holding(queue: Switchable, until: datetime, groups: list[str]) -> Patch:
    return _HOLD.turned_on(queue, msgspec.json.encode(_HoldMark(until, tuple(groups))).decode())


def _mark(queue: Switchable) -> _HoldMark | None:
    """None also for one that a person has rewritten, which makes the hold theirs."""
    try:
        return msgspec.json.decode(queue.metadata.annotations.get(HELD, ""), type=_HoldMark)
    except msgspec.DecodeError:
        return None
