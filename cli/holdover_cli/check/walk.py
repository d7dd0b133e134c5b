"""Holds a document to a tool's table, and gathers its groups' settings by role.

A misspelling is reported once and then read as it was meant, so that one slip is one finding.
"""

from collections import Counter

from holdover_cli.check.documents import argument, is_computed, is_unknowable, items_at
from holdover_cli.check.findings import Source
from holdover_cli.check.groups import Group, Setting
from holdover_cli.check.keys import Diagnosis, diagnose
from holdover_cli.check.rules import Rule
from holdover_cli.check.schema import Anything, Each, Role, Schema, Section, Tool, Value, role_of
from holdover_cli.check.spelling import fold, listed
from holdover_cli.check.type_names import check_type_name
from holdover_cli.check.values import is_stand_in, objection
from holdover_yaml.nodes import Items, Mapping, Node, Scalar, is_null

_FORMS = {
    Value: (Scalar, "one value"),
    Each: (Items, "a list"),
    Section: (Mapping, "a mapping of keys to values"),
}
_IDS = {Role.RESERVATION, Role.RESOURCE_GROUP}
_TYPES = {Role.TYPE, Role.TYPES}
_Entries = dict[str, tuple[Scalar, Node]]


def walk(source: Source, tool: Tool, schema: Section, node: Node) -> list[Group]:
    """The groups that `schema` marks, in the file's order."""
    groups: list[Group] = []
    _Walk(Group(source, tool, schema, node), groups).visit(node, node, schema, shared=False)
    return groups


