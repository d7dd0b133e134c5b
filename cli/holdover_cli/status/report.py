"""What Holdover is doing, and what is ahead of it."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from holdover.adapters.aws import capacity
from holdover.adapters.aws.clients import AWS_ERRORS
from holdover.adapters.services import Services
from holdover.decisions.drain import orders
from holdover.decisions.reservations import as_needed, handover_time, termination_time
from holdover.model.capacity import Reservation
from holdover.model.config import Config, Mode
from holdover.model.drains import Cause, Drain, Order
from holdover.model.handovers import Entry, Handover, Memory
from holdover.model.keys import Kind, group_name
from holdover.model.pauses import Pause
from holdover.model.records import Lease
from holdover.model.states import Yielded
from holdover_cli.account import explain
from holdover_cli.output import Output
from holdover_cli.status import leftovers

# The sweep starts any turn that is overdue, so one that stays so means that nothing runs.
_STALLED_AFTER = timedelta(minutes=5)


class Paused(Output, frozen=True, kw_only=True):
    since: datetime
    reason: str
    until: datetime | None
    group: str | None


class Deadline(Output, frozen=True, kw_only=True):
    at: datetime
    cause: Cause
    cluster: str
    group: str | None
    reservation_id: str | None
    nodes: list[str]
    launch_at: datetime | None
    drain_at: datetime | None  # None where the config asks for no drain
    observed: bool  # by the config, paused or not


class UnwatchedBlock(Output, frozen=True, kw_only=True):
    """In use, but by no node that Holdover knows: a cluster is unlisted, or out of reach."""

    reservation_id: str
    at: datetime
    instances: int


class DrainStatus(Output, frozen=True, kw_only=True):
    node: str
    instance_id: str
    cluster: str
    group: str | None
    cause: Cause | None
    state: str
    deadline: datetime | None
    closed_at: datetime | None
    pods_evicted: int
    pods_deleted: int
    pods_left: int
    obstacles: tuple[str, ...]
    history: tuple[str, ...]
    trouble: str | None


class HandoverStatus(Output, frozen=True, kw_only=True):
    group: str
    kind: Kind
    cluster: str
    open: bool
    state: str
    why: str | None
    node_hours: float
    history: tuple[Entry, ...]
    trouble: str | None


class Status(Output, frozen=True, kw_only=True):
    at: datetime
    mode: Mode
    paused: Paused | None
    paused_groups: list[Paused]
    stalled_since: datetime | None
    deadlines: list[Deadline]
    unwatched_blocks: list[UnwatchedBlock]
    drains: list[DrainStatus]
    handovers: list[HandoverStatus]
    changes_left_by_removal: list[str]
    always_left_by_removal: list[str]
    unknown: list[str]  # what could not be looked up, and why
    unreadable: list[str]  # records that are left out, and why

    @property
    def has_trouble(self) -> bool:
        troubles = [one.trouble for one in self.drains] + [one.trouble for one in self.handovers]
        return self.stalled_since is not None or any(troubles) or bool(self.unreadable)


def read_status(services: Services) -> Status:
    store, config, now = services.store, services.deployed_config, services.clock.now()
    store.passed_over.clear()
    pauses = services.pauses_in_force()
    drains = sorted(store.all(Drain), key=lambda one: (one.cluster, one.node or ""))
    try:
        reservations, unknown = capacity.reservations(services.clients.ec2), []
    except AWS_ERRORS as error:
        reservations, unknown = {}, [f"The reservations: {explain(error)}"]
    records = list(store.all(Handover))
    handovers = [one for one in records if one.is_open or one.history]
    memories = {one.group: one.memory for one in records}
    turns = [lease.held_until or lease.wake_at for lease in store.all(Lease)]
    return Status(
        at=now,
        mode=config.mode,
        paused=_paused(pauses.everything) if pauses.everything else None,
        paused_groups=[_paused(one, group_name(key)) for key, one in pauses.groups.items()],
        stalled_since=min((at for at in turns if at and at < now - _STALLED_AFTER), default=None),
        deadlines=_deadlines(drains, reservations, memories, config, now),
        unwatched_blocks=list(_unwatched(drains, reservations, now)),
        drains=[_drain(one, now) for one in drains if one.phase != "waiting" or one.trouble],
        handovers=[_handover(one, config) for one in handovers],
        changes_left_by_removal=list(leftovers.of_changes(records, drains)),
        always_left_by_removal=leftovers.of_installation(services),
        unknown=unknown,
        unreadable=sorted(store.passed_over),
    )


def _paused(pause: Pause, group: str | None = None) -> Paused:
    return Paused(since=pause.since, reason=pause.reason, until=pause.until, group=group)


def _deadlines(
    drains: list[Drain],
    reservations: dict[str, Reservation],
    memories: dict[str, Memory],
    config: Config,
    now: datetime,
) -> list[Deadline]:
    """Each node's earliest, with the nodes of a group that share one together."""
    found: dict[object, Deadline] = {}
    for drain in drains:
        standing = [] if drain.closed_at else orders.standing_orders(drain, now)
        ahead = {one.deadline: one for one in standing if one.deadline and one.deadline > now}
        if ahead:
            order = ahead[at := min(ahead)]
            block = reservations.get(order.reservation_id or "")
            key = (at, order.cause, order.reservation_id, drain.cluster, drain.group)
            memory = memories.get(drain.group or "", Memory())
            deadline = found.setdefault(key, _deadline(at, drain, order, block, memory, config))
            deadline.nodes.append(drain.node or drain.instance_id)
    return sorted(found.values(), key=lambda one: one.at)


