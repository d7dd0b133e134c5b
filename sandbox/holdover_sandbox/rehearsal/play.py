"""Plays a scenario from its start to its end."""

import gc
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from typing import TextIO

from holdover_sandbox.aws import SimulatedAws
from holdover_sandbox.aws.simulated import new_session
from holdover_sandbox.clock import VirtualClock
from holdover_sandbox.deployment.logs import logging_to
from holdover_sandbox.deployment.pager_duty import PagerDuty
from holdover_sandbox.deployment.slack import Slack
from holdover_sandbox.deployment.stack import Message, Stack
from holdover_sandbox.errors import SandboxError
from holdover_sandbox.journal import Entry, Journal
from holdover_sandbox.kube.control_plane import ControlPlane
from holdover_sandbox.kube.kubelet import Fate
from holdover_sandbox.kube.pods import is_workload
from holdover_sandbox.owners.owner import Surroundings
from holdover_sandbox.rehearsal.downtime import Reading
from holdover_sandbox.rehearsal.nodes import Nodes
from holdover_sandbox.rehearsal.scenario import Scenario
from holdover_sandbox.rehearsal.score import Score, node_hours, pods_moved
from holdover_sandbox.rehearsal.witness import Witness
from holdover_sandbox.rehearsal.world import World

# The day is arbitrary. The hour is the one at which every Capacity Block ends.
_BLOCKS_END = datetime(2030, 3, 4, 11, 30, tzinfo=UTC)
_MAX_TURNS_AT_ONE_MOMENT = 10_000


@dataclass(frozen=True)
class Outcome:
    """A rehearsal's score, the ways in which it failed, and what people and workloads saw."""

    score: Score
    failures: list[str]
    messages: list[Message]
    readings: list[Reading]
    suspended_jobs: tuple[str, ...] = ()  # at the end, of those that had run

    @property
    def passed(self) -> bool:
        return not self.failures


def play(
    scenario: Scenario,
    plane: ControlPlane,
    *,
    with_holdover: bool,
    listener: Callable[[Entry], None],
    logs: TextIO,
    seed: int | None = None,
) -> Outcome:
    """The cluster must be empty. Meanwhile, this process's standard output goes to `logs`.

    With a `seed`, AWS's reads lag and some of Holdover's calls are throttled.
    """
    clock = VirtualClock(_start_of(scenario))
    slack = Slack(clock)
    with ExitStack() as exits:
        gc.freeze()  # or each collection walks all that moto and botocore have loaded
        exits.callback(gc.unfreeze)
        aws = exits.enter_context(SimulatedAws(clock))
        slack_url = exits.enter_context(slack.serve())
        exits.enter_context(logging_to(logs))
        around = Surroundings(
            scenario.holdover, aws, plane, clock, Journal(clock, listener), clock.now()
        )
        exits.enter_context(around.exits)
        exits.enter_context(closing(clock))
        rehearsal = _Rehearsal(scenario, around, slack, clock)
        rehearsal.set_up(slack_url, exits.enter_context(rehearsal.pager_duty.serve()))
        if seed is not None:
            aws.become_unreliable(seed)
        rehearsal.run(with_holdover)
        return rehearsal.outcome()


def _start_of(scenario: Scenario) -> datetime:
    ends = [one.ends_at for one in scenario.reservations if one.kind == "capacity-block"]
    return _BLOCKS_END - min(filter(None, ends), default=timedelta(minutes=150))


