"""The hold on a ClusterQueue. Replacements launch at minute 30, and the drain is due at 50."""

from datetime import timedelta

import pytest

from holdover.decisions.handover import decide
from holdover.decisions.handover.view import View
from holdover.model.handovers import Undo
from holdover.model.jobs import Admission, ClusterQueue
from holdover.model.steps import HoldQueue, ReleaseQueue, ResumeJob, SuspendJob
from tests.support.training import Queued
from tests.support.world import P5, at, block

ON_DEMAND = {"onDemand": {}}


def without_capacity():
    world = Queued.on_block(ON_DEMAND)
    world.pools["on-demand", P5] = 0
    return world


def test_the_queue_is_held_from_the_launch_until_the_job_is_back_in_line():
    world = Queued.on_block(ON_DEMAND).run_until(70)
    (held,), (released,) = world.times(HoldQueue), world.times(ReleaseQueue)
    assert 30 <= held < 31
    assert world.times(ResumeJob)[0] < released < 52
    assert (world.has_lost_its_place, world.queue) == (False, ClusterQueue())
    assert world.record.undo.of_gang == Undo()
    assert "ClusterQueue gpus admits nothing meanwhile" in world.text("job-suspended")
    assert world.told("job-running")


def test_on_short_notice_the_hold_comes_before_the_job_gives_up_its_quota():
    world = Queued.on_spot(ON_DEMAND, size=3).run_until(5)
    world.warn(world.workers[0])
    assert world.run_until(6).step_kinds()[:2] == [HoldQueue, SuspendJob]


def test_the_hour_is_not_spent_on_waiting_for_the_next_block():
    following = block("cr-2", starts=90, ends=2000)
    world = Queued.on_block({"reservation": {"id": "cr-2"}}, others=[following]).run_until(120)
    assert world.times(HoldQueue) == [50]
    assert not (world.has_lost_its_place)
    assert not (world.told("queue-hold-expired"))


def test_nor_on_replacements_that_launch_long_before_the_drain():
    early = {"launchTime": timedelta(minutes=100), "own": block(ends=150)}
    world = Queued.on_block(ON_DEMAND, **early).run_until(130)
    assert 80 <= world.times(HoldQueue)[0] <= 82
    assert not world.has_lost_its_place


def test_after_an_hour_it_is_lifted_with_a_warning_and_the_lost_place_is_reported():
    world = without_capacity().run_until(120)
    assert (world.times(HoldQueue), world.times(ReleaseQueue)) == ([50], [110])
    assert [one.severity for one in world.told("queue-hold-expired")] == ["warning"]
    world.pools.clear()
    world.run_until(400)
    assert world.times(HoldQueue) == [50]
    assert [one.severity for one in world.told("job-stuck")] == ["critical"]
    assert "has lost its place in the queue" in world.text("job-stuck")
    assert "insufficient unused quota" in world.text("job-stuck")


@pytest.mark.parametrize(
    "change",
    [
        {"is_stopped": False, "held_until": None},
        {"is_stopped": False, "held_until": None, "holders": ()},
        {"held_until": None},
    ],
    ids=["lifted", "replaced whole", "made their own"],
)
def test_a_hold_that_someone_changes_is_reported_and_not_fought(change):
    world = Queued.on_block(ON_DEMAND).run_until(40)
    world.change_queue(**change)
    world.run_until(70)
    assert len(world.times(HoldQueue)) == len(world.told("change-reverted")) == 1
    assert world.queue == ClusterQueue(is_stopped="is_stopped" not in change)
    assert "admits nothing" not in world.text("job-suspended")


def test_a_queue_that_a_person_has_stopped_is_never_touched():
    world = Queued.on_block(ON_DEMAND)
    world.change_queue(is_stopped=True)
    world.run_until(70)
    assert not {HoldQueue, ReleaseQueue} & {*world.step_kinds()}
    assert "ClusterQueue gpus is stopped" in world.text("job-stuck")


def test_a_hold_that_another_group_needs_stays_and_is_no_lost_place():
    world = Queued.on_block(ON_DEMAND)
    world.change_queue(is_stopped=True, held_until=at(80), holders=("other",))
    world.run_until(70)
    assert world.queue.holders == ("other",)
    assert "until other has moved too" in world.text("job-resumed")
    world.queue = ClusterQueue()
    assert world.run_until(75).told("job-running")
    assert not world.told("job-stuck")


def test_a_hold_that_another_group_has_left_standing_is_lifted_at_its_end():
    world = Queued.on_block(ON_DEMAND)
    world.change_queue(is_stopped=True, held_until=at(80), holders=("other",))
    world.run_until(81)
    assert world.queue == ClusterQueue()
    assert world.run_until(90).told("job-running")


def test_an_extension_lifts_the_hold_and_stops_no_job():
    world = Queued.on_block(ON_DEMAND).run_until(40)
    world.change("cr-1", end=at(2000))
    world.run_until(45)
    assert (world.queue, world.times(SuspendJob)) == (ClusterQueue(), [])


def test_a_job_that_kueue_has_already_stopped_is_left_in_its_queue():
    world = Queued.on_block(ON_DEMAND)
    world.has_lost_its_place = True
    world.change_job(admission=Admission())
    assert not {HoldQueue, SuspendJob} & {*world.run_until(70).step_kinds()}


def test_a_hold_that_is_refused_does_not_keep_the_job_from_being_stopped():
    world = Queued.on_block(ON_DEMAND)
    world.refuse = lambda step: isinstance(step, HoldQueue)
    world.run_until(70)
    assert (len(world.times(SuspendJob)), world.killed) == (1, 0)
    assert world.told("step-refused")


def test_an_unreachable_cluster_does_not_make_it_forget_the_hold():
    world = without_capacity().run_until(55)
    world.extra["nodes_known"] = False
    world.run_until(130)
    del world.extra["nodes_known"]
    assert world.run_until(132).queue == ClusterQueue()


def test_a_pause_lifts_nothing_and_says_how_to():
    world = without_capacity().run_until(70)
    world.paused = True
    world.run_until(200)
    assert world.queue.is_stopped
    assert world.text("handover-paused").count("kubectl patch clusterqueue gpus") == 1


def test_restore_resumes_the_job_and_lifts_the_hold_once_it_is_in_line():
    world = Queued.on_spot(ON_DEMAND, size=3).run_until(5)
    world.warn(world.workers[0])
    world.run_until(6.5)
    for _ in range(5):
        decision = decide.restore(View.of(world.observe(), world.record, world.now))
        world.record = decision.record
        for step in decision.steps:
            world.take(step)
        world.now += timedelta(seconds=0 if decision.steps else 5)
    assert (world.queue, world.has_lost_its_place) == (ClusterQueue(), False)
    assert not (world.record.is_open)
    assert not (world.record.stoppages)
    assert not (world.protected())


def test_a_shared_hold_that_runs_out_ahead_of_the_stop_is_taken_afresh_for_it():
    world = Queued.on_block(ON_DEMAND)
    world.change_queue(is_stopped=True, held_until=at(45), holders=("other",))
    world.run_until(70)
    assert (world.times(ReleaseQueue)[0], world.times(HoldQueue)[1]) == (45, 50)
    assert not world.has_lost_its_place


def test_a_reverted_hold_is_not_set_again_for_the_next_rung():
    world = Queued.on_block({"spot": {}}, ON_DEMAND)
    world.pools["spot", P5] = 2
    world.run_until(30.6).change_queue(is_stopped=False, held_until=None)
    assert len(world.run_until(70).times(HoldQueue)) == 1
