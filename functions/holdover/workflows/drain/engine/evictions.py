"""Evicts or deletes pods, as their verdicts say.

A budget's room goes first to the node that ends soonest.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from holdover.adapters.kube.api import KubeError
from holdover.adapters.kube.cluster import Answer, Cluster
from holdover.decisions.drain import refusals
from holdover.decisions.drain.pods import MAY_OUTLAST, Verdict, may_have_namesake
from holdover.model.clock import Clock
from holdover.model.kube import Pod
from holdover.workflows.drain.engine.inspection import Inspector
from holdover.workflows.drain.engine.node_drain import NodeDrain

Queue = list[tuple[NodeDrain, Verdict]]
# By namespace and budget, the soonest deadline of a pod that it has refused.
Claims = dict[str, dict[str, datetime]]

_BUDGETS_SHARE = 0.25


def waves(drains: Iterable[NodeDrain]) -> list[list[NodeDrain]]:
    """The soonest ask first, which shows the budgets that they need. More waves would be slow."""
    ordered = sorted((one for one in drains if one.to_ask()), key=lambda drain: drain.ends_at)
    soonest = sum(drain.ends_at == ordered[0].ends_at for drain in ordered)
    return [wave for wave in (ordered[:soonest], ordered[soonest:]) if wave]


def schedule(
    drains: Iterable[NodeDrain], now: datetime, until: datetime
) -> list[tuple[Queue, datetime]]:
    """The order in which pods are asked to go, and when each queue must stop.

    Pods that one budget has refused share a queue, since one refusal answers for them all. Those
    queues go first, but get only a share of the time if other pods wait. The others go by their
    last calls. Retries of any other refusal come last, since such refusals can be slow.
    """
    by_budget: dict[tuple[str, str], Queue] = {}
    others: Queue = []
    retries: Queue = []
    for drain in drains:
        # `refusals` is in the order of the last refusal, so each pod gets its turn at the front.
        place = {uid: number for number, uid in enumerate(drain.refusals)}
        for verdict in sorted(drain.to_ask(), key=lambda one: place.get(one.pod.uid, -1)):
            pod = verdict.pod
            if pod.uid not in drain.refusals or drain.last_call(pod) <= now:
                others.append((drain, verdict))
            elif budget := _refused_by(drain, pod):
                by_budget.setdefault((pod.metadata.namespace, budget), []).append((drain, verdict))
            else:
                retries.append((drain, verdict))
    others.sort(key=lambda one: _urgency(one[0], one[1].pod))
    share_ends = now + (until - now) * _BUDGETS_SHARE if others else until
    return [
        *((queue, share_ends) for queue in by_budget.values()),
        *(([one], until) for one in (*others, *retries)),
    ]


def _urgency(drain: NodeDrain, pod: Pod) -> tuple[int, datetime, int]:
    """One failure may be chance. A pod that keeps failing must not keep the others waiting."""
    return drain.failures[pod.uid] // 2, drain.last_call(pod), -pod.own_grace


class Evictor:
    """Evicts and deletes pods, and notes each answer on the node's drain."""

    def __init__(self, cluster: Cluster, clock: Clock, inspector: Inspector) -> None:
        self._cluster, self._clock, self._inspector = cluster, clock, inspector

    def give_way(self, wave: Iterable[NodeDrain], drains: Iterable[NodeDrain]) -> None:
        """Delays pods whose budget is refusing a sooner drain's, until their last call."""
        claims = _claims(drains)
        for drain in wave if claims else ():
            drain.verdicts = [self._delayed(drain, verdict, claims) for verdict in drain.verdicts]

    def _delayed(self, drain: NodeDrain, verdict: Verdict, claims: Claims) -> Verdict:
        pod = verdict.pod
        claimed = claims.get(pod.metadata.namespace, {})
        sooner = {name for name, end in claimed.items() if end < drain.ends_at}
        if verdict.move != "evict" or pod.status.phase == "Pending" or not sooner:
            return verdict
        if contested := sooner.intersection(self._budgets_of(drain, pod)):
            reason = f"leaves the budget {min(contested)} to a node that ends sooner"
            return replace(verdict, move="wait", reason=reason)
        return verdict

    def _budgets_of(self, drain: NodeDrain, pod: Pod) -> list[str]:
        if named := _refused_by(drain, pod):
            return [named]
        with suppress(KubeError):  # then its first refusal will name the budget
            budgets = self._inspector.budgets(pod.metadata.namespace)
            return [budget.metadata.name for budget in budgets if budget.covers(pod)]
        return []

    def work_through(self, queue: Queue, until: datetime) -> None:
        for drain, verdict in queue:
            if self._clock.now() >= until:
                return
            try:
                if verdict.move == "shorten":
                    self._shorten(drain, verdict)
                elif not self._remove(drain, verdict):
                    return
            except KubeError as error:
                drain.error = str(error)
                drain.failures[verdict.pod.uid] += 1
                return

    def _shorten(self, drain: NodeDrain, verdict: Verdict) -> None:
        # A namespace that is being deleted takes no evictions, but still takes deletions.
        answer = self._evict(verdict, again=True)
        if answer.result == "refused":
            answer = self._cluster.delete(verdict.pod, verdict.grace, drain.policy.why)
        if answer.result == "accepted":
            drain.hurried[verdict.pod.uid] = verdict, self._clock.now()
        drain.shortened.add(verdict.pod.uid)
        drain.remarks.append(f"{verdict.pod.full_name} {MAY_OUTLAST}")

    def _evict(self, verdict: Verdict, *, again: bool) -> Answer:
        """If a Pending pod has taken the name, the server retries for ten seconds before its 409.

        A short timeout is no cure: it can fall after the budget is spent and before the pod goes.
        """
        pod = verdict.pod
        if again and may_have_namesake(pod) and not self._cluster.still_exists(pod):
            return Answer("gone")
        return self._cluster.evict(pod, verdict.grace)

    def _remove(self, drain: NodeDrain, verdict: Verdict) -> bool:
        pod, now = verdict.pod, self._clock.now()
        # It may have waited its turn for a while, and its grace period must still end in time.
        verdict = replace(verdict, grace=drain.policy.grace(pod.own_grace, now))
        answer = self._evict(verdict, again=pod.uid in drain.refusals)
        if answer.result == "refused" and drain.last_call(pod) <= now:
            obstacle = drain.reasons.get(pod.uid) or refusals.explain(pod, answer.reason, ())
            answer = self._cluster.delete(pod, verdict.grace, drain.policy.why)
            if answer.result == "accepted":
                drain.deleted.add(pod.uid)
                drain.remarks.append(f"{pod.full_name} was deleted in time to stop. It {obstacle}")
            elif answer.result == "refused":
                drain.failures[pod.uid] += 1
        earlier = drain.refusals.pop(pod.uid, None)
        if answer.result == "refused":
            drain.refusals[pod.uid] = answer.reason
            if answer.status == 403:  # no wait will mend this, so people must hear of it
                drain.error = answer.reason
            if answer.reason != earlier:
                drain.reasons[pod.uid] = self._inspector.explain(pod, answer.reason)
            return False
        if answer.result == "gone":
            drain.amend(replace(verdict, move="stopping", changes_at=None))
        if answer.result == "accepted":
            drain.asked[pod.uid], drain.last_asked = pod, (pod, now)
            drain.progress_at = None
            if drain.policy.deadline:
                drain.hurried[pod.uid] = verdict, now
            if verdict.loses:
                drain.remarks.append(f"{pod.full_name} {verdict.loses}")
            if verdict.cuts_grace:
                cut = f"got {verdict.grace} s of its {pod.own_grace} s grace period"
                drain.remarks.append(f"{pod.full_name} {cut}")
        return True


def _refused_by(drain: NodeDrain, pod: Pod) -> str | None:
    return refusals.budget_in(drain.refusals.get(pod.uid, ""))


def _claims(drains: Iterable[NodeDrain]) -> Claims:
    claims: Claims = {}
    pressed = (drain for drain in drains if drain.policy.deadline and not drain.gone)
    for drain in sorted(pressed, key=lambda drain: drain.ends_at):
        for pod in (verdict.pod for verdict in drain.verdicts):
            if budget := _refused_by(drain, pod):
                claims.setdefault(pod.metadata.namespace, {}).setdefault(budget, drain.ends_at)
    return claims
