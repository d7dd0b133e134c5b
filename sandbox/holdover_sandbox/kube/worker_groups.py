"""The labels that LeaderWorkerSet gives its pods, and how many of its groups can serve."""

from collections import Counter

from holdover_sandbox.kube.api import Manifest
from holdover_sandbox.kube.pods import is_ready

SET_NAME = "leaderworkerset.sigs.k8s.io/name"
GROUP_INDEX = "leaderworkerset.sigs.k8s.io/group-index"
WORKER_INDEX = "leaderworkerset.sigs.k8s.io/worker-index"
SIZE = "leaderworkerset.sigs.k8s.io/size"


def set_of(stateful_set: Manifest) -> str | None:
    """The LeaderWorkerSet for whose leaders, or one of whose groups, it is."""
    name: str | None = stateful_set["spec"]["selector"]["matchLabels"].get(SET_NAME)
    return name


def count_whole(pods: list[Manifest]) -> int:
    """Of one set's groups, those whose pods are all Ready."""
    ready = Counter(
        (pod["metadata"]["labels"].get(GROUP_INDEX), int(pod["metadata"]["annotations"][SIZE]))
        for pod in pods
        if is_ready(pod)
    )
    return sum(count >= size for (_, size), count in ready.items())
