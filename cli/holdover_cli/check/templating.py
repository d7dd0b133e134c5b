"""Tells a template that is not yet YAML from a broken file whose strings hold braces."""

import re
from collections.abc import Iterator
from contextlib import suppress

import yaml

_OPENERS = "{{", "{%", "%{", "${"
# The last is an expression of Terraform's, where a plain `${NAME}` would have been read.
_MARKER = r"""(\{\{(?!resolve:)|\{%|%\{|\$\{[^{}"']*+(?:["'{]|$))"""
_ANYWHERE = re.compile(rf"[^#]*{_MARKER}|\s*\$\{{")
# Further into a value, braces are plain text, and cannot have broken a later line.
_AS_STRUCTURE = re.compile(rf"([\s-]*|[^#]*: +\[?){_MARKER}|\s*\$\{{")
_QUOTED = re.compile(r"""(?<![^\s\[{,])("(\\.|[^"\\])*+"?|'[^']*+'?)""")
_LONGEST_LINE = 2000  # past the fault, the limit on nesting has not been applied


def is_template(lines: list[str]) -> bool:
    """`lines` end with the one where parsing failed."""
    if not any(map(_ANYWHERE.match, lines)):
        return False
    text = "\n".join([*lines[:-1], lines[-1][:_LONGEST_LINE]])
    last_line = text.rfind("\n")
    kept, position = [], 0
    for start, end in _strings(text):
        if not (end > last_line and _is_cut_short(text[start:end])):
            kept += [text[position:start], '""', "\n" * text.count("\n", start, end)]
            position = end
    *earlier, last = "".join([*kept, text[position:]]).split("\n")
    return bool(_ANYWHERE.match(last)) or any(map(_AS_STRUCTURE.match, earlier))


def _strings(text: str) -> Iterator[tuple[int, int]]:
    """The spans of quoted strings and block scalars."""
    scanned = 0
    with suppress(yaml.YAMLError):  # the caller reports it
        for token in yaml.scan(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            scanned = token.end_mark.index
            if isinstance(token, yaml.ScalarToken) and token.style:
                yield token.start_mark.index, scanned
    # The scanner reads ahead, and loses its last tokens when it fails.
    yield from (match.span() for match in _QUOTED.finditer(text, scanned))


def _is_cut_short(string: str) -> bool:
    """By a quote within a template's expression, as in `"{{ include "name" . }}"`."""
    return string[0] in "\"'" and max(map(string.rfind, _OPENERS)) > string.rfind("}")
