"""Writes resources as `terraform fmt` would."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from holdover_cli.standby.twin import Document

_BARE_KEY = re.compile(r"(?!(for|null|true|false)$)[A-Za-z_][\w-]*", re.ASCII)


class Block(dict[str, Any]):
    """A nested block. A plain dict is a map, and a list of these is a repeated block."""


class Code(str):
    """An expression of Holdover's own. Any other string is text, whatever it holds."""

    __slots__ = ()


def dump(documents: list[Document]) -> str:
    """Of documents in the shape of Terraform's JSON syntax."""
    return "\n".join(
        "\n".join(_block(f'resource "{kind}" "{name}"', body)) + "\n"
        for document in documents
        for kind, resources in document["resource"].items()
        for name, body in resources.items()
    )


def _block(header: str, body: Document) -> Iterator[str]:
    nested = {key: blocks for key, value in body.items() if (blocks := _blocks_in(value))}
    parts = [list(_attributes({key: body[key] for key in body if key not in nested}))]
    parts += (list(_block(key, one)) for key, blocks in nested.items() for one in blocks)
    yield f"{header} {{"
    for place, part in enumerate(filter(None, parts)):
        yield from [""] * bool(place)
        yield from (f"  {line}".rstrip() for line in part)
    yield "}"


def _blocks_in(value: Any) -> list[Block]:
    return [one for one in (value if isinstance(value, list) else [value]) if type(one) is Block]


def _attributes(fields: Document) -> Iterator[str]:
    """The signs of neighbouring lines are aligned, and a map ends such a run."""
    pairs = [(key if _BARE_KEY.fullmatch(key) else _value(key), fields[key]) for key in fields]
    for is_map, some in groupby(pairs, lambda pair: isinstance(pair[1], dict)):
        run = list(some)
        width = max(len(key) for key, _ in run)
        for key, value in run:
            if is_map:
                yield from (f"{key} = {{", *(f"  {line}" for line in _attributes(value)), "}")
            else:
                yield f"{key:{width}} = {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, Code):
        return value
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("${", "$${").replace("%{", "%%{")
