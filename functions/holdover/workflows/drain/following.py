"""Reads how the workloads of drained nodes are doing."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from datetime import datetime
from functools import partial

from holdover.adapters.kube.api import KubeError
from holdover.adapters.kube.cluster import Cluster
from holdover.adapters.kube.volumes import Volumes
from holdover.adapters.kube.workloads import scale_of
from holdover.adapters.services import Services
from holdover.adapters.telemetry import logger
from holdover.decisions.workloads import placement
from holdover.decisions.workloads.landing import Drained, Landing, landing
from holdover.model.drains import Drain
from holdover.model.kube import Pod
from holdover.model.scheduling import Replica


def landings(
    services: Services, threads: Executor, drains: Sequence[Drain], since: datetime
) -> list[Landing] | None:
    """None if the cluster cannot be read. A workload that wants no pod any more is left out."""
    took = {key: one for drain in drains for key, one in drain.tally.workloads.items()}
    if not took:
        return []
    pods: dict[str, list[Pod]] = {key: [] for key in took}
    try:
        # Other nodes' evictions wait for this.
        cluster = Cluster(services.clusters.connect(drains[0].cluster).api.impatient())
        for listed in threads.map(cluster.pods_in, {key.split("/")[1] for key in took}):
            for pod in listed:
                pods.get(pod.workload, []).append(pod)
        now, nodes = services.clock.now(), {drain.node for drain in drains if drain.node}
        drained = Drained(nodes=nodes, since=since, clock_skew=now - cluster.api.server_time)

        def follow(key: str) -> Landing:
            wanted = scale.pods if (scale := scale_of(cluster.api, key)) else None
            return _with_ties(cluster, landing(key, took[key], wanted, pods[key], drained))

        return [one for one in threads.map(follow, took) if one.wanted]
    except KubeError as error:
        logger.warning("Cannot follow the workloads", reason=str(error))
        return None


def _with_ties(cluster: Cluster, found: Landing) -> Landing:
    is_tied = found.unscheduled and "affinity" in (found.why_unscheduled or "")
    pod = cluster.read_again(found.unscheduled, Replica) if found.unscheduled and is_tied else None
    if pod is None:
        return found
    reach = partial(Volumes(cluster.api).affinity, pod.metadata.namespace)
    return replace(found, ties=placement.ties(pod, filter(None, map(reach, pod.claims))))
