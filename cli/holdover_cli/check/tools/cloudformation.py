"""Launch templates, Auto Scaling groups and EKS node groups in a CloudFormation template."""

from collections.abc import Iterator

from holdover_cli.check.documents import argument, at, items_at, text_at
from holdover_cli.check.findings import Source
from holdover_cli.check.groups import Group
from holdover_cli.check.launch_templates import absorb_templates, add_zones, unused
from holdover_cli.check.schema import Anything, Conflict, Each, Role, Schema, Section, Tool, Value
from holdover_cli.check.tools import common
from holdover_cli.check.walk import walk
from holdover_yaml.nodes import Mapping, Node

_IN_TEMPLATE = "Set `LaunchTemplateData.{}` in the launch template."
TOOL = Tool(
    "CloudFormation",
    on_unknown_key="the stack fails or the setting is dropped",
    lacks={
        Role.MARKET: _IN_TEMPLATE.format("InstanceMarketOptions.MarketType"),
        Role.MARKET_OPTIONS: _IN_TEMPLATE.format("InstanceMarketOptions"),
        Role.RESERVATION_OPTIONS: _IN_TEMPLATE.format("CapacityReservationSpecification"),
    },
    for_spot=(
        "set `OnDemandPercentageAboveBaseCapacity: 0` in a mixed policy, "
        "or `CapacityType: SPOT` in a node group"
    ),
    for_block="set `CapacityType: CAPACITY_BLOCK`",
    reservation_key="CapacityReservationId",
    for_several_types="List several, under a mixed policy's `Overrides` or `InstanceTypes`",
)


def _reservations(ids: dict[str, Schema], preferences: tuple[str, ...]) -> Section:
    by_id, by_group = ids
    target = Section(ids, Role.TARGET, conflicts=(Conflict(by_id, by_group),), needs_one=(*ids,))
    return Section(
        {
            "CapacityReservationPreference": Value(Role.PREFERENCE, choices=preferences),
            "CapacityReservationTarget": target,
        },
        Role.RESERVATION_OPTIONS,
        conflicts=(
            Conflict("CapacityReservationPreference", "CapacityReservationTarget", ("none",)),
        ),
    )


_MARKETS = "spot", "capacity-block", "interruptible-capacity-reservation", "on-demand"
_SPOT_OPTIONS = Section(
    {
        "MaxPrice": Value(Role.PRICE),
        "SpotInstanceType": Value(choices=("one-time", "persistent")),
        "InstanceInterruptionBehavior": Value(choices=("terminate", "stop", "hibernate")),
        "BlockDurationMinutes": Value(),
        "ValidUntil": Value(),
    },
    Role.SPOT_OPTIONS,
)
TEMPLATE_DATA = Section(
    {
        "InstanceType": Value(Role.TYPE),
        "InstanceRequirements": Anything(Role.TYPE_SELECTOR),
        "InstanceMarketOptions": Section(
            {"MarketType": Value(Role.MARKET, choices=_MARKETS), "SpotOptions": _SPOT_OPTIONS},
            Role.MARKET_OPTIONS,
        ),
        "CapacityReservationSpecification": _reservations(
            {
                "CapacityReservationId": common.RESERVATION,
                "CapacityReservationResourceGroupArn": common.RESOURCE_GROUP,
            },
            ("open", "none", "capacity-reservations-only"),
        ),
        "Placement": Section(
            {"GroupName": Value(Role.PLACEMENT), "GroupId": Value(Role.PLACEMENT)},
            others="""Affinity AvailabilityZone HostId HostResourceGroupArn PartitionNumber
                SpreadDomain Tenancy""",
        ),
    },
    others="""
        BlockDeviceMappings CpuOptions CreditSpecification DisableApiStop DisableApiTermination
        EbsOptimized EnclaveOptions HibernationOptions IamInstanceProfile ImageId
        InstanceInitiatedShutdownBehavior KernelId KeyName LicenseSpecifications MaintenanceOptions
        MetadataOptions Monitoring NetworkInterfaces NetworkPerformanceOptions PrivateDnsNameOptions
        RamDiskId SecurityGroupIds SecurityGroups TagSpecifications UserData""",
)
LAUNCH_TEMPLATE = Section(
    {"LaunchTemplateData": TEMPLATE_DATA},
    others="LaunchTemplateName TagSpecifications VersionDescription",
    group=True,
)

