"""What is done for a gang from its job's suspension until its workers are Ready again."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from holdover.decisions.handover.decide import decide
from holdover.model.handovers import Undo
from holdover.model.steps import Protect, ResumeJob, SetDoNotDisrupt, SuspendJob
from tests.support.training import REF, Training
from tests.support.world import P5, at, block

ON_DEMAND = {"onDemand": {}}


def short_of_one_node(**config):
    """One of three Spot nodes goes at minute 7, and there is no other to be had."""
    world = Training.on_spot(ON_DEMAND, size=3, **config).run_until(5)
    world.pools |= {("spot", "m7g"): 0, ("on-demand", "m7g"): 0}
    world.warn(world.workers[0])
    world.run_until(7).reclaim(1)
    return world


def test_it_tells_how_long_the_job_was_stopped_and_then_forgets_it():
    world = Training.on_block(ON_DEMAND).run_until(70)
    assert "Job ml/pretrain was stopped for 3m. It has 3 pods Ready." in world.text("job-running")
    assert (world.record.stoppages, world.record.undo.of_gang) == ((), Undo())
    assert not world.protected()


@pytest.mark.parametrize(
    ("pods", "severity", "words"),
    [
        ({"ready": 2, "why_unscheduled": "1 Insufficient gpu"}, "critical", "1 Insufficient gpu"),
        ({"ready": 0, "live": 0}, "critical", "has no pods"),
        ({"ready": 1}, "warning", "1 of 3 pods Ready"),
    ],
)
def test_a_job_that_does_not_start_is_told_once_with_why_and_again_when_it_does(
    pods, severity, words
):
    world = Training.on_block(ON_DEMAND).run_until(50.5)
    world.pods_read_as = pods
    assert not world.run_until(57.9).told("job-stuck")
    world.run_until(90)
    assert [one.severity for one in world.told("job-stuck")] == [severity]
    assert words in world.text("job-stuck")
    assert not world.told("job-running")

    world.pods_read_as = {}
    assert "stopped for 40m" in world.run_until(92).text("job-running")


def test_a_job_that_fails_after_its_resume_is_critical_and_frees_the_nodes():
    world = Training.on_block(ON_DEMAND).run_until(52)
    world.change_job(finished=True, failed=True)
    world.run_until(54)
    assert [(one.severity, one.title) for one in world.told("job-stuck")] == [
        ("critical", "g: Job ml/pretrain has failed")
    ]
    assert not (world.protected())
    assert not (world.record.stoppages)


@pytest.mark.parametrize("change", [{"finished": True}, {"suspended": True}])
def test_a_resumed_job_that_completes_or_that_a_person_suspends_is_dropped_quietly(change):
    world = Training.on_block(ON_DEMAND).run_until(52)
    world.change_job(**change)
    world.run_until(90)
    assert not (world.told("job-stuck"))
    assert not (world.protected())
    assert not (world.record.stoppages)


def test_a_job_that_comes_back_smaller_is_told_as_that():
    world = Training.on_block(ON_DEMAND).run_until(50.5)
    world.pods_read_as = {"live": 2, "ready": 2}
    (told,) = world.run_until(70).told("job-running")
    assert (told.severity, told.at) == ("warning", at(58))
    assert "2 pods Ready, but it had 3" in world.text("job-running")


def test_a_job_is_followed_for_a_day_at_most():
    world = Training.on_block(ON_DEMAND)
    world.start_time = timedelta(days=9)
    assert world.run_until(24 * 60).record.stoppages
    assert not world.run_until(25 * 60).record.stoppages


def test_the_healthy_nodes_are_marked_until_the_workers_are_ready():
    world = short_of_one_node()
    assert world.times(Protect)[0] == world.times(SuspendJob)[0]
    assert world.run_until(30).protected() == set(world.machines)
    world.pools.clear()
    while world.job.suspended or world.now < world.ready_at:
        assert len(world.protected()) >= 2
        world.run_until((world.now - at(0)) / timedelta(minutes=1) + 0.1)
    assert not world.run_until(70).protected()


@pytest.mark.parametrize(("limit", "minutes"), [(None, 240), (timedelta(hours=1), 60)])
def test_they_are_kept_only_so_long_and_then_unmarked_with_a_warning(limit, minutes):
    world = short_of_one_node(maxFallbackTime=limit)
    assert len(world.run_until(5 + minutes).protected()) == 2
    assert not world.run_until(5 + minutes + 0.5).protected()
    assert [one.severity for one in world.run_until(400).told("gang-nodes-released")] == ["warning"]
    assert not world.protected()


def test_an_autoscaler_that_gives_up_the_missing_node_does_not_start_part_of_the_gang():
    world = short_of_one_node()
    for minute in range(9, 60, 3):
        world.run_until(minute).set(desired=2)
        world.turn()
    assert world.job.suspended
    world.pools.pop(("on-demand", "m7g"))
    assert len(world.run_until(150).resumed_on) == 3


def test_fallback_nodes_that_wait_for_a_job_are_not_released_as_idle():
    world = Training.on_block(ON_DEMAND, idleTime=timedelta(minutes=10))
    world.start_time = timedelta(hours=1)
    world.run_until(53)
    for machine in world.machines.values():
        machine.pods = 0
    assert world.run_until(100).fleet() == {f"on-demand {P5}": 3}


def test_a_node_pools_healthy_nodes_are_marked_before_the_job_stops_and_freed_after():
    world = Training.on_spot(kind="nodePool", size=3)
    warned, *healthy = world.workers
    world.warn(warned)
    first = decide(world.observe(), world.record, at(0))
    assert [type(one) for one in first.steps] == [SetDoNotDisrupt, SuspendJob]
    assert first.steps[0].instances == tuple(healthy)

    marked = frozenset(healthy)
    del world.machines[warned]
    world.record, world.workers = first.record, ()
    world.extra = {"undisruptable": marked, "marked_undisruptable": marked}
    world.change_job(suspended=True, marked=True, suspended_by_holdover=True)
    second = decide(world.observe(), world.record, at(2))
    assert [type(one) for one in second.steps] == [ResumeJob]

    world.record, world.workers = second.record, ("a", "b", "c")
    world.job = replace(world.job, suspended=False, marked=False, suspended_by_holdover=False)
    (last,) = decide(world.observe(), world.record, at(8)).steps
    assert (type(last), last.on, last.instances) == (SetDoNotDisrupt, False, tuple(healthy))


def test_a_stuck_job_that_recovers_is_no_reason_to_page_for_the_others_again():
    world = Training.on_block(ON_DEMAND).run_until(50.5)
    world.pods_read_as = {"ready": 0, "why_unscheduled": "no room"}
    seen, (stoppage,) = world.run_until(57).observe(), world.record.stoppages
    jobs = [replace(seen.jobs[0], ref=replace(REF, uid=uid)) for uid in "abc"]
    record = replace(world.record, stoppages=tuple(replace(stoppage, job=j.ref) for j in jobs))
    told = []
    for first in range(3):
        decision = decide(replace(seen, jobs=tuple(jobs[first:])), record, at(60 + first))
        record, told = decision.record, [*told, *decision.notices]
    assert [one.title for one in told] == [
        "g: Job ml/pretrain has nowhere to run, like 2 other jobs"
    ]


def test_a_stuck_job_does_not_keep_the_next_blocks_group_from_taking_its_nodes_over():
    following = block("cr-2", ends=2000)
    world = Training.on_block({"standby": "next"}, kind="nodegroup", others=[following])
    world.add_standby("next", reservation="cr-2", has_ladder=True)
    world.start_time = timedelta(days=1)
    assert world.run_until(60).told("handover-finished")
