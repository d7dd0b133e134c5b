"""The node groups of `terraform-aws-modules/eks`, versions 19 to 21, and of its two submodules."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from holdover_cli.check.documents import at, known_text
from holdover_cli.check.findings import Source
from holdover_cli.check.groups import Group, Setting
from holdover_cli.check.hcl import COMPUTED_KEY, alternatives, one_of
from holdover_cli.check.ladders import Listing
from holdover_cli.check.rules import Rule
from holdover_cli.check.schema import Anything, Role, Schema, Section, Value
from holdover_cli.check.spelling import nearest
from holdover_cli.check.tools import terraform
from holdover_cli.check.walk import walk
from holdover_yaml.nodes import Items, Mapping, Node, Scalar, is_null

TOOL = replace(
    terraform.TOOL,
    name="terraform-aws-eks",
    on_unknown_key="it is dropped without a word",
    lacks={},
)

_SOURCE = re.compile(
    r"(?:^|[/:])terraform-aws-modules/(?:eks/aws|terraform-aws-eks(?:\.git)?)"
    r"(?://modules/(?P<submodule>[\w-]+))?/?(?:\?.*ref=(?:v(?P<version>\d+))?.*)?$"
)
_CONSTRAINT = re.compile(r"(~>|[<>!]?=?)\s*v?(\d{1,4})([.\d]*)")
_LATEST = 21
_SUBMODULES = {"eks-managed-node-group": True, "self-managed-node-group": False}
_MIXED, _PREFIXED = "mixed_instances_policy", "use_name_prefix"
_OF_TEMPLATE = "instance_market_options", "capacity_reservation_specification", "placement"
_OF_PLACEMENT = "enable_efa_support", "create_placement_group"
# Those that resemble a capacity setting.
_OTHERS = """
    create create_launch_template desired_size enable_efa_only launch_template_name
    launch_template_tags launch_template_version min_size placement_group_az
    placement_group_strategy use_custom_launch_template use_mixed_instances_policy"""

_Entries = dict[str, tuple[Scalar, Node]]


class _Call(NamedTuple):
    """A `module` block that calls the module, or one of its submodules."""

    source: Source
    body: Mapping
    version: int | None


def read_call(source: Source, body: Mapping) -> Iterator[tuple[Group, Listing]]:
    """Nothing for a call of any other module: a wrapper may give the same keys other meanings."""
    address = known_text(body, "source")
    found = _SOURCE.search(address)
    call = _Call(
        source, body, _major(known_text(body, "version") or (found and found["version"]) or "")
    )
    part = (found["submodule"] or "") if found else _part_of_a_copy(source.path.parent, address)
    if call.version not in (None, 19, 20, 21):
        return
    if part == "":
        for prefix in ("eks_managed", "self_managed"):
            yield from _groups(call, prefix)
    elif part in _SUBMODULES and _switch(body.entries, "create", True) is not False:
        yield _group(call, body, {}, set(), _SUBMODULES[part])


def _major(constraints: str) -> int | None:
    """None if they leave a choice."""
    least, most = 0, _LATEST
    for sign, major, rest in _CONSTRAINT.findall(constraints):
        if sign in ("", "=", "~>"):
            return int(major)
        if sign.startswith(">"):
            least = max(least, int(major))
        elif sign.startswith("<"):
            most = min(most, int(major) - (sign == "<" and not rest.strip(".0")))
    return least if least >= most else None


def _part_of_a_copy(folder: Path, address: str) -> str | None:
    """The submodule, or empty for the whole, where a path leads into a copy of the module."""
    if not address.startswith(("./", "../")):
        return None
    target = Path(os.path.normpath(folder.absolute() / address))
    root, part = (target.parent.parent, target.name) if target.name in _SUBMODULES else (target, "")
    marks = (root / "node_groups.tf", *(root / "modules" / one for one in _SUBMODULES))
    return part if all(map(os.path.exists, marks)) else None


def _groups(call: _Call, prefix: str) -> Iterator[tuple[Group, Listing]]:
    managed, subnets = prefix == "eks_managed", at(call.body, "subnet_ids")
    inherited: _Entries = {}
    doubted: set[Role] = set()
    if call.version != _LATEST and (defaults := at(call.body, f"{prefix}_node_group_defaults")):
        schema = _table(managed, call.version)
        for alone in walk(call.source, TOOL, schema, defaults):
            doubted = alone.unknown | alone.settings.keys()
        if isinstance(defaults, Mapping):
            inherited |= _only(defaults.entries, *schema.fields, *schema.neighbours, _PREFIXED)
        elif not is_null(defaults):
            inherited[COMPUTED_KEY] = Scalar(defaults.event, None, None, COMPUTED_KEY), defaults
    listed = at(call.body, f"{prefix}_node_groups")
    for groups in alternatives(listed) if listed else ():
        for key, node in groups.entries.values() if isinstance(groups, Mapping) else ():
            if not isinstance(node, Mapping):
                walk(call.source, TOOL, _table(managed, call.version), node)  # for its spelling
                continue
            if _switch(inherited | node.entries, "create", True) is False:
                continue
            # A finding about the cluster's subnets belongs at the group that takes them all.
            of_call: _Entries = {"subnet_ids": (key, subnets)} if subnets else {}
            yield _group(call, node, {"name": (key, key)} | of_call | inherited, doubted, managed)


def _group(
    call: _Call, node: Mapping, inherited: _Entries, doubted: set[Role], managed: bool
) -> tuple[Group, Listing]:
    schema = _table(managed, call.version)
    # A misspelt key is read as it was meant, so it too takes the place of a default.
    meant = {nearest(key, schema.fields) for key in node.entries.keys() - schema.neighbours}
    entries = {key: entry for key, entry in inherited.items() if key not in meant} | node.entries
    given, entries = entries, _in_effect(call.source, entries, managed)
    effective = Mapping(node.event, None, None, entries, node.repeats, False)
    # The key that stands for unknown defaults must not be the only one.
    group = next(iter(walk(call.source, TOOL, schema, effective)), None)
    group = group or Group(call.source, TOOL, schema, effective, unknown=set(Role))
    group.managed = managed
    group.unknown |= doubted - group.settings.keys()  # what misspelt defaults were meant to set
    if _OF_TEMPLATE[1] in given.keys() - entries.keys():  # that it is dropped has been said
        group.unknown.add(Role.RESERVATION)
    placed = group.says(Role.NEW_PLACEMENT, "true") or Role.NEW_PLACEMENT in group.unknown
    if placed and call.version != _LATEST:  # version 20 then keeps to one zone's subnets
        group.settings.pop(Role.SUBNETS, None)
    types = group.first(Role.TYPES, Role.TYPE)
    if types and group.lacks(Role.AMI_TYPE, Role.TEMPLATE, Role.OVERRIDE_IMAGE):
        group.note(Role.AMI_TYPE, Setting(types.key, types.value, "x86_64"))  # the default
    if group.says(Role.CAPACITY_TYPE, "CAPACITY_BLOCK"):
        _keep_first_type(group)
    name, generated = group.text(Role.NAME), _switch(entries, _PREFIXED, True) is not False
    name = f"{name}-" if name and generated else name
    if not managed:
        return group, Listing("autoScalingGroup", name, generated=generated)
    cluster = known_text(call.body, "cluster_name") or known_text(call.body, "name")
    return group, Listing("nodegroup", name, "" if node is call.body else cluster, generated)


def _in_effect(source: Source, entries: _Entries, managed: bool) -> _Entries:
    """Without the settings that the module's switches turn off."""
    creates = _switch(entries, "create_launch_template", True)
    uses = _switch(entries, "use_custom_launch_template", True) if managed else True
    has_own = False if False in (creates, uses) else creates and uses
    mixes = _switch(entries, "use_mixed_instances_policy", False)
    if has_own is False and (reservation := entries.get(_OF_TEMPLATE[1])):
        problem = "The module makes no launch template for this group, so this has no effect."
        switch = "create_launch_template" if creates is False else "use_custom_launch_template"
        fix = f"Remove `{switch} = false`, or target the reservation in a template of your own."
        if known_text(reservation[1], "capacity_reservation_preference") or _target(reservation[1]):
            source.report(Rule.RESERVATION_IGNORED, reservation[0], problem, fix)
    if mixes is False and not managed and (policy := entries.get(_MIXED)):
        share = at(policy[1], "instances_distribution", "on_demand_percentage_above_base_capacity")
        if known_text(share) not in ("", "100", "null"):
            problem = "This group launches no Spot: the module ignores its mixed policy."
            source.report(
                Rule.NO_SPOT, policy[0], problem, "Set `use_mixed_instances_policy = true`."
            )
    of_template = (*_OF_TEMPLATE, *_OF_PLACEMENT, *(() if managed else ("instance_type",)))
    entries = _switched(entries, has_own, *of_template)
    entries = _switched(entries, creates if creates is None else not creates, "launch_template_id")
    entries = _switched(entries, uses, "launch_template_id")
    if template := entries.get("launch_template_id"):
        wrapped = Mapping(template[1].event, None, None, {"id": template}, [], False)
        entries["launch_template_id"] = template[0], wrapped
    if not managed:
        _list_overrides(entries[_MIXED][1] if _MIXED in entries else None)
        entries = _switched(entries, mixes, _MIXED)
    return entries


