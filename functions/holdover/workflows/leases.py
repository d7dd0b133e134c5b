"""One worker at a time for each cluster and each group, and never none for long.

A worker takes a lease, queues a watchdog for the moment that the lease would run out, works, and
queues its own next turn. Each turn has a generation number, so repeated messages die out.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from threading import Lock

from msgspec.structs import replace

from holdover.adapters.aws.clients import AWS_ERRORS
from holdover.adapters.aws.queues import LONGEST_DELAY
from holdover.adapters.services import Services
from holdover.adapters.telemetry import logger
from holdover.model.records import Lease, Worker
from holdover.model.signals import Wake

LEASE_DURATIONS: dict[Worker, timedelta] = {
    "drain": timedelta(seconds=30),
    "handover": timedelta(minutes=1),
}
# The sweep starts turns that are too far off for SQS. It may be late, so they are set early.
_SWEEP_LEAD = timedelta(minutes=5)


class LeaseLostError(Exception):
    """Another worker has taken the lease, so this one must change nothing more."""


class Turn:
    """A lease while one worker holds it: `keep` renews it, and `end` releases it."""

    def __init__(self, services: Services, lease: Lease, *, took_over: bool) -> None:
        self._services, self._lease = services, lease
        self._lock = Lock()
        self._duration = LEASE_DURATIONS[lease.worker]
        self.took_over = took_over  # from a worker that never ended its turn

    def has_run_out(self) -> bool:
        held_until = self._lease.held_until
        return held_until is None or held_until <= self._services.clock.now()

    def set_duration(self, duration: timedelta) -> None:
        """How long the lease is to last from each renewal."""
        if duration < self._duration:  # the present watchdog would come too late
            runs_out = self._services.clock.now() + duration
            _watch(self._services, replace(self._lease, held_until=runs_out))
        self._duration = duration

    def keep(self) -> None:
        """Renews a lease that is running low, or that is too long for a new duration.

        Raises LeaseLostError after a takeover.
        """
        with self._lock:
            now, duration = self._services.clock.now(), self._duration
            left = (self._lease.held_until or now) - now
            if not duration * 2 / 3 <= left <= duration:
                self._change(lambda lease: replace(lease, held_until=now + duration))

    def take_news(self) -> bool:
        """Whether the worker has been woken since it last asked. It must then read everything."""
        stored = self._services.store.get(Lease, self._lease.id)
        if stored is None or stored.wake_at is None:
            return False
        with self._lock:
            self._change(lambda lease: replace(lease, wake_at=None))
        return True

    def end(self, wanted: datetime | None, *, queue: bool = True) -> None:
        now = self._services.clock.now()
        soon = wanted is not None and wanted - now <= LONGEST_DELAY
        wake_at = wanted if wanted is None or soon else wanted - _SWEEP_LEAD
        # `wake_at` is already set if news came during this turn.
        lease = self._change(
            lambda lease: replace(
                lease,
                generation=lease.generation + 1,
                held_until=None,
                wake_at=lease.wake_at or wake_at,
            )
        )
        if queue and lease.wake_at and lease.wake_at - now <= LONGEST_DELAY:
            _queue(self._services, lease, lease.wake_at - now)

    def _change(self, change: Callable[[Lease], Lease]) -> Lease:
        def if_still_held(lease: Lease) -> Lease:
            if lease.generation != self._lease.generation:
                raise LeaseLostError(lease.id)
            return change(lease)

        with self._services.clients.lease_guard.lifted():
            self._lease = self._services.store.update(self._lease, if_still_held)
        return self._lease


def take_turn(
    services: Services, worker: Worker, wake: Wake, work: Callable[[Turn], datetime | None]
) -> None:
    """Runs `work` unless another worker is at it. It returns when it wants to run next."""
    turn, before, lease = try_for(services, Lease(worker=worker, subject=wake.subject), wake)
    # The first news is watched too, since a worker can die before it has queued its watchdog.
    if turn or wake.generation == lease.generation or lease != before:
        _watch(services, lease)
    if turn is None:
        return
    try:
        with services.clients.lease_guard.guarded_by(turn.keep):
            wanted = work(turn)
        turn.end(wanted)
    except LeaseLostError:
        logger.warning("Another worker has taken over", lease=lease.id)


def will_look_again(services: Services, worker: Worker, subject: str) -> bool:
    """Whether a worker is at it and has been woken, so that it will read all that is stored now."""
    lease = services.store.get(Lease, Lease(worker=worker, subject=subject).id)
    held_until = lease.held_until if lease and lease.wake_at else None
    return held_until is not None and held_until > services.clock.now()


def wake_overdue(services: Services) -> None:
    """Starts the turns whose message was lost or never sent."""
    now = services.clock.now()
    for lease in services.store.all(Lease):
        due = lease.held_until or lease.wake_at
        if due and due < now:
            _queue(services, lease, timedelta(0))


def _watch(services: Services, lease: Lease) -> None:
    try:
        if lease.held_until:
            _queue(services, lease, lease.held_until - services.clock.now())
    except AWS_ERRORS:  # no reason not to work: the sweep watches too
        logger.exception("Cannot queue a watchdog", lease=lease.id)


def try_for(services: Services, blank: Lease, wake: Wake) -> tuple[Turn | None, Lease, Lease]:
    """The turn if it was won, and the lease before and after."""
    now = services.clock.now()
    before = blank

    def attempt(lease: Lease) -> Lease:
        nonlocal before
        before = lease
        if wake.generation is not None and wake.generation < lease.generation:
            return lease
        if lease.held_until and lease.held_until > now:
            is_news = wake.generation is None
            return replace(lease, wake_at=lease.wake_at or now) if is_news else lease
        until = now + LEASE_DURATIONS[blank.worker]
        return replace(lease, generation=lease.generation + 1, held_until=until, wake_at=None)

    with services.clients.lease_guard.lifted():
        lease = services.store.update(blank, attempt)
    turn = Turn(services, lease, took_over=before.held_until is not None)
    return turn if lease.generation > before.generation else None, before, lease


def _queue(services: Services, lease: Lease, delay: timedelta) -> None:
    wake = Wake(subject=lease.subject, generation=lease.generation)
    services.queues.send(lease.worker, wake, delay)
