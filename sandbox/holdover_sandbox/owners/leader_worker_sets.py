"""LeaderWorkerSet's controller and webhook, with the default policies.

A StatefulSet makes the leaders, and each leader owns another for its workers. When a group's pod
is deleted, so is its leader, and Kubernetes' garbage collector then deletes the rest.
"""

from collections import defaultdict
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated

from msgspec import Meta

from holdover.model import config
from holdover_sandbox.kube import manifests, worker_groups
from holdover_sandbox.kube.api import Manifest
from holdover_sandbox.kube.pods import is_deleting
from holdover_sandbox.kube.settling import Snapshot
from holdover_sandbox.kube.worker_groups import GROUP_INDEX, SET_NAME, SIZE, WORKER_INDEX
from holdover_sandbox.owners.controllers import Controller, controlled_by
from holdover_sandbox.owners.owner import GROUP_LABEL, Surroundings
from holdover_sandbox.scenario_fields import Name, SomeNodes


class LeaderWorkerSet(config.Section, frozen=True):
    """A LeaderWorkerSet in a scenario file: `replicas` groups, each of `size` pods."""

    name: Name
    replicas: SomeNodes
    size: Annotated[int, Meta(ge=2, le=64)]
    gpus: Annotated[int, Meta(ge=0, le=64)] = 0
    group: Name | None = None
    grace: timedelta = timedelta(seconds=30)
    start_time: timedelta = timedelta(seconds=10)
    shutdown_time: timedelta = timedelta(seconds=5)


Section = tuple[LeaderWorkerSet, ...]


class LeaderWorkerSets(Controller):
    """The simulated controller. It makes the StatefulSets that the real one would, and no more."""

    section: Section

    def __init__(self, section: Section, around: Surroundings) -> None:
        super().__init__(section, around)
        self._api = around.plane.cluster
        self._workers: dict[str, set[str]] = defaultdict(set)  # uids seen, by their leader's
        self._most_broken = 0

    def add_objects(self) -> None:
        for one in self.section:
            self._api.create(_stateful_set(one, one.name, {WORKER_INDEX: "0"}, one.replicas))
        self.catch_up()

    def step(self, cluster: Snapshot) -> bool:
        for one in self.section:
            whole = worker_groups.count_whole(_pods_of(one, cluster))
            self._most_broken = max(self._most_broken, one.replicas - whole)
        return super().step(cluster)

    def unsettled(self, cluster: Snapshot) -> str | None:
        """Waits for the garbage collector."""
        for leader in (pod for pod in cluster.pods if pod["metadata"].get("finalizers")):
            if _is_leader(leader):
                workers = _workers_of(leader, cluster)
                if not workers or not all(map(is_deleting, workers)):
                    return f"the group of {leader['metadata']['name']} is being deleted"
        return None

    def figures(self) -> Mapping[str, float]:
        return {"mostGroupsBroken": self._most_broken}

    def reconcile(self, cluster: Snapshot) -> bool:
        leaders = [
            (one, pod) for one in self.section for pod in _pods_of(one, cluster) if _is_leader(pod)
        ]
        changes = [self._tend(one, leader, cluster) for one, leader in leaders]
        return any(changes)

    def _tend(self, own: LeaderWorkerSet, leader: Manifest, cluster: Snapshot) -> bool:
        metadata = leader["metadata"]
        name, index = metadata["name"], metadata["name"].rpartition("-")[2]
        if GROUP_INDEX not in metadata["labels"]:
            self._api.patch("Pod", name, {"metadata": {"labels": {GROUP_INDEX: index}}})
            return True
        if is_deleting(leader):
            return False
        if not any(one["metadata"]["name"] == name for one in cluster.stateful_sets):
            workers = _stateful_set(own, name, {GROUP_INDEX: index}, own.size - 1)
            workers["metadata"]["ownerReferences"] = controlled_by(leader, "v1", "Pod")
            workers["spec"]["ordinals"] = {"start": 1}
            self._api.create(workers)
            return True
        live = {p["metadata"]["uid"] for p in _workers_of(leader, cluster) if not is_deleting(p)}
        if self._workers[metadata["uid"]] - live:
            self.around.journal.write("Cluster", f"{own.name} recreates its group {index}")
            self._api.delete("Pod", name, propagationPolicy="Foreground")
            return True
        self._workers[metadata["uid"]] = live
        return False


def _is_leader(pod: Manifest) -> bool:
    return bool(pod["metadata"].get("labels", {}).get(WORKER_INDEX) == "0")


def _pods_of(own: LeaderWorkerSet, cluster: Snapshot) -> list[Manifest]:
    return [p for p in cluster.pods if p["metadata"].get("labels", {}).get(SET_NAME) == own.name]


def _workers_of(leader: Manifest, cluster: Snapshot) -> list[Manifest]:
    own = {
        one["metadata"]["uid"]
        for one in cluster.stateful_sets
        if one["metadata"].get("ownerReferences") == controlled_by(leader, "v1", "Pod")
    }
    owners = ((pod, pod["metadata"].get("ownerReferences", [])) for pod in cluster.pods)
    return [pod for pod, those in owners if any(one["uid"] in own for one in those)]


def _stateful_set(
    own: LeaderWorkerSet, name: str, labels: dict[str, str], replicas: int
) -> Manifest:
    template = manifests.pod_template(
        own.name,
        gpus=own.gpus,
        grace=own.grace,
        start_time=own.start_time,
        shutdown_time=own.shutdown_time,
        nodeSelector={GROUP_LABEL: own.group} if own.group else {},
    )
    # The real webhook numbers the workers too. Nothing here reads any index but the leader's.
    template["metadata"]["labels"] |= {SET_NAME: own.name, WORKER_INDEX: "worker"} | labels
    template["metadata"]["annotations"][SIZE] = str(own.size)
    made = manifests.controller(
        "StatefulSet", template, replicas=replicas, podManagementPolicy="Parallel"
    )
    made["metadata"]["name"] = name
    return made
