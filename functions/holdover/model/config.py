"""The structs that `holdover.yaml` is read into."""

import re
from datetime import timedelta
from typing import Annotated, Literal

from msgspec import Meta, Struct, field, structs

from holdover.model.keys import KINDS, GroupKey, Kind, name_matches

Mode = Literal["act", "observe"]
Severity = Literal["info", "warning", "critical"]
Action = Literal["drain", "cordon", "notify", "ignore"]
SpotStrategy = Literal[
    "price-capacity-optimized",
    "capacity-optimized",
    "capacity-optimized-prioritized",
    "lowest-price",
]

# `react` reads every cluster's endpoint in one BatchGetItem, which takes 100 keys.
MAX_CLUSTERS = 90
CLUSTER_NAME = r"[0-9A-Za-z][\w.-]{0,252}"

_DRAIN_TIME = timedelta(minutes=10)
_LAUNCH_TIME = timedelta(minutes=20)


def _shaped(pattern: str, example: str) -> Meta:
    return Meta(pattern=f"^{pattern}$", examples=[example])


Name = Annotated[str, Meta(min_length=1, max_length=255)]
PoolName = Annotated[str, _shaped(r"[^/\s,]+", "gpu-pool")]
NamespacedName = Annotated[str, _shaped(r"[^/\s]+/[^/\s]+", "namespace/name")]
SecretName = Annotated[str, _shaped(r"(arn:[\w:-]+:secret:)?[\w/+=.@-]+", "holdover/slack")]
SubnetId = Annotated[str, _shaped("subnet-[0-9a-f]+", "subnet-0123456789abcdef0")]
SecurityGroupId = Annotated[str, _shaped("sg-[0-9a-f]+", "sg-0123456789abcdef0")]
TemplateId = Annotated[str, _shaped("lt-[0-9a-f]+", "lt-0123456789abcdef0")]
ReservationId = Annotated[str, _shaped("cr-[0-9a-z]+", "cr-0123456789abcdef0")]
InstanceType = Annotated[str, _shaped(r"[a-z0-9-]+\.[a-z0-9-]+", "m7g.xlarge")]
InstanceTypes = Annotated[tuple[InstanceType, ...], Meta(max_length=40)]  # Auto Scaling's limit
ParameterArn = Annotated[
    str,
    _shaped(
        r"arn:[\w-]+:ssm:[a-z0-9-]+:\d{12}:parameter/[\w/.*-]+",
        "arn:aws:ssm:us-east-1:111122223333:parameter/images/gpu",
    ),
]
RoleArn = Annotated[
    str,
    _shaped(r"arn:[\w-]+:iam::\d{12}:role/[\w/+=,.@*-]+", "arn:aws:iam::111122223333:role/node"),
]


class Section(Struct, rename="camel", frozen=True, kw_only=True, omit_defaults=True):
    """A mapping in a file that users write. `__post_init__` raises ValueError on a bad one."""


class ClusterConfig(Section, frozen=True):
    """A cluster whose nodes are drained."""

    name: Annotated[str, _shaped(CLUSTER_NAME, "training")]
    kubeconfig_secret: SecretName | None = None
    management_kubeconfig_secret: SecretName | None = None
    surge: bool | None = None


class ReservationRung(Section, frozen=True):
    """A fallback to a capacity reservation, named by its id or by its tags."""

    id: ReservationId | None = None
    tags: dict[str, str] = {}
    subnets: tuple[SubnetId, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.id) == bool(self.tags):
            raise ValueError("`reservation` needs either `id` or `tags`")


class SpotRung(Section, frozen=True):
    """A fallback to Spot instances."""

    instance_types: InstanceTypes = ()
    allocation_strategy: SpotStrategy = "price-capacity-optimized"


class OnDemandRung(Section, frozen=True):
    """A fallback to on-demand instances."""

    instance_types: InstanceTypes = ()


class Rung(Section, frozen=True):
    """One entry of a group's `fallback`: a place where its capacity can go."""

    reservation: ReservationRung | None = None
    spot: SpotRung | None = None
    on_demand: OnDemandRung | None = None
    standby: Name | None = None

    def __post_init__(self) -> None:
        if sum(getattr(self, kind) is not None for kind in self.__struct_fields__) != 1:
            raise ValueError(
                "a rung is exactly one of `reservation`, `spot`, `onDemand` and `standby`; "
                "start each on its own line with `- `"
            )