def _target(specification: Node) -> Node | None:
    return at(specification, "capacity_reservation_target")


def _switch(entries: _Entries, key: str, default: bool) -> bool | None:
    """None if it is not known."""
    if key not in entries:
        return None if any(one.startswith(COMPUTED_KEY) for one in entries) else default
    node = entries[key][1]
    return {"true": True, "false": False, "null": default}.get(known_text(node))


def _switched(entries: _Entries, is_on: bool | None, *keys: str) -> _Entries:
    if is_on is None:
        return entries | {
            k: (key, one_of(key, [v])) for k, (key, v) in _only(entries, *keys).items()
        }
    return {key: entry for key, entry in entries.items() if is_on or key not in keys}


def _only(entries: _Entries, *keys: str) -> _Entries:
    return {key: entries[key] for key in keys if key in entries}


def _list_overrides(policy: Node | None) -> None:
    """Versions 19 and 20 take a map of overrides as well as a list."""
    if isinstance(policy, Mapping) and isinstance(given := at(policy, "override"), Mapping):
        listed = Items(given.event, None, None, [value for _, value in given.entries.values()])
        policy.entries["override"] = policy.entries["override"][0], listed


def _keep_first_type(group: Group) -> None:
    """For a block, the module puts the first type in its template, and gives EKS no list."""
    types = [one for one in group.settings.pop(Role.TYPES, ()) if one.text]
    if len({one.text for one in types}) > 1:
        problem = "For a block, the module uses the first of these types and ignores the rest."
        group.report(Rule.ORDER_IGNORED, types[0], problem, "Keep only the block's type.")
    if types and group.lacks(Role.TEMPLATE):
        group.note(Role.TYPE, types[0])