class _Walk:
    """Visits a document's nodes beside their schema, noting settings on the current group."""

    def __init__(self, group: Group, groups: list[Group]) -> None:
        self._group, self._groups = group, groups
        self._tool, self._report = group.tool, group.source.report

    def visit(self, key: Node, node: Node, schema: Schema, shared: bool) -> None:
        """`shared` says that an alias may lead here from a place with other rules."""
        if is_unknowable(node):
            self._unknown(key, node, schema)
            return
        if is_null(node):
            # Its content may have been reported already, one level too high.
            if isinstance(schema, Section) and schema.needs_one and not self._group.unknown & _IDS:
                self._empty(key, schema)
            return
        shared = shared or node.anchor is not None
        if isinstance(schema, Value) and isinstance(node, Scalar):
            self._value(key, node, schema, shared)
        elif isinstance(schema, Section) and isinstance(node, Mapping):
            walker = self._enter(schema, node) if schema.group else self
            walker._section(key, node, schema, shared or node.merges)
        elif isinstance(schema, Each) and isinstance(node, Items):
            self._note(schema, key, node)
            for item in node.items:
                where = item if isinstance(item, Mapping) and not role_of(schema.item) else key
                if isinstance(schema.item, Section) and _is_bare_key(item, schema.item):
                    self._group.doubt(schema.item)
                    problem = f"{_name(item)} is a key here, and it has no value."
                    self._report(Rule.INVALID_VALUE, item, problem, "Add `: {}`, or its settings.")
                    continue
                self.visit(where, item, schema.pick(item) if schema.pick else schema.item, shared)
        elif isinstance(schema, Anything):
            self._note(schema, key, node)
        else:
            self._group.doubt(schema)
            problem = f"{_name(key)} has the wrong form, so {self._tool.name} cannot read it."
            self._report(Rule.INVALID_VALUE, key, problem, f"Give {_FORMS[type(schema)][1]}.")

    def _enter(self, schema: Section, node: Node) -> "_Walk":
        self._groups.append(Group(self._group.source, self._tool, schema, node))
        return _Walk(self._groups[-1], self._groups)

    def _note(self, schema: Schema, key: Node, node: Node, text: str = "") -> None:
        if schema.role:
            self._group.note(schema.role, Setting(key, node, text))

    def _unknown(self, key: Node, node: Node, schema: Schema) -> None:
        group = self._group
        group.doubt(schema)
        # Either branch of a condition must be well spelt, though neither is known to apply.
        for branch in items_at(argument(node, "If"))[1:]:
            aside = Group(group.source, self._tool, group.schema, group.node)
            _Walk(aside, []).visit(key, branch, schema, shared=False)

    def _value(self, key: Node, node: Scalar, schema: Value, shared: bool) -> None:
        if not node.text:
            return
        text: str | None = node.text
        if wrong := objection(node.text, node.plain, schema):
            text = wrong.meant
            if not is_stand_in(node.text, schema):
                problem = f"{_name(key)} cannot be `{node.text[:80]}`, so the deployment fails."
                safe = text and (not shared or fold(text) == fold(node.text))
                self._report(schema.rule, node, problem, wrong.fix, text if safe else None)
        if schema.role in _TYPES:
            check_type_name(self._group.source, node)
        if text:
            self._note(schema, key, node, text)
        else:
            self._group.doubt(schema)

    def _section(self, key: Node, node: Mapping, schema: Section, shared: bool) -> None:
        self._note(schema, key, node)
        fields, neighbours = schema.fields, schema.neighbours
        entries, strange = {}, []
        for name, entry in node.entries.items():
            if name in fields:
                entries[name] = entry
            elif name not in neighbours:
                strange.append(entry)
        complete = not strange or self._strange(node, strange, entries, schema, shared)
        for name, (child_key, child) in entries.items():
            self.visit(child_key, child, fields[name], shared)
        for first, again in node.repeats:
            if again.text in fields:
                problem = f"`{again.text}` is also on line {first.line}, and one of them is lost."
                self._report(Rule.DUPLICATE_KEY, again, problem, "Keep one.")
        if schema.conflicts:
            self._conflicts(entries, schema)
        if schema.needs_one and complete and not any(_is_set(entries, n) for n in schema.needs_one):
            self._empty(key, schema)

    def _strange(
        self,
        node: Mapping,
        strange: list[tuple[Scalar, Node]],
        entries: _Entries,
        schema: Section,
        shared: bool,
    ) -> bool:
        """Adds misspelt keys to `entries` by their right names. False if a key is unexplained."""
        complete = True
        found: list[tuple[Scalar, Node, Diagnosis]] = []
        for key, value in strange:
            if is_computed(key.text):
                self._group.doubt(schema)
                complete = False
            elif diagnosis := diagnose(key.text, schema, self._group.schema, self._tool):
                found.append((key, value, diagnosis))
        claims = Counter([*entries, *(diagnosis.meant for _, _, diagnosis in found)])
        repeated = {again.text for _, again in node.repeats}
        for key, value, diagnosis in found:
            meant, fix, correction = diagnosis.meant, diagnosis.fix, None
            if meant and (claims[meant] > 1 or key.text in repeated):
                fix = f"Keep one key, spelt `{meant}`."
                entries.setdefault(meant, (key, value))
            elif meant and _fits(value, schema.fields[meant]):
                entries[meant] = key, value
                certain = diagnosis.certain and not shared and _suits(value, schema.fields[meant])
                if diagnosis.rule is Rule.KEY_CASE or certain:
                    correction = meant
            else:
                self._group.doubt(schema.fields[meant] if meant else diagnosis.stands_for or schema)
                complete = False
            self._report(diagnosis.rule, key, diagnosis.problem, fix, correction)
        return complete

    def _conflicts(self, entries: _Entries, schema: Section) -> None:
        for conflict in schema.conflicts:
            if not (_is_certain(entries, conflict.key) and _is_certain(entries, conflict.other)):
                continue
            key, value = entries[conflict.key]
            text = value.text if isinstance(value, Scalar) else ""
            if not conflict.values or text in conflict.values:
                setting = f"{conflict.key}: {text}" if conflict.values else conflict.key
                problem = f"`{setting}` excludes `{conflict.other}`, so one is refused or ignored."
                self._report(Rule.CONFLICTING_SETTINGS, key, problem, "Remove one of them.")

    def _empty(self, key: Node, schema: Section) -> None:
        self._group.doubt(schema)
        problem = f"{_name(key)} names no reservation, so no node launches into one."
        self._report(Rule.EMPTY_TARGET, key, problem, f"Give it {listed(schema.needs_one)}.")


def _name(key: Node) -> str:
    return f"`{key.text[:80]}`" if isinstance(key, Scalar) and key.text else "This entry"


def _is_set(entries: _Entries, name: str) -> bool:
    node = entries[name][1] if name in entries else None
    if isinstance(node, Scalar):
        return bool(node.text) and not is_null(node)
    return bool(node and (node.items if isinstance(node, Items) else node.entries))


def _is_certain(entries: _Entries, name: str) -> bool:
    if name not in entries or is_unknowable(node := entries[name][1]):
        return False
    return isinstance(node, Mapping) or _is_set(entries, name)


def _suits(node: Node, schema: Schema) -> bool:
    """A value that the new key would refuse suggests that another key was meant."""
    if not (isinstance(node, Scalar) and isinstance(schema, Value)) or is_unknowable(node):
        return True
    wrong = objection(node.text, node.plain, schema)
    return not wrong or bool(wrong.meant)


def _fits(node: Node, schema: Schema) -> bool:
    if isinstance(schema, Anything) or is_null(node) or is_unknowable(node):
        return True
    if isinstance(schema, Each) and isinstance(node, Items):
        return all(_fits(item, schema.item) for item in node.items)
    return isinstance(node, _FORMS[type(schema)][0])


def _is_bare_key(node: Node, section: Section) -> bool:
    return isinstance(node, Scalar) and node.text in section.fields
