"""The kinds of Cluster API's AWS provider that describe machines."""

from collections.abc import Iterator

from holdover_cli.check.findings import Source
from holdover_cli.check.groups import Group
from holdover_cli.check.rules import Rule
from holdover_cli.check.schema import Anything, Conflict, Each, Role, Schema, Section, Tool, Value
from holdover_cli.check.tools import common
from holdover_cli.check.walk import walk
from holdover_yaml.nodes import Node

TOOL = Tool(
    "Cluster API",
    on_unknown_key=common.PRUNED,
    for_spot="set `spotMarketOptions: {}`, or `capacityType: spot` in a managed pool",
    for_block="use an AWSMachinePool",
    for_several_types="List several under an AWSMachinePool's `mixedInstancesPolicy.overrides`",
)

_CAPACITY: dict[str, Schema] = {
    "instanceType": Value(Role.TYPE),
    "ami": Anything(Role.IMAGE),
    "capacityReservationId": common.RESERVATION,
    "capacityReservationPreference": Value(
        Role.PREFERENCE, choices=("Open", "None", "CapacityReservationsOnly")
    ),
    "marketType": Value(Role.MARKET, choices=("OnDemand", "Spot", "CapacityBlock")),
    "spotMarketOptions": Section({"maxPrice": Value(Role.PRICE, quoted=True)}, Role.SPOT_OPTIONS),
}
_CONFLICTS = (
    Conflict("capacityReservationPreference", "capacityReservationId", ("Open", "None")),
    Conflict("marketType", "spotMarketOptions", ("OnDemand",)),
)
_OTHERS = """
    additionalSecurityGroups iamInstanceProfile imageLookupBaseOS imageLookupFormat
    imageLookupOrg instanceMetadataOptions nonRootVolumes privateDnsName rootVolume sshKeyName
"""
_MACHINE = Section(
    _CAPACITY | {"placementGroupName": Value(Role.PLACEMENT)},
    others=f"""{_OTHERS}
        additionalTags assignPrimaryIPv6 cloudInit cpuOptions dynamicHostAllocation elasticIpPool
        failureDomain hostAffinity hostID ignition instanceID networkInterfaceType networkInterfaces
        placementGroupPartition providerID publicIP securityGroupOverrides subnet tenancy
        uncompressedUserData""",
    conflicts=_CONFLICTS,
)
_LAUNCH_TEMPLATE = Section(
    _CAPACITY, others=f"{_OTHERS} enclaveOptions name versionNumber", conflicts=_CONFLICTS
)
_DISTRIBUTION = Section(
    {
        "onDemandAllocationStrategy": common.ON_DEMAND_STRATEGY,
        "spotAllocationStrategy": common.SPOT_STRATEGY,
        "onDemandBaseCapacity": common.BASE,
        "onDemandPercentageAboveBaseCapacity": common.PERCENTAGE,
    }
)
_OVERRIDES = Each(Section({"instanceType": Value(Role.TYPES)}), Role.TYPES)
_CAPACITY_TYPE = Value(
    Role.CAPACITY_TYPE,
    choices=("onDemand", "spot"),
    advice={"capacityblock": "A managed pool cannot use a Capacity Block; an AWSMachinePool can."},
)

_SPECS = {
    "AWSMachine": _MACHINE,
    "AWSMachineTemplate": Section({"template": Section({"spec": _MACHINE}, others="metadata")}),
    "AWSMachinePool": Section(
        {
            "awsLaunchTemplate": _LAUNCH_TEMPLATE,
            "availabilityZones": common.ZONES,
            "subnets": Anything(Role.SUBNETS),
            "maxSize": Value(Role.MAX_SIZE),
            "capacityRebalance": Value(Role.REBALANCE),
            "mixedInstancesPolicy": Section(
                {"instancesDistribution": _DISTRIBUTION, "overrides": _OVERRIDES}, Role.MIXED
            ),
        },
        others="""
            additionalTags availabilityZoneSubnetType defaultCoolDown defaultInstanceWarmup ignition
            lifecycleHooks minSize providerID providerIDList refreshPreferences
            suspendProcesses""",
    ),
    "AWSManagedMachinePool": Section(
        {
            "awsLaunchTemplate": _LAUNCH_TEMPLATE,
            "availabilityZones": common.ZONES,
            "subnetIDs": Anything(Role.SUBNETS),
            "capacityType": _CAPACITY_TYPE,
            "amiType": Value(Role.AMI_TYPE),
            "instanceType": Value(Role.TYPE),
        },
        others="""
            additionalTags amiVersion availabilityZoneSubnetType diskSize eksNodegroupName
            labels lifecycleHooks nodeRepairConfig providerIDList remoteAccess
            roleAdditionalPolicies roleName rolePath rolePermissionsBoundary scaling
            taints updateConfig""",
        conflicts=(Conflict("instanceType", "awsLaunchTemplate"),),
    ),
    # The one kind that spells the id as eksctl does.
    "ROSAMachinePool": Section(
        {"capacityReservationID": common.RESERVATION, "instanceType": Value(Role.TYPE)},
        others="""
            additionalSecurityGroups additionalTags autoRepair autoscaling availabilityZone
            imageType labels nodeDrainGracePeriod nodePoolName providerIDList subnet taints
            tuningConfigs updateConfig version volumeSize""",
    ),
}
KINDS = {kind: common.kubernetes_object(spec) for kind, spec in _SPECS.items()}


def read_machines(source: Source, kind: str, root: Node) -> Iterator[Group]:
    for group in walk(source, TOOL, KINDS[kind], root):
        group.managed = kind == "AWSManagedMachinePool"
        needs_options = kind == "AWSMachinePool" and group.lacks(Role.SPOT_OPTIONS, Role.MIXED)
        if needs_options and (spot := group.says(Role.MARKET, "Spot")):
            problem = "Cluster API cannot build a Spot launch template without `spotMarketOptions`."
            fix = f"Remove this. For Spot, {TOOL.for_spot}."
            group.report(Rule.SPOT_WITHOUT_OPTIONS, spot, problem, fix)
        yield group
