"""Empties many nodes together, a round at a time.

It polls, quickly while pods move and slowly while they do not. Each round starts from what the
cluster says, so there is no watch to expire and nothing to recover after a crash.
"""

from collections.abc import Callable, Container, Iterable, Sequence, Sized
from concurrent.futures import Executor
from datetime import datetime, timedelta
from functools import partial
from itertools import compress
from typing import NamedTuple, TypeVar

from holdover.adapters.kube.api import KubeError
from holdover.adapters.kube.cluster import Cluster
from holdover.decisions.drain.marks import Author
from holdover.model.clock import Clock
from holdover.model.kube import Pod
from holdover.workflows.drain.engine import events, evictions, worker_groups
from holdover.workflows.drain.engine.batches import batches, due_in_order
from holdover.workflows.drain.engine.inspection import Inspector
from holdover.workflows.drain.engine.marking import Marker
from holdover.workflows.drain.engine.node_drain import NodeDrain
from holdover.workflows.drain.engine.remaining_pods import RemainingPods
from holdover.workflows.drain.engine.surging import Change, Surger, backlog_of

T = TypeVar("T")

# However many the nodes or slow the server, a round must end well within the worker's lease, so
# that new warnings and pauses are seen. What a step has no time for waits a round.
_STEP = timedelta(seconds=3)
_EVICTING = timedelta(seconds=8)
_POSTING = timedelta(seconds=1)
_BATCH = 32
_PAUSE_PER_POD = timedelta(milliseconds=2)
_PAUSE_PER_NODE = timedelta(milliseconds=10)


class _Unsent(NamedTuple):
    node: str
    event: events.Event
    at: datetime  # by the server's clock


