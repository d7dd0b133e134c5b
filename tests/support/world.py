"""A group and its standbys in memory, so that days of handover decisions run in milliseconds."""

from datetime import UTC, datetime, timedelta
from itertools import count

import msgspec
from msgspec.structs import replace

from holdover.adapters.groups.driver import RefusedError
from holdover.decisions.reservations import termination_time
from holdover.model import steps
from holdover.model.capacity import Reservation
from holdover.model.config import GroupConfig
from holdover.model.groups import (
    MixedPolicy,
    Observation,
    Standby,
    Zone,
)
from holdover.model.handovers import Handover
from tests.support.desk import Desk
from tests.support.pool import Pool

START = datetime(2030, 3, 4, 10, tzinfo=UTC)
ZONES = {"subnet-a": Zone("a", "az-a"), "subnet-b": Zone("b", "az-b")}
P5 = "p5.48xlarge"
TICK = timedelta(seconds=20)


def at(minutes):
    return START + timedelta(minutes=minutes)


def block(name="cr-1", *, ends=90, size=3, zone="a", starts=-1000, **fields):
    """By default EC2 empties it at minute 60: replacements are due at 30, and the drain at 50."""
    return Reservation(
        **{
            "id": name,
            "kind": "block",
            "state": "scheduled" if starts > 0 else "active",
            "instance_type": P5,
            "zone": zone,
            "zone_id": f"az-{zone}",
            "size": size,
            "start": at(starts),
            "end": None if ends is None else at(ends),
        }
        | fields
    )


def template_for(reservation):
    data = {
        "InstanceType": P5,
        "CapacityReservationSpecification": {
            "CapacityReservationTarget": {"CapacityReservationId": reservation.id}
        },
    }
    if reservation.kind == "block":
        data["InstanceMarketOptions"] = {"MarketType": "capacity-block"}
    return data


