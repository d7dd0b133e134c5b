"""What PagerDuty should know of a trouble, and what it has been told."""

from datetime import datetime, timedelta
from typing import Literal

from holdover.model.records import Record

# Longer than any queue keeps a notice, so that one which comes late is still known to be.
_KEPT_FOR = timedelta(days=30)

Standing = Literal["open", "resolved"]


class Incident(Record, frozen=True, kw_only=True):
    """It goes by the notices' own times, so they may come in any order, and any number of times."""

    KIND = "incident"

    schema: int = 2
    key: str
    triggered_at: datetime | None = None
    ended_at: datetime | None = None
    event: dict[str, object] = {}  # the latest trigger
    told: Standing | None = None  # None from before a send until after it, in case of a crash

    @property
    def id(self) -> str:
        return self.key

    @property
    def expires(self) -> datetime | None:
        latest = max(filter(None, (self.triggered_at, self.ended_at)), default=None)
        return latest and latest + _KEPT_FOR

    @property
    def standing(self) -> Standing:
        start, end = self.triggered_at, self.ended_at
        return "open" if start and not (end and end >= start) else "resolved"
