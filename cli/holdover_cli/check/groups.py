"""One group of nodes, as its settings describe it in any tool's file."""

import re
from dataclasses import dataclass, field
from functools import cache

from msgspec import Struct

from holdover_cli.check.findings import Source
from holdover_cli.check.rules import Rule
from holdover_cli.check.schema import Role, Schema, Section, Tool, descend, role_of, with_broader
from holdover_cli.check.spelling import fold
from holdover_yaml.nodes import Node

# Words with which people write down that a list is in order of preference.
_PREFERENCE = re.compile(
    r"(?:^|\s)(?:#|//)(?!.*\b(?:no|not|any|holdover)\b).*"
    r"\b(?:priority|prefer(?:red|ence)?|in order|first choice|fall ?back)\b",
    re.IGNORECASE,
)


class Setting(Struct, frozen=True):
    """One key and its value, as the file gives them."""

    key: Node
    value: Node
    text: str  # as it was meant, where it is misspelt; empty if unknown or not a scalar


@dataclass(eq=False)
class Group:
    """A group's settings, by role. Each tool's reader gives these, and the rules judge them."""

    source: Source
    tool: Tool
    schema: Section
    node: Node
    settings: dict[Role, list[Setting]] = field(default_factory=dict)
    unknown: set[Role] = field(default_factory=set)  # may or may not be set
    only_template: bool = False
    managed: bool = False  # by EKS, from a launch template whose settings are here too

    def note(self, role: Role, setting: Setting) -> None:
        for one in with_broader(role):
            self.settings.setdefault(one, []).append(setting)

    def report(self, rule: Rule, setting: Setting, problem: str, fix: str) -> None:
        self.source.report(rule, setting.key, problem, fix)

    def first(self, *roles: Role) -> Setting | None:
        for role in roles:
            if role in self.settings:
                return self.settings[role][0]
        return None

    def lacks(self, *roles: Role) -> bool:
        """Certainly, as opposed to set in a way that cannot be read offline."""
        return self.unknown.isdisjoint(roles) and self.settings.keys().isdisjoint(roles)

    def says(self, role: Role, *values: str) -> Setting | None:
        for setting in self.settings.get(role, ()):
            if fold(setting.text) in map(fold, values):
                return setting
        return None

    def text(self, role: Role) -> str:
        return self.settings[role][0].text if role in self.settings else ""

    def texts(self, role: Role) -> list[str]:
        return list(dict.fromkeys(one.text for one in self.settings.get(role, ()) if one.text))

    def number(self, role: Role, default: int | None = None) -> int | None:
        if role not in self.settings:
            return None if role in self.unknown else default
        text = self.settings[role][0].text
        return int(text) if text.isdecimal() and len(text) < 10 else None

    def spelling(self, role: Role) -> str:
        """Where this kind of group takes such a setting; empty if it has none."""
        return _paths(self.schema).get(role, "")

    def doubt(self, schema: Schema) -> None:
        self.unknown |= _roles(schema)

    def absorb(self, other: "Group") -> None:
        for role, settings in other.settings.items():
            self.settings.setdefault(role, []).extend(settings)
        self.unknown |= other.unknown

    def calls_it_an_order(self, key_line: int, items: list[Node]) -> bool:
        """Whether a comment on a list, or just above its key, speaks of preference."""
        source = self.source.holding(items[0])
        if "#" not in source.text and "//" not in source.text:
            return False
        lines = {key_line, *(item.line for item in items)}
        if source.line(key_line - 1).lstrip().startswith(("#", "//")):
            lines.add(key_line - 1)
        return any(_PREFERENCE.search(source.line(number)[:500]) for number in lines)


@cache
def _paths(schema: Schema) -> dict[Role | None, str]:
    return {role_of(child): path for path, child in reversed(list(descend(schema)))}


@cache
def _roles(schema: Schema) -> frozenset[Role]:
    return frozenset(role for role in (role_of(schema), *_paths(schema)) if role)
