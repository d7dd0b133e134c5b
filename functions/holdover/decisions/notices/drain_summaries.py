"""Summaries of a cluster's drains: one for each group and cause, never one for each node."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec.structs import replace

from holdover.decisions.drain import orders
from holdover.decisions.notices.drain_texts import Batch, write_notice
from holdover.decisions.workloads.landing import PATIENCE, Landing
from holdover.model.config import Config
from holdover.model.drains import Cause, Drain, Order, Tally
from holdover.model.notices import Notice

# Warnings for one pool arrive within seconds of each other.
GATHER = timedelta(seconds=5)
_GATHER_ADVICE = timedelta(seconds=30)
_BRIEF_OUTAGE = timedelta(seconds=15)
_SAME_WAVE = timedelta(minutes=2)
_RECOVERY_AWAITED = timedelta(hours=12)  # well within the life of a drain's record
# Routine scaling brings these all day, so they are news only if there were pods to move.
_ROUTINE = ("instance-stopping", "terminate-hook")


@dataclass(frozen=True)
class Summary:
    """One notice about all the drains that share a group, a cause and a topic."""

    topic: str
    batch: Batch
    due: datetime
    is_covered: bool = False  # by an earlier summary
    others_fail: bool = False  # drains of the same group and cause, so their incident goes on

    @property
    def drains(self) -> list[Drain]:
        return [drain for drain, _ in self.batch]

    @property
    def since(self) -> datetime:
        return min(order.start for _, order in self.batch)

    @property
    def speaks_of_workloads(self) -> bool:
        return self.topic in ("start", "end", "landing", "recovery") and not self.is_covered


@dataclass(frozen=True)
class Report:
    """What is sent for a summary, if anything, and the topics that are then told."""

    notice: Notice | None
    topics: tuple[str, ...]


def summaries(drains: Sequence[Drain], now: datetime) -> Iterator[Summary]:
    """All that people have yet to be told. Some are not due yet."""
    batches: dict[tuple[str, str | None, Cause], Batch] = {}
    for drain in drains:
        for topic, order in _pending_topics(drain, now):
            batches.setdefault((topic, drain.group, order.cause), []).append((drain, order))
    for (topic, group, cause), batch in sorted(batches.items(), key=lambda one: one[0][0] == "end"):
        peers = [one for one in drains if one.group == group and one.cause == cause]
        if due := _due(topic, batch, peers, now):
            told = (peer.notified for peer in peers if not peer.closed_at)
            joins = topic == "start" and any("start" in one and "end" not in one for one in told)
            failing = {one.id for one in peers if one.trouble and not one.closed_at}
            others_fail = bool(failing.difference(one.id for one, _ in batch))
            yield Summary(topic, batch, due, is_covered=joins, others_fail=others_fail)


def report_of(
    summary: Summary, landings: Sequence[Landing] | None, config: Config, now: datetime
) -> Report | None:
    """None while its workloads are still being followed. `landings` is None if unknown."""
    topic, is_told = summary.topic, summary.is_covered
    have_landed = landings is not None and all(one.is_done for one in landings)
    if topic == "recovery" and not have_landed:
        ended = max(one.finished_at or now for one in summary.drains)
        return Report(None, (topic,)) if now >= ended + _RECOVERY_AWAITED else None
    if topic == "landing":
        if not have_landed and now < _followed_until(summary.drains, landings):
            return None
        # A handover tells of its own drains, unless they end badly.
        is_told = have_landed and (not landings or summary.batch[0][1].cause == "handover")
    notice = None if is_told else write_notice(topic, summary.batch, landings, config, now)
    if notice and summary.others_fail and topic != "recovery":
        notice = replace(notice, ends=())
    if topic == "landing" and notice and notice.trouble:
        return Report(notice, (topic, "stranded"))
    closes = topic == "end" and have_landed and any(one.tally.workloads for one in summary.drains)
    return Report(notice, (topic, "landing") if closes else (topic,))


def mark_notified(drain: Drain, topics: tuple[str, ...]) -> Drain:
    if "called-off" in topics:  # so that a later drain of the node is told afresh
        return replace(drain, cause=None, tally=Tally(), notified=())
    return replace(drain, notified=(*drain.notified, *topics))


def _followed_until(drains: Sequence[Drain], landings: Sequence[Landing] | None) -> datetime:
    """When the slowest workload that has not landed has had its time."""
    took = [one for drain in drains for one in drain.tally.workloads.values()]
    took = [one.start_time for one in landings if not one.is_done] if landings else took
    return max(one.finished_at for one in drains if one.finished_at) + max(took) + PATIENCE


def _pending_topics(drain: Drain, now: datetime) -> Iterator[tuple[str, Order]]:
    yield from (pair for pair in _advice(drain, now) if pair[0] not in drain.notified)
    tally = drain.tally
    had_pods = tally.evicted or tally.deleted or tally.left or "start" in drain.notified
    if drain.cause is None or (drain.cause in _ROUTINE and not had_pods):
        return
    order = drain.orders.get(drain.cause) or Order(cause=drain.cause, at=now, start=now)
    topics = [] if drain.cause == "handover" else _topics(drain)  # it reports its own drains
    pending = [topic for topic in topics if topic not in drain.notified]
    has_ended = drain.finished_at and (drain.ending == "gone" or drain.phase == "drained")
    if has_ended and tally.workloads and not (pending or drain.observed):
        stages = ("landing", "recovery") if "stranded" in drain.notified else ("landing",)
        pending = [one for one in stages if one not in drain.notified]
    yield from ((topic, order) for topic in pending)


def _advice(drain: Drain, now: datetime) -> Iterator[tuple[str, Order]]:
    """What threatens a node that is not being emptied, and what no longer does."""
    if drain.phase in ("draining", "drained"):
        return
    maintenance = drain.orders.get("scheduled-maintenance")
    if maintenance and maintenance.action == "ignore":
        promised = f"ahead/{maintenance.deadline}" in drain.notified
        if promised and "start" not in drain.notified:
            yield f"withdrawn/{maintenance.deadline}", maintenance
    for order in [] if drain.closed_at else orders.standing_orders(drain, now):
        planned = order is maintenance
        if order.action in ("notify", "cordon") or (planned and order.start > now):
            # A new date is news again.
            yield f"ahead/{order.deadline if planned else order.cause}", order


def _topics(drain: Drain) -> list[str]:
    if drain.observed:
        return ["observed"]
    if drain.ending == "gone" or drain.phase == "drained":
        if drain.phase in ("draining", "drained"):
            return ["start", "end"]
        return ["end"] if drain.trouble or "start" in drain.notified else ["too-late"]
    if drain.trouble and not drain.closed_at:
        return ["trouble"]
    if drain.phase == "draining":
        return ["start"]
    was_told = "start" in drain.notified or (drain.closed_at and "trouble" in drain.notified)
    return ["called-off"] if was_told else []


def _due(topic: str, batch: Batch, peers: list[Drain], now: datetime) -> datetime | None:
    first = min(order.start for _, order in batch)
    if topic.startswith(("ahead", "withdrawn")):
        return min(order.at for _, order in batch) + _GATHER_ADVICE
    if topic == "trouble":
        return min(drain.trouble_since or first for drain, _ in batch) + _BRIEF_OUTAGE
    if topic not in ("end", "landing", "recovery"):
        return first + GATHER
    cause = batch[0][1].cause
    for peer in peers:
        running = peer.phase == "draining" and not peer.closed_at and cause in peer.orders
        if running and peer.orders[cause].start < first + _SAME_WAVE:
            return None
    return max(drain.finished_at or now for drain, _ in batch) + GATHER
