"""kOps's InstanceGroup."""

from collections.abc import Iterator

from holdover_cli.check.findings import Source
from holdover_cli.check.groups import Group
from holdover_cli.check.rules import Rule
from holdover_cli.check.schema import Anything, Each, Role, Section, Tool, Value
from holdover_cli.check.tools import common
from holdover_cli.check.walk import walk
from holdover_yaml.nodes import Node

_FOR_SPOT = "set `maxPrice`, or `mixedInstancesPolicy.onDemandAboveBase: 0`"
_NO_RESERVATIONS = "Remove it: kOps cannot target a reservation or a Capacity Block."
TOOL = Tool(
    "kOps",
    on_unknown_key="the setting is dropped without a word",
    lacks={
        Role.RESERVATION: _NO_RESERVATIONS,
        Role.RESERVATION_OPTIONS: _NO_RESERVATIONS,
        Role.RESOURCE_GROUP: _NO_RESERVATIONS,
        Role.TARGET: _NO_RESERVATIONS,
        Role.MARKET: f"{_NO_RESERVATIONS} For Spot, {_FOR_SPOT}.",
        Role.MARKET_OPTIONS: f"{_NO_RESERVATIONS} For Spot, {_FOR_SPOT}.",
    },
    for_spot=_FOR_SPOT,
    for_several_types="List several under `mixedInstancesPolicy.instances`",
)

_MIXED = Section(
    {
        "instances": Each(Value(Role.TYPES)),
        "instanceRequirements": Anything(Role.TYPE_SELECTOR),
        "onDemandBase": common.BASE,
        "onDemandAboveBase": common.PERCENTAGE,
        "onDemandAllocationStrategy": common.ON_DEMAND_STRATEGY,
        "spotAllocationStrategy": common.SPOT_STRATEGY,
        "spotInstancePools": common.POOLS,
    },
    Role.MIXED,
)
_SPEC = Section(
    {
        "manager": Value(Role.MANAGER),
        "machineType": Value(Role.TYPE),
        "maxSize": Value(Role.MAX_SIZE),
        "maxPrice": Value(Role.PRICE, quoted=True),
        "capacityRebalance": Value(Role.REBALANCE),
        "instanceInterruptionBehavior": Value(choices=("terminate", "stop", "hibernate")),
        "spotDurationInMinutes": Value(choices=("60", "120", "180", "240", "300", "360")),
        "mixedInstancesPolicy": _MIXED,
    },
    others="""
        additionalSecurityGroups additionalUserData associatePublicIp autoscale autoscalePriority
        cloudLabels compressUserData containerd cpuCredits detailedInstanceMonitoring
        externalLoadBalancers fileAssets gcpProvisioningModel guestAccelerators hooks iam image
        instanceMetadata instanceProtection kubelet maxInstanceLifetime minSize nodeLabels packages
        role rollingUpdate rootVolumeDeleteOnTermination rootVolumeEncryption
        rootVolumeEncryptionKey rootVolumeIops rootVolumeOptimization rootVolumeSize
        rootVolumeThroughput rootVolumeType securityGroupOverride subnets suspendProcesses
        sysctlParameters taints tenancy updatePolicy volumeMounts volumes warmPool zones""",
)
INSTANCE_GROUP = common.kubernetes_object(_SPEC)


def read_group(source: Source, root: Node) -> Iterator[Group]:
    for group in walk(source, TOOL, INSTANCE_GROUP, root):
        if group.says(Role.MANAGER, "Karpenter"):  # kOps makes no Auto Scaling group for these
            continue
        if (price := group.first(Role.PRICE)) and group.lacks(Role.MIXED):
            group.note(Role.SPOT_OPTIONS, price)  # a price alone asks for Spot
        if (types := group.first(Role.TYPE)) and "," in types.text:
            problem = "kOps uses the first of these types and ignores the rest."
            fix = f"List them under `{group.spelling(Role.TYPES)}`."
            group.report(Rule.ORDER_IGNORED, types, problem, fix)
        yield group
