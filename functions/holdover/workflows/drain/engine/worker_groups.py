"""Holds up the evictions of a LeaderWorkerSet, so that it moves one group at a time."""

from collections.abc import Iterable
from dataclasses import replace

from holdover.adapters.kube.api import KubeError
from holdover.adapters.kube.cluster import Cluster
from holdover.adapters.kube.workloads import scale_of
from holdover.decisions.drain.pods import Verdict
from holdover.decisions.drain.worker_groups import in_turn, index_of
from holdover.model.kube import LEADER_WORKER_SET
from holdover.workflows.drain.engine.node_drain import NodeDrain

Due = list[tuple[NodeDrain, Verdict]]


def by_set(drains: Iterable[NodeDrain]) -> list[Due]:
    """The pods that are about to go. Until `take_turns` has judged them, none is evicted."""
    found: dict[str, Due] = {}
    for drain in drains:
        for verdict in drain.verdicts:
            if verdict.move in ("evict", "force") and verdict.pod.worker_group:
                found.setdefault(verdict.pod.workload, []).append((drain, verdict))
    for drain, verdict in (one for due in found.values() for one in due):
        if verdict.move == "evict":
            drain.amend(replace(verdict, move="wait", reason="waits for its LeaderWorkerSet"))
    return list(found.values())


def take_turns(cluster: Cluster, due: Due) -> None:
    """The group whose node ends first goes first, and then the highest, as in a rollout."""
    due = sorted(due, key=lambda one: (one[0].ends_at, -index_of(one[1].pod)))
    first = due[0][1].pod
    selector = f"{LEADER_WORKER_SET}={first.metadata.labels[LEADER_WORKER_SET]}"
    try:
        scale = scale_of(cluster.api, first.workload)
        pods = [
            one for one in cluster.pods_in(first.metadata.namespace, selector) if one.worker_group
        ]
    except KubeError as error:  # they stay until it can be read, or until their last call
        for drain, _ in due:
            drain.error = str(error)
        return
    replicas, verdicts = scale.replicas if scale else 0, [verdict for _, verdict in due]
    judged = in_turn(verdicts, pods, replicas, cluster.api.server_time)
    for (drain, _), verdict in zip(due, judged, strict=True):
        drain.amend(verdict)
