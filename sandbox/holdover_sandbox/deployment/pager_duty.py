"""PagerDuty's Events API v2, with its documented limits."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from holdover.model.clock import Clock
from holdover_sandbox.loopback import Reply, serve_posts

ROUTING_KEY = "made0up0" * 4
_PATH = "/v2/enqueue"
_MOST_BYTES = 512 * 1024
_A_MINUTE = 120


class _Payload(Struct):
    """What a trigger must say."""

    summary: Annotated[str, Meta(min_length=1, max_length=1024)]
    source: Annotated[str, Meta(min_length=1)]
    severity: Literal["critical", "error", "warning", "info"]


class _Event(Struct):
    """What the API accepts."""

    routing_key: Annotated[str, Meta(min_length=32, max_length=32)]
    event_action: Literal["trigger", "acknowledge", "resolve"]
    dedup_key: Annotated[str, Meta(max_length=255)] = ""
    payload: _Payload | None = None

    def __post_init__(self) -> None:
        if not (self.payload if self.event_action == "trigger" else self.dedup_key):
            raise ValueError("a trigger needs a payload, and any other event a dedup_key")


@dataclass
class Incident:
    """One alert, from its first trigger on."""

    key: str
    summary: str
    opened_at: datetime
    resolved_at: datetime | None = None


class PagerDuty:
    """One service. `refusals` holds the reason for each 400."""

    def __init__(self, clock: Clock) -> None:
        self.incidents: list[Incident] = []
        self.refusals: list[str] = []
        self._clock = clock
        self._latest: deque[datetime] = deque(maxlen=_A_MINUTE)

    @contextmanager
    def serve(self) -> Iterator[str]:
        """Yields what Holdover's secret should hold."""
        with serve_posts(self._answer) as url:
            yield f"{ROUTING_KEY} {url}{_PATH}"

    def figures(self) -> dict[str, int]:
        unresolved = sum(one.resolved_at is None for one in self.incidents)
        return {"incidents": len(self.incidents), "incidentsOpen": unresolved}

    def _answer(self, path: str, body: bytes) -> Reply:
        now = self._clock.now()
        if path != _PATH:
            return Reply(404, "Not Found")
        if len(self._latest) == _A_MINUTE and now - self._latest[0] < timedelta(minutes=1):
            return Reply(429, "Requests for this service are arriving too quickly.")
        self._latest.append(now)
        try:
            event = msgspec.json.decode(body, type=_Event)
        except msgspec.DecodeError as error:
            return self._refuse(str(error))
        if len(body) > _MOST_BYTES or event.routing_key != ROUTING_KEY:
            return self._refuse("it is too large, or has another routing key")
        self._take(event, now)
        return Reply(202, '{"status": "success", "message": "Event processed"}')

    def _refuse(self, reason: str) -> Reply:
        self.refusals.append(reason)
        return Reply(400, '{"status": "invalid event", "message": "Event object is invalid"}')

    def _take(self, event: _Event, now: datetime) -> None:
        """A trigger joins the open alert of its key. A resolve without one is dropped."""
        alike = (one for one in self.incidents if one.key == event.dedup_key and one.key)
        standing = next((one for one in alike if one.resolved_at is None), None)
        if event.event_action == "trigger" and event.payload and not standing:
            self.incidents.append(Incident(event.dedup_key, event.payload.summary, now))
        elif event.event_action == "resolve" and standing:
            standing.resolved_at = now