class DrainConfig(Section, frozen=True):
    """What each cause does to a group's nodes, and what a voluntary drain may destroy."""

    spot_interruption: Action = "drain"
    reservation_interruption: Action = "drain"
    terminate_hook: Action = "drain"
    scheduled_maintenance: Action = "drain"
    instance_stopping: Action = "drain"
    rebalance_recommendation: Literal["cordon", "notify", "ignore"] = "notify"
    force: bool = False
    delete_empty_dir_data: bool = False
    surge: bool | None = None


class GroupNotify(Section, frozen=True):
    """Where a group's messages go in Slack, if not where the others' do."""

    slack_webhook_secret: SecretName | None = None
    least_severity: Severity | None = None


class GroupConfig(Section, frozen=True):
    """An entry of `groups`: the groups that it matches, their timings and their fallbacks."""

    cluster: str
    auto_scaling_group: Name | None = None
    nodegroup: Name | None = None
    node_pool: Name | None = None
    machine_deployment: NamespacedName | None = None
    machine_pool: NamespacedName | None = None
    mode: Mode | None = None
    gang: bool = False
    recycle_nodes: bool = False
    drain_time: timedelta = _DRAIN_TIME
    launch_time: timedelta = _LAUNCH_TIME
    ready_time: timedelta = timedelta(minutes=15)
    max_gap: timedelta = timedelta(hours=1)
    minimum_stay: timedelta = timedelta(minutes=30)
    idle_time: timedelta = timedelta(minutes=30)
    max_fallback_nodes: Annotated[int, Meta(ge=1)] | None = None
    max_fallback_time: timedelta | None = None
    fallback: tuple[Rung, ...] = ()
    drain: DrainConfig = field(default_factory=DrainConfig)
    notify: GroupNotify = field(default_factory=GroupNotify)

    def __post_init__(self) -> None:
        if len(self._names()) != 1:
            raise ValueError(f"a group is named by exactly one of: {', '.join(KINDS)}")
        if self.recycle_nodes and self.kind != "nodegroup":
            raise ValueError("`recycleNodes` applies only to a `nodegroup`")
        if self.fallback and self.max_fallback_nodes is None:
            raise ValueError("a group with `fallback` needs `maxFallbackNodes`, its spending cap")
        for key, value in (("drainTime", self.drain_time), ("readyTime", self.ready_time)):
            if value < timedelta(minutes=2):
                raise ValueError(f"`{key}` must be at least 2m")

    @property
    def kind(self) -> Kind:
        return next(iter(self._names()))

    @property
    def pattern(self) -> str:
        return self._names()[self.kind]

    # These two go by identity, as msgspec's `omit_defaults` does. So a time that was written
    # down counts as set even if it equals the default, and still does after a trip through JSON.

    @property
    def sets_drain_time(self) -> bool:
        return self.drain_time is not _DRAIN_TIME

    @property
    def sets_launch_time(self) -> bool:
        return self.launch_time is not _LAUNCH_TIME

    @property
    def standbys(self) -> list[str]:
        return [rung.standby for rung in self.fallback if rung.standby]

    def key(self, name: str) -> str:
        """Of a group of this kind, in this cluster."""
        return str(GroupKey(self.kind, self.cluster, name))

    def matches(self, key: str) -> bool:
        name = GroupKey.parse(key).name
        return key == self.key(name) and name_matches(name, self.pattern)

    def _names(self) -> dict[Kind, str]:
        names = (
            self.auto_scaling_group,
            self.nodegroup,
            self.node_pool,
            self.machine_deployment,
            self.machine_pool,
        )
        return {kind: name for kind, name in zip(KINDS, names, strict=True) if name}


# The timings and actions for a node that is in no listed group.
_UNLISTED = GroupConfig(auto_scaling_group="*", cluster="")


class Permissions(Section, frozen=True):
    """What the functions' IAM policies name, beyond the groups."""

    node_roles: tuple[RoleArn, ...] = ()
    launch_templates: tuple[TemplateId, ...] = ()
    image_parameters: tuple[ParameterArn, ...] = ()  # other accounts', which templates name
    machine_pool_groups: tuple[PoolName, ...] = ()


