"""The secrets of Slack and PagerDuty, kept for a few minutes while the function is warm."""

from datetime import datetime, timedelta

from holdover.adapters.aws.clients import Clients
from holdover.model.clock import Clock

_KEPT_FOR = timedelta(minutes=5)


class Secrets:
    """A cache in front of Secrets Manager."""

    def __init__(self, clients: Clients, clock: Clock) -> None:
        self._clients, self._clock = clients, clock
        self._read: dict[str, tuple[datetime, str]] = {}

    def value(self, name: str) -> str:
        at, value = self._read.get(name, (None, ""))
        return value if at and self._clock.now() - at < _KEPT_FOR else self.fresh(name)

    def fresh(self, name: str) -> str:
        value = self._clients.secret(name).strip()
        self._read[name] = self._clock.now(), value
        return value
