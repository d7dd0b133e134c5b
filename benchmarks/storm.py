"""Storms of Spot warnings in wall time: Holdover beside the floor, and its own share."""

from collections.abc import Callable, Iterator
from statistics import median
from typing import NamedTuple

from benchmarks.figures import Plan, Row, seconds
from benchmarks.storm_responders import Floor, Holdover, Kubectls
from benchmarks.storm_stage import Storm, play

_GROWTH = 10
_MOST_GROWTH, _MOST_FOR_EVICTIONS, _MOST_FOR_CORDONS = 11, 1.3, 2
_MOST_MESSAGES, _MOST_MEGABYTES = 5, 256


class _Time(NamedTuple):
    name: str
    of: Callable[[Storm], float]


_EVICTED = _Time("Its time until the last eviction", lambda storm: storm.evicted)
_ASKED = _Time("Until each pod was first asked", lambda storm: storm.asked)
_CORDONED = _Time("Its 99th-percentile cordon", lambda storm: storm.cordoned)


def measure(plan: Plan) -> Iterator[Row]:
    nodes, pods = plan.size(200), plan.size(2000)
    pairs = [(play(Floor, nodes, pods), play(Holdover, nodes, pods)) for _ in range(plan.runs)]
    floor, ours = (max(runs, key=_badness) for runs in zip(*pairs, strict=True))
    yield _outcome(ours, floor)
    yield _beside_floor(_EVICTED, pairs, _MOST_FOR_EVICTIONS)
    yield _beside_floor(_ASKED, pairs, _MOST_FOR_EVICTIONS)
    yield _beside_floor(_CORDONED, pairs, _MOST_FOR_CORDONS)
    yield from _shares(ours, floor)
    yield _with_surge(play(Holdover, nodes, pods, surge=True), ours)
    nodes, pods = nodes // _GROWTH, pods // _GROWTH
    small = play(Holdover, nodes, pods)
    yield from _growth(ours, small)
    peers = play(Floor, nodes, pods), play(Kubectls, nodes, pods)
    yield Row(
        work=f"{nodes} warnings, {pods} pods",
        holdover=_in_brief(small),
        peer=f"floor: {_in_brief(peers[0])}. {nodes} kubectls: {_in_brief(peers[1])}",
        goal="none killed",
        met=not (small.pods_lost or small.failures),
    )


def measure_largest(plan: Plan) -> Iterator[Row]:
    nodes, pods = plan.size(1000), plan.size(3000)
    floor, ours = play(Floor, nodes, pods), play(Holdover, nodes, pods)
    yield _outcome(ours, floor)
    yield _beside_floor(_EVICTED, [(floor, ours)])
    yield _beside_floor(_CORDONED, [(floor, ours)])
    yield from _shares(ours, floor)
    yield Row(
        work="Each function's peak memory",
        holdover=", ".join(f"`{name}` {use.megabytes:.0f} MB" for name, use in ours.uses.items()),
        goal=f"under {_MOST_MEGABYTES} MB",
        met=all(use.megabytes < _MOST_MEGABYTES for use in ours.uses.values()),
    )
    yield _with_surge(play(Holdover, nodes, pods, surge=True), ours)


def _badness(storm: Storm) -> tuple[int, int, float]:
    return storm.pods_lost, storm.failures, storm.emptied


def _outcome(ours: Storm, floor: Storm) -> Row:
    failures = f", {ours.failures} failed invocations" if ours.failures else ""
    told = f"{ours.slack_messages} Slack messages, {ours.events:,} Events{failures}"
    return Row(
        work=f"**{ours.nodes:,} Spot warnings at once, {ours.pods:,} pods**",
        holdover=f"{_losses(ours)}; {told}",
        peer=f"floor: {_losses(floor)}",
        goal=f"none killed, and 1 to {_MOST_MESSAGES} messages",
        met=not (ours.pods_lost or ours.failures) and 0 < ours.slack_messages <= _MOST_MESSAGES,
    )


def _beside_floor(time: _Time, pairs: list[tuple[Storm, Storm]], most: float | None = None) -> Row:
    floor, ours = ([time.of(one) for one in runs] for runs in zip(*pairs, strict=True))
    ratio = median(ours) / median(floor)
    return Row(
        work=time.name,
        holdover=seconds(ours),
        peer=f"floor: {seconds(floor)}",
        result=f"{ratio:.2f} times as long",
        goal=f"{most:g} or less" if most else "",
        met=most is None or ratio <= most,
    )


def _shares(ours: Storm, floor: Storm) -> Iterator[Row]:
    for name, use in (ours.uses | floor.uses).items():
        spent, requests = use.processor_seconds, use.requests
        yield Row(
            work=f"What {'the floor' if name in floor.uses else f'`{name}`'} uses",
            holdover=f"{spent:.1f} s of processor; {use.aws.total():,} requests to AWS, "
            f"{use.kubernetes.total():,} to Kubernetes",
            result=f"{spent / ours.nodes * 1000:.1f} ms and {requests / ours.nodes:.1f} requests "
            f"a node; {spent / ours.pods * 1000:.1f} ms and {requests / ours.pods:.1f} a pod",
        )
    yield Row(
        work="Processor time of the others, until the last eviction",
        holdover=_others(ours),
        peer=f"floor: {_others(floor)}",
    )


def _with_surge(ours: Storm, without: Storm) -> Row:
    return Row(
        work="The same storm with surge on",
        holdover=f"{_losses(ours)}; {ours.slack_messages} messages",
        peer=f"off: {_losses(without)}; {without.slack_messages} messages",
        goal="no more killed, and no more messages",
        met=ours.pods_lost <= without.pods_lost
        and ours.slack_messages <= without.slack_messages
        and not ours.failures,
    )


def _growth(large: Storm, small: Storm) -> Iterator[Row]:
    for what, form, many, few in (
        ("processor time", "{:.1f} s", large.processor_seconds, small.processor_seconds),
        ("requests", "{:,}", large.requests, small.requests),
    ):
        yield Row(
            work=f"Holdover's {what} at {large.nodes} nodes",
            holdover=form.format(many),
            peer=f"{small.nodes} nodes: {form.format(few)}",
            result=f"{many / few:.1f} times",
            goal=f"{_MOST_GROWTH} or less",
            met=many <= few * _MOST_GROWTH,
        )


def _losses(storm: Storm) -> str:
    return f"{storm.pods_lost} killed, empty after {storm.emptied:.0f} s"


def _others(storm: Storm) -> str:
    cores = storm.control_plane_seconds / storm.evicted
    plane = f"control plane {storm.control_plane_seconds:.0f} s ({cores:.1f} cores)"
    return f"{plane}, simulated AWS and kubelet {storm.sandbox_seconds:.0f} s"


def _in_brief(storm: Storm) -> str:
    times = f"cordons {storm.cordoned:.1f} s, last eviction {storm.evicted:.1f} s"
    use = f"{storm.processor_seconds:.1f} s of processor, {storm.requests:,} requests"
    return f"{storm.pods_lost} killed, {times}, {use}"
