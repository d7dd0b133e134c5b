"""The shape of a scenario file. Every time in one is counted from the scenario's start."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from msgspec import Meta, field, structs

from holdover.model.config import Config, Section, SpotStrategy
from holdover_sandbox.node_setup import NodeSetup
from holdover_sandbox.owners import cluster_api as capi_owner
from holdover_sandbox.owners import cluster_autoscaler as autoscaler_owner
from holdover_sandbox.owners import eks as eks_owner
from holdover_sandbox.owners import jobs as jobs_owner
from holdover_sandbox.owners import karpenter as karpenter_owner
from holdover_sandbox.owners import kops as kops_owner
from holdover_sandbox.owners import kueue as kueue_owner
from holdover_sandbox.owners import leader_worker_sets as sets_owner
from holdover_sandbox.owners import load_balancer as balancer_owner
from holdover_sandbox.owners.mpi_operator import MpiOperator
from holdover_sandbox.owners.owner import Owner
from holdover_sandbox.scenario_fields import (
    DEFAULT_ZONE,
    Amount,
    Bounds,
    Name,
    Nodes,
    Replicas,
    Share,
    SomeNodes,
    check_extended,
)

MAX_LENGTH = timedelta(days=3)


class Reservation(Section, frozen=True):
    """A capacity reservation in the scenario's account."""

    name: Name
    instance_type: str
    count: SomeNodes
    kind: Literal["ordinary", "capacity-block", "interruptible"] = "ordinary"
    zone: str = DEFAULT_ZONE
    starts_at: timedelta | None = None
    ends_at: timedelta | None = None
    tags: dict[str, str] = field(default_factory=dict)
    ultraserver: bool = False
    long_event_names: bool = False
    placement_group: Name | None = None
    bought_at: timedelta | None = None
    paid_at: timedelta | None = None

    def __post_init__(self) -> None:
        times = [one for one in (self.bought_at, self.paid_at) if one is not None]
        if times and (self.starts_at is None or sorted(both := [*times, self.starts_at]) != both):
            raise ValueError("`boughtAt`, `paidAt` and `startsAt` must come in that order")
        if self.kind == "capacity-block" and self.ends_at is None:
            raise ValueError("a capacity block needs `endsAt`")
        if max(self.starts_at or timedelta(0), self.ends_at or timedelta(0)).days > 365:
            raise ValueError("a reservation's times must be within a year")


class MixedPolicy(Section, frozen=True):
    """A group's mixed-instances policy."""

    instance_types: Annotated[tuple[str, ...], Meta(min_length=1)]
    on_demand_base: Nodes = 0
    on_demand_percentage: Annotated[int, Meta(ge=0, le=100)] = 0
    spot_strategy: SpotStrategy = "price-capacity-optimized"


class ScheduledAction(Section, frozen=True):
    """A scheduled action that sets a group's size."""

    at: timedelta
    size: Nodes


class Group(NodeSetup, frozen=True):
    """An Auto Scaling group, as it is at the start."""

    name: Name
    instance_type: str
    size: Nodes
    min_size: Nodes = 0
    max_size: Nodes | None = None
    market: Literal["on-demand", "spot"] | None = None
    reservation: Name | None = None
    zones: Annotated[tuple[str, ...], Meta(min_length=1)] = (DEFAULT_ZONE,)
    boot_time: timedelta = timedelta(minutes=2)
    mixed: MixedPolicy | None = None
    scheduled_actions: tuple[ScheduledAction, ...] = ()
    tags: dict[str, str] = field(default_factory=dict)
    placement_group: Name | None = None
    warm_pool: bool = False


class Budget(Section, frozen=True):
    """A workload's PodDisruptionBudget."""

    min_available: Share | None = None
    max_unavailable: Share | None = None

    def __post_init__(self) -> None:
        if (self.min_available is None) == (self.max_unavailable is None):
            raise ValueError("a budget takes one of `minAvailable` and `maxUnavailable`")


class Workload(Section, frozen=True):
    """A Deployment or a StatefulSet, and how long its pods take to start and to stop."""

    name: Name
    replicas: Replicas
    cpus: Annotated[int, Meta(ge=0, le=999)] = 0
    gpus: Annotated[int, Meta(ge=0, le=64)] = 0
    group: Name | None = None
    budget: Budget | None = None
    grace: timedelta = timedelta(seconds=30)
    start_time: timedelta = timedelta(seconds=10)
    shutdown_time: timedelta = timedelta(seconds=5)
    kind: Literal["Deployment", "StatefulSet"] = "Deployment"
    resources: dict[str, Amount] = field(default_factory=dict)
    node_selector: dict[str, str] = field(default_factory=dict)
    volume_zone: str | None = None

    def __post_init__(self) -> None:
        check_extended(self.resources)


class Instances(Section, frozen=True):
    """Some of a group's instances."""

    group: Name
    count: SomeNodes = 1


class ResizeGroup(Section, frozen=True):
    """Somebody sets a group's desired capacity."""

    group: Name
    size: Nodes


