"""`# holdover: ignore[rule]` for a line, and `# holdover: ignore-file[rule]` for a file."""

import re
from collections.abc import Collection

from holdover_cli.check.findings import Finding, Source
from holdover_cli.check.rules import BY_ID, Rule
from holdover_yaml.structs import suggestion

_COMMENT = re.compile(
    r"(?<!\S)(?:#|//|/\*)\s*holdover:\s*ignore(?P<file>-file)?(?:\s*\[(?P<ids>[^]]{0,999})])?"
)
_WHOLE_FILE = 0


def suppress(source: Source, everywhere: Collection[Rule]) -> None:
    ignored = {(_WHOLE_FILE, rule) for rule in everywhere}
    if "holdover:" in source.text and not source.skipped:
        ignored |= _read_comments(source)
    if ignored:
        source.keep(
            [
                found
                for found in source.findings
                if not ignored & {(_WHOLE_FILE, found.rule), (found.line, found.rule)}
            ]
        )


def _read_comments(source: Source) -> set[tuple[int, Rule]]:
    """A comment on a line of its own applies to the next line that is not a comment."""
    ignored: set[tuple[int, Rule]] = set()
    waiting: list[Rule] = []
    for number, line in enumerate(source.lines, 1):
        if comment := _COMMENT.search(line):
            rules = _rules(source, number, comment)
            if comment["file"]:
                ignored.update((_WHOLE_FILE, rule) for rule in rules)
            else:
                waiting += rules
        if line.strip() and not line.lstrip().startswith(("#", "//", "/*")):
            ignored.update((number, rule) for rule in waiting)
            waiting.clear()
    return ignored


def _rules(source: Source, line: int, comment: re.Match[str]) -> list[Rule]:
    ids = [one.strip() for one in (comment["ids"] or "").split(",")]
    for unknown in (one for one in ids if one not in BY_ID):
        problem = f"`{unknown}` is not a rule" if unknown else "This names no rule"
        hint = suggestion(unknown, BY_ID) if unknown else "write `# holdover: ignore[no-spot]`"
        problem, fix = f"{problem}, so nothing is suppressed.", hint[0].upper() + hint[1:]
        source.add(Finding(Rule.UNKNOWN_RULE, line, comment.start() + 1, problem, fix))
    return [BY_ID[one] for one in ids if one in BY_ID]
