"""The steps that a handover would take, from `decide` itself, in a world where each one works."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from holdover.decisions.handover.decide import decide
from holdover.decisions.handover.succession import started
from holdover.model import steps
from holdover.model.capacity import Instance
from holdover.model.drains import Drain
from holdover.model.groups import Group, GroupInstance, Member, NodeState, Observation
from holdover.model.handovers import Handover
from holdover.model.jobs import ClusterQueue
from holdover.model.options import OWN
from holdover.model.replace import replace

_MOST_PASSES = 500

Members = tuple[Member, ...]


def forecast(
    seen: Observation, record: Handover, now: datetime
) -> list[tuple[datetime, steps.Step]]:
    """The steps of the move that is due at `now`, if one is, each with its time."""
    planned: list[tuple[datetime, steps.Step]] = []
    decision = decide(seen, record, now)
    for _ in range(_MOST_PASSES):
        planned += [(now, step) for step in decision.steps]
        leaves_block = decision.record.undo.exclusions and seen.members
        if not (decision.steps or decision.record.move or leaves_block):
            break
        for step in decision.steps:
            seen = _after(seen, step)
        now = now if decision.steps else decision.wake_at
        seen = _everywhere(started(seen, now), partial(_launched, record=decision.record, now=now))
        seen = _everywhere(seen, partial(_drained, now=now))
        move = decision.record.move
        decision = decide(seen, decision.record, now)
        if move is None and decision.record.move:
            break
    return planned


def _after(seen: Observation, step: steps.Step) -> Observation:
    if isinstance(step, steps.JobStep):
        return _after_job_step(seen, step)
    match step:
        case steps.CopyTemplate():
            return replace(seen, copies=seen.copies | {step.name})
        case steps.DeleteTemplate():
            return replace(seen, copies=seen.copies - {step.name})
        case steps.ExcludeReservation():
            one = {step.reservation_id}
            return replace(seen, excluded=seen.excluded | one if step.on else seen.excluded - one)
        case steps.SetDoNotDisrupt():
            was = seen.marked_undisruptable
            marked = was.union(step.instances) if step.on else was.difference(step.instances)
            undisruptable = (seen.undisruptable - was) | marked
            return replace(seen, marked_undisruptable=marked, undisruptable=undisruptable)
        case steps.SetHook():
            return replace(seen, has_hook=step.on)
        case steps.SetRebalancing():
            return replace(seen, group=seen.group.with_rebalancing(on=step.on))
    return _everywhere(seen, lambda group, members: _changed(group, members, step))


def _after_job_step(seen: Observation, step: steps.JobStep) -> Observation:
    if isinstance(step, steps.HoldQueue | steps.ReleaseQueue):
        queue = ClusterQueue()
        if isinstance(step, steps.HoldQueue):
            queue = ClusterQueue(is_stopped=True, held_until=step.until, holders=(seen.group.name,))
        return replace(seen, cluster_queues=seen.cluster_queues | {step.queue: queue})
    off = isinstance(step, steps.SuspendJob)
    jobs = (
        replace(one, suspended=off, marked=off, suspended_by_holdover=off, instances=())
        if one.ref == step.job
        else one
        for one in seen.jobs
    )
    return replace(seen, jobs=tuple(jobs))


def _everywhere(
    seen: Observation, change: Callable[[Group, Members], tuple[Group, Members]]
) -> Observation:
    group, members = change(seen.group, seen.members)
    standbys = {}
    for key, standby in seen.standbys.items():
        other, its_members = change(standby.group, standby.members)
        standbys[key] = replace(standby, group=other, members=its_members)
    return replace(seen, group=group, members=members, standbys=standbys)


def _changed(group: Group, members: Members, step: steps.Step) -> tuple[Group, Members]:
    if isinstance(step, steps.NodeStep):
        return group, tuple(
            _touched(one, step) if one.id in step.instances else one for one in members
        )
    if isinstance(step, steps.UpdateGroup) and step.group == group.name:
        desired = group.desired if step.desired is None else step.desired
        launch, bounds = step.launch or group.launch, step.bounds or group.bounds
        return replace(group, launch=launch, bounds=bounds, desired=desired), members
    if isinstance(step, steps.Terminate | steps.Detach) and step.group == group.name:
        kept = tuple(one for one in group.instances if one.instance_id not in step.instances)
        group = replace(group, instances=kept, desired=group.desired - len(step.instances))
        return group, tuple(one for one in members if one.id not in step.instances)
    return group, members


def _touched(member: Member, step: steps.NodeStep) -> Member:
    node = member.node or NodeState(name=member.id)
    match step:
        case steps.Protect():
            return replace(
                member, node=replace(node, protected=step.on, protected_by_holdover=step.on)
            )
        case steps.StartDrain():
            earlier = member.drain.orders if member.drain else {}
            orders = {**earlier, step.order.cause: step.order}
            drain = Drain(
                instance_id=member.id, cluster="", node=node.name, orders=orders, phase="draining"
            )
            return replace(member, drain=drain, node=replace(node, cordoned=True))
    return replace(member, drain=None, node=replace(node, cordoned=False))


def _drained(group: Group, members: Members, now: datetime) -> tuple[Group, Members]:
    """A drain takes no time, once every pod's turn has come."""

    def after(member: Member) -> Member:
        node, drain = member.node, member.drain
        if not (node and drain and node.cordoned):
            return member
        timetables = [one.timetable for one in drain.orders.values() if one.timetable]
        workloads = [one.pod.workload for one in node.residents or ()]
        if any(one.start_of(name) > now for one in timetables for name in workloads):
            return member
        node = replace(node, pods=0, residents=())
        return replace(member, node=node, drain=replace(drain, phase="drained"))

    return group, tuple(map(after, members))


def _launched(
    group: Group, members: Members, record: Handover, now: datetime
) -> tuple[Group, Members]:
    move, option = record.move, record.state.option
    if move is None or move.attempt is None or group.name != (option.standby or record.group):
        return group, members
    old = [one.node.offers for one in members if one.node and one.id in move.leaving]
    offers = move.resources | (old[0] if old else {})
    new = [
        Member(
            instance=Instance(
                id=(name := f"replacement-{len(members) + number}-{now:%H%M%S}"),
                type=next(iter(option.instance_types), ""),
                zone=members[0].instance.zone if members else "",
                launched_at=now,
                spot=option.market == "spot" or (option == OWN and group.launch.mixed is not None),
                reservation_id=option.reservation_id,
            ),
            template=group.launch.template.name,
            node=NodeState(name=name, offers=offers),
        )
        for number in range(min(group.shortfall, move.needed))
    ]
    listed = tuple(GroupInstance(instance_id=one.id, template=one.template) for one in new)
    return replace(group, instances=group.instances + listed), (*members, *new)
