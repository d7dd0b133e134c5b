"""Holds the name of an instance type to the sizes that its family has."""

import re
from functools import lru_cache

from holdover_cli.check.documents import known_text
from holdover_cli.check.findings import Source
from holdover_cli.check.rules import Rule
from holdover_cli.check.spelling import listed, nearest
from holdover_cli.instance_types import families
from holdover_yaml.nodes import Node

_NAME = re.compile(r"([a-z][a-z0-9-]{0,30})\.([a-z0-9-]{1,30})", re.IGNORECASE)
_SIZE = re.compile(r"nano|micro|small|medium|large|\d*xlarge|metal(-\w+)?")


def check_type_name(source: Source, node: Node) -> None:
    if wrong := _objection(known_text(node)):
        rule, problem, fix, correction = wrong
        source.report(rule, node, problem, fix, correction)


@lru_cache(maxsize=4096)
def _objection(name: str) -> tuple[Rule, str, str, str | None] | None:
    """None for a family that is newer than the table, and for another cloud's kind of name."""
    if not _NAME.fullmatch(name):
        return None
    family, _, size = name.lower().partition(".")
    sizes = families().get(family)
    if not sizes or (size in sizes and name.islower()):
        return None
    choices = f"`{family}` comes in {listed(sizes)}."
    if size not in sizes and _SIZE.fullmatch(size):
        problem = f"`{name}` is not known. Unless it is new, no node of it launches."
        return Rule.UNKNOWN_INSTANCE_TYPE, problem, choices, None
    problem = f"`{name}` is not an instance type, so no node of it launches."
    digits = re.findall(r"\d+", size)
    if meant := nearest(size, (one for one in sizes if re.findall(r"\d+", one) == digits)):
        return Rule.INVALID_VALUE, problem, f"Write `{family}.{meant}`.", f"{family}.{meant}"
    return Rule.INVALID_VALUE, problem, choices, None
