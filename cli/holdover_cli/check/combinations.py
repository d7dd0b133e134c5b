"""Settings that are each valid, and wrong together. These rules serve every tool, and know none."""

from collections.abc import Callable
from typing import NamedTuple

from holdover_cli.check import signs
from holdover_cli.check.groups import Group, Setting
from holdover_cli.check.rules import Rule
from holdover_cli.check.schema import Role


class _Check(NamedTuple):
    """One rule: how to find its mistake in a group, and what to say about it."""

    rule: Rule
    find: Callable[[Group], Setting | None]  # the setting to point at
    problem: str
    fix: str  # may name a role, for this kind of group's spelling of it, or an attribute of `tool`


_OF_BLOCKS = (
    _Check(
        Rule.BLOCK_WITHOUT_RESERVATION,
        signs.block_without_reservation,
        "This asks for a Capacity Block and names no reservation, so no node launches.",
        "Give the block's id in {RESERVATION}.",
    ),
    _Check(
        Rule.BLOCK_WITH_SPOT,
        signs.spot_template,
        "A node is in a Capacity Block or is Spot, so one of the two is refused or ignored.",
        "Remove this, and give Spot a group of its own.",
    ),
    _Check(
        Rule.BLOCK_WITH_PLACEMENT_GROUP,
        lambda group: group.first(Role.PLACEMENT),
        "A Capacity Block takes no placement group, so no node launches.",
        "Remove it: a block's instances are already close together.",
    ),
    _Check(
        Rule.BLOCK_WITH_PLACEMENT_GROUP,
        signs.efa_group,
        "eksctl gives a self-managed group with EFA a placement group, which a block refuses.",
        "Move the group to `managedNodeGroups`, where a reservation gets none.",
    ),
    _Check(
        Rule.BLOCK_IN_SEVERAL_ZONES,
        lambda group: signs.several(group, Role.ZONES),
        "A Capacity Block is in one zone, so launches in the others fail.",
        "Keep only the block's zone.",
    ),
    _Check(
        Rule.BLOCK_ZONE_UNCLEAR,
        signs.several_subnets,
        "A Capacity Block is in one zone, so launches fail in any of these subnets outside it.",
        "Give this group only subnets in the block's zone.",
    ),
    _Check(
        Rule.BLOCK_WITH_SEVERAL_TYPES,
        lambda group: signs.several(group, Role.TYPES) if not signs.mixed(group) else None,
        "A Capacity Block holds one instance type, so the group is refused.",
        "Keep only the block's type.",
    ),
)
_OF_MIXED_POLICIES = (
    _Check(
        Rule.BLOCK_WITH_MIXED_POLICY,
        lambda group: signs.reserved_template(group) and group.first(Role.MIXED),
        "Auto Scaling refuses a mixed policy over a template for a block or an interruptible "
        "reservation, unless it has `DistributionSegments`.",
        "Remove the mixed policy, and give the group a `fallback` in holdover.yaml.",
    ),
    _Check(
        Rule.SPOT_WITH_MIXED_POLICY,
        signs.spot_template,
        "Auto Scaling refuses a mixed policy over a template that asks for Spot.",
        "Remove this, and ask for Spot with `{PERCENTAGE}`.",
    ),
    _Check(
        Rule.POOLS_IGNORED,
        signs.pools_ignored,
        "Pools apply only to `lowest-price`, so with this strategy they are refused or ignored.",
        "Remove `{POOLS}`.",
    ),
    _Check(
        Rule.ALLOCATION_STRATEGY,
        signs.priority_without_list,
        "Auto Scaling refuses a strategy of priorities when types are chosen by their attributes.",
        "List the types, or use `lowest-price` on demand and `price-capacity-optimized` for Spot.",
    ),
    _Check(
        Rule.NO_SPOT,
        signs.all_on_demand,
        "This group launches no Spot: its on-demand percentage is 100, which is the default.",
        "Set `{PERCENTAGE}` below 100; 0 is all Spot.",
    ),
    _Check(
        Rule.NO_SPOT,
        signs.base_leaves_no_room,
        "This group launches no Spot: its on-demand base covers its largest size.",
        "Lower `{BASE}`.",
    ),
    _Check(
        Rule.LOWEST_PRICE,
        signs.lowest_price,
        "`lowest-price`, the default, takes the cheapest Spot pools however often they are "
        "interrupted.",
        "Set `{SPOT_STRATEGY}` to `price-capacity-optimized` or `capacity-optimized`.",
    ),
    _Check(
        Rule.ORDER_IGNORED,
        signs.price_ignores_order,
        "`lowest-price` ignores the order of the instance types.",
        "Use `prioritized`.",
    ),
)
_OF_SPOT = (
    _Check(
        Rule.RESERVATION_WITH_SPOT,
        signs.reservation_with_spot,
        "A Spot instance cannot run in a reservation, so the launch is refused.",
        "Remove this or the reservation.",
    ),
    _Check(
        Rule.SINGLE_SPOT_TYPE,
        signs.single_spot_type,
        "With one instance type, a single shortage of Spot interrupts every node.",
        "{tool.for_several_types}, for `price-capacity-optimized` to choose from.",
    ),
    _Check(
        Rule.ORDER_IGNORED,
        signs.spot_ignores_order,
        "The order of these types does not apply to Spot nodes.",
        "Only a mixed policy with `capacity-optimized-prioritized` follows it.",
    ),
)
_OF_ANY_GROUP = (
    _Check(
        Rule.NO_SPOT,
        signs.spot_in_name_only,
        "This group is named for Spot and launches no Spot, so it costs the on-demand price.",
        "For Spot, {tool.for_spot}.",
    ),
    _Check(
        Rule.BLOCK_WITHOUT_MARKET,
        signs.block_without_market,
        "This is a Capacity Block, and EC2 launches into one only from its own market.",
        "Set the launch template's market type to `capacity-block`.",
    ),
    _Check(
        Rule.NEW_PLACEMENT_GROUP,
        signs.new_placement_group,
        "For this, {tool.name} makes a new placement group. The reservation was not made in it, "
        "so launches may be refused.",
        "If they are, use the reservation's own placement group, or none.",
    ),
    _Check(
        Rule.RESERVATION_IN_SEVERAL_ZONES,
        signs.reservation_in_zones,
        "A reservation is in one zone, so launches in the others fail.",
        "Keep only the reservation's zone, or target a resource group with one in each.",
    ),
    _Check(
        Rule.MIXED_ARCHITECTURES,
        signs.mixed_architectures,
        "These types are Arm and x86, and share one image, so the group is refused or some of "
        "them never launch.",
        "Give each architecture a group of its own.",
    ),
    _Check(
        Rule.MIXED_ARCHITECTURES,
        signs.wrong_ami_type,
        "The image and the instance types are for different architectures, so no node launches.",
        "Give `{AMI_TYPE}` an `ARM_64` type for Graviton. The default is `x86_64`.",
    ),
)
_OF_MANAGED_GROUPS = (
    _Check(
        Rule.MARKET_MISMATCH,
        signs.template_is_no_block,
        "The group is for a Capacity Block and its template is not, so no node launches.",
        "Set the template's market type to `capacity-block`.",
    ),
    _Check(
        Rule.MARKET_MISMATCH,
        lambda group: signs.on_demand_over(group, "capacityblock"),
        "The group is on-demand, the default, and its template asks for `capacity-block`, so EKS "
        "refuses it or treats its nodes as on-demand.",
        "For a block, {tool.for_block}.",
    ),
    _Check(
        Rule.MARKET_MISMATCH,
        lambda group: signs.on_demand_over(group, "spot"),
        "The group is on-demand, the default, and its template asks for `spot`, so EKS refuses it.",
        "Remove the template's market options. For Spot, {tool.for_spot}.",
    ),
    _Check(
        Rule.SPOT_IN_TEMPLATE,
        signs.spot_in_template,
        "EKS refuses a node group whose launch template asks for Spot.",
        "Remove the template's market options: the group's capacity type asks for Spot.",
    ),
    _Check(
        Rule.TYPE_TWICE,
        lambda group: group.first(Role.TYPE) and group.first(Role.TYPES),
        "The launch template gives an instance type too, and EKS refuses a node group with both.",
        "Remove this, or the template's.",
    ),
)


def check_combinations(group: Group) -> None:
    checks: list[_Check] = [*_OF_ANY_GROUP]
    if signs.block(group):
        checks += _OF_BLOCKS
    elif signs.spot_template(group) or signs.mixes_in_spot(group):
        checks += _OF_SPOT
    if signs.mixed(group):
        checks += _OF_MIXED_POLICIES
    if group.managed:
        checks += _OF_MANAGED_GROUPS
    for check in checks:
        if setting := check.find(group):
            spellings = {role.name: group.spelling(role) for role in Role}
            own, apart = spellings["RESERVATION"], group.tool.reservation_key
            spellings["RESERVATION"] = f"`{own}`" if own else f"`{apart}`, in a launch template"
            fix = check.fix.format(tool=group.tool, **spellings)
            group.report(check.rule, setting, check.problem.format(tool=group.tool), fix)
