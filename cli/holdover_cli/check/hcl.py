"""Reads a Terraform module's blocks into the nodes that YAML is read into.

What cannot be known offline gets a tag, as in CloudFormation: `!Ref` with the address of the
resource that it refers to, `!If` with the values that it may take, or else `!Unknown`.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple, TypeVar

import tree_sitter_hcl
from tree_sitter import Language, Parser
from tree_sitter import Node as Syntax

from holdover_cli.check.documents import argument, at, is_unknowable, items_at
from holdover_cli.check.findings import Mark, Origin, Source
from holdover_yaml.nodes import MAX_DEPTH, FileError, Items, Mapping, Node, Scalar

T = TypeVar("T")

_LISTS = frozenset(("override",))  # the blocks that are read as a list, even if there is one
_WRAPPERS = frozenset(("literal_value", "collection_value", "template_expr"))
_CONVERSIONS = frozenset(("tolist", "toset", "tomap", "distinct"))
_PUNCTUATION = "_start", "_end", "comment"
# The grammar lacks `1e3`. Texts are read from the file itself, so only the parser sees the change.
_EXPONENT = re.compile(rb"(?<![\w.-])\d+[eE][-+]?\d+\b")
COMPUTED_KEY = "${key}"


class Block(NamedTuple):
    """One at the top of a file, which has yet to be read."""

    file: "File"
    words: tuple[str, ...]  # its type, and then its labels
    syntax: Syntax


class File:
    """A parsed file. Raises FileError if it is not HCL."""

    def __init__(self, source: Source, *, given: bool = True) -> None:
        self.source, self.encoded, self.given = source, source.text.encode(), given
        if "\r" in source.text and "\n" not in source.text:
            raise FileError(source.path, 1, "its lines end with CR alone; save it with LF or CRLF")
        plainer = _EXPONENT.sub(lambda number: b"0" * len(number[0]), self.encoded)
        root = _parser().parse(plainer).root_node
        if root.has_error:
            line = Mark(self.encoded, _fault(root).start_byte).line + 1
            raise FileError(source.path, line, "not valid HCL; `terraform validate` says why")
        self.blocks = [
            Block(self, self.words(one), one) for one in _body(root) if one.type == "block"
        ]

    @property
    def overrides(self) -> bool:
        """Whether its blocks are merged into others of the same name."""
        return f"_{self.source.path.stem}".endswith("_override")

    def text(self, syntax: Syntax) -> str:
        return self.encoded[syntax.start_byte : syntax.end_byte].decode()

    def words(self, block: Syntax) -> tuple[str, ...]:
        return tuple(self.text(one).strip('"') for one in _parts(block) if one.type != "body")


class Module:
    """The files of one folder, whose locals are shared."""

    def __init__(self, files: Iterable[File]) -> None:
        self.blocks = [block for file in files for block in file.blocks]
        self._written: dict[str, list[tuple[File, Syntax]]] = {}
        self._locals: dict[tuple[File, str], Node | None] = {}
        for file, words, syntax in self.blocks:
            inside = _body(syntax) if words == ("locals",) else ()
            for attribute in (one for one in inside if one.type == "attribute"):
                name, *_, value = _parts(attribute)
                self._written.setdefault(file.text(name), []).append((file, value))

    def read(self, block: Block) -> Mapping:
        return _Reader(self, block.file, fixable=block.file.given).block(block.syntax, 0)

    def local(self, name: str, user: File, depth: int) -> Node | None:
        if not (found := meant(self._written.get(name, []), user)):
            return None
        file, value = found
        if (file, name) not in self._locals:
            self._locals[file, name] = None  # for one that refers to itself
            # Anything may use a local, so what is right here may be wrong there.
            self._locals[file, name] = _Reader(self, file, fixable=False).value(value, depth)
        return self._locals[file, name]


def meant(declared: list[tuple[File, T]], user: File) -> tuple[File, T] | None:
    """Which of the things of one name a file refers to. A folder of examples may have several."""
    if any(file.overrides for file, _ in declared):
        return None
    nearest = [one for one in declared if one[0] is user] or declared
    return nearest[0] if len(nearest) == 1 else None


def one_of(place: Node, branches: Iterable[Node]) -> Items:
    """A value that is not known, though it may be any of these."""
    known = (one for branch in branches for one in alternatives(branch) if not one.tag)
    return Items(place.event, "!If", None, [place, *dict.fromkeys(known)])


def alternatives(node: Node) -> list[Node]:
    return items_at(node)[1:] if argument(node, "If") else [node]


class _Reader:
    """Turns one file's syntax into nodes."""

    def __init__(self, module: Module, file: File, *, fixable: bool) -> None:
        self._module, self._file, self._fixable = module, file, fixable

    def block(self, syntax: Syntax, depth: int) -> Mapping:
        pairs: list[tuple[Scalar, Node]] = []
        nested: dict[str, list[tuple[Scalar, Node]]] = {}
        for child in _body(syntax) if depth < MAX_DEPTH else ():
            name, *rest = _parts(child)
            if child.type == "attribute":
                pairs.append((self._scalar(name), self.value(rest[-1], depth + 1)))
            elif self._file.text(name) == "dynamic" and rest:
                key, content = self._scalar(rest[0]), at(self.block(child, depth + 1), "content")
                maybe = one_of(key, [content] if content else [])
                nested.setdefault(key.text, []).append((key, maybe))
            else:
                key = self._scalar(name)
                nested.setdefault(key.text, []).append((key, self.block(child, depth + 1)))
        return self._mapping(syntax, [*pairs, *_gathered(nested)])

    def value(self, syntax: Syntax, depth: int) -> Node:
        parts = _parts(syntax)
        if depth >= MAX_DEPTH:
            return self._unknown(syntax)
        match syntax.type:
            case "string_lit" | "numeric_lit" | "bool_lit" | "null_lit":
                return self._scalar(syntax)
            case "expression" if parts[0].type == "variable_expr":
                return self._reference(syntax, parts, depth)
            case "expression" | "quoted_template" | "template_interpolation" if len(parts) == 1:
                return self.value(parts[0], depth + (syntax.type == "expression"))
            case wrapper if wrapper in _WRAPPERS:
                return self.value(parts[0], depth)
            case "tuple":
                items = [self.value(one, depth) for one in parts]
                return Items(self._origin(syntax), None, None, items)
            case "object":
                return self._mapping(syntax, [self._element(one, depth) for one in parts])
            case "conditional":
                return one_of(self._unknown(syntax), [self.value(one, depth) for one in parts[1:]])
            case "function_call":
                return self._call(syntax, parts, depth)
        return self._unknown(syntax)

    def _element(self, syntax: Syntax, depth: int) -> tuple[Scalar, Node]:
        name, value = _parts(syntax)
        is_bare = self._file.text(name).replace("-", "_").isidentifier()
        key = self._scalar(name) if is_bare else self.value(name, depth)
        if not isinstance(key, Scalar) or key.tag:
            key = Scalar(self._origin(name), None, None, f"{COMPUTED_KEY}{name.start_byte}")
        return key, self.value(value, depth)

    def _reference(self, syntax: Syntax, parts: list[Syntax], depth: int) -> Node:
        """A variable is never known: its default holds only until somebody sets it."""
        root, *steps = (self._file.text(one).strip('.[]" \t\r\n') for one in parts)
        if root == "local" and steps:
            found = self._module.local(steps[0], self._file, depth + 1)
            for step in steps[1:]:
                found = None if not found or is_unknowable(found) else at(found, step)
            return found or self._unknown(syntax)
        if root.startswith("aws_") and steps:
            return Scalar(self._origin(syntax), "!Ref", None, f"{root}.{steps[0]}")
        return self._unknown(syntax)

    def _call(self, syntax: Syntax, parts: list[Syntax], depth: int) -> Node:
        name = self._file.text(parts[0])
        if name != "merge" and name not in _CONVERSIONS:
            return self._unknown(syntax)
        given = [self.value(one, depth) for part in parts[1:] for one in _parts(part)]
        if name != "merge":
            return given[0] if len(given) == 1 else self._unknown(syntax)
        mappings = [one for one in given if isinstance(one, Mapping)]
        if len(mappings) < len(given):
            return one_of(self._unknown(syntax), given)
        entries = {key: entry for one in mappings for key, entry in one.entries.items()}
        return self._mapping(syntax, entries.values())

    def _mapping(self, syntax: Syntax, pairs: Iterable[tuple[Scalar, Node]]) -> Mapping:
        mapping = Mapping(self._origin(syntax), None, None, {}, [], False)
        for key, value in pairs:
            if key.text in mapping.entries:
                mapping.repeats.append((mapping.entries[key.text][0], key))
            mapping.entries[key.text] = key, value
        return mapping

    def _scalar(self, syntax: Syntax) -> Scalar:
        text = self._file.text(syntax)
        if text.startswith('"'):
            return Scalar(self._origin(syntax, '"'), None, None, text[1:-1])
        return Scalar(self._origin(syntax), None, None, text)

    def _unknown(self, syntax: Syntax) -> Scalar:
        return Scalar(self._origin(syntax), "!Unknown", None, "${unknown}")

    def _origin(self, syntax: Syntax, quote: str = "") -> Origin:
        start, end = (Mark(self._file.encoded, one) for one in syntax.byte_range)
        return Origin(self._file.source, start, end, quote, self._fixable)


def _gathered(nested: dict[str, list[tuple[Scalar, Node]]]) -> Iterator[tuple[Scalar, Node]]:
    """An entry for each name of block. Dynamic ones of one name may exclude each other."""
    for name, blocks in nested.items():
        key, values = blocks[0][0], [value for _, value in blocks]
        if name in _LISTS:
            yield key, Items(key.event, None, None, values)
        elif any(one.tag for one in values):
            yield key, one_of(key, values)
        else:
            yield from blocks


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_hcl.language()))


def _parts(syntax: Syntax) -> list[Syntax]:
    return [one for one in syntax.named_children if not one.type.endswith(_PUNCTUATION)]


def _body(syntax: Syntax) -> list[Syntax]:
    return [one for body in _parts(syntax) if body.type == "body" for one in _parts(body)]


def _fault(syntax: Syntax) -> Syntax:
    """The first and innermost."""
    while child := next((one for one in syntax.children if one.has_error), None):
        syntax = child
    return syntax