class _Rehearsal:
    """One playing of a scenario."""

    def __init__(
        self, scenario: Scenario, around: Surroundings, slack: Slack, clock: VirtualClock
    ) -> None:
        aws, plane, journal = around.aws, around.plane, around.journal
        self._scenario, self._aws, self._slack = scenario, aws, slack
        self._clock, self._journal = clock, journal
        self._start, self.pager_duty = around.start, PagerDuty(clock)
        session = new_session()
        self._world = World(scenario, around, slack)
        self._nodes = Nodes(plane, self._world, clock, journal)
        self._witness = Witness(session, plane.audit, journal, self._nodes.homes)
        self._stack = Stack(scenario.holdover, aws, session, clock, journal)
        self._aws_lines_told = 0
        self._time_pending = timedelta(0)

    def set_up(self, slack_url: str, pager_duty_secret: str) -> None:
        self._world.add_capacity()
        self._nodes.add_running(self._aws.instances())
        self._world.add_workloads()
        self._nodes.start_pods_at_once()
        self._world.grant_access(slack_url, pager_duty_secret)
        self._aws_lines_told = len(self._aws.timeline())
        pods = sum(map(is_workload, self._nodes.snapshot.pods))
        nodes = ", ".join(f"{count} {kind}" for kind, count in self._fleet().items())
        pending = len(self._nodes.pending_pods())
        running = f"{pods - pending} of {pods}" if pending else pods
        text = f"{running} pods run on {nodes or 'no'} nodes"
        self._journal.write("Scenario", text, trouble=bool(pending))

    def run(self, with_holdover: bool) -> None:
        clock, end = self._clock, self._start + self._scenario.lasts
        for at, action in self._world.cues():
            clock.call_at(self._start + at, action)
        if with_holdover and self._scenario.sweep:
            self._stack.start_sweeping()
        turns = 0
        while True:
            self._catch_up(with_holdover)
            turns += 1
            if turns > _MAX_TURNS_AT_ONE_MOMENT:
                raise SandboxError(f"time stands still at {clock.now():%X}: work never ends")
            if self._step_owners() or clock.run_next():
                continue
            if clock.now() >= end:
                return
            moments = [source.next_due() for source in (clock, self._aws, self._nodes, self._stack)]
            moments += [owner.next_due() for owner in self._world.owners]
            due = min([end, *filter(None, moments)])
            if due > clock.now():
                turns = 0
                self._time_pending += len(self._nodes.pending_pods()) * (due - clock.now())
                clock.advance_to(due)

    def _step_owners(self) -> bool:
        return any(owner.step(self._nodes.snapshot) for owner in self._world.owners)

    def _catch_up(self, with_holdover: bool) -> None:
        """The world answers the last turn, and the passing of time."""
        self._witness.read_audit_log()
        self._nodes.settle()  # first, so that a pod which stops just as its instance does is safe
        self._aws.step()
        for line in self._aws.timeline()[self._aws_lines_told :]:
            self._aws_lines_told += 1
            self._journal.write("AWS", line.text, trouble=line.trouble)
        if self._nodes.follow(self._aws.instances()):
            self._nodes.settle()
        for event in self._aws.take_events():
            for owner in self._world.owners:
                owner.hear(event)
            name = event["detail-type"]
            if with_holdover and not any(fnmatchcase(name, p) for p in self._scenario.lost_events):
                self._stack.deliver(event)
        self._stack.poll()

    def outcome(self) -> Outcome:
        nodes, instances, now = self._nodes, self._aws.instances(), self._clock.now()
        owners = self._world.owners
        stopped = sum((owner.time_jobs_stopped() for owner in owners), timedelta(0))
        figures = {name: value for one in owners for name, value in one.figures().items()}
        if self._scenario.holdover.notify.pager_duty_secret:
            figures |= self.pager_duty.figures()
        score = Score(
            pods_moved=pods_moved(nodes.kubelet.reports),
            pods_killed=nodes.kubelet.count(Fate.KILLED),
            pods_pending=len(nodes.pending_pods()),
            pod_minutes_pending=round(self._time_pending / timedelta(minutes=1), 1),
            pods_cut_short=nodes.kubelet.count(Fate.CUT_SHORT),
            replica_minutes_lost=nodes.downtime.replica_minutes_lost(now),
            workloads_down=len(nodes.downtime.workloads_down),
            budgets_broken=len(nodes.downtime.removed_past_budget),
            job_minutes_stopped=round(stopped / timedelta(minutes=1), 2),
            nodes_drained=self._witness.nodes_drained,
            nodes_cordoned=sum("unschedulable" in node["spec"] for node in nodes.snapshot.nodes),
            healthy_nodes_removed=sum(
                not self._world.is_doomed(instance) for instance in instances if instance.ended_at
            ),
            node_hours=node_hours([(one.launched_at, one.ended_at or now) for one in instances]),
            changes=self._witness.changes,
            slack_messages=len(self._slack.messages),
            nodes=self._fleet(),
            notices=dict(self._stack.notices),
            figures=figures,
            dead_letters=self._stack.dead_letters,
            handler_errors=self._stack.handler_errors,
        )
        refusals = [f"Slack refused a message: {reason}" for reason in self._slack.refusals]
        refusals += [f"PagerDuty refused an event: {why}" for why in self.pager_duty.refusals]
        shortfalls = score.shortfalls(self._scenario.expect)
        failures = [*shortfalls, *self._journal.faults, *refusals]
        suspended = tuple(name for owner in owners for name in owner.suspended_jobs())
        return Outcome(score, failures, self._stack.messages, nodes.downtime.readings, suspended)

    def _fleet(self) -> dict[str, int]:
        living = [instance for instance in self._aws.instances() if not instance.ended_at]
        return dict(Counter(f"{instance.market} {instance.type}" for instance in living))
