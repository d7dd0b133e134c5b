"""Shortens a drain worker's lease while a pod's last call is near.

A dead worker is replaced only when its lease runs out. The usual lease would take the whole grace
period of a pod that a budget, an annotation or a surge has kept until its last call.
"""

from datetime import datetime, timedelta

from holdover.model.clock import Clock
from holdover.workflows.drain.engine.node_drain import SLOWEST
from holdover.workflows.leases import LEASE_DURATIONS

_USUAL = LEASE_DURATIONS["drain"]
_BRIEF = timedelta(seconds=6)
_SLOW_ROUND = _BRIEF / 3


class LeaseDuration:
    """It stays as usual while rounds are slow, or a live worker would be replaced in each."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._slow_until = clock.now()

    def after_round(self, began: datetime, last_call: datetime | None) -> timedelta:
        now = self._clock.now()
        if now - began > _SLOW_ROUND:  # the next may be quick only because no node is due
            self._slow_until = now + _USUAL
        is_near = last_call is not None and last_call <= now + _USUAL + SLOWEST
        return _BRIEF if is_near and now >= self._slow_until else _USUAL
