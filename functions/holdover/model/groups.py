"""A group, as it was just observed."""

from datetime import datetime
from typing import Any

from msgspec import Struct, structs

from holdover.model.capacity import Instance, InstanceSize, Reservation
from holdover.model.checkups import Checkup
from holdover.model.drains import Drain
from holdover.model.jobs import ClusterQueue, Job
from holdover.model.kube import ACCELERATORS, Taint
from holdover.model.residents import Resident

TemplateData = dict[str, Any]

# With any of these processes suspended, an instance that EC2 has ended keeps its place.
REPLACING = frozenset({"HealthCheck", "ReplaceUnhealthy", "Terminate"})


class Template(Struct, frozen=True):
    name: str
    version: str = "$Default"


class MixedPolicy(Struct, frozen=True, kw_only=True):
    overrides: tuple[dict[str, Any], ...] = ()
    base: int = 0
    percentage: int = 100
    on_demand_strategy: str = "prioritized"
    spot_strategy: str = "lowest-price"
    spot_pools: int | None = None
    spot_max_price: str | None = None


class ReservationTarget(Struct, frozen=True, kw_only=True):
    """Set on a group, it overrides the template's."""

    preference: str = "default"
    ids: tuple[str, ...] = ()
    resource_groups: tuple[str, ...] = ()


class Launch(Struct, frozen=True, kw_only=True):
    """All that decides what a group launches next."""

    template: Template
    mixed: MixedPolicy | None = None
    target: ReservationTarget = ReservationTarget()
    subnets: tuple[str, ...] = ()
    placement_group: str = ""  # the group's own, which overrides the template's


class Bounds(Struct, frozen=True):
    min: int
    max: int


UNBOUNDED = Bounds(0, 1_000_000)  # of a group that has no minimum and maximum to change


class ScheduledAction(Struct, frozen=True, kw_only=True):
    name: str
    at: datetime
    empties: bool
    by_eks: bool = False


class GroupInstance(Struct, frozen=True, kw_only=True):
    """An instance as the group lists it, which can be after EC2 has ended it."""

    instance_id: str
    template: str | None = None
    pending: bool = False  # so new that EC2 does not describe it yet


class Hindrance(Struct, frozen=True):
    """Something in a group's setup that would hinder a handover, and what a person can do."""

    problem: str
    fix: str
    keeps_dead_instances: bool = False

    def __str__(self) -> str:
        return f"{self.problem}. {self.fix}"


class Group(Struct, frozen=True, kw_only=True):
    """A group of any kind, in the terms of an Auto Scaling group."""

    name: str  # its key
    launch: Launch
    bounds: Bounds
    desired: int
    instances: tuple[GroupInstance, ...] = ()
    terminating: int = 0
    waiting: frozenset[str] = frozenset()  # those of them that a lifecycle hook holds up
    suspended: frozenset[str] = frozenset()  # Auto Scaling's processes
    scheduled: tuple[ScheduledAction, ...] = ()
    hands_off: str | None = None  # why Holdover must not change it
    busy: bool = False  # its owner is applying a change, and takes no other meanwhile
    cannot_swap: str | None = None  # why its launch settings must stay as they are
    refreshing: bool = False  # an instance refresh holds its launch settings, but not its size
    is_kops: bool = False

    @property
    def rebalances(self) -> bool:
        return "AZRebalance" not in self.suspended

    def with_rebalancing(self, *, on: bool) -> "Group":
        others = self.suspended - {"AZRebalance"}
        return structs.replace(self, suspended=others if on else others | {"AZRebalance"})

    @property
    def held_up(self) -> str | None:
        """Why Holdover can get no launch from it for now."""
        if "Launch" in self.suspended:
            return "its Launch process is suspended"
        return "an instance refresh holds its launch settings" if self.refreshing else None

    @property
    def shortfall(self) -> int:
        return max(self.desired - len(self.instances), 0)

    @property
    def ids(self) -> frozenset[str]:
        return frozenset(one.instance_id for one in self.instances)

    @property
    def size(self) -> tuple[int, frozenset[str]]:
        """All that a new desired capacity is worked out from."""
        return self.desired, self.ids


