"""Reads what a node's pods need in order to move: time, and a certain kind of node."""

from datetime import datetime
from functools import cache, partial

from holdover.adapters.kube.cluster import Cluster
from holdover.adapters.kube.volumes import Volumes
from holdover.adapters.kube.workloads import scale_of
from holdover.decisions.drain.pods import is_workload, protection
from holdover.decisions.drain.policy import DrainPolicy
from holdover.decisions.reservations import EARLIEST_LAUNCH
from holdover.model.kube import ZONE
from holdover.model.residents import Resident
from holdover.model.scheduling import NodeSelector, Replica
from holdover.workflows.drain.engine.inspection import Inspector


class Residents:
    """Looks up each workload once, so it must not outlive one observation."""

    def __init__(self, cluster: Cluster, now: datetime, *, surge: bool) -> None:
        self._cluster, self._inspector = cluster, Inspector(cluster)
        self._volumes = Volumes(cluster.api)
        self._scale = cache(partial(scale_of, cluster.api))
        self._policy = DrainPolicy(why="", start=now, deadline=now + EARLIEST_LAUNCH, surge=surge)

    def of(self, pods: list[Replica], zone: str) -> tuple[Resident, ...]:
        """The pods are those of one node, in that zone."""
        return tuple(self._resident(pod, zone) for pod in pods if pod.is_live and is_workload(pod))

    def _resident(self, pod: Replica, zone: str) -> Resident:
        namespace, server_time = pod.metadata.namespace, self._cluster.api.server_time
        protected = bool(protection(pod, server_time))
        scale = self._scale(pod.workload)
        wanted = scale.replicas if scale else None
        return Resident(
            pod=pod,
            replicas=wanted if pod.controller else 1,
            surges=not protected and self._inspector.would_surge(pod, self._policy),
            starts_in_order=scale is not None and scale.starts_in_order,
            protected=protected,
            budget=next(
                (one for one in self._inspector.budgets(namespace) if one.covers(pod)), None
            ),
            volumes=tuple(self._reach(namespace, claim, zone) for claim in pod.claims),
        )

    def _reach(self, namespace: str, claim: str, zone: str) -> NodeSelector:
        """A volume that may not be read is taken to be a disk in the node's zone."""
        found = self._volumes.affinity(namespace, claim)
        return NodeSelector.of_label(ZONE, zone) if found is None else found