class Network(Section, frozen=True):
    """The subnets and security groups that put the functions in a VPC."""

    subnets: Annotated[tuple[SubnetId, ...], Meta(min_length=1)]
    security_groups: Annotated[tuple[SecurityGroupId, ...], Meta(min_length=1)]


class Notify(Section, frozen=True):
    """Where notices are sent, and in what format."""

    slack_webhook_secret: SecretName | None = None
    least_severity: Severity = "info"  # for Slack; SNS gets everything
    format: Literal["text", "amazon-q"] = "text"  # of the SNS message
    pager_duty_secret: SecretName | None = None

    def __post_init__(self) -> None:
        if re.fullmatch(r"(?=.*\d)[0-9A-Za-z]{32}", self.pager_duty_secret or ""):
            raise ValueError("`pagerDutySecret` looks like the key itself; give its secret's name")


class Config(Section, frozen=True):
    """The whole of `holdover.yaml`."""

    mode: Mode
    clusters: Annotated[tuple[ClusterConfig, ...], Meta(min_length=1, max_length=MAX_CLUSTERS)]
    groups: tuple[GroupConfig, ...] = ()
    permissions: Permissions = field(default_factory=Permissions)
    network: Network | None = None
    notify: Notify = field(default_factory=Notify)
    surge: bool = True
    account: Annotated[str, _shaped(r"\d{12}", "111122223333")] | None = None
    region: Annotated[str, _shaped(r"[a-z]+(-[a-z]+)+-\d+", "us-east-1")] | None = None

    def cluster(self, name: str) -> ClusterConfig | None:
        return next((cluster for cluster in self.clusters if cluster.name == name), None)

    def group(self, key: str | None) -> GroupConfig | None:
        """The first entry that matches, so that a name can go before a glob that covers it."""
        return next((group for group in self.groups if key and group.matches(key)), None)

    def machine_pool_groups(self) -> list[str]:
        """Globs for the Auto Scaling groups beneath the MachinePools that it may shrink.

        Each is named after its AWSMachinePool, which usually has the MachinePool's own name.
        """
        pools = [group for group in self.groups if group.machine_pool and self.acts(group)]
        names = [glob.rpartition("/")[2] for one in pools for glob in (one.pattern, *one.standbys)]
        return list(self.permissions.machine_pool_groups or names) if pools else []

    def webhook_secrets(self) -> list[str]:
        own = (group.notify.slack_webhook_secret for group in self.groups)
        return list(dict.fromkeys(filter(None, (self.notify.slack_webhook_secret, *own))))

    def notify_secrets(self) -> list[str]:
        return [*self.webhook_secrets(), *filter(None, [self.notify.pager_duty_secret])]

    def only_observing(self) -> "Config":
        groups = tuple(structs.replace(group, mode=None) for group in self.groups)
        return structs.replace(self, mode="observe", groups=groups)

    def with_paused(self, keys: frozenset[str]) -> "Config":
        return _PartlyPaused(**structs.asdict(self), paused=keys) if keys else self

    def timings(self, key: str | None) -> GroupConfig:
        return self.group(key) or _UNLISTED

    def surges(self, cluster: str, key: str | None) -> bool:
        """The group's own setting, or else its cluster's, or else the file's."""
        listed = self.cluster(cluster)
        settings = self.timings(key).drain.surge, listed.surge if listed else None
        return next((one for one in settings if one is not None), self.surge)

    def acts(self, group: GroupConfig) -> bool:
        return (group.mode or self.mode) == "act"

    def observes(self, key: str | None) -> bool:
        return not self.acts(self.timings(key))

    @property
    def only_observes(self) -> bool:
        return self.mode == "observe" and not any(map(self.acts, self.groups))


class _PartlyPaused(Config, frozen=True):
    """The config, while `holdover pause --group` keeps some groups in observe mode."""

    paused: frozenset[str] = frozenset()

    def acts(self, group: GroupConfig) -> bool:
        """For all that the entry matches."""
        return Config.acts(self, group) and all(self.group(key) != group for key in self.paused)

    def observes(self, key: str | None) -> bool:
        return key in self.paused or not Config.acts(self, self.timings(key))