def _is_crowd(nodes: Sized) -> bool:
    """More than an ordinary batch. A batch is a crowd only in a storm, when all its nodes press."""
    return len(nodes) > _BATCH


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
        self._evictor = evictions.Evictor(cluster, clock, inspector)
        self._surger = Surger(cluster, clock)
        self._behind = False
        self._news: list[_Unsent] = []

    @property
    def has_unsent_events(self) -> bool:
        return bool(self._news)

    def advance(self, drains: Sequence[NodeDrain]) -> None:
        """One round. The nodes that it has no time for stay due, and go first in the next."""
        now = self._clock.now()
        due = due_in_order(drains, now)
        phases, until = [drain.phase for drain in due], now + _STEP
        # A single batch cordons its own nodes, as it looks at them.
        may_begin = not _is_crowd(due) or self._cordon_all(due, until)
        served = self._serve_all(due, drains, until) if may_begin else []
        self._behind = len(served) < len(due)
        emptying = [one for one in served if one.phase == "draining" and not one.error]
        self._remaining.mark_drained(emptying)
        self._plan_looks(served, drains)
        now = self._clock.now()
        skew = self._cluster.api.server_time - now
        for drain, phase in zip(due, phases, strict=True):
            news = events.new_events(drain, phase, now)
            self._news += (_Unsent(drain.name, one, at + skew) for one, at in news)
        if not self._behind:
            self.post_events(now + _POSTING)

    def post_events(self, until: datetime) -> None:
        """Those that it has no time for are kept."""
        self._news = self._until(
            until, lambda one: one.event.post(self._cluster, one.at), self._news
        )

    def drop_events(self, nodes: Container[str]) -> None:
        self._news = [one for one in self._news if one.node not in nodes]

    def _plan_looks(self, served: list[NodeDrain], drains: Sequence[NodeDrain]) -> None:
        """Lists take the server time that it could spend on the pods themselves."""
        now, pods = self._clock.now(), sum(len(one.verdicts) for one in drains)
        quickest = max(self._quickest, min(_PAUSE_PER_POD * pods, timedelta(seconds=1)))
        waiting = _PAUSE_PER_NODE * sum(one.phase == "draining" for one in drains)
        for drain in served:
            drain.plan_next_look(now, max(quickest, waiting) if drain.only_waits() else quickest)

    def _cordon_all(self, due: list[NodeDrain], until: datetime) -> bool:
        """Before any pod goes, so that none moves twice. False if time ran out."""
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
        served: list[NodeDrain] = []
        for number, batch in enumerate(batches(due, _BATCH, self._clock.now())):
            if number and self._clock.now() >= until:
                break
            done = self._serve(batch, drains, in_crowd=_is_crowd(due))
            served += done
            if len(done) < len(batch):
                break
        return served

    def _serve(
        self, batch: list[NodeDrain], drains: Sequence[NodeDrain], *, in_crowd: bool
    ) -> list[NodeDrain]:
        """Returns those that it has looked at, and whose pods have all been asked."""
        kept = self._keeping_their_lists(batch)
        looks = self._look_at([one for one in batch if one not in kept], in_crowd=in_crowd)
        found = {one: pods for one, pods in looks.items() if pods is not None}
        missed = [one for one in batch if one not in looks]
        is_cordoned = self._cordon_all(missed, self._clock.now() + _STEP)
        unfinished = self._act(batch, found, kept, drains) if is_cordoned else set(found)
        for drain in unfinished:
            drain.next_look = self._clock.now()
        return [one for one in looks if one not in unfinished]

    def _act(
        self,
        batch: list[NodeDrain],
        found: dict[NodeDrain, list[Pod]],
        kept: set[NodeDrain],
        drains: Sequence[NodeDrain],
    ) -> set[NodeDrain]:
        """Annotates, surges and evicts. Returns those of `found` that time ran out for."""
        self._annotate(found, sparingly=_is_crowd(batch) or self._behind)
        unfinished = self._surge(found, drains)
        take_turns = partial(worker_groups.take_turns, self._cluster)
        self._until(self._clock.now() + _STEP, take_turns, worker_groups.by_set(found))
        listed = (one for one in batch if one in found or one in kept)
        if not self._evict([one for one in listed if one.phase == "draining"], drains):
            unfinished |= {one for one in found if one.unasked()}
        return unfinished

    def _keeping_their_lists(self, batch: list[NodeDrain]) -> set[NodeDrain]:
        """While a storm's evictions queue up, new lists would only hold them back."""
        if not _is_crowd(batch) or not any(one.unasked() for one in batch):
            return set()
        now = self._clock.now()
        return {one for one in batch if one.can_do_without_look(now)}

    def _look_at(
        self, drains: list[NodeDrain], *, in_crowd: bool
    ) -> dict[NodeDrain, list[Pod] | None]:
        """Those that there is time for."""
        looks = {}

        def look(drain: NodeDrain) -> None:
            looks[drain] = self._look(drain, in_crowd=in_crowd)
            self._surger.look_up_deployments(drain)

        self._until(self._clock.now() + _STEP, look, drains)
        return {one: looks[one] for one in drains if one in looks}

    def _look(self, drain: NodeDrain, *, in_crowd: bool) -> list[Pod] | None:
        """Marks the node, and returns its pods; None if it is gone or cannot be seen."""
        drain.error = None
        try:
            policy = self._marker.mark(drain)
            pods = self._remaining.list_pods(drain, policy, in_crowd=in_crowd) if policy else None
            if pods and drain.cordoned_at is None:
                self._marker.put_back(drain, pods)
        except KubeError as error:
            drain.error, drain.node_read_at = str(error), None
            return None
        if policy and policy.other_drainer and not drain.stepped_in and drain.wants_evictions():
            drain.stepped_in = True  # so the node is cordoned first, or its pods would come back
            return self._look(drain, in_crowd=in_crowd)
        return pods

    def _evict(self, batch: list[NodeDrain], drains: Sequence[NodeDrain]) -> bool:
        """False if time ran out."""
        # In a storm, a first wave's quick pods would hold up the slow ones of all the other nodes.
        waves = [batch] if _is_crowd(batch) else evictions.waves(batch)
        began, in_time = self._clock.now(), True
        for number, wave in enumerate(waves, start=1):
            self._evictor.give_way(wave, drains)
            now = self._clock.now()
            until = max(began + _EVICTING * number / len(waves), now + _EVICTING / len(waves))
            queues = evictions.schedule(wave, now, until)
            self._until(until, lambda one: self._evictor.work_through(*one), queues)
            in_time &= self._clock.now() < until
        return in_time

    def _surge(self, batch: Iterable[NodeDrain], drains: Sequence[NodeDrain]) -> set[NodeDrain]:
        """Returns those with pods that it had no time to release or to put back."""
        backlog, changes = backlog_of(drains), list[Change]()
        self._until(
            self._clock.now() + _STEP,
            lambda one: changes.extend(self._surger.judge(*one, backlog.listed)),
            self._surger.by_deployment(batch, backlog),
        )
        left = self._until(self._clock.now() + _STEP, self._surger.carry_out, changes)
        return {change.drain for change in left}

    def _annotate(self, found: dict[NodeDrain, list[Pod]], *, sparingly: bool) -> None:
        """With `sparingly`, a pod that is about to be evicted goes without."""
        going = {uid for drain in found for uid in drain.unasked()} if sparingly else set()
        wanted = [
            (drain, pod)
            for drain, pods in found.items()
            for pod in pods
            if drain.must_annotate(pod) and pod.uid not in going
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
