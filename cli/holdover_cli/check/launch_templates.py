"""Joins groups to the launch templates and subnets that are declared beside them."""

from collections.abc import Callable, Iterable, Iterator

from holdover_cli.check.documents import items_at, known_text
from holdover_cli.check.groups import Group, Setting
from holdover_cli.check.schema import Role, Section
from holdover_yaml.nodes import Node


def absorb_templates(
    group: Group, find: Callable[[Node], Group | None], template_data: Section
) -> list[Group]:
    """Returns those that it found. What any other may set, by `template_data`, is not known."""
    found = [find(one.value) for one in group.settings.get(Role.TEMPLATE, ())]
    if None in found or Role.TEMPLATE in group.unknown:
        group.doubt(template_data)
    templates = list(dict.fromkeys(filter(None, found)))
    for template in templates:
        group.absorb(template)
    return templates


def unused(templates: Iterable[Group], used: Iterable[Group]) -> Iterator[Group]:
    """These are judged by themselves."""
    taken = set(used)
    for template in templates:
        if template not in taken:
            template.only_template = True
            yield template


def add_zones(group: Group, zone_of: Callable[[Node], Node | None]) -> None:
    subnets = group.first(Role.SUBNETS)
    if not subnets or Role.ZONES in group.settings:
        return
    for subnet in items_at(subnets.value):
        if zone := known_text(zone_of(subnet)):
            group.note(Role.ZONES, Setting(subnets.key, subnet, zone))
