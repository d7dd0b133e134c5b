"""Reads a folder of Terraform files as one module, and describes the groups in it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from holdover_cli.check import hcl
from holdover_cli.check.documents import argument, at, items_at, known_text, text_at
from holdover_cli.check.findings import Source
from holdover_cli.check.groups import Group, Setting
from holdover_cli.check.ladders import Listing
from holdover_cli.check.launch_templates import absorb_templates, add_zones, unused
from holdover_cli.check.schema import Role
from holdover_cli.check.tools import eks_module, terraform
from holdover_cli.check.walk import walk
from holdover_yaml.nodes import FileError, Mapping, Node, decode, read_bytes

_BLOCK, _RESERVATION = "aws_ec2_capacity_block_reservation.", "aws_ec2_capacity_reservation."
_TARGET = "capacity_reservation_specification", "capacity_reservation_target"
_TEMPLATE_KEYS = "id", "name", "launch_template_id", "launch_template_name"


def groups_in(files: list[hcl.File]) -> Iterator[tuple[Group, Listing | None]]:
    """Those that a given file has a part in. A template that no group uses has no listing."""
    declared, given = _Declared(hcl.Module(files)), {one.source for one in files if one.given}
    used = []
    for file, group, listing in declared.groups:
        find = partial(declared.template, file)
        found = absorb_templates(_with_references(group), find, terraform.LAUNCH_TEMPLATE)
        used += found
        add_zones(group, partial(declared.zone, file))
        if group.number(Role.POOLS) == 0:
            del group.settings[Role.POOLS]
        if any(one.source in given for one in (group, *found)):
            yield group, listing
    templates = (one for some in declared.templates.values() for _, one in some)
    yield from (
        (one, None) for one in unused(dict.fromkeys(templates), used) if one.source in given
    )


class _Declared:
    """A module's groups, and the templates and subnets that they may refer to."""

    def __init__(self, module: hcl.Module) -> None:
        self.groups: list[tuple[hcl.File, Group, Listing]] = []
        # By address, and by name.
        self.templates: dict[str, list[tuple[hcl.File, Group]]] = defaultdict(list)
        self._subnets: dict[str, list[tuple[hcl.File, Mapping]]] = defaultdict(list)
        # Neither a block nor its override can be judged without the other.
        overridden = {block.words for block in module.blocks if block.file.overrides}
        blocks = [block for block in module.blocks if block.words not in overridden]
        for block in (one for one in blocks if not one.file.given):
            self._read(module, block)
        for block in module.blocks:
            block.file.source.keep([])  # a file that was not given is not checked for itself
        for block in (one for one in blocks if one.file.given):
            self._read(module, block)

    def template(self, user: hcl.File, reference: Node) -> Group | None:
        if known_text(reference, "version").isdecimal():  # which may differ from today's text
            return None
        node = next(filter(None, (at(reference, key) for key in _TEMPLATE_KEYS)), None)
        found = hcl.meant(self.templates.get(known_text(node) or _address(node), []), user)
        return found[1] if found else None

    def zone(self, user: hcl.File, subnet: Node) -> Node | None:
        found = hcl.meant(self._subnets.get(_address(subnet), []), user)
        return at(found[1], "availability_zone") if found else None

    def _read(self, module: hcl.Module, block: hcl.Block) -> None:
        match block.words:
            case "module", _:
                found = eks_module.read_call(block.file.source, module.read(block))
                self.groups += ((block.file, *one) for one in found)
            case "resource", "aws_subnet", name:
                self._subnets[f"aws_subnet.{name}"].append((block.file, module.read(block)))
            case "resource", kind, name if kind in terraform.RESOURCES:
                self._add(block.file, kind, name, module.read(block))

    def _add(self, file: hcl.File, kind: str, name: str, body: Mapping) -> None:
        for group in walk(file.source, terraform.TOOL, terraform.RESOURCES[kind], body):
            if group.schema is not terraform.LAUNCH_TEMPLATE:
                self.groups.append((file, *_resource(group)))
                continue
            _with_references(group)
            for key in filter(None, (f"{kind}.{name}", known_text(body, "name"))):
                self.templates[key].append((file, group))


def files_beside(given: list[hcl.File]) -> Iterator[hcl.File]:
    """The module's other files, for what the given ones refer to and are used by."""
    names = {file.source.path.name for file in given}
    folder = given[0].source.path.parent
    for path in sorted((*folder.glob("*.tf"), *folder.glob("*.tofu"))):
        if path.name not in names and path.is_file():
            with suppress(FileError):  # what it declares is then not known
                yield hcl.File(Source(path, text=decode(path, read_bytes(path))), given=False)


def _resource(group: Group) -> tuple[Group, Listing]:
    group.managed = group.schema is terraform.NODE_GROUP
    prefix = known_text(group.node, "node_group_name_prefix" if group.managed else "name_prefix")
    name = group.text(Role.NAME) or prefix
    if group.managed:
        return group, Listing(
            "nodegroup", name, known_text(group.node, "cluster_name"), bool(prefix)
        )
    if group.lacks(Role.TEMPLATE):  # it has a launch configuration
        group.doubt(terraform.LAUNCH_TEMPLATE)
    return group, Listing("autoScalingGroup", name, generated=bool(prefix))


def _with_references(group: Group) -> Group:
    """An id does not show that it is a block's, but a reference to the purchase does."""
    target = at(group.node, *_TARGET)
    ids = at(target, "capacity_reservation_id"), *items_at(target, "capacity_reservation_ids")
    for node in ids:
        if node and _address(node).startswith(_BLOCK):
            group.note(Role.BLOCK, Setting(node, node, ""))
    if ids[0] and (address := _address(ids[0])).startswith(_RESERVATION):
        group.note(Role.RESERVATION, Setting(ids[0], ids[0], address))
        group.unknown.discard(Role.RESERVATION)
    return group


def _address(node: Node | None) -> str:
    return text_at(node) if node and argument(node, "Ref") else ""
