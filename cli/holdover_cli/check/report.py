"""The results, for people and as JSON."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer import style

from holdover.decisions.notices.wording import count
from holdover_cli.check.findings import Finding, Source
from holdover_cli.output import printable

Fixed = list[tuple[Path, Finding]]

_COLOURS = {"error": "red", "warning": "yellow"}
# A webhook's path, and a routing key.
_SECRET = re.compile(r"(?<=://)[^\s\"']+|\b[0-9A-Za-z]{32}\b(?<![A-Za-z]{32})")
_WIDEST = 160


def as_json(sources: list[Source], fixed: Fixed) -> dict[str, Any]:
    skipped = {str(source.path): source.skipped for source in sources if source.skipped}
    return {
        "findings": [_entry(one.path, found) for one in sources for found in one.findings],
        "fixed": [_entry(path, found) for path, found in fixed],
        "checked": [str(source.path) for source in sources if _was_checked(source)],
        "skipped": list(skipped),
        "skipReasons": skipped,
    }


def as_text(sources: list[Source], fixed: Fixed) -> Iterator[str]:
    for source in sources:
        for finding in source.findings:
            yield from _finding(source, finding)
    for path, finding in fixed:
        correction = finding.edit.text if finding.edit else ""
        yield printable(f"{path}:{finding.line}: fixed: wrote `{correction}` [{finding.rule.id}]")
    for source in sources:
        if source.skipped:
            yield printable(f"{source.path}: skipped: {source.skipped}")
    yield _summary(sources, len(fixed))


def without_secrets(text: str) -> str:
    return _SECRET.sub(lambda found: "*" * len(found[0]), text)


def _was_checked(source: Source) -> bool:
    return not (source.skipped or source.unreadable)


def _entry(path: Path, finding: Finding) -> dict[str, Any]:
    return {
        "file": str(path),
        "line": finding.line,
        "column": finding.column,
        "rule": finding.rule.id,
        "severity": finding.rule.severity,
        "message": without_secrets(finding.message),
        "fixable": finding.edit is not None,
    }


def _finding(source: Source, finding: Finding) -> Iterator[str]:
    rule, colour = finding.rule, _COLOURS[finding.rule.severity]
    place = printable(f"{source.path}:{finding.line}:{finding.column}:")
    label = style(f"{rule.severity}[{rule.id}]", fg=colour, bold=True)
    yield f"{style(place, bold=True)} {label} {printable(without_secrets(finding.problem))}"
    line, column = source.line(finding.line), finding.column - 1
    start = max(0, column - 20) if len(line) > _WIDEST else 0  # JSON may be all on one line
    if shown := printable(without_secrets(line[start : start + _WIDEST])).rstrip():
        yield f"{finding.line:>6} | {shown}"
        if width := min(finding.width, len(shown) - (column - start)):
            yield f"{'':>6} | {' ' * (column - start)}{style('^' * width, fg=colour)}"
    if finding.fix:
        yield f"{'':>6} = {printable(finding.fix)}"
    yield ""


def _summary(sources: list[Source], fixed: int) -> str:
    findings = [finding for source in sources for finding in source.findings]
    counts = Counter(finding.rule.severity for finding in findings)
    checked, skipped = sum(map(_was_checked, sources)), sum(bool(one.skipped) for one in sources)
    if not (checked or findings):
        why = f"skipped {count(skipped, 'file')}" if skipped else "found no YAML, JSON or Terraform"
        return f"No file was checked: {why}."
    parts = [f"Checked {count(checked, 'file')}" + f" and skipped {skipped}" * bool(skipped)]
    parts.append(f": {count(counts['error'], 'error')}, {count(counts['warning'], 'warning')}")
    if fixed:
        parts.append(f", {fixed} fixed")
    if fixable := sum(finding.edit is not None for finding in findings):
        parts.append(f". --fix would correct {fixable}")
    return "".join(parts) + "."
