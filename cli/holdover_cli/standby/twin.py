"""What the command prints."""

import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import yaml

Document = dict[str, Any]


class StandbyError(Exception):
    """No twin can be made. The message is for the user."""


class _Dumper(yaml.SafeDumper):
    """Writes YAML as a person would, with no aliases."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Go's readers take more for booleans and numbers than PyYAML does, such as y and 1e3.
        ambiguous = text.lower() in ("y", "n") or text[:1].isdigit()
        style = "|" if "\n" in text else "'" if ambiguous else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def _dump(documents: list[Any]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=1000)


@dataclass(frozen=True)
class Twin:
    """The manifests of a standby group, with notes on using them."""

    documents: list[Document]
    standby: str | None  # as a rung names it; a NodePool takes no rung
    notes: list[str]  # what a person must check or do
    dump: Callable[[list[Document]], str] = _dump

    def as_json(self) -> Document:
        rung = {"standby": self.standby} if self.standby else None
        return {"documents": self.documents, "notes": self.notes, "rung": rung}

    def as_text(self) -> str:
        lines = [
            line
            for note in self.notes
            for line in textwrap.wrap(
                note, 98, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
            )
        ]
        if self.standby:
            rung = _dump([[{"standby": self.standby}]]).strip()
            if "spot" in self.standby and "on-demand" not in self.standby:
                lines.append("holdover: ignore-file[no-spot]")  # whatever its name, it has none
            lines += ["Add this rung to the group's `fallback` in holdover.yaml:", f"  {rung}"]
        else:
            lines.append("A NodePool takes no `standby` rung: Karpenter falls back by weight.")
        return "\n".join([self.dump(self.documents), *(f"# {line}" for line in lines)])


def without(fields: Mapping[str, Any], *keys: str) -> Document:
    return {key: value for key, value in fields.items() if key not in keys}


def without_prefixes(fields: Mapping[str, Any], *prefixes: str) -> Document:
    return {key: value for key, value in fields.items() if not key.startswith(prefixes)}


def filled(fields: Mapping[str, Any]) -> Document:
    """Without the keys that say nothing. Zero and false do say something."""
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})}
