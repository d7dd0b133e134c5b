"""Make before break: a Deployment's pod is evicted only once its replacement is Ready.

The pod is released from its ReplicaSet, which then starts another. The Deployment is never edited.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from holdover.decisions.drain.pods import Verdict, tolerates_cordon
from holdover.decisions.drain.policy import MARGIN, DrainPolicy
from holdover.decisions.drain.releases import READY_BEFORE, released_at
from holdover.decisions.workloads.start_times import BOOT_TIME
from holdover.model.deployments import Deployment
from holdover.model.drains import SurgeFailure
from holdover.model.kube import TEMPLATE_HASH, Budget, Pod
from holdover.model.scheduling import Replica

OPT_OUT = "holdover/surge"
_KUEUE = ("kueue.x-k8s.io/queue-name", "kueue.x-k8s.io/managed")
_NOT_READY = "node.kubernetes.io/not-ready"
_HOSTNAME = "kubernetes.io/hostname"
# Evictions that fall due together must all be sent before the pods' last call.
_PER_EVICTION = timedelta(milliseconds=20)
_PER_RELEASE = timedelta(milliseconds=5)


@dataclass(frozen=True)
class Workload:
    """A Deployment and its live pods, released ones included, as just read."""

    deployment: Deployment
    pods: Sequence[Replica]
    budgets: Sequence[Budget]
    single_node_claims: Collection[str]  # of those that its pods name

    @property
    def released(self) -> list[Replica]:
        return [one for one in self.pods if one.is_released]

    @property
    def ready_before(self) -> int:
        """The Ready replicas that the surge must keep: those at its start, if still wanted."""
        noted = (one.metadata.annotations.get(READY_BEFORE, "") for one in self.released)
        ready = sum(one.ready for one in self.pods)
        before = max((int(one) for one in noted if one.isdecimal()), default=ready)
        return min(before, self.deployment.spec.replicas)

    @property
    def replaced(self) -> int:
        """How many released pods can go without the Deployment losing a Ready replica."""
        return max(sum(one.ready for one in self.pods) - self.ready_before, 0)

    @property
    def starting(self) -> list[Replica]:
        """The pods that have been created since a release, and are not Ready."""
        since = min(map(released_at, self.released), default=0)
        unready = (one for one in self.pods if not (one.is_released or one.ready))
        return [one for one in unready if one.metadata.creation_timestamp.timestamp() >= since]


@dataclass(frozen=True)
class Backlog:
    """How many pods are still to go from all the nodes that are being drained."""

    listed: int
    unreleased: int  # of those, the ones that have been neither released nor told to stop
    unlisted: int  # a guess, for the nodes that there has been no time to list

    def leaves_time_to_surge(self, pod: Pod, policy: DrainPolicy, now: datetime) -> bool:
        """If not all can be both released and evicted, releases would only hold evictions up.

        The guess can keep a surge from beginning, but never ends one.
        """
        if pod.is_released:
            until, all_released = waits_until(pod, policy, self.listed), now
        else:
            until = waits_until(pod, policy, self.listed + self.unlisted)
            all_released = now + (self.unreleased + self.unlisted) * _PER_RELEASE
        return until is None or all_released < until


def may_surge(verdict: Verdict, policy: DrainPolicy, now: datetime) -> bool:
    """What can be told without reading the pod's Deployment."""
    pod, owner = verdict.pod, verdict.pod.controller
    if not (policy.surge and verdict.move == "evict") or policy.other_drainer:
        return False
    if (until := waits_until(pod, policy, evictions=0)) and until <= now:
        return False
    is_replica = owner and owner.kind == "ReplicaSet" and TEMPLATE_HASH in pod.metadata.labels
    opts_out = pod.metadata.annotations.get(OPT_OUT) == "false"
    is_queued = any(label in pod.metadata.labels for label in _KUEUE)
    return pod.is_released or bool(is_replica and not (opts_out or is_queued))


def can_surge(pod: Replica, workload: Workload, policy: DrainPolicy) -> bool:
    """Whether a second copy could run beside the pod, and its owner allows that."""
    covering = [one for one in workload.budgets if one.covers(pod)]
    never_goes = len(covering) > 1 or any(one.spec.max_unavailable in (0, "0%") for one in covering)
    holds_a_disk = any(one.aws_elastic_block_store for one in pod.spec.volumes) or any(
        claim in workload.single_node_claims for claim in pod.claims
    )
    is_barred = holds_a_disk or tolerates_cordon(pod) or (never_goes and not policy.deadline)
    return workload.deployment.max_surge > 0 and not is_barred