@cache
def _table(managed: bool, version: int | None) -> Section:
    template, group = terraform.LAUNCH_TEMPLATE.fields, terraform.AUTO_SCALING_GROUP.fields
    fields: dict[str, Schema] = {
        "name": Value(Role.NAME),
        "max_size": Value(Role.MAX_SIZE),
        "subnet_ids": Anything(Role.SUBNETS),
        "launch_template_id": Anything(Role.TEMPLATE),
        "ami_id": Value(Role.IMAGE),
        "ami_type": Value(Role.AMI_TYPE),
        **{key: template[key] for key in _OF_TEMPLATE},
        **{key: Value(Role.NEW_PLACEMENT) for key in _OF_PLACEMENT},
    }
    if managed:
        fields |= {k: terraform.NODE_GROUP.fields[k] for k in ("capacity_type", "instance_types")}
    else:
        fields |= {key: template[key] for key in ("instance_type", "instance_requirements")}
        fields |= {
            k: group[k] for k in ("availability_zones", "capacity_rebalance", "placement_group")
        }
        fields[_MIXED] = _mixed_policy(group[_MIXED], version)
    return Section(fields, others=_OTHERS, group=True)


def _mixed_policy(policy: Schema, version: int | None) -> Section:
    """Version 21 moved `override` under `launch_template`, where the provider has it."""
    assert isinstance(policy, Section)
    template = policy.fields["launch_template"]
    assert isinstance(template, Section)
    fields = {"instances_distribution": policy.fields["instances_distribution"]}
    if version != 21:
        fields["override"] = template.fields["override"]
    if version in (None, 21):
        fields["launch_template"] = template
    return replace(policy, fields=fields)
