"""The AWS provider's resources. Their keys are CloudFormation's, in snake case."""

from dataclasses import replace

from holdover_cli.check.schema import Conflict, Each, Role, Schema, Section, Tool, Value
from holdover_cli.check.spelling import snake_case
from holdover_cli.check.tools import cloudformation

_IN_TEMPLATE = "Set `{}` in the launch template."
TOOL = Tool(
    "Terraform",
    on_unknown_key="the plan fails",
    lacks={
        Role.MARKET: _IN_TEMPLATE.format("instance_market_options.market_type"),
        Role.MARKET_OPTIONS: _IN_TEMPLATE.format("instance_market_options"),
        Role.RESERVATION_OPTIONS: _IN_TEMPLATE.format("capacity_reservation_specification"),
    },
    for_spot=(
        "set `on_demand_percentage_above_base_capacity = 0` in a mixed policy, "
        'or `capacity_type = "SPOT"` in a node group'
    ),
    for_block='set `capacity_type = "CAPACITY_BLOCK"`',
    for_several_types="List several, in a mixed policy's `override` or in `instance_types`",
    reservation_key="capacity_reservation_id",
)

_RENAMED = {
    "AutoScalingGroupName": "name",
    "NodegroupName": "node_group_name",
    "Overrides": "override",
    "Subnets": "subnet_ids",
}


def _key(name: str) -> str:
    return _RENAMED.get(name) or snake_case(name)


def _translated(schema: Schema) -> Schema:
    if isinstance(schema, Section):
        return _section(schema)
    if isinstance(schema, Each):
        return replace(schema, item=_translated(schema.item))
    if isinstance(schema, Value) and schema.role is Role.POOLS:
        return replace(schema, within=(0, 20))  # the provider's way to say that there are none
    return schema


def _section(section: Section) -> Section:
    return replace(
        section,
        fields={_key(name): _translated(one) for name, one in section.fields.items()},
        others=" ".join(map(_key, section.others.split())),
        conflicts=tuple(Conflict(_key(c.key), _key(c.other), c.values) for c in section.conflicts),
        needs_one=tuple(map(_key, section.needs_one)),
    )


LAUNCH_TEMPLATE = replace(_section(cloudformation.TEMPLATE_DATA), group=True)
AUTO_SCALING_GROUP = _section(cloudformation.AUTO_SCALING_GROUP)
NODE_GROUP = _section(cloudformation.NODEGROUP)
RESOURCES = {
    "aws_launch_template": LAUNCH_TEMPLATE,
    "aws_autoscaling_group": AUTO_SCALING_GROUP,
    "aws_eks_node_group": NODE_GROUP,
}
