"""The drain worker: looks after all of one cluster's drains while it holds the lease.

While the table is down there is no lease to hold, and it goes on with only the drains that cannot
wait. docs/alarms.md gives the reasons.
"""

from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from threading import Lock

from holdover.adapters.aws.clients import AWS_ERRORS
from holdover.adapters.kube.api import CONNECTIONS, KubeError
from holdover.adapters.services import Services
from holdover.adapters.store import ConflictError
from holdover.adapters.telemetry import logger, measure
from holdover.decisions.drain.orders import PLANNED
from holdover.decisions.drain.progress import pods_lost
from holdover.model.clock import earliest
from holdover.model.drains import Drain
from holdover.model.signals import QueuedDrains, Wake
from holdover.workflows.drain.confirm import Confirmer
from holdover.workflows.drain.engine.node_drain import SLOWEST
from holdover.workflows.drain.hooks import HookKeeper
from holdover.workflows.drain.lease_duration import LeaseDuration
from holdover.workflows.drain.nodes import QUICKEST, NodeKeeper, retry_pause
from holdover.workflows.drain.records import RETURNS_WITHIN, TABLE_ERRORS, DrainRecords
from holdover.workflows.drain.reports import Reporter
from holdover.workflows.leases import LeaseLostError, Turn, take_turn, will_look_again

_NEW_DRAINS_SEEN_WITHIN = timedelta(seconds=2)
_LONGEST_ROUND = timedelta(seconds=30)


def drain_cluster(services: Services, message: Wake | QueuedDrains, until: datetime) -> None:
    if isinstance(message, Wake):
        wake, queued = message, QueuedDrains(cluster=message.subject, drains=(), stored=True)
    else:
        wake, queued = Wake(subject=message.cluster), message
    if services.config.cluster(wake.subject) is None:
        take_turn(services, "drain", wake, lambda _: None)  # so that the sweep stops asking
        return
    services.follow_pause(paused=queued.paused, groups=queued.paused_groups)
    with ThreadPoolExecutor(CONNECTIONS) as threads:
        _Worker(services, queued, threads, until).run(wake)


