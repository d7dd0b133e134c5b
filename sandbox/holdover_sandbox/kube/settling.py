"""Whether the controllers and the scheduler have caught up.

This is judged from the objects alone. A quiet moment proves nothing on a busy machine.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from holdover_sandbox.kube.api import Api, Manifest
from holdover_sandbox.kube.pods import (
    has_condition,
    is_controlled,
    is_deleting,
    is_finished,
    is_ready,
    node_of,
)
from holdover_sandbox.kube.volumes import claims_of, reaches

_NOT_READY = "node.kubernetes.io/not-ready"
_CORDONED = "node.kubernetes.io/unschedulable"


@dataclass(frozen=True)
class Snapshot:
    """The cluster's nodes, pods, workloads and budgets at one moment."""

    nodes: list[Manifest]
    pods: list[Manifest]
    deployments: list[Manifest]
    daemon_sets: list[Manifest]
    budgets: list[Manifest]
    stateful_sets: list[Manifest] = field(default_factory=list)
    volumes: list[Manifest] = field(default_factory=list)  # listed only if a pod has a claim

    @classmethod
    def take(cls, api: Api) -> Self:
        kinds = ("Node", "Pod", "Deployment", "DaemonSet", "PodDisruptionBudget", "StatefulSet")
        taken = cls(*map(api.list, kinds))
        if any(map(claims_of, taken.pods)):
            taken.volumes.extend(api.list("PersistentVolume"))
        return taken

    @property
    def workloads(self) -> list[Manifest]:
        return [*self.deployments, *self.stateful_sets]

    def workload_under(self, budget: Manifest) -> Manifest | None:
        """The one whose pods are just those that the budget covers."""
        pods, selector = self.selected(budget), budget["spec"].get("selector")
        for workload in self.workloads:
            if self.selected(workload) == pods and (
                pods or workload["spec"]["selector"] == selector
            ):
                return workload
        return None

    def selected(self, owner: Manifest) -> list[Manifest]:
        """The unfinished pods that a workload's or a budget's `matchLabels` match."""
        labels = owner["spec"].get("selector", {}).get("matchLabels", {}).items()
        candidates = self._by_label.get((owner["metadata"]["namespace"], next(iter(labels), None)))
        return [pod for pod in candidates or () if labels <= _labels(pod).items()]

    def admits(self, node: Manifest, pod: Manifest) -> bool:
        """Knows selectors, taints and volumes, which is all that places a scenario's pods."""
        return _selects_and_tolerates(node, pod) and reaches(node, pod, self.volumes)

    def unsettled(self) -> str | None:
        """One thing that the control plane has yet to do."""
        checks = (
            self._taints(),
            self._replicas(),
            self._ordinals(),
            self._daemons(),
            self._binds(),
            self._budgets(),
        )
        return next((problem for check in checks for problem in check), None)

    def _taints(self) -> Iterator[str]:
        for node in self.nodes:
            taints = {taint["key"] for taint in node["spec"].get("taints", [])}
            if is_ready(node) and _NOT_READY in taints:
                yield f"node {_name(node)} is still tainted as not ready"
            if (_CORDONED in taints) != node["spec"].get("unschedulable", False):
                yield f"the taints of node {_name(node)} lag behind its cordon"

    def _replicas(self) -> Iterator[str]:
        for deployment in self.deployments:
            live = sum(
                is_controlled(pod) and not is_deleting(pod) for pod in self.selected(deployment)
            )
            if live != deployment["spec"]["replicas"]:
                yield f"Deployment {_name(deployment)} has {live} pods"

    def _ordinals(self) -> Iterator[str]:
        for stateful_set in self.stateful_sets:
            # A pod that is stopping keeps its name, even if it has finished or is another's.
            pods = [pod for pod in self.pods if _is_named_for(pod, stateful_set)]
            if not is_deleting(stateful_set) and _has_a_step_to_take(stateful_set, pods):
                yield f"StatefulSet {_name(stateful_set)} has a pod to make or to remove"

    def _daemons(self) -> Iterator[str]:
        for daemon_set in self.daemon_sets:
            covered = {node_of(pod) for pod in self.selected(daemon_set)}
            for node in self.nodes:
                if _name(node) not in covered and _selects_and_tolerates(
                    node, daemon_set["spec"]["template"]
                ):
                    yield f"DaemonSet {_name(daemon_set)} has no pod on {_name(node)}"

    def _binds(self) -> Iterator[str]:
        by_node = defaultdict(list)
        for pod in self.pods:
            if not is_finished(pod):
                by_node[node_of(pod)].append(pod)
        unplaceable: set[str] = set()  # one pod answers for all that ask for the same
        for pod in by_node[None]:
            needs = repr(pod["spec"])
            # The scheduler's verdict may be older than a node that has room now.
            if not has_condition(pod, "PodScheduled", "False") or (
                needs not in unplaceable
                and any(
                    self.admits(node, pod) and has_room(node, [pod, *by_node[_name(node)]])
                    for node in self.nodes
                )
            ):
                yield f"pod {_name(pod)} is waiting for the scheduler"
            unplaceable.add(needs)

    def _budgets(self) -> Iterator[str]:
        scopes = [
            (one["metadata"]["namespace"], one["spec"].get("selector")) for one in self.budgets
        ]
        for budget, scope in zip(self.budgets, scopes, strict=True):
            if scopes.count(scope) > 1:  # a pod's changes reach only one of its budgets
                continue
            status = budget["status"]
            pods = self.selected(budget)
            disrupted = status.get("disruptedPods", {}).keys()
            healthy = {_name(pod) for pod in pods if is_ready(pod)}
            if (
                status.get("observedGeneration") != budget["metadata"]["generation"]
                or not disrupted <= healthy  # a refused eviction leaves its pod listed
                or status["currentHealthy"] != len(healthy - disrupted)
                or status["expectedPods"] != self._expected(budget, pods, status["expectedPods"])
            ):
                yield f"the status of budget {_name(budget)} is out of date"

    def _expected(self, budget: Manifest, pods: list[Manifest], reported: int) -> int:
        if isinstance(budget["spec"].get("minAvailable"), int):
            return len(pods)
        workload = self.workload_under(budget)
        if workload and any(map(is_controlled, pods)):
            return int(workload["spec"]["replicas"])
        return reported

    @cached_property
    def _by_label(self) -> dict[tuple[str, object], list[Manifest]]:
        """Unfinished pods by namespace and label. None stands for any label."""
        found: dict[tuple[str, object], list[Manifest]] = defaultdict(list)
        for pod in self.pods:
            for label in () if is_finished(pod) else (None, *_labels(pod).items()):
                found[pod["metadata"]["namespace"], label].append(pod)
        return found