class NodeState(Struct, frozen=True, kw_only=True):
    """What a handover needs to know of a Kubernetes node."""

    name: str
    ready: bool = True
    cordoned: bool = False
    labels: dict[str, str] = {}
    taints: tuple[Taint, ...] = ()  # those that keep pods away
    offers: dict[str, int] = {}  # extended resources, and devices by their DRA driver
    protected: bool = False  # from Cluster Autoscaler, by anyone
    protected_by_holdover: bool = False
    pods: int | None = None  # workload pods; None if they were not listed
    movable: bool = True  # a voluntary drain could empty it
    residents: tuple[Resident, ...] | None = None  # None if they were not read

    @property
    def accelerators(self) -> dict[str, int]:
        return {name: n for name, n in self.offers.items() if name.startswith(ACCELERATORS)}


class Member(Struct, frozen=True, kw_only=True):
    """A live instance of a group, with its node once that has joined."""

    instance: Instance
    template: str | None = None
    standby: str | None = None  # the standby that it is in, if not in the group itself
    node: NodeState | None = None
    drain: Drain | None = None

    @property
    def id(self) -> str:
        return self.instance.id


class LaunchFailure(Struct, frozen=True, kw_only=True):
    id: str
    at: datetime
    message: str
    cancelled: bool = False  # AWS does not say what cancels a launch
    of_update: bool = False  # not a launch, but a change of settings that the owner gave up on


class Zone(Struct, frozen=True):
    name: str
    id: str


class Profile(Struct, frozen=True, kw_only=True):
    """What a group gives its nodes, and so which pods they can take."""

    labels: dict[str, str] = {}
    taints: tuple[Taint, ...] = ()
    version: str = ""  # of Kubernetes, where the group's owner sets it


class Standby(Struct, frozen=True, kw_only=True):
    """Another group of the same kind, which a `standby` rung names."""

    group: Group
    members: tuple[Member, ...] = ()
    failures: tuple[LaunchFailure, ...] = ()
    spot: bool = False
    reservation_id: str | None = None  # the one that its launches need
    instance_type: str | None = None
    subnets: tuple[str, ...] = ()
    profile: Profile | None = None
    hindrances: tuple[Hindrance, ...] = ()
    has_ladder: bool = False  # it is listed, with a fallback of its own
    lent: frozenset[str] = frozenset()  # instances that other groups have borrowed
    promised: int = 0  # and those that they still wait for


class Observation(Struct, frozen=True, kw_only=True):
    """All that one pass of a handover reads from AWS and the cluster."""

    group: Group
    members: tuple[Member, ...]  # the group's instances that are alive
    standbys: dict[str, Standby] = {}  # by key
    profile: Profile | None = None
    hindrances: tuple[Hindrance, ...] = ()  # those that only its driver can see
    nodes_known: bool = True  # False while the cluster cannot be reached
    own_template: TemplateData = {}  # the owner's, never one of Holdover's copies
    copies: frozenset[str] = frozenset()
    has_hook: bool = False
    failures: tuple[LaunchFailure, ...] = ()
    reservations: dict[str, Reservation] = {}
    pooled: tuple[str, ...] = ()  # reservations that a resource group or a selector targets
    claimed: dict[str, int] = {}  # room that other groups are about to fill
    awaiting_payment: frozenset[str] = frozenset()
    zones: dict[str, Zone] = {}  # by subnet
    unfit_types: dict[str, str] = {}  # why the template cannot run each
    sizes: dict[str, InstanceSize] = {}  # by type, if pods may have to change theirs
    detached: frozenset[str] = frozenset()  # instances that Holdover detached, and that still run
    departed: dict[str, NodeState] = {}  # nodes that have left the group, and are being drained
    jobs: tuple[Job, ...] = ()  # only of a gang
    cluster_queues: dict[str, ClusterQueue] = {}  # those jobs', as far as they may be read
    excluded: frozenset[str] = frozenset()  # reservations that a NodePool's requirements rule out
    undisruptable: frozenset[str] = frozenset()  # instances that Karpenter will not disrupt
    marked_undisruptable: frozenset[str] = frozenset()  # those of them that Holdover marked
    follows_failure: bool = False  # the last turn never ended, so its steps may not be taken
    checkup: Checkup | None = None  # only when a notice of a block's end may be due

    def group_of(self, key: str) -> Group:
        return self.standbys[key].group if key in self.standbys else self.group

    def all_members(self) -> list[Member]:
        return [
            *self.members,
            *(one for standby in self.standbys.values() for one in standby.members),
        ]
