"""eksctl's ClusterConfig."""

from collections.abc import Iterator

from holdover_cli.check.documents import at, is_unknowable, items_at, known_text
from holdover_cli.check.findings import Source
from holdover_cli.check.groups import Group, Setting
from holdover_cli.check.rules import Rule
from holdover_cli.check.schema import Anything, Conflict, Each, Role, Schema, Section, Tool, Value
from holdover_cli.check.signs import block
from holdover_cli.check.tools import common
from holdover_cli.check.walk import walk
from holdover_yaml.nodes import Mapping, Node

_FOR_SPOT = (
    "set `spot: true` in a managed group, or "
    "`instancesDistribution.onDemandPercentageAboveBaseCapacity: 0` in a self-managed one"
)
TOOL = Tool(
    "eksctl",
    on_unknown_key="eksctl refuses the file",
    on_wrong_case="it drops the setting without a word",
    lacks={
        Role.MARKET: f"For a block, set `instanceMarketOptions.marketType`. For Spot, {_FOR_SPOT}.",
        Role.MIXED: "Use `nodeGroups[].instancesDistribution`, or `instanceTypes` and `spot`.",
        Role.ON_DEMAND_STRATEGY: "Remove it: on-demand nodes follow the order of `instanceTypes`.",
    },
    for_spot=_FOR_SPOT,
    for_several_types="List several under `instanceTypes`",
)

_DEFAULT_TYPE = "m5.large"
_IDS = "capacityReservationID", "capacityReservationResourceGroupARN"
_TARGET = Section(
    dict(zip(_IDS, (common.RESERVATION, common.RESOURCE_GROUP), strict=True)),
    Role.TARGET,
    conflicts=(Conflict(*_IDS),),
    needs_one=_IDS,
)
_MARKET = Value(
    Role.MARKET,
    choices=("capacity-block",),
    advice={"spot": f"For Spot, {_FOR_SPOT}.", "ondemand": "For on-demand, leave it out."},
)
_SHARED: dict[str, Schema] = {
    "name": Value(Role.NAME),
    "maxSize": Value(Role.MAX_SIZE),
    "instanceType": Value(Role.TYPE),
    "instanceSelector": Anything(Role.TYPE_SELECTOR),
    "availabilityZones": common.ZONES,
    "subnets": Anything(Role.SUBNETS),
    "placement": Section({"groupName": Value(Role.PLACEMENT)}, others="spreadLevel"),
    "instanceMarketOptions": Section({"marketType": _MARKET}, Role.MARKET_OPTIONS),
    "capacityReservation": Section(
        {
            "capacityReservationPreference": Value(Role.PREFERENCE, choices=("open", "none")),
            "capacityReservationTarget": _TARGET,
        },
        Role.RESERVATION_OPTIONS,
        conflicts=(Conflict("capacityReservationPreference", "capacityReservationTarget"),),
    ),
}
_OTHERS = """
    additionalVolumes ami amiFamily asgSuspendProcesses bottlerocket desiredCapacity disableIMDSv1
    disablePodIMDS ebsOptimized enableDetailedMonitoring iam instanceName instancePrefix labels
    maxPodsPerNode minSize outpostARN overrideBootstrapCommand preBootstrapCommands
    privateNetworking propagateASGTags securityGroups ssh tags taints updateConfig
    volumeEncrypted volumeIOPS volumeKmsKeyID volumeName volumeSize volumeThroughput volumeType
"""
_DISTRIBUTION = Section(
    {
        "instanceTypes": Each(Value(Role.TYPES)),
        "maxPrice": Value(Role.PRICE, quoted=False),
        "onDemandBaseCapacity": common.BASE,
        "onDemandPercentageAboveBaseCapacity": common.PERCENTAGE,
        "spotAllocationStrategy": common.SPOT_STRATEGY,
        "spotInstancePools": common.POOLS,
        "capacityRebalance": Value(Role.REBALANCE),
    },
    Role.MIXED,
)
SELF_MANAGED = Section(
    _SHARED | {"instancesDistribution": _DISTRIBUTION, "efaEnabled": Value(Role.EFA)},
    others=f"""{_OTHERS} asgMetricsCollection classicLoadBalancerNames clusterDNS containerRuntime
        cpuCredits enclaveEnabled kubeletExtraConfig localZones maxInstanceLifetime
        targetGroupARNs""",
    group=True,
)
MANAGED = Section(
    _SHARED
    | {
        "spot": Value(Role.SPOT),
        "instanceTypes": Each(Value(Role.TYPES)),
        "launchTemplate": Section(
            {"id": Value(), "version": Value(like=(r"[1-9]\d*", '"1"'))}, Role.TEMPLATE
        ),
    },
    others=f"{_OTHERS} efaEnabled nodeRepairConfig releaseVersion",
    conflicts=(Conflict("instanceType", "instanceTypes"),),
    group=True,
)
CLUSTER = Section(
    {"nodeGroups": Each(SELF_MANAGED), "managedNodeGroups": Each(MANAGED)},
    others="""
        accessConfig addons addonsConfig apiVersion autoModeConfig availabilityZones capabilities
        cloudWatch controlPlaneScalingConfig fargateProfiles gitops iam iamIdentityMappings
        identityProviders karpenter kind kubeAPIServerConfig kubeControllerManagerConfig
        kubeSchedulerConfig kubernetesNetworkConfig localZones metadata outpost privateCluster
        remoteNetworkConfig secretsEncryption upgradePolicy vpc zonalShiftConfig""",
)


