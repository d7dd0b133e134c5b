"""When a job is suspended and resumed. The block's drain is due at minute 50, its end at 60."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from holdover.decisions.handover.decide import decide
from holdover.decisions.handover.observe_mode import report_only
from holdover.decisions.handover.strategies.node_pool import EVERY_RESERVATION
from holdover.model.drains import Drain, Order
from holdover.model.groups import NodeState
from holdover.model.handovers import Handover
from holdover.model.steps import ResumeJob, StartDrain, SuspendJob, Terminate
from tests.support.training import REF, Training
from tests.support.world import P5, at, block

ON_DEMAND = {"onDemand": {}}


def test_a_job_is_suspended_ahead_of_the_drain_and_resumed_on_the_new_nodes():
    world = Training.on_block(ON_DEMAND).run_until(70)
    kinds = world.step_kinds()
    assert kinds.index(SuspendJob) < kinds.index(StartDrain)
    assert (world.times(SuspendJob), world.times(ResumeJob)) == ([50], [51])
    assert [one.reservation_id for one in world.resumed_on] == [None] * 3
    told = [kind for kind in world.kinds() if "job" in kind]
    assert told == ["job-suspended", "job-resumed", "job-running"]
    assert world.record.undo.suspended_jobs == ()


def test_without_gang_no_job_is_touched():
    world = Training.on_block(ON_DEMAND, gang=False).run_until(70)
    assert not {SuspendJob, ResumeJob} & {*world.step_kinds()}


def test_the_resume_waits_for_the_last_checkpoint():
    world = Training.on_block(ON_DEMAND)
    world.checkpoint = timedelta(minutes=7)
    assert world.run_until(70).times(ResumeJob) == [57]


def test_it_stays_suspended_across_the_gap_between_two_blocks():
    following = block("cr-2", starts=90, ends=2000)
    world = Training.on_block({"reservation": {"id": "cr-2"}}, others=[following]).run_until(90)
    assert (world.times(SuspendJob), world.job.suspended) == ([50], True)
    world.run_until(110)
    assert [one.reservation_id for one in world.resumed_on] == ["cr-2"] * 3


def test_it_is_resumed_on_a_standby():
    world = Training.on_block({"standby": "twin"}, kind="nodegroup")
    twin = world.add_standby("twin")
    world.run_until(70)
    assert [one.id for one in world.resumed_on] == [*twin.machines]
    assert len(twin.machines) == 3


def test_with_no_whole_replacement_it_is_suspended_in_time_and_waits_for_one():
    world = Training.on_block(ON_DEMAND)
    world.pools["on-demand", P5] = 2
    world.run_until(100)
    assert (world.times(SuspendJob), world.job.suspended) == ([50], True)
    del world.pools["on-demand", P5]
    assert len(world.run_until(300).resumed_on) == 3


def test_it_is_not_resumed_on_the_part_of_a_gang_that_the_cap_allows():
    world = Training.on_block(ON_DEMAND, maxFallbackNodes=2).run_until(200)
    assert world.job.suspended
    assert world.machines == {}


def test_an_extension_after_the_suspension_resumes_it_in_the_block():
    world = Training.on_block(ON_DEMAND)
    world.checkpoint = timedelta(minutes=5)
    for machine in world.machines.values():
        machine.blocked = True
    world.run_until(52).change("cr-1", end=at(2000))
    world.run_until(80)
    assert [one.reservation_id for one in world.resumed_on] == ["cr-1"] * 3
    assert len(world.times(SuspendJob)) == 1


def test_a_held_drain_that_must_start_finds_the_job_suspended():
    world = Training.on_block(ON_DEMAND, readyTime=timedelta(hours=1))
    world.without_gpus.add(P5)
    seen = world.run_until(51).observe()
    held = Order(
        cause="block-end", at=at(0), start=at(50), deadline=at(60), awaits_replacement=True
    )
    drain = Drain(instance_id="", cluster="c", node="n", orders={"block-end": held})
    seen = replace(
        seen,
        members=tuple(
            replace(one, drain=drain) if one.id in world.workers else one for one in seen.members
        ),
        jobs=(replace(seen.jobs[0], grace=timedelta(minutes=2)),),
    )
    assert SuspendJob not in map(type, decide(seen, world.record, at(54.9)).steps)
    assert SuspendJob in map(type, decide(seen, world.record, at(55)).steps)


def test_a_gang_that_loses_one_spot_node_stops_whole_and_waits_for_its_replacement():
    world = Training.on_spot(ON_DEMAND, size=3).run_until(5)
    world.warn(world.workers[0])
    world.run_until(7)
    assert (world.times(SuspendJob), world.job.suspended) == ([5], True)
    world.reclaim(1)
    world.run_until(20)
    assert world.times(ResumeJob) == [10]
    assert len(world.resumed_on) == 3


def test_a_spot_replacement_counts_only_once_it_offers_gpus():
    world = Training.on_spot(ON_DEMAND, size=3).run_until(5)
    world.warn(world.workers[0])
    world.without_gpus.add("m7g")
    world.run_until(7).reclaim(1)
    assert world.run_until(40).job.suspended
    assert len(world.told("job-waiting")) == 1


def test_a_cordoned_node_that_holds_up_the_resume_is_named():
    world = Training.on_spot(ON_DEMAND, size=3).run_until(5)
    first, second, _ = world.workers
    world.warn(first)
    world.cordoned.add(second)
    world.run_until(7).reclaim(1)
    assert world.run_until(30).job.suspended
    assert second in world.text("job-waiting")
    world.cordoned.clear()
    assert not world.run_until(32).job.suspended


def test_node_claims_go_after_the_workers_and_the_resume_is_what_launches_new_ones():
    world = Training.on_block(kind="nodePool")
    seen = replace(world.observe(), excluded=frozenset({EVERY_RESERVATION}))
    held = replace(world.job, suspended=True, marked=True, suspended_by_holdover=True)

    def steps(job, **changes):
        decision = decide(replace(seen, jobs=(job,), **changes), world.record, at(40))
        world.record = decision.record
        return {type(step) for step in decision.steps} & {SuspendJob, Terminate, ResumeJob}

    assert steps(replace(world.job, instances=world.workers)) == {SuspendJob}
    assert steps(replace(held, instances=world.workers, stopping=True)) == set()
    assert steps(held) == {Terminate}
    assert steps(held, members=(), group=replace(seen.group, terminating=3)) == set()
    assert steps(held, members=()) == {ResumeJob}


def test_an_instance_that_has_left_the_group_but_is_draining_counts_as_going():
    world = Training.on_spot(ON_DEMAND, size=3)
    job = replace(world.job, instances=("i-terminating",))
    seen = replace(world.observe(), jobs=(job,), departed={"i-terminating": NodeState(name="n")})
    decision = decide(seen, Handover(group="g", config=world.config), at(0))
    assert decision.record.undo.suspended_jobs == (REF,)


@pytest.mark.parametrize("state", [{"suspended": True}, {"finished": True}])
def test_a_job_that_a_person_suspended_or_that_has_ended_is_never_touched(state):
    world = Training.on_block(ON_DEMAND)
    world.change_job(**state)
    assert not {SuspendJob, ResumeJob} & {*world.run_until(70).step_kinds()}


@pytest.mark.parametrize("suspended", [False, True])
def test_a_job_that_a_person_takes_over_is_unmarked_and_left_to_them(suspended):
    world = Training.on_spot(ON_DEMAND, size=3).run_until(5)
    world.checkpoint = timedelta(hours=1)
    world.warn(world.workers[0])
    world.run_until(6).change_job(suspended=suspended, suspended_by_holdover=False)
    world.run_until(20)
    assert len(world.times(SuspendJob)) == len(world.told("job-left-alone")) == 1
    assert (world.job.suspended, world.job.marked) == (suspended, False)
    assert world.told("job-resumed") == []


def test_a_mark_that_was_copied_with_a_manifest_does_not_exempt_the_job():
    world = Training.on_block(ON_DEMAND)
    world.change_job(marked=True)
    world.run_until(70)
    assert (world.times(SuspendJob), world.times(ResumeJob)) == ([50], [51])


def test_observe_mode_names_the_suspension_and_the_resume_and_takes_no_step():
    world = Training.on_block(ON_DEMAND)
    seen = replace(world.observe(), jobs=(replace(world.job, instances=world.workers),))
    decision = report_only(seen, world.record, at(30))
    lines = [line for notice in decision.notices for line in notice.lines]
    assert [line.split()[4] for line in lines if str(REF) in line] == ["Suspend", "Resume"]
    assert decision.steps == ()


def test_a_job_that_cannot_be_suspended_is_reported_once_and_drained():
    world = Training.on_block(ON_DEMAND)
    world.change_job(cannot_suspend="it was submitted by hand")
    world.run_until(70)
    assert len(world.told("job-left-alone")) == 1
    assert "Job ml/pretrain: it was submitted by hand" in world.text("job-left-alone")
    assert (world.times(SuspendJob), world.killed) == ([], 0)


def test_an_unreachable_cluster_does_not_make_it_forget_a_suspended_job():
    world = Training.on_block(ON_DEMAND).run_until(50.5)
    world.extra["nodes_known"] = False
    assert world.run_until(65).record.undo.suspended_jobs == (REF,)
    del world.extra["nodes_known"]
    assert len(world.run_until(70).resumed_on) == 3


def test_a_job_on_a_standbys_own_nodes_is_left_alone():
    world = Training.on_block({"standby": "twin"}, kind="nodegroup", size=0)
    theirs = tuple(world.add_standby("twin", size=2).machines)
    seen = replace(world.observe(), jobs=(replace(world.job, instances=theirs),))
    assert decide(seen, world.record, at(0)).steps == ()
