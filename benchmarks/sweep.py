"""The sweep on a large fleet: its memory, its calls, and what it writes."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from benchmarks.figures import Plan, Row
from benchmarks.fleet import CLUSTER, Fleet, fleet
from benchmarks.use import Use
from holdover.model.records import Lease, Placement
from holdover_blueprint import lambdas

_MOST_MEGABYTES, _NODES_A_CALL = 256, 100
_READS = ("BatchGet", "Describe", "Get", "Query")


@dataclass(frozen=True)
class _Sweeps:
    nodes: int
    pods: int
    groups: int
    first: Use
    idle: Use
    woken: int  # groups, by one extended block
    megabytes: float


def measure(plan: Plan) -> Iterator[Row]:
    with fleet(plan) as large:
        ours = _sweep(large)
    with fleet(plan, share=5) as small:
        peer = _sweep(small)
    yield Row(
        work=f"The sweep's peak memory, with {ours.nodes:,} nodes and {ours.pods:,} pods",
        holdover=f"{ours.megabytes:.0f} MB",
        peer=f"{peer.nodes} nodes: {peer.megabytes:.0f} MB",
        goal=f"under {_MOST_MEGABYTES} MB",
        met=ours.megabytes < _MOST_MEGABYTES,
    )
    yield Row(
        work="Its writes and messages when nothing is new",
        holdover=f"{_writes(ours.idle)}",
        peer=f"the first sweep: {_writes(ours.first):,}",
        goal="2 or fewer",
        met=_writes(ours.idle) <= 2,
    )
    calls, fewer = (one.idle.aws.total() for one in (ours, peer))
    more_nodes = ours.nodes - peer.nodes
    yield Row(
        work=f"Its calls to AWS then, with {ours.groups} groups",
        holdover=f"{calls}, in {ours.idle.processor_seconds:.2f} s of processor",
        peer=f"{peer.nodes} nodes: {fewer}, in {peer.idle.processor_seconds:.2f} s",
        result=f"{calls - fewer} more for {more_nodes} more nodes",
        goal=f"1 more for each {_NODES_A_CALL}, or fewer",
        met=(calls - fewer) * _NODES_A_CALL <= more_nodes,
    )
    yield Row(
        work="Groups that it wakes for one extended block",
        holdover=f"{ours.woken} of {ours.groups}",
        goal="only the block's own",
        met=ours.woken == 1,
    )


def _sweep(world: Fleet) -> _Sweeps:
    deployment = world.deployment
    (first,) = world.invoke(lambdas.SWEEP, {})
    if {one.id for one in deployment.services.store.all(Placement)} != set(world.nodes):
        raise RuntimeError("the first sweep did not index every node")
    # As a drain worker leaves it, once it has seen the blocks' orders. Until then, sweeps wake one.
    next_turn = deployment.clock.now() + timedelta(days=6)
    deployment.services.store.put(Lease(worker="drain", subject=CLUSTER, wake_at=next_turn))
    *_, idle = world.invoke(lambdas.SWEEP, {}, {}, {})
    world.aws.client("sqs").purge_queue(QueueUrl=deployment.urls["handover"])
    world.aws.cause.extend_block(world.reservations[0], timedelta(days=1))
    (changed,) = world.invoke(lambdas.SWEEP, {})
    woken = sum(map(len, iter(lambda: deployment.take("handover"), [])))
    peak = max(use.megabytes for use in (first, idle, changed))
    return _Sweeps(len(world.nodes), world.pods, world.groups, first, idle, woken, peak)


def _writes(use: Use) -> int:
    return sum(count for call, count in use.aws.items() if not call.startswith(_READS))