class World(Pool):
    def __init__(
        self,
        template,
        size,
        *ladder,
        reservations=(),
        mixed=None,
        low=0,
        kind="autoScalingGroup",
        **config,
    ):
        config = {kind: "g", "cluster": "c", "fallback": ladder, "maxFallbackNodes": 8} | config
        self.config = msgspec.convert(config, GroupConfig)
        self.record = Handover(group=self.config.key("g"), config=self.config)
        self.reservations = {one.id: one for one in reservations}
        self.pools = {}  # (market, type): launches left
        self.failure_text = {
            "spot": "There is no Spot capacity available",
            "on-demand": "We do not have sufficient capacity",
        }
        self.refuse = lambda step: False
        self.without_gpus, self.extra, self.standbys = set(), {}, {}
        self.steps, self.notices, self.days, self.claim = [], [], [], None
        self.has_hook, self.killed, self.pending = False, 0, 0
        self.now, self._wake, self._ids, self._known = START, START, count(), None
        self.paused, self._desk = False, Desk(self)
        super().__init__(self, self.record.group, template, size, mixed, low)

    @classmethod
    def on_block(cls, *ladder, own=None, others=(), size=3, **config):
        own = own or block(size=size)
        return cls(template_for(own), size, *ladder, reservations=[own, *others], **config)

    @classmethod
    def on_spot(cls, *ladder, size=20, percentage=0, **config):
        policy = MixedPolicy(overrides=({"InstanceType": "m7g"},), percentage=percentage)
        return cls({"InstanceType": "m7g"}, size, *ladder, mixed=policy, **config)

    def add_standby(self, name, *, size=0, reservation=None, **as_standby):
        data = template_for(self.reservations[reservation]) if reservation else {"InstanceType": P5}
        pool = self.standbys[self.config.key(name)] = Pool(self, self.config.key(name), data, size)
        pool.as_standby = as_standby | {"reservation_id": reservation}
        return pool

    def standby(self, name):
        return self.standbys[self.config.key(name)]

    def run_until(self, minutes):
        while self.now < at(minutes):
            for key, one in self.reservations.items():
                if one.state == "scheduled" and one.start <= self.now:
                    self.change(key, state="active")
                elif one.state == "active" and one.end and one.end <= self.now:
                    self.change(key, state="expired")
            for pool in self._pools():
                pool.pass_time(self.now)
            if self._has_news() or self.now >= self._wake:
                self.turn()
            self.now += TICK
        return self

    def told(self, kind=None):
        return [one for one in self.notices if kind in (None, one.kind)]

    def kinds(self):
        return [one.kind for one in self.notices]

    def text(self, kind):
        return "\n".join(line for one in self.told(kind) for line in (one.title, *one.lines))

    def times(self, kind):
        return [
            (when - START) / timedelta(minutes=1)
            for when, step in self.steps
            if isinstance(step, kind)
        ]

    def is_as_it_was(self):
        same = (self.group.launch, self.group.bounds) == (
            self.original.launch,
            self.original.bounds,
        )
        tidy = self.group.rebalances and not self.has_hook and set(self.templates) == {"own"}
        marked = any(one.protected or "handover" in one.orders for one in self.machines.values())
        return same and tidy and not marked and self.record.undo.original is None

    def reclaim(self, number):
        for key in [key for key, one in self.machines.items() if one.instance.spot][:number]:
            self.pending += self.machines.pop(key).pods

    def change(self, reservation_id, **fields):
        self.reservations[reservation_id] = replace(self.reservations[reservation_id], **fields)

    def new_id(self, prefix):
        return f"{prefix}-{next(self._ids)}"

    def room(self, reservation):
        deadline = termination_time(reservation)
        if reservation.state != "active" or (deadline and deadline <= self.now):
            return 0
        machines = (self._machines() | self.detached).values()
        return reservation.size - sum(
            one.instance.reservation_id == reservation.id for one in machines
        )

    def observe(self):
        own = self.record.own_launch(self.group.launch)
        return Observation(
            **self.seen(),
            standbys={
                key: Standby(**one.seen(), **one.as_standby) for key, one in self.standbys.items()
            },
            own_template=self.templates[own.template.name],
            copies=frozenset(self.templates.keys() & self.record.undo.copies.keys()),
            has_hook=self.has_hook,
            detached=frozenset(self.detached),
            reservations={
                key: replace(one, available=self.room(one))
                for key, one in self.reservations.items()
            },
            zones=ZONES,
            **self.extra,
        )

    def turn(self):
        self._wake = self._desk.work()

    def take(self, step):
        if self.refuse(step):
            raise RefusedError("no")
        self.steps.append((self.now, step))
        self.apply(step)

    def apply(self, step):
        match step:
            case steps.CopyTemplate():
                self.templates[step.name] = step.data
            case steps.DeleteTemplate():
                assert step.name != self.group.launch.template.name
                del self.templates[step.name]
            case steps.SetRebalancing():
                self.set(suspended=self.group.with_rebalancing(on=step.on).suspended)
            case steps.SetHook():
                self.has_hook = step.on
            case steps.UpdateGroup() | steps.Terminate() | steps.Detach() | steps.Attach():
                self.standbys.get(step.group, self).resize(step)
            case _:
                for key in step.instances:
                    self._touch(self._machines()[key], step)

    def _touch(self, machine, step):
        if isinstance(step, steps.Protect):
            machine.protected = step.on
        elif isinstance(step, steps.StartDrain):
            machine.orders[step.order.cause] = step.order
        else:
            del machine.orders["handover"]

    def _pools(self):
        return [self, *self.standbys.values()]

    def _machines(self):
        return {key: one for pool in self._pools() for key, one in pool.machines.items()}

    def _has_news(self):
        """What the sweep or an event would wake the worker for."""
        news = (self.group.launch, self.group.desired > len(self.machines), dict(self.reservations))
        known, self._known = self._known, news
        return news != known or bool(self.failures and self.failures[-1].at == self.now)