_TEMPLATE = Anything(Role.TEMPLATE)
_SEGMENT_TYPES = "on-demand-capacity-reservation", *_MARKETS[1:]
_DISTRIBUTION = Section(
    {
        "OnDemandAllocationStrategy": common.ON_DEMAND_STRATEGY,
        "OnDemandBaseCapacity": common.BASE,
        "OnDemandPercentageAboveBaseCapacity": common.PERCENTAGE,
        "SpotAllocationStrategy": common.SPOT_STRATEGY,
        "SpotInstancePools": common.POOLS,
        "SpotMaxPrice": Value(Role.PRICE),
        "DistributionSegments": Each(
            Section({"TargetCapacityTypes": Each(Value(choices=_SEGMENT_TYPES))}), Role.SEGMENTS
        ),
    }
)
_OVERRIDE = Section(
    {
        "InstanceType": Value(Role.TYPES),
        "InstanceRequirements": Anything(Role.TYPE_SELECTOR),
        "LaunchTemplateSpecification": Anything(Role.OVERRIDE_TEMPLATE),
        "ImageId": Anything(Role.OVERRIDE_IMAGE),
    },
    others="WeightedCapacity",
    conflicts=(Conflict("InstanceType", "InstanceRequirements"),),
)
_MIXED_TEMPLATE = Section(
    {"LaunchTemplateSpecification": _TEMPLATE, "Overrides": Each(_OVERRIDE, Role.TYPES)}
)
AUTO_SCALING_GROUP = Section(
    {
        "AutoScalingGroupName": Value(Role.NAME),
        "MaxSize": Value(Role.MAX_SIZE),
        "LaunchTemplate": _TEMPLATE,
        "MixedInstancesPolicy": Section(
            {"InstancesDistribution": _DISTRIBUTION, "LaunchTemplate": _MIXED_TEMPLATE}, Role.MIXED
        ),
        "CapacityRebalance": Value(Role.REBALANCE),
        "CapacityReservationSpecification": _reservations(
            {
                "CapacityReservationIds": Each(common.RESERVATION),
                "CapacityReservationResourceGroupArns": Each(common.RESOURCE_GROUP),
            },
            ("default", "none", "capacity-reservations-first", "capacity-reservations-only"),
        ),
        "PlacementGroup": Value(Role.PLACEMENT),
        "AvailabilityZones": common.ZONES,
        "AvailabilityZoneIds": common.ZONES,
        "VPCZoneIdentifier": Anything(Role.SUBNETS),
    },
    others="""
        AvailabilityZoneDistribution AvailabilityZoneImpairmentPolicy Context Cooldown
        DefaultInstanceWarmup DeletionProtection DesiredCapacity DesiredCapacityType
        HealthCheckGracePeriod HealthCheckType InstanceId InstanceLifecyclePolicy
        InstanceMaintenancePolicy LaunchConfigurationName LifecycleHookSpecificationList
        LoadBalancerNames MaxInstanceLifetime MetricsCollection MinSize
        NewInstancesProtectedFromScaleIn NotificationConfiguration NotificationConfigurations
        ServiceLinkedRoleARN SkipZonalShiftValidation Tags TargetGroupARNs TerminationPolicies
        TrafficSources""",
    conflicts=(Conflict("LaunchTemplate", "MixedInstancesPolicy"),),
    group=True,
)
NODEGROUP = Section(
    {
        "NodegroupName": Value(Role.NAME),
        "CapacityType": Value(Role.CAPACITY_TYPE, choices=("ON_DEMAND", "SPOT", "CAPACITY_BLOCK")),
        "AmiType": Value(Role.AMI_TYPE),
        "InstanceTypes": Each(Value(Role.TYPES)),
        "LaunchTemplate": _TEMPLATE,
        "Subnets": Anything(Role.SUBNETS),
    },
    others="""
        ClusterName DiskSize ForceUpdateEnabled Labels NodeRepairConfig NodeRole
        ReleaseVersion RemoteAccess ScalingConfig Tags Taints UpdateConfig Version
        WarmPoolConfig""",
    group=True,
)
RESOURCES = {
    "AWS::EC2::LaunchTemplate": LAUNCH_TEMPLATE,
    "AWS::AutoScaling::AutoScalingGroup": AUTO_SCALING_GROUP,
    "AWS::EKS::Nodegroup": NODEGROUP,
}


def is_template(root: Node) -> bool:
    resources = at(root, "Resources")
    return isinstance(resources, Mapping) and any(
        "::" in text_at(resource, "Type") for _, resource in resources.entries.values()
    )


def read_template(source: Source, root: Node) -> Iterator[Group]:
    """Each group with the settings of its launch templates, then the templates that none uses."""
    resources = at(root, "Resources")
    groups: dict[str, Group] = {}
    for name, (_, resource) in resources.entries.items() if isinstance(resources, Mapping) else ():
        schema, properties = RESOURCES.get(text_at(resource, "Type")), at(resource, "Properties")
        if schema and properties:
            groups.update((name, group) for group in walk(source, TOOL, schema, properties))
    templates = {name: one for name, one in groups.items() if one.schema is LAUNCH_TEMPLATE}
    named = {text_at(one.node, "LaunchTemplateName"): one for one in templates.values()}
    used = []
    for group in groups.values():
        if group.schema is LAUNCH_TEMPLATE:
            continue
        group.managed = group.schema is NODEGROUP
        if not group.managed and group.lacks(Role.TEMPLATE):  # it has a launch configuration
            group.doubt(TEMPLATE_DATA)
        used += absorb_templates(group, lambda one: _find(one, templates, named), TEMPLATE_DATA)
        add_zones(
            group, lambda one: at(resources, _resource_name(one), "Properties", "AvailabilityZone")
        )
        yield group
    yield from unused(templates.values(), used)


def _find(reference: Node, templates: dict[str, Group], named: dict[str, Group]) -> Group | None:
    for key in ("LaunchTemplateId", "Id"):
        if node := at(reference, key):
            return templates.get(_resource_name(node))
    name = text_at(reference, "LaunchTemplateName") or text_at(reference, "Name")
    return named.get(name) if name else None


def _resource_name(node: Node) -> str:
    target = argument(node, "Ref") or argument(node, "GetAtt")
    return text_at(next(iter(items_at(target)), target)).partition(".")[0]
