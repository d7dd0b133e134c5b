"""What people are told. A notice waits in the outbox until SNS has taken it."""

from datetime import datetime
from hashlib import sha256

from holdover.model.config import Mode, Severity
from holdover.model.keys import group_name
from holdover.model.records import Record

__all__ = ["Notice", "Severity"]


class Notice(Record, frozen=True, kw_only=True):
    """A message for people, which is sent to SNS and from there to Slack."""

    KIND = "outbox"

    at: datetime
    kind: str
    severity: Severity
    title: str
    lines: tuple[str, ...]
    cluster: str
    group: str | None = None  # its key
    mode: Mode = "act"
    trouble: str | None = None  # what it is about, if that can end; unique within the stack
    ends: tuple[str, ...] = ()  # the troubles that are over
    # Added as it is published:
    account: str = ""
    region: str = ""
    stack: str = ""
    incident: str = ""
    next_command: str = ""

    @property
    def group_name(self) -> str | None:
        return self.group and group_name(self.group)

    @property
    def id(self) -> str:
        content = "\n".join((self.cluster, self.kind, self.title, *self.lines))
        return f"{self.at.isoformat()}/{sha256(content.encode()).hexdigest()[:12]}"
