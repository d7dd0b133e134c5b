"""Which group of a LeaderWorkerSet may go next.

One evicted pod takes its whole group down, and the controller deletes the rest whatever their
budget says. So no group is broken while another is, until a pod's last call.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from holdover.decisions.drain.pods import Verdict, protection
from holdover.model.kube import Pod


def in_turn(
    due: Sequence[Verdict], pods: Sequence[Pod], replicas: int, server_time: datetime
) -> list[Verdict]:
    """`due`: the set's pods that are about to go, the most pressed first. `pods`: all it has."""
    groups: dict[int, list[Pod]] = defaultdict(list, {index: [] for index in range(replicas)})
    for pod in pods:
        groups[index_of(pod)].append(pod)
    broken = {index for index, members in groups.items() if not _is_whole(members)}
    broken |= {index_of(one.pod) for one in due if one.move == "force"}
    protected = {
        index_of(pod): f"{pod.full_name}, which {why}"
        for pod in pods
        if pod.is_live and (why := protection(pod, server_time))
    }
    if not broken:
        movable = (index for one in due if (index := index_of(one.pod)) not in protected)
        broken = {first} if (first := next(movable, None)) is not None else set()

    def judged(verdict: Verdict) -> Verdict:
        index = index_of(verdict.pod)
        if verdict.move == "force" or (index in broken and index not in protected):
            return verdict
        if index in protected:
            reason = f"would take down {protected[index]}"
        else:
            reason = f"waits for group {min(broken)} of its LeaderWorkerSet to be Ready"
        return replace(verdict, move="wait", reason=reason)

    return list(map(judged, due))


def index_of(pod: Pod) -> int:
    return group.index if (group := pod.worker_group) else -1


def _is_whole(members: list[Pod]) -> bool:
    size = max((group.size for pod in members if (group := pod.worker_group)), default=1)
    return len(members) >= size and all(pod.is_live and pod.ready for pod in members)