def _labels(pod: Manifest) -> dict[str, str]:
    return dict(pod["metadata"].get("labels", {}))


def _name(manifest: Manifest) -> str:
    return str(manifest["metadata"]["name"])


def _is_named_for(pod: Manifest, stateful_set: Manifest) -> bool:
    stem, _, ordinal = _name(pod).rpartition("-")
    is_beside = pod["metadata"]["namespace"] == stateful_set["metadata"]["namespace"]
    return is_beside and stem == _name(stateful_set) and ordinal.isdecimal()


def _has_a_step_to_take(stateful_set: Manifest, pods: list[Manifest]) -> bool:
    """Unless it is `Parallel`, its controller waits for each pod before it turns to the next."""
    spec = stateful_set["spec"]
    in_order = spec["podManagementPolicy"] == "OrderedReady"
    by_name = {_name(pod): pod for pod in pods if is_controlled(pod)}
    first = spec.get("ordinals", {}).get("start", 0)
    for ordinal in range(first, first + spec["replicas"]):
        pod = by_name.pop(f"{_name(stateful_set)}-{ordinal}", None)
        if pod is None:
            return True
        if in_order and not is_ready(pod):
            return False
    spare = sorted(by_name.values(), key=lambda pod: (len(_name(pod)), _name(pod)))
    if not (in_order and spare):
        return not all(map(is_deleting, spare))
    *earlier, last = spare
    return not is_deleting(last) and (is_ready(last) or all(map(is_ready, earlier)))


def _selects_and_tolerates(node: Manifest, pod: Manifest) -> bool:
    spec = pod["spec"]
    return spec.get("nodeSelector", {}).items() <= node["metadata"]["labels"].items() and all(
        taint["effect"] == "PreferNoSchedule"
        or any(_tolerates(toleration, taint) for toleration in spec.get("tolerations", []))
        for taint in node["spec"].get("taints", [])
    )


def _tolerates(toleration: Manifest, taint: Manifest) -> bool:
    return all(toleration.get(key, taint[key]) == taint[key] for key in ("key", "effect")) and (
        toleration.get("operator") == "Exists" or toleration.get("value") == taint.get("value")
    )


def has_room(node: Manifest, pods: list[Manifest]) -> bool:
    """Knows whole CPUs, and extended resources such as GPUs."""
    room = node["status"]["allocatable"]
    needed = Counter(pods=len(pods))
    for container in (one for pod in pods for one in pod["spec"]["containers"]):
        for resource, amount in container["resources"].get("limits", {}).items():
            if resource == "cpu" or "/" in resource:
                needed[resource] += count_of(amount)
    return all(count <= count_of(room.get(resource, "0")) for resource, count in needed.items())


def count_of(quantity: str) -> int:
    """The API server writes 2000 as `2k`."""
    return int(quantity.replace("k", "000"))
