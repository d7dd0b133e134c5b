"""One group in memory. It refuses the sizes that Auto Scaling does, and those that cost a node."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from msgspec.structs import replace

from holdover.decisions.handover.strategies.mixed_policy import on_demand_count
from holdover.decisions.reservations import termination_time
from holdover.model import steps
from holdover.model.capacity import Instance
from holdover.model.drains import Drain, Tally
from holdover.model.groups import (
    Bounds,
    Group,
    GroupInstance,
    Launch,
    LaunchFailure,
    Member,
    NodeState,
    Template,
)

GPUS = {"nvidia.com/gpu": 8}
BOOT = timedelta(minutes=3)


@dataclass
class Machine:
    instance: Instance
    template: str
    pods: int = 0
    blocked: bool = False
    protected_pod: bool = False
    gpus: dict = field(default_factory=lambda: GPUS)
    protected: bool = False
    orders: dict = field(default_factory=dict)
    draining_since: datetime | None = None
    emptied_at: datetime | None = None


class Pool:
    def __init__(self, world, key, template, size, mixed=None, low=0):
        self.world = world
        self.templates = {"own": template}
        launch = Launch(template=Template("own", "$Latest"), mixed=mixed, subnets=("subnet-a",))
        self.group = self.original = Group(
            name=key, launch=launch, bounds=Bounds(low, size), desired=size
        )
        self.machines, self.detached, self.failures, self.as_standby = {}, {}, [], {}
        self.peak, self.zones, self.reverted, self._failed_on = 0, None, False, None
        self._launch(world.now - timedelta(hours=1))
        for machine in self.machines.values():
            machine.pods = 1

    def fleet(self):
        kinds = [
            f"{one.reservation_id or ('spot' if one.spot else 'on-demand')} {one.type}"
            for one in (machine.instance for machine in self.machines.values())
        ]
        return {kind: kinds.count(kind) for kind in kinds}

    def set(self, **fields):
        self.group = replace(self.group, **fields)

    def seen(self):
        listed = tuple(
            GroupInstance(instance_id=key, template=one.template)
            for key, one in self.machines.items()
        )
        return {
            "group": replace(self.group, instances=listed),
            "members": tuple(map(self._member, self.machines.values())),
            "failures": tuple(self.failures[-50:]),
        }

    def resize(self, step):
        if isinstance(step, steps.UpdateGroup):
            assert not (step.launch and self.group.refreshing), "Auto Scaling would refuse that"
            bounds = step.bounds or self.group.bounds
            desired = min(max(self.group.desired, bounds.min), bounds.max)
            desired = desired if step.desired is None else step.desired
            self.set(launch=step.launch or self.group.launch, bounds=bounds, desired=desired)
        elif isinstance(step, steps.Attach):
            self.set(desired=self.group.desired + len(step.instances))
            self.machines |= {key: self.detached.pop(key) for key in step.instances}
        else:
            self.set(desired=self.group.desired - len(step.instances))
            self.detached |= {key: self.machines.pop(key) for key in step.instances}
            self._end(step.instances if isinstance(step, steps.Terminate) else ())
        assert self.group.bounds.min <= self.group.desired <= self.group.bounds.max
        assert self.group.desired >= len(self.machines), "Auto Scaling would pick a node to end"

    def pass_time(self, now):
        if any(action.empties and action.at == now for action in self.group.scheduled):
            self.set(desired=0, scheduled=(), bounds=Bounds(0, self.group.bounds.max))
            self._end(list(self.machines))
        for key, machine in (self.machines | self.detached).items():
            reservation = self.world.reservations.get(machine.instance.reservation_id)
            deadline = reservation and termination_time(reservation)
            if deadline and deadline <= now:
                self._end([key])
            else:
                self._drain(machine, deadline, now)
        self._launch(now)
        self.peak = max(self.peak, len(self.machines))
        for machine in self.machines.values():
            usable = self._has_joined(machine) and machine.gpus and not machine.draining_since
            if self.world.pending and usable and not machine.pods:
                machine.pods, self.world.pending = 1, self.world.pending - 1

    def _end(self, keys):
        for key in keys:
            self.world.killed += (self.machines.pop(key, None) or self.detached.pop(key)).pods

    def _member(self, machine):
        instance, cordoned = machine.instance, machine.draining_since is not None
        node = NodeState(
            name=instance.id,
            cordoned=cordoned,
            offers=machine.gpus,
            protected=machine.protected,
            protected_by_holdover=machine.protected,
            pods=machine.pods,
            movable=not machine.protected_pod,
        )
        drain = Drain(
            instance_id=instance.id,
            cluster="c",
            node=instance.id,
            orders=dict(machine.orders),
            phase="waiting" if not cordoned else "draining" if machine.pods else "drained",
            finished_at=machine.emptied_at,
            tally=Tally(blocked=int(cordoned and machine.blocked)),
        )
        visible = self._has_joined(machine) and self.world.extra.get("nodes_known", True)
        return Member(
            instance=instance,
            template=machine.template,
            node=node if visible else None,
            drain=drain if machine.orders else None,
        )

    def _has_joined(self, machine):
        return self.world.now >= machine.instance.launched_at + BOOT

    def _drain(self, machine, deadline, now):
        if "block-end" in machine.orders and machine.orders["block-end"].deadline != deadline:
            del machine.orders["block-end"]
        due = machine.orders or (deadline and now >= deadline - timedelta(minutes=3))
        machine.draining_since = (machine.draining_since or now) if due else None
        if due and not machine.blocked and now > machine.draining_since:
            machine.pods, self.world.pending = 0, self.world.pending + machine.pods

    def _launch(self, now):
        asked = self.group.launch, self.group.desired
        if "Launch" in self.group.suspended:
            return
        if self._failed_on == asked and now - self.failures[-1].at < timedelta(minutes=1):
            return
        for market in self._markets():
            if problem := self._launch_one(market, now):
                self.failures.append(
                    LaunchFailure(id=self.world.new_id("a"), at=now, message=problem)
                )
                self._failed_on = asked

    def _markets(self):
        policy, missing = self.group.launch.mixed, self.group.desired - len(self.machines)
        if policy is None:
            data = self.templates[self.group.launch.template.name]
            return [data.get("InstanceMarketOptions", {}).get("MarketType", "on-demand")] * missing
        running = sum(not one.instance.spot for one in self.machines.values())
        short = on_demand_count(policy.base, policy.percentage, self.group.desired) - running
        assert missing or not short or self.reverted, "Auto Scaling would replace a node"
        return (["on-demand"] * max(short, 0) + ["spot"] * missing)[:missing]

    def _launch_one(self, market, now):
        world, launch = self.world, self.group.launch
        data = self.templates[launch.template.name]
        target = data.get("CapacityReservationSpecification", {}).get(
            "CapacityReservationTarget", {}
        )
        reservation = world.reservations.get(
            next(iter(launch.target.ids), target.get("CapacityReservationId"))
        )
        if reservation and not world.room(reservation):
            return f"Reservation {reservation.id} cannot take the launch"
        types = [
            one["InstanceType"] for one in (launch.mixed.overrides if launch.mixed else [data])
        ]
        chosen = next(
            (one for one in types if reservation or world.pools.get((market, one), 1)), None
        )
        if chosen is None:
            return world.failure_text[market]
        if (market, chosen) in world.pools and not reservation:
            world.pools[market, chosen] -= 1
        zones = self.zones or [launch.subnets[0].removeprefix("subnet-")]
        instance = Instance(
            id=world.new_id("i"),
            type=chosen,
            zone=zones[len(self.machines) % len(zones)],
            launched_at=now,
            spot=market == "spot",
            reservation_id=reservation and reservation.id,
        )
        gpus = {} if chosen in world.without_gpus else GPUS
        self.machines[instance.id] = Machine(instance, launch.template.name, gpus=gpus)
        return None
