"""`holdover.yaml`. Its table comes from the config's types, and the loader has the last word."""

from functools import cache
from pathlib import Path

from msgspec import inspect as types

from holdover.model.config import Config
from holdover.model.keys import KINDS
from holdover_blueprint.groups import changes_template
from holdover_cli.check.documents import at, items_at, text_at
from holdover_cli.check.findings import Finding, Source
from holdover_cli.check.rules import Rule
from holdover_cli.check.schema import Anything, Each, Role, Schema, Section, Tool, Value
from holdover_cli.check.tools import common
from holdover_cli.check.walk import walk
from holdover_yaml.config import load_config
from holdover_yaml.nodes import Items, Mapping, Node
from holdover_yaml.structs import FileError, unwrap

TOOL = Tool(
    "Holdover", on_unknown_key="the stack is not built", for_spot="add a rung with `spot: {}`"
)

NAMES = "holdover.yaml", "holdover.yml"
_LIKE_OTHER_TOOLS: dict[str, Schema] = {
    "id": Anything(Role.RESERVATION),
    "instanceTypes": Each(Value(Role.TYPES)),
    "allocationStrategy": common.SPOT_STRATEGY,
}


def is_config(path: Path, root: Node | None) -> bool:
    if at(root, "apiVersion"):  # a kubeconfig has `clusters` too
        return False
    if path.name in NAMES:
        return True
    if path.name.startswith("holdover") and at(root, "clusters"):
        return True
    if at(root, "clusters") and text_at(root, "mode") in ("act", "observe"):
        return True
    groups = items_at(root, "groups")
    return any(at(group, "cluster") and at(group, kind) for group in groups for kind in KINDS)


def read_config(source: Source, root: Node | None) -> Config | None:
    if root:
        walk(source, TOOL, _table(), root)
        _check_variables(source, root)
    try:
        config = load_config(source.path, source.text)  # a pipe cannot be read again
    except FileError as first:
        explained = {found.line for found in source.findings if found.rule.severity == "error"}
        for error in (first, *first.later):
            line = error.line or 1
            if line not in explained:
                problem = f"Holdover refuses this file: {error.problem}"
                source.add(Finding(Rule.HOLDOVER_CONFIG, line, 1, problem, ""))
        return None
    _check_node_roles(source, root, config)
    return config


def _check_variables(source: Source, node: Node) -> None:
    """In a name or a tag the loader takes one as it is, and it then matches nothing."""
    if isinstance(node, Mapping):
        for _, value in node.entries.values():
            _check_variables(source, value)
    elif isinstance(node, Items):
        for item in node.items:
            _check_variables(source, item)
    elif "${" in source.text[slice(*node.span)]:
        problem = "Holdover substitutes nothing, so this variable is taken as it is written."
        fix = "Write the value, or check the file after your own tool has filled it in."
        source.report(Rule.HOLDOVER_CONFIG, node, problem, fix)


def _check_node_roles(source: Source, root: Node | None, config: Config) -> None:
    """AWS takes a template only from a caller who may pass the role in it."""
    if config.permissions.node_roles:
        return
    for group, node in zip(config.groups, items_at(root, "groups"), strict=False):
        if config.acts(group) and changes_template(group):
            source.report(
                Rule.NO_NODE_ROLES,
                at(node, group.kind) or node,
                "This ladder changes the group's launch template, and Holdover may pass no role "
                "to EC2, so IAM refuses the fallback when it is needed.",
                "List the nodes' role under `permissions.nodeRoles`.",
            )


@cache
def _table() -> Section:
    table = _schema(types.type_info(Config))
    assert isinstance(table, Section)
    return table


def _schema(annotation: types.Type) -> Schema:
    match unwrap(annotation)[0]:
        case types.StructType(fields=fields):
            by_key = {field.encode_name: field.type for field in fields}
            return Section(
                {key: _LIKE_OTHER_TOOLS.get(key) or _schema(one) for key, one in by_key.items()}
            )
        case types.VarTupleType(item_type=item):
            return Each(_schema(item))
        case types.LiteralType(values=values):
            return Value(choices=tuple(map(str, values)))
    return Anything()
