"""What the engine knows about one node while it empties it, and when it looks again."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from holdover.decisions.drain.marks import DEADLINE, Wanted
from holdover.decisions.drain.pods import Verdict, is_workload
from holdover.decisions.drain.policy import DrainPolicy, Stage
from holdover.decisions.suspension import may_belong_to_job
from holdover.decisions.workloads.start_times import start_time
from holdover.model.drains import MOST_REMARKS, Phase, Surge, Tally
from holdover.model.kube import Node, Pod

SLOWEST = timedelta(seconds=5)
_RESTING = {
    "waiting": timedelta(minutes=5),
    "cordoned": timedelta(minutes=1),
    "drained": timedelta(seconds=30),
}
_SECOND = timedelta(seconds=1)
_STALLED = timedelta(seconds=3)


@dataclass(eq=False)
class NodeDrain:
    """One node's drain, in memory. After a crash, a new one carries on from the cluster."""

    name: str
    policy: DrainPolicy
    instance_id: str | None = None
    phase: Phase = "waiting"
    overruled: bool = False
    earlier: Tally = field(default_factory=Tally)

    gone: bool = False
    error: str | None = None
    verdicts: list[Verdict] = field(default_factory=list)
    volumes: list[str] = field(default_factory=list)
    next_look: datetime | None = None  # None: at once

    node: Node | None = None
    node_read_at: datetime | None = None
    other_drainer: str | None = None  # who is at work on the node, or still has time to begin
    stepped_in: bool = False  # beside another drainer
    refused_marks: Wanted | None = None
    unsigned_cordon: bool = False
    begins: datetime | None = None
    listed_at: datetime | None = None
    cordoned_at: datetime | None = None
    excluded_at: datetime | None = None  # from load balancers
    emptied_at: datetime | None = None
    progress_at: datetime | None = None
    first_pods: set[str] | None = None
    seen_running: dict[str, datetime] = field(default_factory=dict)
    overstaying: set[str] = field(default_factory=set)  # listed after their grace had run out
    returned: set[str] = field(default_factory=set)
    spared: set[str] = field(default_factory=set)
    annotated: set[str] = field(default_factory=set)
    asked: dict[str, Pod] = field(default_factory=dict)
    last_asked: tuple[Pod, datetime] | None = None
    deleted: set[str] = field(default_factory=set)
    failures: Counter[str] = field(default_factory=Counter)  # errors, and refused deletions
    # Stopped under a deadline, and when.
    hurried: dict[str, tuple[Verdict, datetime]] = field(default_factory=dict)
    begun_for_grace: int = 0
    shortened: set[str] = field(default_factory=set)
    refusals: dict[str, str] = field(default_factory=dict)  # as Kubernetes worded them
    reasons: dict[str, str] = field(default_factory=dict)  # as people are told them
    remarks: list[str] = field(default_factory=list)
    workloads: dict[str, timedelta] = field(default_factory=dict)  # with their start times
    surges: dict[str, Surge] = field(default_factory=dict)
    reported: set[tuple[str, str]] = field(default_factory=set)

    @property
    def ends_at(self) -> datetime:
        """The deadline, for sorting: a voluntary drain comes after all the others."""
        return self.policy.deadline or datetime.max.replace(tzinfo=UTC)

    def change_policy(self, policy: DrainPolicy) -> None:
        if policy != self.policy:
            self.policy = policy
            self.next_look = self.node_read_at = self.progress_at = None
            self.shortened.clear()
            self.spared.clear()
            self.annotated.clear()

    def enter(self, stage: Stage, now: datetime) -> None:
        if stage != "evict":
            self.phase, self.cordoned_at = "cordoned" if stage == "cordon" else "waiting", None
            self.stepped_in = False
        elif self.cordoned_at is None:
            self.phase = "drained" if self.phase == "drained" else "draining"
            self.cordoned_at, self.progress_at = now, None

    def take_verdicts(self, verdicts: list[Verdict], listed_at: datetime) -> None:
        if len(verdicts) != len(self.verdicts):
            self.progress_at = None
        self.verdicts, self.listed_at = verdicts, listed_at
        self._note_workloads([one.pod for one in verdicts if self._is_followed(one)])
        asking = {verdict.pod.uid for verdict in verdicts if verdict.move in ("evict", "force")}
        self.refusals = {uid: why for uid, why in self.refusals.items() if uid in asking}
        if self.is_held_up():
            self.phase, self.emptied_at = "draining", None

    def _is_followed(self, verdict: Verdict) -> bool:
        """The handover follows a job that it suspends."""
        is_suspended = self.policy.gang and may_belong_to_job(verdict.pod)
        is_evicted = verdict.move in ("evict", "force")
        return verdict.pod.controller is not None and (is_evicted or not is_suspended)

    def _note_workloads(self, pods: list[Pod]) -> None:
        """When they are first seen, since a pod that is stopping no longer shows its start time."""
        for key in {pod.workload for pod in pods} - self.workloads.keys():
            took = start_time(pod for pod in pods if pod.workload == key)
            self.workloads[key] = took or timedelta(0)

    def amend(self, verdict: Verdict) -> None:
        """Puts a verdict in the place of its pod's. Threads may do so for different pods."""
        for place, earlier in enumerate(self.verdicts):
            if earlier.pod.uid == verdict.pod.uid:
                self.verdicts[place] = verdict

    def surge_of(self, workload: str) -> Surge | None:
        return self.surges.get(workload) or self.earlier.surges.get(workload)

    def must_annotate(self, pod: Pod) -> bool:
        """A pod carries its node's deadline. With none of its own, a drain adds no other's."""
        metadata = pod.metadata
        wanted = self.node.metadata.annotations.get(DEADLINE) if self.node else None
        if pod.uid in self.annotated or metadata.deletion_timestamp or not is_workload(pod):
            return False
        differs = metadata.annotations.get(DEADLINE) != wanted
        return differs and bool(self.policy.known_end or not wanted)

    def wants_evictions(self) -> bool:
        return any(verdict.move in ("evict", "force") for verdict in self.verdicts)

    def to_ask(self) -> list[Verdict]:
        """The pods that are to be asked to go, for the first time or again."""
        return [
            one
            for one in self.verdicts
            if (one.move in ("evict", "force") and one.pod.uid not in self.asked)
            or (one.move == "shorten" and one.pod.uid not in self.shortened)
        ]

    def unasked(self) -> set[str]:
        return {one.pod.uid for one in self.to_ask()} - self.refusals.keys() - self.failures.keys()

    def unreleased(self) -> list[Pod]:
        """The pods that are due to go, and have been neither released nor told to stop."""
        due = (one.pod for one in self.verdicts if one.move in ("evict", "release", "surging"))
        return [pod for pod in due if not (pod.is_released or self._is_told_to_stop(pod))]

    def last_call(self, pod: Pod) -> datetime:
        """In a voluntary drain it never comes."""
        return self.policy.of(pod).last_call(pod.own_grace) or self.ends_at

    def last_calls(self) -> Iterator[datetime]:
        """Of the pods that have yet to be told to stop."""
        to_go = (one.pod for one in self.verdicts if one.move != "leave")
        return (self.last_call(pod) for pod in to_go if not self._is_told_to_stop(pod))

    def can_do_without_look(self, now: datetime) -> bool:
        """Whether its last list will do for now: each pod is going, or has only to be asked."""
        if self.error or not (self.node_read_at and self.listed_at and self.cordoned_at):
            return False
        staying = (one for one in self.verdicts if one.pod.uid not in self.asked)
        final_look = self.policy.final_look()
        return all(map(_stands_alone, staying)) and (final_look is None or now < final_look)

    def only_waits(self) -> bool:
        """Whether every pod has been told to stop."""
        return all(one.move == "stopping" or one.pod.uid in self.asked for one in self.verdicts)

    def may_keep_pods_serving(self) -> bool:
        """Whether pods are meant to go on serving here for now. Before a first list, they may."""
        if self.listed_at is None:
            return self.policy.surge or self.policy.timetable is not None
        return any(one.move in ("release", "surging", "stay") for one in self.verdicts)

    def is_held_up(self) -> bool:
        return any(verdict.holds_up for verdict in self.verdicts)

    def is_due(self, now: datetime) -> bool:
        return not self.gone and (self.next_look is None or self.next_look <= now)

    def awaits_cordon(self, now: datetime) -> bool:
        begins = self.begins if self.node_read_at else self.policy.start
        untouched = self.policy.goal == "evict" and not (self.cordoned_at or self.error)
        return untouched and begins is not None and begins <= now

    def idle_for(self, now: datetime) -> timedelta:
        return now - (self.progress_at or now)

    def is_stalled(self, now: datetime) -> bool:
        return self.idle_for(now) >= _STALLED

    def plan_next_look(self, now: datetime, quickest: timedelta) -> None:
        """Polling adds at most a fifth to any wait, and never overshoots a moment that matters."""
        self.progress_at = self.progress_at or now
        pause = min(max(self.idle_for(now) / 5, quickest), SLOWEST)
        if any(one.move == "surging" for one in self.verdicts):  # a surge is one long wait
            pause = min(pause, max(self.idle_for(now) / 20, quickest * 5))
        if not self.error:
            pause = _RESTING.get(self.phase, pause)
        moments = [self.policy.start, self.begins, *(one.changes_at for one in self.verdicts)]
        if self.phase == "draining":
            moments += self.policy.final_look(), self.policy.excludes_by()
        if self.policy.other_drainer:
            moments.append(self.policy.head_start_ends())
        # On a whole second, so that nodes which wait alike share their rounds.
        poll = (now + pause).replace(microsecond=0) if pause >= _SECOND else now + pause
        self.next_look = min([poll, *(one for one in moments if one and one > now)])

    def is_blocked(self, verdict: Verdict) -> bool:
        return verdict.move in ("wait", "leave") or verdict.pod.uid in self.refusals

    def reason_for(self, verdict: Verdict) -> str:
        """Why the pod is still on the node."""
        if verdict.pod.uid in self.refusals:
            return self.reasons.get(verdict.pod.uid, "was refused")
        return verdict.reason or "is shutting down"

    def tally(self) -> Tally:
        remarks = [f"{one.pod.full_name} {self.reason_for(one)}" for one in self.verdicts]
        if self.volumes:
            remarks.append(f"{self.name} still has volumes attached: {', '.join(self.volumes)}")
        history = dict.fromkeys((*self.earlier.remarks, *self.remarks))
        return Tally(
            evicted=self.earlier.evicted + len(self.asked) - len(self.deleted),
            deleted=self.earlier.deleted + len(self.deleted),
            left=len(self.verdicts),
            blocked=sum(map(self.is_blocked, self.verdicts)),
            stopping=sum(self._is_stopping(verdict.pod) for verdict in self.verdicts),
            remarks=tuple(history)[:MOST_REMARKS],
            obstacles=tuple(remarks[:MOST_REMARKS]),
            workloads=self.workloads | self.earlier.workloads,
            begun_for_grace=max(self.begun_for_grace, self.earlier.begun_for_grace),
            surges=self.earlier.surges | self.surges,
        )

    def _is_stopping(self, pod: Pod) -> bool:
        return self._is_told_to_stop(pod) and pod.uid not in self.overstaying

    def _is_told_to_stop(self, pod: Pod) -> bool:
        return pod.uid in self.asked or pod.metadata.deletion_timestamp is not None


def _stands_alone(verdict: Verdict) -> bool:
    """Whether it stays right whatever other nodes' pods do. Room in a surge or a set is shared."""
    shares_room = verdict.pod.is_released or verdict.pod.worker_group
    return verdict.move == "stopping" or (verdict.move in ("evict", "force") and not shares_room)
