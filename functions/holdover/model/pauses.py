"""What `holdover pause` has stopped."""

from datetime import datetime

from msgspec import Struct

from holdover.model.records import Record


class Pause(Struct, frozen=True, kw_only=True):
    """A spell in observe mode that a person has asked for."""

    since: datetime
    reason: str = ""
    until: datetime | None = None
    reminded_at: datetime | None = None

    def holds(self, now: datetime) -> bool:
        return self.until is None or now < self.until


class Pauses(Record, frozen=True, kw_only=True):
    """One record, so that `react` has them all in its first read.

    It is deleted when none is left: a release that cannot read it takes all to be paused.
    """

    KIND = "pause"
    ID = "all"

    schema: int = 2
    everything: Pause | None = None
    groups: dict[str, Pause] = {}  # by key

    @property
    def by_scope(self) -> dict[str | None, Pause]:
        """None stands for everything."""
        whole: dict[str | None, Pause] = {None: self.everything} if self.everything else {}
        return whole | self.groups

    def in_force(self, now: datetime) -> "Pauses":
        """A pause ends on time, whether or not the sweep has removed it yet."""
        return self.replacing({key: one for key, one in self.by_scope.items() if one.holds(now)})

    def replacing(self, by_scope: dict[str | None, Pause]) -> "Pauses":
        groups = {key: one for key, one in by_scope.items() if key}
        return Pauses(revision=self.revision, everything=by_scope.get(None), groups=groups)
