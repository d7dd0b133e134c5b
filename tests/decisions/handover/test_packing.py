"""Which jobs run on fewer nodes than their gang had. Each node has eight GPUs."""

import pytest
from msgspec.structs import replace

from holdover.decisions.handover import packing
from holdover.decisions.handover.view import View
from holdover.model.jobs import Demand, Stoppage
from tests.support.residents import resident
from tests.support.training import REF
from tests.support.world import World, at


def job(*gpus, priority=0, created=0, nodes=0):
    return Demand(nodes=nodes, accelerators=gpus, priority=priority, created=at(created))


def chosen(jobs, *, pods=(), starting=None):
    """On two nodes, the first of which runs `pods`."""
    world = World.on_block(size=2)
    first, second = world.observe().members
    members = replace(first, node=replace(first.node, residents=pods)), second
    started = [
        Stoppage(
            job=REF,
            since=at(0),
            workers=1,
            start_time=at(0) - at(0),
            demand=one,
            may_run_since=at(0),
        )
        for one in filter(None, [starting])
    ]
    view = View.of(world.observe(), replace(world.record, stoppages=tuple(started)), at(0))
    demands = {replace(REF, name=name): one for name, one in jobs.items()}
    return "".join(ref.name for ref in packing.on_members(view, demands, members))


@pytest.mark.parametrize(
    ("jobs", "running"),
    [
        ({"a": job(8, 8, created=5), "b": job(8, 8)}, "b"),
        ({"a": job(8, 8, created=5, priority=1), "b": job(8, 8)}, "a"),
        ({"a": job(8, 8, 8), "b": job(8), "c": job(8), "d": job(8)}, "bc"),
        ({"a": job(4, 4), "b": job(8), "c": job(1)}, "ab"),
        ({"a": job(5), "b": job(5), "c": job(5), "d": job(3, 3)}, "abd"),
        ({"a": job(nodes=1), "b": job(nodes=2)}, "a"),
        ({"a": job()}, ""),
    ],
)
def test_whole_jobs_fit_by_priority_and_then_age(jobs, running):
    assert chosen(jobs) == running


def test_other_pods_and_a_job_that_is_starting_have_their_room_first():
    jobs = {"a": job(8, 8), "b": job(8), "c": job(4)}
    assert chosen(jobs, pods=(resident(requests={"nvidia.com/gpu": "4"}),)) == "bc"
    assert chosen(jobs, starting=job(8)) == "b"
