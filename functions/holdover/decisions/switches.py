"""A field that Holdover sets on somebody's object, and sets back only if nobody else has since."""

from dataclasses import dataclass
from typing import Any

from msgspec import field

from holdover.decisions.drain.marks import Patch
from holdover.model.kube import Metadata, Shape

FIELD_MANAGER = "holdover"


class _Writer(Shape, frozen=True):
    manager: str = ""
    fields: dict[str, Any] = field(name="fieldsV1", default_factory=dict)


class _Metadata(Metadata, frozen=True):
    managed_fields: tuple[_Writer, ...] = ()


class Switchable(Shape, frozen=True):
    """An object of any kind, with the record of who last wrote each of its fields."""

    metadata: _Metadata
    spec: dict[str, Any] = {}


@dataclass(frozen=True, kw_only=True)
class Switch:
    """The field, its two values, and the annotation that is written together with it."""

    field: str  # as in `spec.suspend`
    on: object
    off: object
    mark: str

    def is_on(self, found: Switchable) -> bool:
        return bool(_at({"spec": found.spec}, self._path) == self.on)

    def is_marked(self, found: Switchable) -> bool:
        return self.mark in found.metadata.annotations

    def is_holdovers(self, found: Switchable) -> bool:
        """The mark outlives a person's turning it off and on. The field's manager does not."""
        others = (one for one in found.metadata.managed_fields if one.manager != FIELD_MANAGER)
        path = [f"f:{key}" for key in self._path]
        is_shared = any(_at(one.fields, path) is not None for one in others)
        return self.is_on(found) and self.is_marked(found) and not is_shared

    def turned_on(self, found: Switchable, note: str = "true") -> Patch:
        return self._marked(found, note) | self._set(self.on)

    def turned_off(self, found: Switchable) -> Patch | None:
        """Only lifts the mark, unless it is Holdover that has it on."""
        if not self.is_marked(found):
            return None
        return self._marked(found, None) | (self._set(self.off) if self.is_holdovers(found) else {})

    @property
    def _path(self) -> list[str]:
        return self.field.split(".")

    def _set(self, value: object) -> Patch:
        *parents, last = self._path
        patch: Patch = {last: value}
        for key in reversed(parents):
            patch = {key: patch}
        return patch

    def _marked(self, found: Switchable, note: str | None) -> Patch:
        metadata = found.metadata
        preconditions = {"uid": metadata.uid, "resourceVersion": metadata.resource_version}
        return {"metadata": {**preconditions, "annotations": {self.mark: note}}}


def _at(tree: Any, path: list[str]) -> Any:
    for key in path:
        tree = (tree or {}).get(key)
    return tree
