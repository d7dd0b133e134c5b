"""The vocabulary of the tools' tables.

A role is what a setting means, whatever a tool calls it. Keys of one role are each other's foreign
spellings, and the rules on combinations read roles alone.
"""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from functools import cached_property

from holdover_cli.check.rules import Rule
from holdover_yaml.nodes import Node


class Role(Enum):
    """What a setting means, whatever a tool calls it."""

    NAME = auto()
    MAX_SIZE = auto()
    MANAGER = auto()
    TEMPLATE = auto()
    OVERRIDE_TEMPLATE = auto()
    OVERRIDE_IMAGE = auto()
    IMAGE = auto()  # of the user's own, which takes the place of any AMI type
    AMI_TYPE = auto()
    TYPE = auto()
    TYPES = auto()
    TYPE_SELECTOR = auto()
    ZONES = auto()
    SUBNETS = auto()
    PLACEMENT = auto()
    NEW_PLACEMENT = auto()  # true if the tool is to make a placement group
    EFA = auto()
    MARKET_OPTIONS = auto()
    MARKET = auto()
    CAPACITY_TYPE = auto()  # a managed node group's own market, as opposed to its template's
    SPOT = auto()
    SPOT_OPTIONS = auto()
    PRICE = auto()
    REBALANCE = auto()
    MIXED = auto()
    SEGMENTS = auto()
    BASE = auto()
    PERCENTAGE = auto()
    POOLS = auto()
    SPOT_STRATEGY = auto()
    ON_DEMAND_STRATEGY = auto()
    RESERVATION_OPTIONS = auto()
    PREFERENCE = auto()
    TARGET = auto()
    RESERVATION = auto()
    BLOCK = auto()  # a reservation that is known to be a Capacity Block
    RESOURCE_GROUP = auto()

    __hash__ = object.__hash__  # Enum's own is written in Python, and roles are looked up a lot


# A setting in the first role has the second too.
_BROADER = {Role.CAPACITY_TYPE: Role.MARKET, Role.OVERRIDE_TEMPLATE: Role.TEMPLATE}


@dataclass(frozen=True, eq=False)
class Value:
    """The schema of a scalar."""

    role: Role | None = None
    _: KW_ONLY
    choices: tuple[str, ...] = ()
    advice: dict[str, str] = field(default_factory=dict)  # for wrong values, by their folded form
    within: tuple[int, int | None] | None = None
    like: tuple[str, str] | None = None  # a pattern and an example
    quoted: bool | None = None  # whether a number must be a string, or must not
    rule: Rule = Rule.INVALID_VALUE


@dataclass(frozen=True, eq=False)
class Anything:
    """The schema of a value of which only the presence counts."""

    role: Role | None = None


@dataclass(frozen=True, eq=False)
class Each:
    """The schema of a list."""

    item: "Schema"
    role: Role | None = None
    pick: Callable[[Node], "Schema"] | None = (
        None  # for items whose schema depends on their content
    )


@dataclass(frozen=True)
class Conflict:
    """Two keys of a section that cannot be set together."""

    key: str
    other: str
    values: tuple[str, ...] = ()  # of `key`; none means any


@dataclass(frozen=True, eq=False)
class Section:
    """The schema of a mapping. `others` are its valid keys that are not about capacity.

    A section without them is closed: any other key is an error. In an open one, a strange key is
    left alone unless it resembles a capacity setting.
    """

    fields: dict[str, "Schema"]
    role: Role | None = None
    _: KW_ONLY
    others: str = ""
    conflicts: tuple[Conflict, ...] = ()
    needs_one: tuple[str, ...] = ()
    group: bool = False  # it describes one group of nodes

    @cached_property
    def neighbours(self) -> frozenset[str]:
        return frozenset(self.others.split())


Schema = Value | Anything | Each | Section


@dataclass(frozen=True, eq=False)
class Tool:
    """A program that reads these files, and how it treats a wrong key."""

    name: str
    on_unknown_key: str
    on_wrong_case: str = ""
    lacks: dict[Role, str] = field(default_factory=dict)  # what to do for want of such a setting
    for_spot: str = ""
    for_block: str = ""  # in a managed node group
    for_several_types: str = ""
    reservation_key: str = ""  # in a launch template that is apart from its group


def descend(schema: Schema, path: str = "") -> Iterator[tuple[str, Schema]]:
    """Every key beneath, by its dotted path."""
    if isinstance(schema, Each):
        yield from descend(schema.item, f"{path}[]")
    elif isinstance(schema, Section):
        for name, child in schema.fields.items():
            below = f"{path}.{name}" if path else name
            yield below, child
            yield from descend(child, below)


def role_of(schema: Schema) -> Role | None:
    """The broadest, if it has two."""
    role = schema.role or (schema.item.role if isinstance(schema, Each) else None)
    return role and _BROADER.get(role, role)


def with_broader(role: Role) -> tuple[Role, ...]:
    return (role, _BROADER[role]) if role in _BROADER else (role,)
