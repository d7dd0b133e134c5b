"""A notice in the making, and the rule that some are sent only once."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from holdover.model.handovers import Handover, Trouble
from holdover.model.keys import group_name
from holdover.model.notices import Notice, Severity

_KEYS_KEPT = 40


class Message(Struct, frozen=True):
    """What a notice says. Empty lines are left out."""

    kind: str
    severity: Severity
    title: str
    lines: tuple[str, ...]
    once: str | None = None  # it is not sent again while the record has this key
    trouble: Trouble | None = None  # for a critical one, unless it tells of a loss that cannot end
    ends: tuple[Trouble, ...] = ()


class Forget(Struct, frozen=True):
    """Lets the messages whose key starts like this be sent again."""

    prefix: str


class Remember(Struct, frozen=True):
    """Keeps back the message with this key, because another has said the same."""

    key: str


Said = Iterable[Message | Forget | Remember]


def to_send(record: Handover, said: Said) -> tuple[list[Message], tuple[str, ...]]:
    """The messages that are news, and the record's keys once they are sent."""
    messages, keys = [], record.notified
    for one in said:
        if isinstance(one, Forget):
            keys = tuple(key for key in keys if not key.startswith(one.prefix))
        elif isinstance(one, Remember):
            keys = (*keys, one.key)[-_KEYS_KEPT:] if one.key not in keys else keys
        elif one.once not in keys:
            messages.append(one)
            keys = (*keys, one.once)[-_KEYS_KEPT:] if one.once else keys
    return messages, keys


def notice(record: Handover, message: Message, now: datetime) -> Notice:
    return Notice(
        at=now,
        kind=message.kind,
        severity=message.severity,
        title=f"{group_name(record.group)}: {message.title}",
        lines=tuple(filter(None, message.lines)),
        cluster=record.config.cluster,
        group=record.group,
        trouble=message.trouble and f"{record.group}/{message.trouble}",
        ends=tuple(f"{record.group}/{one}" for one in message.ends),
    )