class _Worker:
    """One invocation's work on one cluster, with the table or without it."""

    def __init__(
        self, services: Services, queued: QueuedDrains, threads: Executor, until: datetime
    ) -> None:
        self._services, self._threads, self._until = services, threads, until
        self._records = DrainRecords(services, queued)
        self._only_reports = not queued.stored and all(one.finished_at for one in queued.drains)
        self._repeats_table = queued.stored and bool(queued.drains)
        self._confirmer = Confirmer(services, self._records)
        self._nodes = NodeKeeper(services, queued.cluster, threads, self._confirmer.instances)
        self._hooks = HookKeeper(services)
        self._reporter = Reporter(services, threads, on_write=self._records.read_all_next)
        self._wanted: dict[str, datetime | None] = {}  # when each open drain next needs a look
        self._turn: Turn | None = None
        self._lock = Lock()
        self._closes_from = services.clock.now()

    def run(self, wake: Wake) -> None:
        while True:
            try:
                self._work_with_table(wake)
                return
            except TABLE_ERRORS as error:
                self._records.fail(error)
            self._repeats_table = False
            if not self._go_on_without_table():
                return
            wake = Wake(subject=wake.subject)  # its own generation has gone stale

    def _work_with_table(self, wake: Wake) -> None:
        if self._repeats_table and will_look_again(self._services, "drain", wake.subject):
            return
        self._records.catch_up()
        if self._turn:  # from before the outage
            with suppress(LeaseLostError):
                self._turn.end(None, queue=False)
        if self._only_reports:  # others are on their way, and belong in the same summary
            self._services.queues.send("drain", wake, RETURNS_WITHIN)
        else:
            take_turn(self._services, "drain", wake, self._work_turn)

    def _work_turn(self, turn: Turn) -> datetime | None:
        """Stays while there is work within seconds. Returns when it is next needed."""
        self._turn, lease_duration = turn, LeaseDuration(turn, self._services.clock)
        self._records.read_all_next()
        if turn.took_over:  # the last worker may have left an outcome in the queue
            self._closes_from = self._services.clock.now() + RETURNS_WITHIN + SLOWEST
        with self._services.clients.lease_guard.guarded_by(partial(self._keep, turn)):
            try:
                while True:
                    self._keep(turn)
                    began = self._services.clock.now()
                    wanted = self._round(turn)
                    lease_duration.adjust_after_round(began, self._nodes.last_call)
                    if not self._wait_for(wanted):
                        return wanted
            except LeaseLostError:
                self._threads.shutdown(cancel_futures=True)  # while the lease is still checked
                raise

    def _keep(self, turn: Turn) -> None:
        """If the table goes in mid-round, the round goes on for as long as the lease lasts."""
        with self._lock:
            if not self._records.failure:
                with self._records.asking():
                    turn.keep()
        if turn.has_run_out():
            self._records.raise_failure()

    def _go_on_without_table(self) -> bool:
        """Returns True when it is time to ask again, and False once the work is handed on."""
        while True:
            _, wanted = self._advance(self._records.pressing())
            if not self._wait_for(wanted):
                now = self._services.clock.now()
                delay = min(wanted - now, RETURNS_WITHIN) if wanted else RETURNS_WITHIN
                self._records.hand_on(delay)
                return False
            if self._records.is_worth_asking:
                return True

    def _wait_for(self, wanted: datetime | None) -> bool:
        """False if the next round is left to another invocation. Events would not reach that."""
        now = self._services.clock.now()
        if now >= self._until:
            if wanted is None or wanted > now:  # pods that wait matter more
                self._nodes.post_events(min(now + SLOWEST, self._until + _LONGEST_ROUND))
            return False
        if self._nodes.has_unsent_events and (wanted is None or wanted > now):
            return True
        if wanted is None or wanted - now > SLOWEST:
            return False
        self._services.clock.sleep(min(wanted - now, _NEW_DRAINS_SEEN_WITHIN))
        return True

    def _round(self, turn: Turn) -> datetime | None:
        self._records.raise_failure()
        soon = self._services.clock.now() + SLOWEST
        busy = [key for key, wanted in self._wanted.items() if wanted and wanted <= soon]
        stored = self._records.read(busy, turn.take_news)
        before = [drain for drain in stored if not drain.closed_at]
        after, wanted = self._advance(before)
        self._records.raise_failure()
        self._wake_handovers(before, after)
        closed = [drain for drain in stored if drain.closed_at]
        return earliest(wanted, self._reporter.report([*after, *closed]))

    def _advance(self, drains: list[Drain]) -> tuple[list[Drain], datetime | None]:
        drains = self._confirmer.confirm(drains)
        self._nodes.advance(drains)
        settled = list(self._threads.map(self._settle, drains))
        self._wanted = {drain.id: wanted for drain, wanted in settled}
        return [drain for drain, _ in settled], earliest(*self._wanted.values())

    def _wake_handovers(self, before: list[Drain], after: list[Drain]) -> None:
        """They would find out by themselves, but a job or a paid-for node is waiting."""
        config = self._services.config
        groups = {
            new.group
            for old, new in zip(before, after, strict=True)
            if new.group and new.phase != old.phase and (listed := config.group(new.group))
            if (listed.gang and new.phase == "draining")
            or (new.phase == "drained" and new.cause in PLANNED)
        }
        try:
            for group in groups:
                self._services.queues.wake("handover", group)
        except AWS_ERRORS:
            logger.exception("Cannot wake a handover")

    def _settle(self, drain: Drain) -> tuple[Drain, datetime | None]:
        """Stores what came of this round. Returns the record, and when it next needs a look."""
        now = self._services.clock.now()
        try:
            after, wanted = self._nodes.outcome(drain, stays=now < self._until - _LONGEST_ROUND)
        except KubeError:  # the hook is served all the same
            logger.exception("Cannot settle a drain yet", node=drain.node)
            after, wanted = drain, now + retry_pause(drain)
        if after.closed_at and drain.phase == "draining" and now < self._closes_from:
            return drain, now + SLOWEST
        after, heartbeat = self._hooks.serve(after)
        try:
            after = drain if after == drain else self._records.put(after)
        except ConflictError:  # news came meanwhile, and the next round reads it
            return drain, now + QUICKEST
        except AWS_ERRORS:
            logger.exception("Cannot store a drain yet", node=drain.node)
            return drain, earliest(wanted, now + SLOWEST)
        if (after.phase, after.ending) != (drain.phase, drain.ending):
            logger.info("Drain", node=after.node, phase=after.phase, ending=after.ending)
        if after.closed_at:
            self._nodes.forget(after)
            # By the deployed mode, so that a forgotten pause raises the alarm too.
            acts = not self._services.deployed_config.observes(after.group)
            if acts and (lost := pods_lost(after)):
                measure("PodsKilled", lost)
        return after, earliest(wanted, heartbeat)
