"""A file under check, and what is found in it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from holdover_cli.check.rules import Rule
from holdover_yaml.nodes import Node, Scalar


@dataclass(frozen=True, order=True)
class Edit:
    """A replacement for one span of a file's text."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Finding:
    """One mistake, with its place in the file and its fix."""

    rule: Rule
    line: int
    column: int
    problem: str  # with its consequence
    fix: str
    width: int = 0
    edit: Edit | None = None

    @property
    def message(self) -> str:
        return f"{self.problem} {self.fix}".strip()


class Mark(Struct, frozen=True):
    """A place in a file's UTF-8, worked out only if it is asked for. All count from 0."""

    encoded: bytes
    offset: int

    @property
    def line(self) -> int:
        return self.encoded.count(b"\n", 0, self.offset)

    @property
    def column(self) -> int:
        start = self.encoded.rfind(b"\n", 0, self.offset) + 1
        return len(self.encoded[start : self.offset].decode())

    @property
    def index(self) -> int:
        return len(self.encoded[: self.offset].decode())


class Origin(Struct, frozen=True):
    """Stands for the YAML parser's event in a node that a reference may carry to another file."""

    source: "Source"
    start_mark: Mark
    end_mark: Mark
    style: str  # its quote, if it has one
    fixable: bool


@dataclass(eq=False)
class Source:
    """One file's text, and the findings in it so far."""

    path: Path
    content: bytes = b""
    text: str = ""
    skipped: str | None = None  # the reason
    unreadable: bool = False
    _found: dict[tuple[int, int, Rule, str], Finding] = field(default_factory=dict)

    @cached_property
    def lines(self) -> list[str]:
        # As YAML counts them: the other breaks that Python knows are not allowed in a file.
        return self.text.splitlines()

    @property
    def findings(self) -> list[Finding]:
        return sorted(self._found.values(), key=lambda found: (found.line, found.column))

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    def holding(self, node: Node) -> "Source":
        """The file in which a node that was reached from this one is written."""
        return node.event.source if isinstance(node.event, Origin) else self

    def report(
        self, rule: Rule, at: Node, problem: str, fix: str, correction: str | None = None
    ) -> None:
        """`correction` is text that `--fix` may put in place of the scalar's."""
        width, edit, source = 0, None, self.holding(at)
        if isinstance(at.event, Origin) and not at.event.fixable:
            correction = None
        if isinstance(at, Scalar):
            start, end = at.span
            width = end - start
            quote = 0 if at.plain else 1
            # Not so with a tag, an anchor, an escape or a folded line, which stay as they are.
            if correction and source.text[start + quote : end - quote] == at.text:
                edit = Edit(start + quote, end - quote, correction)
        source.add(Finding(rule, at.line, at.column, problem, fix, width, edit))

    def add(self, finding: Finding) -> None:
        """An alias leads to one place many times. It is reported once, and fixed if all agree."""
        place = finding.line, finding.column, finding.rule, "" if finding.width else finding.problem
        first = self._found.setdefault(place, finding)
        if first.edit != finding.edit:
            self._found[place] = replace(first, edit=None)

    def keep(self, findings: list[Finding]) -> None:
        self._found.clear()
        for finding in findings:
            self.add(finding)