def read_cluster(source: Source, root: Node) -> Iterator[Group]:
    for group in walk(source, TOOL, CLUSTER, root):
        _complete(group)
        if group.lacks(Role.ZONES, Role.SUBNETS) and not at(group.node, "localZones"):
            _inherit_zones(group, at(root, "availabilityZones"))
        yield group


def _complete(group: Group) -> None:
    """Adds what eksctl does by itself, and what a launch template of the user's own may do."""
    if not group.lacks(Role.TYPE_SELECTOR):  # which eksctl turns into a list
        group.unknown.add(Role.TYPES)
    if not group.lacks(Role.TEMPLATE):
        group.unknown |= {Role.RESERVATION, Role.SPOT_OPTIONS, Role.TYPE}
        if reservation := group.first(Role.RESERVATION_OPTIONS):
            problem = (
                "eksctl does not write this into your own launch template, so it has no effect."
            )
            fix = "Target the reservation in the template, and remove this."
            group.report(Rule.RESERVATION_IGNORED, reservation, problem, fix)
    if (spot := group.first(Role.SPOT)) and group.lacks(Role.TYPE, Role.TYPES):
        group.note(Role.TYPE, Setting(spot.key, spot.value, _DEFAULT_TYPE))


def _inherit_zones(group: Group, zones: Node | None) -> None:
    """A group that names neither zones nor subnets takes the cluster's."""
    names = {known_text(zone): zone for zone in items_at(zones) if known_text(zone)}
    fix = "Give the group `availabilityZones` with only the block's zone."
    if not (market := block(group)):
        if reservation := group.first(Role.RESERVATION):
            for name, zone in names.items():
                group.note(Role.ZONES, Setting(reservation.key, zone, name))
    elif len(names) > 1:
        problem = "This group takes the cluster's zones, and launches outside the block's fail."
        group.report(Rule.BLOCK_IN_SEVERAL_ZONES, market, problem, fix)
    elif not (items_at(zones) or (zones and is_unknowable(zones))):
        problem = "This group names no zone, and launches outside the block's fail."
        group.report(Rule.BLOCK_ZONE_UNCLEAR, market, problem, fix)


def is_fragment(root: Node) -> bool:
    """Groups without the header. A chart's values may have `nodeGroups` too, but not these keys."""
    if not isinstance(root, Mapping) or root.entries.keys() - {
        *CLUSTER.fields,
        *CLUSTER.neighbours,
    }:
        return False
    telling = "instancesDistribution", "capacityReservation", "instanceMarketOptions", "spot"
    groups = [group for name in CLUSTER.fields for group in items_at(root, name)]
    return any(at(group, key) for group in groups for key in telling)
