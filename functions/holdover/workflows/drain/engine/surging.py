"""Surges the pods that are due to be evicted, one Deployment at a time across all the nodes."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count
from typing import NamedTuple

from holdover.adapters.kube.api import ApiError, KubeError
from holdover.adapters.kube.cluster import Cluster
from holdover.adapters.kube.deployments import Deployments
from holdover.decisions.drain import releases, surge
from holdover.decisions.drain.pods import Verdict
from holdover.model.clock import Clock
from holdover.model.drains import Surge, SurgeFailure
from holdover.workflows.drain.engine.node_drain import NodeDrain

Key = tuple[str, str]  # a Deployment's namespace and name
Due = list[tuple[NodeDrain, Verdict]]
_REFUSED = (400, 403, 422)
_PATIENCE = timedelta(seconds=15)


class Change(NamedTuple):
    """A pod to release or to put back, and the Ready replicas that its surge must keep."""

    drain: NodeDrain
    verdict: Verdict
    ready_before: int


def backlog_of(drains: Sequence[NodeDrain]) -> surge.Backlog:
    """Among nodes with a deadline, one that has yet to be listed is taken to be like the others."""
    pressed = [one for one in drains if one.phase == "draining" and one.policy.deadline]
    counts = [len(one.verdicts) for one in pressed if one.listed_at]
    unlisted_nodes = sum(not (one.listed_at or one.gone) for one in pressed)
    return surge.Backlog(
        listed=sum(len(one.verdicts) for one in drains),
        unreleased=sum(len(one.unreleased()) for one in pressed),
        unlisted=unlisted_nodes * sum(counts) // max(len(counts), 1),
    )


class Surger:
    """Releases pods and puts them back, and holds up their evictions meanwhile."""

    def __init__(self, cluster: Cluster, clock: Clock) -> None:
        self._cluster, self._clock, self._deployments = cluster, clock, Deployments(cluster)
        self._released: dict[Key, frozenset[str]] = {}  # as last seen
        self._failing_since: dict[str, datetime] = {}
        self._last_turns: dict[Key, int] = {}
        self._turns = count()

    def look_up_deployments(self, drain: NodeDrain) -> None:
        """Any thread may do so, which spares `by_deployment` its reads."""
        with suppress(KubeError):  # it then reads again, and notes the error
            for verdict in self._candidates(drain):
                self._deployments.key_of(verdict.pod)

    def by_deployment(
        self, drains: Iterable[NodeDrain], backlog: surge.Backlog
    ) -> list[tuple[Key, Due]]:
        """The pods that may surge. Until `judge` has judged them, none of them is evicted.

        A round may have no time for all, so the Deployments judged longest ago come first.
        """
        found: dict[Key, Due] = {}
        for drain in sorted(drains, key=lambda one: one.ends_at):
            for verdict in self._candidates(drain):
                if not backlog.leaves_time_to_surge(verdict.pod, drain.policy, self._clock.now()):
                    continue
                try:
                    if not (key := self._deployments.key_of(verdict.pod)):
                        continue
                    found.setdefault(key, []).append((drain, verdict))
                except KubeError as error:
                    drain.error = str(error)
                drain.amend(replace(verdict, move="surging", reason="waits for its Deployment"))
        return sorted(found.items(), key=lambda one: self._last_turns.get(one[0], -1))

    def judge(self, key: Key, due: Due, evictions: int) -> list[Change]:
        """Gives each of a Deployment's pods its verdict. Returns the changes to `carry_out`."""
        self._last_turns[key] = next(self._turns)
        try:
            workload = self._deployments.workload(*key)
        except KubeError as error:  # they stay as they are, until their last call
            for drain, _ in due:
                drain.error = str(error)
            return []
        changes, ready_before = [], workload.ready_before if workload else 0
        verdicts = self._verdicts(key, due, workload, evictions)
        for (drain, _), verdict in zip(due, verdicts, strict=True):
            drain.amend(verdict)
            if verdict.move in ("release", "put-back"):
                changes.append(Change(drain, verdict, ready_before))
                drain.progress_at = None
        return changes

    def carry_out(self, change: Change) -> None:
        try:
            self._change_pod(*change)
        except KubeError as error:
            change.drain.error = str(error)

    def _candidates(self, drain: NodeDrain) -> list[Verdict]:
        now, policy = self._clock.now(), replace(drain.policy, other_drainer=drain.other_drainer)
        return [one for one in drain.verdicts if surge.may_surge(one, policy, now)]

    def _verdicts(
        self, key: Key, due: Due, workload: surge.Workload | None, evictions: int
    ) -> list[Verdict]:
        now, (first, verdict) = self._clock.now(), due[0]
        if workload is None:
            return [verdict for _, verdict in due]
        name, released = verdict.pod.workload, frozenset(one.uid for one in workload.released)
        known = (one for drain, _ in due if (one := drain.surge_of(name)))
        state = max(known, key=lambda one: (bool(one.failure), one.since), default=Surge(now))
        if self._released.get(key, released) != released or not (released or state.failure):
            state = Surge(now, state.failure)
        failure = state.failure or surge.failure(workload, now - state.since, first.policy)
        self._released[key] = released
        for drain, _ in due if released or failure else ():
            drain.surges[name] = Surge(state.since, failure)
        pairs = [(verdict, drain.policy) for drain, verdict in due]
        return surge.surged(pairs, workload, failure, now, evictions)

    def _keeps_failing(self, workload: str, error: ApiError) -> bool:
        """An admission webhook that is down gives 500, for as long as it is."""
        if error.status < 500:
            return False
        now = self._clock.now()
        return now - self._failing_since.setdefault(workload, now) >= _PATIENCE

    def _change_pod(self, drain: NodeDrain, verdict: Verdict, ready_before: int) -> None:
        pod = verdict.pod
        if verdict.move == "put-back":
            self._cluster.put_back(pod)
            drain.remarks.append(f"{pod.full_name} was put back, since {verdict.reason}")
        else:
            try:
                self._cluster.patch_pod(
                    pod, releases.release(pod, self._cluster.api.server_time, ready_before)
                )
                self._failing_since.pop(pod.workload, None)
            except ApiError as error:
                if error.status in _REFUSED or self._keeps_failing(pod.workload, error):
                    failure = SurgeFailure(str(error), evicts=True)
                    drain.surges[pod.workload] = Surge(self._clock.now(), failure)
                    drain.remarks.append(f"{pod.full_name} could not be released: {error}")
                elif error.status not in (404, 409):  # after those, the next round reads it again
                    raise
