"""Shortens a drain worker's lease while a pod's last call is near.

A dead worker is replaced only when its lease runs out. The usual lease would take the whole grace
period of a pod that a budget, an annotation or a surge has kept until its last call.
"""

from datetime import datetime, timedelta

from holdover.model.clock import Clock
from holdover.workflows.drain.engine.node_drain import SLOWEST
from holdover.workflows.leases import LEASE_DURATIONS, Turn

_USUAL = LEASE_DURATIONS["drain"]
_BRIEF = timedelta(seconds=6)
_SLOW_ROUND = _BRIEF / 3
# A shorter lease needs a new watchdog. If SQS hangs, sending it must not outlast the last call.
_TO_SHORTEN = timedelta(seconds=15)


class LeaseDuration:
    """It stays as usual while rounds are slow, or a live worker would be replaced in each."""

    def __init__(self, turn: Turn, clock: Clock) -> None:
        self._turn, self._clock = turn, clock
        self._slow_until = clock.now()

    def adjust_after_round(self, began: datetime, last_call: datetime | None) -> None:
        now = self._clock.now()
        if now - began > _SLOW_ROUND:  # the next few may be quick only because no node is due
            self._slow_until = now + 2 * SLOWEST
        if last_call is None or last_call - now > _USUAL + SLOWEST or now < self._slow_until:
            self._turn.set_duration(_USUAL)
        elif last_call - now > _TO_SHORTEN:
            self._turn.set_duration(_BRIEF)
