"""Plays the scenario `spot-storm` in wall time, with warm handlers, and notes what it took."""

import gc
import os
import re
import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from msgspec.structs import replace

from benchmarks.cordons import cordon_with_bare_threads, slowest_cordons
from benchmarks.wall_clock import WallClock
from holdover.model.records import Placement
from holdover_blueprint import lambdas
from holdover_sandbox.aws import SimulatedAws
from holdover_sandbox.aws.model.interruptions import NOTICE
from holdover_sandbox.aws.simulated import new_session
from holdover_sandbox.deployment.logs import logging_to
from holdover_sandbox.deployment.slack import Slack
from holdover_sandbox.deployment.stack import Stack
from holdover_sandbox.journal import Journal
from holdover_sandbox.kube.cluster import wait_until
from holdover_sandbox.kube.control_plane import ControlPlane
from holdover_sandbox.kube.kubelet import Fate, Kubelet
from holdover_sandbox.kube.pods import is_workload
from holdover_sandbox.kube.wall_time import running_kubelet
from holdover_sandbox.owners.owner import Surroundings
from holdover_sandbox.rehearsal import library
from holdover_sandbox.rehearsal.nodes import Nodes
from holdover_sandbox.rehearsal.scenario import Scenario
from holdover_sandbox.rehearsal.world import World

_TICK_SECONDS = 0.05
_TIME_TO_REPORT = timedelta(seconds=30)
# Everyone else in the sandbox is an administrator, whom flow control exempts.
_HOLDOVER_REQUESTS = r'flowcontrol_\w+ed_requests_total\{flow_schema="global-default".*\} (\S+)'


@dataclass(frozen=True, kw_only=True)
class Storm:
    """Times are in seconds since the warnings."""

    nodes: int
    pods: int
    pods_lost: int  # killed, or out of grace before they had stopped
    cordoned: float
    cordoned_by_peer: float
    evicted: float  # the last pod that has no budget
    emptied: float
    aws_calls: int
    kubernetes_calls: int
    slack_messages: int
    handler_errors: int


def play(nodes: int, *, surge: bool = True) -> Storm:
    scenario, clock = _scaled(nodes), WallClock()
    scenario = replace(scenario, holdover=replace(scenario.holdover, surge=surge))
    slack, journal = Slack(clock), Journal(clock, lambda _: None)
    with ExitStack() as exits:
        plane = exits.enter_context(ControlPlane())
        aws = exits.enter_context(SimulatedAws(clock))
        exits.enter_context(logging_to(exits.enter_context(Path(os.devnull).open("w"))))
        around = Surroundings(scenario.holdover, aws, plane, clock, journal, clock.now())
        world = World(scenario, around, slack)
        _build(world, around)
        world.grant_access(exits.enter_context(slack.serve()), pager_duty_secret="")
        doomed = [one.private_dns_name for one in aws.instances() if one.market == "spot"]
        peer = cordon_with_bare_threads(plane, doomed)

        session, calls = new_session(), Counter[str]()
        session.events.register("before-call", lambda model, **_: calls.update([model.name]))
        stack = Stack(scenario.holdover, aws, session, clock, journal)
        kubelet = exits.enter_context(running_kubelet(plane.cluster))
        exits.enter_context(closing(clock))
        _warm_up(stack, around, doomed)
        gc.freeze()  # a function's collector would not walk the sandbox, or other functions
        exits.callback(gc.unfreeze)

        calls.clear()
        requests, warned_at = _requests(plane), clock.now()
        for at, happen in world.cues():
            if at:
                happen()
        while not _is_over(stack, slack) and clock.now() < warned_at + NOTICE + _TIME_TO_REPORT:
            _tick(aws, stack, kubelet)

        writes = plane.audit.take_writes()
        free = tuple(f"{one.name}-" for one in scenario.workloads if not one.budget)
        removals = [
            one for one in writes if one.resource == "pods/eviction" and one.name.startswith(free)
        ]
        ends = [one for one in kubelet.reports if one.node in doomed and one.fate != Fate.STARTED]
        if any(is_workload(pod) for name in doomed for pod in plane.cluster.pods_on(name)):
            raise RuntimeError("the drain was reported while pods were still on the nodes")
        return Storm(
            nodes=len(doomed),
            pods=sum(workload.replicas for workload in scenario.workloads),
            pods_lost=kubelet.count(Fate.KILLED) + kubelet.count(Fate.CUT_SHORT),
            cordoned=slowest_cordons(writes, doomed, warned_at),
            cordoned_by_peer=peer,
            evicted=(max(one.answered_at for one in removals) - warned_at).total_seconds(),
            emptied=(max(one.at for one in ends) - warned_at).total_seconds(),
            aws_calls=calls.total(),
            kubernetes_calls=_requests(plane) - requests,
            slack_messages=len(slack.messages),
            handler_errors=stack.handler_errors + stack.dead_letters,
        )


def _scaled(nodes: int) -> Scenario:
    """The same pods on each Spot node, and all those nodes warned."""
    scenario = library.load(library.find("spot-storm"))
    spot, *others = scenario.groups
    return replace(
        scenario,
        groups=(replace(spot, size=nodes), *others),
        workloads=tuple(
            replace(one, replicas=one.replicas * nodes // spot.size) for one in scenario.workloads
        ),
        happenings=tuple(
            replace(one, interrupt_spot=replace(one.interrupt_spot, count=nodes))
            if one.interrupt_spot
            else one
            for one in scenario.happenings
        ),
    )


def _build(world: World, around: Surroundings) -> None:
    """The scenario up to the storm, with no waiting for anything to boot."""
    aws, nodes = around.aws, Nodes(around.plane, world, around.clock, around.journal)
    world.add_capacity()
    first = aws.instances()
    nodes.add_running(first)
    world.add_workloads()
    for at, happen in world.cues():
        if not at:
            happen()
    aws.step()
    nodes.add_running(aws.instances()[len(first) :])
    nodes.start_pods_at_once()
    aws.take_events()


def _warm_up(stack: Stack, around: Surroundings, doomed: list[str]) -> None:
    """For each warning, a `react` and a `drain` that have their clients and a connection."""
    for spec in (lambdas.REACT, lambdas.DRAIN):
        for name in doomed:
            services = stack.new_services()
            services.clusters.connect(around.config.clusters[0].name).node(name)
            services.check_pause()
            services.clients.sqs.get_queue_url(QueueName=f"holdover-{lambdas.DRAIN.name}")
            stack.keep_warm(spec, services)
    stack.start_sweeping()
    store, instances = stack.new_services().store, len(around.aws.instances())
    wait_until(lambda: None if len([*store.all(Placement)]) == instances else "the index is short")
    time.sleep(1)  # for the rest of that sweep


def _tick(aws: SimulatedAws, stack: Stack, kubelet: Kubelet) -> None:
    aws.step()
    for event in aws.take_events():
        if event["detail"].get("state") == "shutting-down":
            (ended,) = (one for one in aws.instances() if one.id == event["detail"]["instance-id"])
            kubelet.power_off(ended.private_dns_name)
        stack.deliver(event)
    stack.poll()
    time.sleep(_TICK_SECONDS)


def _is_over(stack: Stack, slack: Slack) -> bool:
    ended = stack.notices["drain-finished"] or stack.notices["drain-incomplete"]
    return bool(ended) and len(slack.messages) >= stack.notices.total()


def _requests(plane: ControlPlane) -> int:
    """Holdover's, by the API server's own count."""
    metrics = plane.cluster.request("GET", "/metrics", accept="text/plain")["message"]
    return round(sum(map(float, re.findall(_HOLDOVER_REQUESTS, metrics))))
