"""Empties many nodes together, a round at a time.

It polls, quickly while pods move and slowly while they do not. Each round starts from what the
cluster says, so there is no watch to expire and nothing to recover after a crash.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import compress
from typing import TypeVar

from holdover.adapters.kube.api import KubeError
from holdover.adapters.kube.cluster import Cluster
from holdover.decisions.drain.marks import Author
from holdover.model.clock import Clock
from holdover.model.kube import Pod
from holdover.workflows.drain.engine import events, evictions, worker_groups
from holdover.workflows.drain.engine.inspection import Inspector
from holdover.workflows.drain.engine.marking import Marker
from holdover.workflows.drain.engine.node_drain import NodeDrain
from holdover.workflows.drain.engine.remaining_pods import RemainingPods
from holdover.workflows.drain.engine.surging import Surger

T = TypeVar("T")

# However many the nodes or slow the server, a round must end well within the worker's lease, and
# act on lists and grace periods that are fresh. What a step has no time for waits a round.
_STEP = timedelta(seconds=3)
_EVICTING = timedelta(seconds=8)
_BATCH = 32
_PAUSE_PER_POD = timedelta(milliseconds=2)
_PRESSING = timedelta(minutes=2)
_AT_ONCE = datetime.min.replace(tzinfo=UTC)


class Drainer:
    """Runs rounds: each cordons the due nodes, lists their pods, and evicts those that may go."""

    def __init__(
        self,
        cluster: Cluster,
        clock: Clock,
        threads: Executor,
        *,
        author: Author = "holdover",
        quickest: timedelta = timedelta(milliseconds=50),
    ) -> None:
        self._cluster, self._clock, self._threads = cluster, clock, threads
        self._quickest = quickest
        inspector = Inspector(cluster)
        self._marker = Marker(cluster, clock, author)
        self._remaining = RemainingPods(cluster, clock, inspector)
        self._evictor = evictions.Evictor(cluster, inspector)
        self._surger = Surger(cluster, clock)
        self._behind = False
        self._news: list[events.Event] = []

    def advance(self, drains: Sequence[NodeDrain]) -> None:
        """One round. The nodes that it has no time for stay due, and go first in the next."""
        now = self._clock.now()
        due = sorted((one for one in drains if one.is_due(now)), key=partial(_priority, now=now))
        phases, until = [drain.phase for drain in due], now + _STEP
        served = self._serve_all(due, drains, until) if self._cordon_all(due, until) else []
        self._behind = len(served) < len(due)
        emptying = [one for one in served if one.phase == "draining" and not one.error]
        self._remaining.mark_drained(emptying)
        now = self._clock.now()
        # Long lists take the server time that it could spend on the pods themselves.
        pause = min(_PAUSE_PER_POD * sum(len(one.verdicts) for one in drains), timedelta(seconds=1))
        for drain in served:
            drain.plan_next_look(now, max(self._quickest, pause))
        for drain, phase in zip(due, phases, strict=True):
            self._news += events.new_events(drain, phase, now)
        if not self._behind:
            self._news = self._until(now + _STEP, lambda one: one.post(self._cluster), self._news)

    def _cordon_all(self, due: list[NodeDrain], until: datetime) -> bool:
        """Before any pod goes, so that none moves twice. False if time ran out."""
        if len(due) <= _BATCH:  # a batch's nodes are all looked at before it evicts
            return True
        now = self._clock.now()
        return not self._until(until, self._mark, [one for one in due if one.awaits_cordon(now)])

    def _mark(self, drain: NodeDrain) -> None:
        try:
            self._marker.mark(drain)
        except KubeError as error:
            drain.error, drain.node_read_at = str(error), None

    def _serve_all(
        self, due: list[NodeDrain], drains: Sequence[NodeDrain], until: datetime
    ) -> list[NodeDrain]:
        """Returns those that it got through."""
        for first in range(0, len(due), _BATCH):
            batch = due[first : first + _BATCH]
            if first and self._clock.now() >= until:
                return due[:first]
            if not self._serve(batch, drains):
                for drain in batch:
                    drain.next_look = self._clock.now()
                return due[:first]
        return due

    def _serve(self, batch: list[NodeDrain], drains: Sequence[NodeDrain]) -> bool:
        """False if time ran out before every pod had been asked once."""
        looks = zip(batch, self._threads.map(self._look, batch), strict=True)
        found = [(drain, pods) for drain, pods in looks if pods is not None]
        self._annotate(found)
        self._surge([drain for drain, _ in found], drains)
        sets = worker_groups.by_set(drain for drain, _ in found)
        self._until(
            self._clock.now() + _STEP, partial(worker_groups.take_turns, self._cluster), sets
        )
        waves = evictions.waves(drain for drain, _ in found if drain.phase == "draining")
        unasked = []
        for wave in waves:
            self._evictor.give_way(wave, drains)
            until = self._clock.now() + _EVICTING / len(waves)
            unasked += self._until(until, self._evictor.work_through, evictions.queues(wave))
        return all(map(evictions.is_retry, unasked))

    def _look(self, drain: NodeDrain) -> list[Pod] | None:
        """Marks the node, and returns its pods; None if it is gone or cannot be seen."""
        drain.error = None
        try:
            policy = self._marker.mark(drain)
            pods = self._remaining.list_pods(drain, policy) if policy else None
            if pods and drain.cordoned_at is None:
                self._marker.put_back(drain, pods)
        except KubeError as error:
            drain.error, drain.node_read_at = str(error), None
            return None
        if policy and policy.other_drainer and not drain.stepped_in and drain.wants_evictions():
            drain.stepped_in = True  # so the node is cordoned first, or its pods would come back
            return self._look(drain)
        return pods

    def _surge(self, batch: list[NodeDrain], drains: Sequence[NodeDrain]) -> None:
        if due := self._surger.by_deployment(batch):
            pods = sum(len(drain.verdicts) for drain in drains)
            self._until(
                self._clock.now() + _STEP, lambda one: self._surger.advance(*one, pods), due
            )

    def _annotate(self, found: Iterable[tuple[NodeDrain, list[Pod]]]) -> None:
        """While nodes wait their turn, a pod that is about to be evicted goes without."""
        wanted = [
            (drain, pod)
            for drain, pods in found
            if not (self._behind and drain.wants_evictions())
            for pod in pods
            if drain.must_annotate(pod)
        ]
        self._until(self._clock.now() + _STEP, lambda pair: self._marker.annotate(*pair), wanted)

    def _until(self, until: datetime, task: Callable[[T], None], items: Sequence[T]) -> list[T]:
        """Runs the task on the items together. Returns those that it had no time to start."""

        def is_late(item: T) -> bool:
            if self._clock.now() >= until:
                return True
            task(item)
            return False

        return list(compress(items, self._threads.map(is_late, items)))


def _priority(drain: NodeDrain, now: datetime) -> tuple[bool, datetime, datetime]:
    """Nodes that end within minutes go first, and then those that have waited longest."""
    return drain.ends_at - now > _PRESSING, drain.next_look or _AT_ONCE, drain.ends_at