def _deadline(
    at: datetime,
    drain: Drain,
    order: Order,
    block: Reservation | None,
    memory: Memory,
    config: Config,
) -> Deadline:
    timings = as_needed(config.timings(drain.group), memory)
    return Deadline(
        at=at,
        cause=order.cause,
        cluster=drain.cluster,
        group=drain.group and group_name(drain.group),
        reservation_id=order.reservation_id,
        nodes=[],
        launch_at=handover_time(block, timings) if block and timings.fallback else None,
        drain_at=order.start if order.action == "drain" else None,
        observed=config.observes(drain.group),
    )


def _unwatched(
    drains: list[Drain], reservations: dict[str, Reservation], now: datetime
) -> Iterator[UnwatchedBlock]:
    watched = {order.reservation_id for drain in drains for order in drain.orders.values()}
    for block in reservations.values():
        at, used = termination_time(block), block.size - block.available
        if at and at > now and block.state == "active" and used and block.id not in watched:
            yield UnwatchedBlock(reservation_id=block.id, at=at, instances=used)


def _drain(drain: Drain, now: datetime) -> DrainStatus:
    lead = orders.leading_order(orders.standing_orders(drain, now), now)
    order = drain.orders.get(drain.cause) if drain.cause else None
    order, tally = order or lead, drain.tally
    return DrainStatus(
        node=drain.node or drain.instance_id,
        instance_id=drain.instance_id,
        cluster=drain.cluster,
        group=drain.group and group_name(drain.group),
        cause=order.cause if order else drain.cause,
        state=drain.ending or ("overruled" if drain.overruled else drain.phase),
        deadline=order.deadline if order else None,
        closed_at=drain.closed_at,
        pods_evicted=tally.evicted,
        pods_deleted=tally.deleted,
        pods_left=tally.left,
        obstacles=tally.obstacles,
        history=tally.remarks,
        trouble=None if drain.closed_at else drain.trouble,
    )


def _handover(record: Handover, config: Config) -> HandoverStatus:
    trouble = None
    is_short = record.undo.original and record.undo.original.short_since
    if record.is_open and config.group(record.group) is None:
        trouble = "It is no longer listed, so only `holdover restore` puts it back."
    elif is_short or (record.move and record.move.exhausted):
        trouble = "The ladder could not give all the nodes that the group needs."
    return HandoverStatus(
        group=group_name(record.group),
        kind=record.config.kind,
        cluster=record.config.cluster,
        open=record.is_open,
        state=_state(record),
        why=record.move.why if record.move else None,
        node_hours=round(record.meter.node_hours, 1),
        history=record.history,
        trouble=trouble,
    )


def _state(record: Handover) -> str:
    if record.move:
        return f"moving to {record.state.option}" if record.move.attempt else "moving"
    if isinstance(record.state, Yielded):
        return "left as a person set it"
    if record.undo.original:
        return f"on {record.state.option}"
    if record.undo.exclusions:
        return f"kept out of {', '.join(record.undo.exclusions)}"
    if record.undo.suspended_jobs:
        return "its jobs are suspended"
    return "its jobs are starting" if record.follows_jobs else "as its owner set it"