class SuspendProcess(Section, frozen=True):
    """Somebody suspends one of a group's scaling processes, for a while or for good."""

    group: Name
    process: Literal[
        "Launch", "Terminate", "HealthCheck", "ReplaceUnhealthy", "AZRebalance", "ScheduledActions"
    ]
    duration: timedelta | None = field(default=None, name="for")


class RefreshInstances(Section, frozen=True):
    """Somebody starts an instance refresh with a desired configuration."""

    group: Name
    duration: timedelta = field(name="for")


class ScaleWorkload(Section, frozen=True):
    """Somebody sets a workload's replicas."""

    workload: Name
    replicas: Replicas


class ExtendBlock(Section, frozen=True):
    """Somebody extends a Capacity Block. Unless it is `paid`, the payment stays pending."""

    reservation: Name
    by: timedelta
    paid: bool = True


class SettleExtension(Section, frozen=True):
    """A pending extension's payment succeeds or fails."""

    reservation: Name
    paid: bool = True


class Pool(Section, frozen=True):
    """EC2's capacity of one instance type in one market."""

    market: Literal["on-demand", "spot"]
    instance_type: str


class LimitCapacity(Pool, frozen=True):
    """A pool runs short, and has only `available` instances to give."""

    available: Nodes = 0


class SetQuota(Pool, frozen=True):
    """The vCPU quota that covers a pool changes."""

    vcpus: Annotated[int, Meta(ge=0)]


class Happening(Section, frozen=True):
    """One thing that happens during the scenario, and when."""

    at: timedelta
    interrupt_spot: Instances | None = None
    recommend_rebalance: Instances | None = None
    cancel_reservation: Name | None = None
    extend_block: ExtendBlock | None = None
    settle_extension: SettleExtension | None = None
    limit_capacity: LimitCapacity | None = None
    end_shortage: Pool | None = None
    set_quota: SetQuota | None = None
    resize_group: ResizeGroup | None = None
    scale_workload: ScaleWorkload | None = None
    throttle_ec2: timedelta | None = None
    throttle_slack: timedelta | None = None
    suspend_process: SuspendProcess | None = None
    refresh_instances: RefreshInstances | None = None

    def __post_init__(self) -> None:
        if sum(value is not None for value in structs.astuple(self)) != 2:
            choices = ", ".join(self.__struct_encode_fields__[1:])
            raise ValueError(f"a happening takes `at` and one of: {choices}")


class Expectations(Section, frozen=True):
    """The bounds that the score must keep to. Each is named after its figure."""

    pods_moved: Bounds | None = None
    pods_killed: Bounds = "0"
    pods_pending: Bounds = "0"
    pod_minutes_pending: Bounds | None = None
    pods_cut_short: Bounds = "0"
    replica_minutes_lost: Bounds | None = None
    workloads_down: Bounds | None = None
    budgets_broken: Bounds | None = None
    job_minutes_stopped: Bounds | None = None
    nodes_drained: Bounds | None = None
    nodes_cordoned: Bounds = "0"
    healthy_nodes_removed: Bounds = "0"
    node_hours: Bounds | None = None
    changes: Bounds | None = None
    slack_messages: Bounds | None = None
    nodes: dict[str, Bounds] | None = None
    notices: dict[str, Bounds] | None = None
    figures: dict[str, Bounds] | None = None


class Scenario(Section, frozen=True):
    """A whole scenario file."""

    lasts: timedelta
    holdover: Config
    about: str = ""
    groups: tuple[Group, ...] = ()
    reservations: tuple[Reservation, ...] = ()
    nodegroups: eks_owner.Section | None = None
    cluster_api: capi_owner.Section | None = None
    karpenter: karpenter_owner.Section | None = None
    jobs: jobs_owner.Section | None = None
    kueue: kueue_owner.Section | None = None
    leader_worker_sets: sets_owner.Section | None = None
    kops: kops_owner.Section | None = None
    cluster_autoscaler: autoscaler_owner.Section | None = None
    load_balancer: balancer_owner.Section | None = None
    workloads: tuple[Workload, ...] = ()
    happenings: tuple[Happening, ...] = ()
    lost_events: tuple[str, ...] = ()
    sweep: bool = True
    expect: Expectations = field(default_factory=Expectations)

    def owners(self) -> list[tuple[type[Owner], Any]]:
        """The simulated controllers that it calls for, each with its section."""
        known: list[tuple[type[Owner], Any]] = [
            (eks_owner.Eks, self.nodegroups),
            (capi_owner.ClusterApi, self.cluster_api),
            (karpenter_owner.Karpenter, self.karpenter),
            (jobs_owner.Jobs, self.jobs),
            (MpiOperator, [job for job in self.jobs or () if job.kind == "MPIJob"] or None),
            (kueue_owner.Kueue, self.kueue),
            (sets_owner.LeaderWorkerSets, self.leader_worker_sets),
            (kops_owner.Kops, self.kops),
            (autoscaler_owner.ClusterAutoscaler, self.cluster_autoscaler),
            (balancer_owner.LoadBalancer, self.load_balancer),
        ]
        return [(owner, section) for owner, section in known if section is not None]

    def group_names(self) -> list[str]:
        owned = [name for owner, section in self.owners() for name in owner.group_names(section)]
        return [*(group.name for group in self.groups), *owned]
