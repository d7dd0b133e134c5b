"""What the workloads lost, counted from the API server's objects each time the cluster settles."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from holdover_sandbox.kube import worker_groups
from holdover_sandbox.kube.api import Manifest
from holdover_sandbox.kube.pods import is_ready
from holdover_sandbox.kube.settling import Snapshot


@dataclass(frozen=True)
class Reading:
    """Each workload's Ready replicas, by name, from this moment until the next reading."""

    at: datetime
    ready: dict[str, int]


class Downtime:
    """Counts replica time lost, workloads that went down, and pods removed past their budget.

    A workload is a Deployment or a StatefulSet. Its replicas are the pods that its selector
    matches, as for a Service, so one that was released from its ReplicaSet still counts. The
    replicas of a LeaderWorkerSet are its groups.
    """

    def __init__(self) -> None:
        self.readings: list[Reading] = []
        self.workloads_down: set[str] = set()
        self.removed_past_budget: set[str] = set()  # pods, by uid
        self._before = Snapshot([], [], [], [], [])
        # The replicas that each workload has had Ready and still wants. Only those can be lost.
        self._reached: dict[str, int] = {}
        self._short = 0
        self._lost = timedelta(0)  # up to `_seen_at`
        self._seen_at: datetime | None = None

    def see(self, cluster: Snapshot, now: datetime) -> None:
        self._lost, self._seen_at = self._lost_by(now), now
        self._count_replicas(cluster, now)
        for budget in cluster.budgets:
            self.removed_past_budget.update(self._past(budget, cluster))
        self._before = cluster

    def replica_minutes_lost(self, now: datetime) -> float:
        return round(self._lost_by(now) / timedelta(minutes=1), 2)

    def _lost_by(self, now: datetime) -> timedelta:
        return self._lost + self._short * (now - (self._seen_at or now))

    def _count_replicas(self, cluster: Snapshot, now: datetime) -> None:
        ready, reached = {}, {}
        for workload in cluster.workloads:
            name = workload["metadata"]["name"]
            if (of_set := worker_groups.set_of(workload)) not in (None, name):
                continue  # one group's workers, which count with their leader
            ready[name] = (
                _whole_groups(name, cluster) if of_set else len(_ready_under(workload, cluster))
            )
            most = max(self._reached.get(name, 0), ready[name])
            reached[name] = min(most, workload["spec"]["replicas"])
        self._reached = reached
        self._short = sum(max(reached[name] - ready[name], 0) for name in ready)
        self.workloads_down.update(name for name in ready if reached[name] and not ready[name])
        if not self.readings or self.readings[-1].ready != ready:
            self.readings.append(Reading(now, ready))

    def _past(self, budget: Manifest, cluster: Snapshot) -> list[str]:
        """Of the Ready pods that have just gone, as many as the budget had no room for."""
        healthy = _ready_under(budget, cluster)
        needed = budget["status"]["desiredHealthy"]
        if workload := cluster.workload_under(budget):  # no budget forbids scaling down
            needed = min(needed, workload["spec"]["replicas"])
        gone = sorted(_ready_under(budget, self._before) - healthy)
        return gone[: max(needed - len(healthy), 0)]


def _whole_groups(name: str, cluster: Snapshot) -> int:
    labels = ((pod, pod["metadata"].get("labels", {})) for pod in cluster.pods)
    own = [pod for pod, found in labels if found.get(worker_groups.SET_NAME) == name]
    return worker_groups.count_whole(own)


def _ready_under(owner: Manifest, cluster: Snapshot) -> set[str]:
    return {pod["metadata"]["uid"] for pod in cluster.selected(owner) if is_ready(pod)}