def failure(workload: Workload, waited: timedelta, policy: DrainPolicy) -> SurgeFailure | None:
    """`waited`: since a pod of the Deployment was last released or replaced."""
    if workload.replaced >= sum(one.ready for one in workload.released):
        return None
    for one in workload.deployment.status.conditions:
        if (one.type, one.status) == ("ReplicaFailure", "True"):
            return SurgeFailure(f"its replacement cannot be created: {one.message}", evicts=True)
    unplaced = [(pod, why) for pod in workload.starting if (why := pod.why_unscheduled)]
    for pod, message in unplaced:
        # A rule about single nodes would not be met by an eviction from a cordoned one either.
        rules = pod.topology_keys.items()
        may_pass = _NOT_READY in message and waited < BOOT_TIME  # a node is still starting
        if not may_pass and any(rule in message and keys - {_HOSTNAME} for rule, keys in rules):
            return SurgeFailure(f"it is in its replacement's way: {message}", evicts=True)
    if unplaced and policy.surges_only_with_room:
        return SurgeFailure(f"its replacement has no node: {unplaced[0][1]}", evicts=True)
    patience = workload.deployment.spec.progress_deadline_seconds
    if policy.deadline is None and waited.total_seconds() >= patience:
        why = f": {unplaced[0][1]}" if unplaced else ""
        reason = f"its replacement was not Ready in {patience} s{why}"
        return SurgeFailure(reason, evicts=policy.surges_only_with_room)
    return None


def waits_until(pod: Pod, policy: DrainPolicy, evictions: int) -> datetime | None:
    """The last moment at which an eviction still gives the pod its whole grace period."""
    stopping = timedelta(seconds=pod.own_grace + 1) + MARGIN
    return policy.deadline and policy.deadline - stopping - evictions * _PER_EVICTION


def surged(
    due: Sequence[tuple[Verdict, DrainPolicy]],
    workload: Workload,
    failed: SurgeFailure | None,
    now: datetime,
    evictions: int,
) -> list[Verdict]:
    """The verdicts for one Deployment's pods that are due to be evicted, the most pressing first.

    `evictions`: how many pods are still to go from all the nodes that are being drained.
    """
    fresh = {one.uid: one for one in workload.pods}
    ours = {verdict.pod.uid for verdict, _ in due}
    replaced, others = workload.replaced, sum(one.uid not in ours for one in workload.released)
    # A pod that another drain has left released takes no room once it has been replaced.
    room = workload.deployment.max_surge - len(workload.released) + min(others, replaced)
    # A pod that is put back makes its ReplicaSet delete a replacement, even one that is starting.
    under_way = sum(bool(one.spec.node_name) for one in workload.starting)
    verdicts = []
    for verdict, policy in due:
        pod, until = fresh.get(verdict.pod.uid), waits_until(verdict.pod, policy, evictions)
        wait = replace(verdict, pod=pod or verdict.pod, move="surging", changes_at=until)
        if pod is None or not pod.ready or (until and until <= now):
            verdicts.append(verdict)
        elif pod.is_released and replaced > 0:
            replaced -= 1
            verdicts.append(verdict)
        elif failed and pod.is_released and not (policy.deadline and under_way > 0):
            verdicts.append(replace(wait, move="put-back", reason=failed.reason))
        elif pod.is_released:
            under_way -= 1
            verdicts.append(replace(wait, reason="serves until its replacement is Ready"))
        elif failed and not (failed.evicts or policy.deadline):
            verdicts.append(Verdict(pod, "leave", f"stays, since {failed.reason}"))
        elif failed or not can_surge(pod, workload, policy):
            verdicts.append(verdict)
        elif policy.deadline or room > 0:
            room -= 1
            verdicts.append(
                replace(wait, move="release", reason="is replaced before it is evicted")
            )
        else:
            verdicts.append(replace(wait, reason="waits for room under its Deployment's maxSurge"))
    return verdicts
