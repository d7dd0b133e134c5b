from datetime import timedelta

import pytest
from msgspec.structs import replace

from holdover.decisions.drain.orders import capacity_orders
from holdover.decisions.handover.forecast import forecast
from holdover.model import steps
from holdover.model.groups import Bounds, MixedPolicy, ReservationTarget, ScheduledAction, Template
from holdover.model.records import Claim
from tests.support.world import P5, World, at, block, template_for

ON_DEMAND = {"onDemand": {}}
NEXT_BLOCK = {"reservation": {"tags": {"team": "ml"}, "subnets": ["subnet-b"]}}
TEAM = {"team": "ml"}


def test_replacements_are_ready_before_the_drain_and_the_drain_is_no_earlier_than_asked():
    world = World.on_block(ON_DEMAND, low=3).run_until(120)

    assert world.times(steps.CopyTemplate) == [30]
    assert world.times(steps.StartDrain) == [50]
    assert (world.fleet(), world.peak, world.killed) == ({f"on-demand {P5}": 3}, 6, 0)
    assert world.group.bounds == Bounds(3, 3)
    assert world.group.rebalances
    assert not any(one.protected for one in world.machines.values())
    assert world.kinds() == ["handover-started", "handover-finished"]


def test_launches_into_the_block_stop_before_anything_is_added_or_drained():
    world = World.on_block(ON_DEMAND).run_until(31)

    first, second = [step for _, step in world.steps if isinstance(step, steps.UpdateGroup)]
    assert (first.launch.template.name.startswith("holdover-"), first.desired) == (True, None)
    assert second.desired == 6


def test_old_and_new_nodes_are_kept_from_cluster_autoscaler_meanwhile():
    world = World.on_block(ON_DEMAND).run_until(40)

    assert [one.protected for one in world.machines.values()] == [True] * 6
    assert not world.group.rebalances


def test_an_ultraserver_moves_half_an_hour_sooner():
    world = World.on_block(ON_DEMAND, own=block(ultraserver=True)).run_until(100)

    assert (world.times(steps.StartDrain), world.killed) == ([20], 0)


def test_the_cap_bounds_the_surge_and_then_the_maximum():
    world = World.on_block(ON_DEMAND, maxFallbackNodes=2).run_until(120)

    assert (world.peak, world.fleet(), world.group.bounds.max) == (5, {f"on-demand {P5}": 2}, 2)
    assert "allows only 2 of the 3" in world.text("handover-started")


def test_a_node_that_is_not_drained_in_time_is_detached_so_that_it_is_replaced_once():
    world = World.on_block(ON_DEMAND)
    next(iter(world.machines.values())).blocked = True

    world.run_until(70)

    assert world.times(steps.Detach) == [57]
    assert (world.fleet(), world.peak) == ({f"on-demand {P5}": 3}, 6)


def extended_after_a_detachment():
    world = World.on_block(ON_DEMAND)
    name, machine = next(iter(world.machines.items()))
    machine.blocked = True
    assert set(world.run_until(58).detached) == {name}
    assert not machine.protected
    world.change("cr-1", end=at(1530))
    return world, name


def test_a_node_that_was_detached_just_before_an_extension_is_attached_again():
    world, name = extended_after_a_detachment()

    world.run_until(120)

    assert name in world.machines
    assert (world.fleet(), world.killed) == ({f"cr-1 {P5}": 3}, 0)
    assert world.is_as_it_was()


def test_a_detached_node_that_cannot_be_attached_again_is_reported_once():
    world, name = extended_after_a_detachment()
    world.refuse = lambda step: isinstance(step, steps.Attach)

    (notice,) = world.run_until(70).told("move-blocked")[:1]

    assert (notice.severity, name in notice.lines[0]) == ("critical", True)
    assert world.text("move-blocked").count(name) == 1


def test_a_rung_whose_nodes_lack_the_gpus_is_released_and_the_next_is_tried():
    world = World.on_block({"onDemand": {"instanceTypes": ["m7i.large", P5]}}, readyTime="PT5M")
    world.without_gpus.add("m7i.large")

    world.run_until(120)

    assert (world.fleet(), world.killed) == ({f"on-demand {P5}": 3}, 0)
    assert "did not offer 8 nvidia.com/gpu" in world.text("handover-finished")


def test_what_one_type_cannot_give_comes_from_the_next():
    world = World.on_block({"onDemand": {"instanceTypes": [P5, "p5en.48xlarge"]}})
    world.pools["on-demand", P5] = 1

    world.run_until(120)

    assert world.fleet() == {f"on-demand {P5}": 1, "on-demand p5en.48xlarge": 2}


def test_an_exhausted_ladder_says_why_rung_by_rung_and_the_drain_still_happens():
    world = World.on_block(NEXT_BLOCK, {"spot": {}}, ON_DEMAND)
    world.pools |= {("spot", P5): 0, ("on-demand", P5): 0}
    world.failure_text["on-demand"] = "VcpuLimitExceeded"

    world.run_until(200)

    text = world.text("ladder-exhausted")
    assert len(world.told("ladder-exhausted")) == 1
    assert "rung 1, a reservation: no other has those tags" in text
    assert "rung 2, Spot: no capacity" in text
    assert "rung 3, on-demand: a quota is used up" in text
    assert (world.times(steps.StartDrain), world.killed) == ([50], 0)


def test_a_group_that_the_ladder_left_empty_is_refilled_when_capacity_comes_back():
    world = World.on_block(ON_DEMAND)
    world.pools["on-demand", P5] = 0
    world.run_until(100).pools.clear()

    world.run_until(200)

    assert world.fleet() == {f"on-demand {P5}": 3}


def test_a_group_that_was_left_empty_is_refilled_only_with_nodes_that_have_its_gpus():
    world = World.on_block({"onDemand": {"instanceTypes": ["no.gpus", P5]}})
    world.pools["on-demand", P5] = world.pools["on-demand", "no.gpus"] = 0
    world.without_gpus.add("no.gpus")
    world.run_until(100).pools.clear()

    world.run_until(200)

    assert world.fleet() == {f"on-demand {P5}": 3}


def test_a_refused_change_leaves_the_group_as_it_was():
    world = World.on_block(ON_DEMAND)
    world.refuse = lambda step: isinstance(step, steps.UpdateGroup) and step.launch is not None

    world.run_until(45)

    assert (world.group.launch, world.group.desired) == (world.original.launch, 3)
    assert set(world.templates) == {"own"}
    assert "AWS refused the change" in world.text("ladder-exhausted")


def test_replacements_launch_and_are_kept_while_the_cluster_is_unreachable():
    world = World.on_block(ON_DEMAND)
    world.extra["nodes_known"] = False

    world.run_until(55)

    assert (len(world.machines), world.times(steps.Terminate)) == (6, [])


def test_an_autoscaler_that_withdraws_or_adds_to_the_surge_causes_no_double_replacement():
    world = World.on_block(ON_DEMAND)
    world.pools["on-demand", P5] = 1
    world.run_until(30.5).set(desired=4)
    world.pools.clear()

    world.run_until(120)

    assert (world.fleet(), world.peak, world.killed) == ({f"on-demand {P5}": 3}, 6, 0)


def test_a_group_rolls_over_to_the_next_block_in_another_zone():
    successor = block("cr-2", ends=5000, zone="b", tags=TEAM)
    world = World.on_block(NEXT_BLOCK, ON_DEMAND, others=[successor]).run_until(120)

    assert (world.fleet(), world.group.launch.subnets) == ({f"cr-2 {P5}": 3}, ("subnet-b",))


def test_a_group_rolls_over_again_and_keeps_only_the_template_in_use():
    later = [block("cr-2", ends=300, tags=TEAM), block("cr-3", starts=200, ends=5000, tags=TEAM)]
    world = World.on_block(NEXT_BLOCK, others=later).run_until(400)

    assert (world.fleet(), world.killed, len(world.templates)) == ({f"cr-3 {P5}": 3}, 0, 2)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"instance_type": "p4d.24xlarge"}, "it is for p4d.24xlarge"),
        ({"zone": "c"}, "it is in c; add a subnet"),
        ({"size": 0}, "no free room"),
        ({"starts": 200}, "later than `maxGap` (1h)"),
        ({"state": "payment-pending"}, "it is payment-pending"),
        ({"state": "brand-new"}, "it is brand-new"),
    ],
)
def test_an_unusable_reservation_is_passed_over_with_its_reason(fields, reason):
    other = block("cr-2", ends=5000, tags=TEAM, **fields)
    world = World.on_block(NEXT_BLOCK, ON_DEMAND, others=[other]).run_until(70)

    assert world.fleet() == {f"on-demand {P5}": 3}
    assert reason in world.text("handover-started")


def test_room_that_another_group_has_claimed_is_not_counted():
    world = World.on_block(NEXT_BLOCK, ON_DEMAND, others=[block("cr-2", ends=5000, tags=TEAM)])
    world.extra["claimed"] = {"cr-2": 2}

    world.run_until(45)

    assert world.fleet() == {f"cr-1 {P5}": 3, f"cr-2 {P5}": 1, f"on-demand {P5}": 2}


def test_a_short_gap_is_waited_out_with_the_room_claimed_and_no_on_demand_fleet():
    successor = block("cr-2", starts=90, ends=5000, zone="b", tags=TEAM)
    world = World.on_block(NEXT_BLOCK, ON_DEMAND, others=[successor], low=3).run_until(89)
    assert (world.fleet(), world.claim, world.failures) == (
        {},
        Claim(count=3, reservation_id="cr-2"),
        [],
    )

    world.run_until(91)

    assert (world.fleet(), world.claim, world.killed) == ({f"cr-2 {P5}": 3}, None, 0)


def test_a_group_on_on_demand_moves_whole_onto_a_block_that_starts_later():
    successor = block("cr-2", starts=300, ends=5000, tags=TEAM)
    world = World.on_block(NEXT_BLOCK, ON_DEMAND, others=[successor]).run_until(299)
    assert world.fleet() == {f"on-demand {P5}": 3}

    world.run_until(310)

    assert (world.fleet(), world.killed) == ({f"cr-2 {P5}": 3}, 0)


def test_a_group_left_with_nothing_moves_onto_a_block_bought_days_later():
    world = World.on_block(NEXT_BLOCK).run_until(3000)
    world.reservations["cr-2"] = block("cr-2", ends=9000, tags=TEAM)

    world.run_until(3015)

    assert world.fleet() == {f"cr-2 {P5}": 3}
    assert len(world.told("ladder-exhausted")) == 1


@pytest.mark.parametrize("size", [0, 2])
def test_a_block_that_starts_tomorrow_is_no_failure(size):
    world = World.on_block(ON_DEMAND, own=block(starts=1440, ends=3000), size=size).run_until(600)

    assert (world.steps, world.notices) == ([], [])


def test_an_active_block_that_sits_empty_is_reported_once_a_day():
    world = World.on_block(ON_DEMAND, own=block(starts=60, ends=9000), size=0).run_until(700)

    assert world.kinds() == ["block-empty"]


@pytest.mark.parametrize("minute", [31, 40, 50.5, 53])
def test_an_extension_undoes_the_handover_however_far_it_has_come(minute):
    world = World.on_block(ON_DEMAND).run_until(minute)
    world.change("cr-1", end=at(90) + timedelta(days=1))

    world.run_until(120)

    assert (world.fleet(), world.killed, world.pending) == ({f"cr-1 {P5}": 3}, 0, 0)
    assert world.is_as_it_was()


def test_evictions_wait_while_an_extension_is_unpaid():
    world = World.on_block(ON_DEMAND)
    world.extra["awaiting_payment"] = frozenset({"cr-1"})
    world.run_until(55)
    assert world.times(steps.StartDrain) == []

    world.extra.clear()
    world.run_until(70)

    assert (world.fleet(), world.killed) == ({f"on-demand {P5}": 3}, 0)


def test_a_scale_down_that_outlasts_an_extension_keeps_its_deadline():
    world = World.on_block(ON_DEMAND)
    world.set(scheduled=(ScheduledAction(name="to zero", at=at(58), empties=True),))
    world.run_until(35).change("cr-1", end=at(1530))

    world.run_until(57)

    deadlines = {
        step.order.deadline for _, step in world.steps if isinstance(step, steps.StartDrain)
    }
    assert deadlines == {None, at(58)}
    assert "'--scheduled-action-name=to zero'" in world.text("handover-called-off")


def test_a_revert_is_reported_once_and_not_fought():
    world = World.on_block(ON_DEMAND).run_until(70)
    world.set(launch=world.original.launch)

    world.run_until(600)

    assert world.group.launch == world.original.launch
    assert len(world.told("change-reverted")) == 1


def test_a_group_that_its_owner_points_at_a_new_block_leaves_on_demand_for_it():
    world = World.on_block(ON_DEMAND).run_until(70)
    world.reservations["cr-2"] = block("cr-2", ends=9000)
    world.templates["next"] = template_for(world.reservations["cr-2"])
    world.set(launch=replace(world.original.launch, template=Template("next", "1")))

    world.run_until(200)

    assert (world.fleet(), world.record.undo.original) == ({f"cr-2 {P5}": 3}, None)


def test_a_target_on_the_group_is_neutralised():
    world = World(
        {"InstanceType": P5}, 0, ON_DEMAND, reservations=[block(kind="ordinary", ends=10)]
    )
    target = ReservationTarget(preference="capacity-reservations-only", ids=("cr-1",))
    world.set(launch=replace(world.group.launch, target=target))

    world.run_until(20)

    assert world.group.launch.target == ReservationTarget(preference="none")


@pytest.mark.parametrize(
    "state", ["expired", "cancelled", "cancelling", "failed", "payment-failed", "unsupported"]
)
def test_an_ordinary_reservation_that_ends_redirects_launches_and_drains_nothing(state):
    world = World.on_block(ON_DEMAND, own=block(kind="ordinary", ends=None))
    nodes = set(world.machines)
    world.change("cr-1", state=state)

    world.run_until(300)

    assert world.templates[world.group.launch.template.name] == {"InstanceType": P5}
    assert (set(world.machines), world.times(steps.StartDrain)) == (nodes, [])
    assert world.kinds() == ["handover-finished"]


@pytest.mark.parametrize(
    "state", ["active", "pending", "scheduled", "payment-pending", "assessing", "delayed"]
)
def test_a_reservation_that_has_not_ended_changes_nothing(state):
    world = World.on_block(ON_DEMAND, own=block(kind="ordinary", ends=None))
    world.change("cr-1", state=state, start=at(9000))

    assert (world.run_until(60).steps, world.notices) == ([], [])


@pytest.mark.parametrize("state", ["unavailable", "brand-new"])
def test_a_state_that_nobody_explains_is_reported_once_and_not_guessed_at(state):
    world = World.on_block(ON_DEMAND, own=block(kind="ordinary", ends=None))
    world.change("cr-1", state=state)

    assert (world.run_until(300).steps, world.kinds()) == ([], ["reservation-state"])


def test_a_node_that_happens_to_sit_in_an_open_reservation_is_left_alone():
    world = World.on_block(ON_DEMAND, own=block(kind="ordinary", ends=10))
    world.templates["own"] = {"InstanceType": P5}

    assert (world.run_until(60).steps, world.notices) == ([], [])


def test_a_group_that_is_not_holdovers_to_change_is_only_drained():
    world = World.on_block(ON_DEMAND)
    world.set(hands_off="its DistributionSegments already fall back by themselves")

    world.run_until(55)

    assert {type(step) for _, step in world.steps} == {steps.StartDrain}
    assert world.kinds() == ["group-left-alone"]


def test_the_forecast_gives_the_steps_that_are_then_taken():
    world = World.on_block(ON_DEMAND).run_until(30)
    planned = forecast(world.observe(), world.record, world.now)

    world.run_until(120)

    assert {step.what for _, step in planned} >= {
        step.what for _, step in world.steps if not isinstance(step, steps.Protect)
    }
    assert [when for when, step in planned if isinstance(step, steps.StartDrain)] == [at(50)]


def test_nodes_left_outside_the_new_subnets_are_kept_from_az_rebalancing():
    other = block("cr-2", kind="ordinary", ends=None, zone="b", tags=TEAM)
    world = World.on_block(NEXT_BLOCK, own=block(kind="ordinary", ends=10), others=[other])

    world.run_until(600)
    assert (world.group.launch.subnets, world.group.rebalances) == (("subnet-b",), False)
    assert isinstance(world.steps[0][1], steps.SetRebalancing)

    world.machines.clear()
    assert world.run_until(620).group.rebalances


@pytest.mark.parametrize("blocked", [False, True])
def test_a_replacement_that_lacks_a_gpu_but_has_a_pod_does_not_stall_the_move(blocked):
    world = World.on_block(
        {"onDemand": {"instanceTypes": [P5, "p5en.l"]}}, readyTime="PT5M"
    ).run_until(31)
    faulty = list(world.machines.values())[-1]
    faulty.gpus, faulty.pods, faulty.blocked = {"nvidia.com/gpu": 7}, 1, blocked

    world.run_until(80)

    assert world.fleet() == {f"on-demand {P5}": 2 + blocked, "on-demand p5en.l": 1}
    assert (world.kinds().count("handover-finished"), world.killed) == (1, 0)


def test_a_replacement_that_falters_after_the_drain_began_is_not_rejected():
    world = World.on_block(ON_DEMAND).run_until(50.1)
    list(world.machines.values())[-1].gpus = {}

    assert (world.run_until(70).peak, len(world.machines)) == (6, 3)
    assert world.record.move is None


def test_two_blocks_that_end_together_are_both_replaced_first():
    halves = [block(name, ends=300, size=2, tags=TEAM) for name in ("cr-2", "cr-3")]
    world = World.on_block(NEXT_BLOCK, ON_DEMAND, others=halves, size=4).run_until(259)

    assert world.fleet() == {f"cr-2 {P5}": 2, f"cr-3 {P5}": 2, f"on-demand {P5}": 4}


def test_a_scale_to_zero_that_will_take_the_replacements_is_in_every_message():
    world = World.on_block(ON_DEMAND)
    action = ScheduledAction(name="off", at=at(55), empties=True)
    world.set(scheduled=(action,))

    world.run_until(50)

    assert [
        (one.severity, "delete-scheduled-action" in one.lines[-1]) for one in world.notices
    ] == [("warning", True)] * 2
    assert "The drain starts at 2030-03-04 10:45" in world.text("handover-started")
    (order,) = capacity_orders(None, [action], world.config, world.now)
    assert (order.deadline, order.awaits_replacement) == (at(55), False)


def test_a_block_that_the_owner_has_already_pointed_the_group_at_is_waited_for():
    world = World.on_block(ON_DEMAND, others=[block("cr-2", starts=90, ends=9000)])
    world.templates["own"] = template_for(world.reservations["cr-2"])

    world.run_until(100)

    assert (world.fleet(), world.peak) == ({f"cr-2 {P5}": 3}, 3)


def test_capacity_that_comes_back_before_the_drain_is_used_before_it():
    world = World.on_block(ON_DEMAND)
    world.pools["on-demand", P5] = 0
    world.run_until(35).pools.clear()

    assert world.run_until(49).fleet() == {f"cr-1 {P5}": 3, f"on-demand {P5}": 3}


def test_a_failed_move_onto_a_paid_block_is_told_once_with_its_reason():
    world = World.on_block(NEXT_BLOCK, ON_DEMAND).run_until(100)
    world.reservations["cr-2"] = block("cr-2", ends=9000, tags=TEAM)
    world.refuse = lambda step: isinstance(step, steps.CopyTemplate)

    assert world.run_until(400).kinds()[2:] == ["handover-started", "move-blocked"]
    assert "AWS refused the change" in world.text("move-blocked")


def test_a_blocked_release_does_not_keep_the_group_off_a_new_block():
    world = World.on_block(NEXT_BLOCK, ON_DEMAND, maxFallbackTime="PT1H").run_until(70)
    next(iter(world.machines.values())).blocked = True
    world.run_until(200).reservations["cr-2"] = block("cr-2", ends=9000, tags=TEAM)

    assert world.run_until(260).fleet()[f"cr-2 {P5}"] == 3


def test_the_time_limit_still_holds_after_a_revert():
    world = World.on_block(ON_DEMAND, maxFallbackTime="PT2H").run_until(70)
    world.set(launch=world.original.launch)

    assert world.run_until(200).fleet() == {}


def test_nodes_that_auto_scaling_launches_past_the_cap_are_released():
    own = block(kind="ordinary", ends=10, size=5)
    world = World.on_block(ON_DEMAND, own=own, size=5, maxFallbackNodes=2).run_until(20)
    world.machines.clear()

    assert world.run_until(40).fleet() == {f"on-demand {P5}": 2}
    assert "`maxFallbackNodes` is 2" in world.text("release-started")


def test_a_mixed_group_whose_template_names_an_ended_reservation_gets_a_copy():
    own = block(kind="ordinary", ends=10)
    policy = MixedPolicy(overrides=({"InstanceType": P5},))
    world = World(template_for(own), 3, ON_DEMAND, reservations=[own], mixed=policy).run_until(60)

    assert world.templates[world.group.launch.template.name] == {"InstanceType": P5}
    assert world.group.launch.mixed == policy


def test_a_gang_that_runs_out_of_rungs_leaves_no_vacancy_for_a_block_that_is_too_small():
    small = block("cr-2", starts=-10, ends=9000, size=2, tags={"team": "ml"})
    rung = {"reservation": {"tags": {"team": "ml"}}}
    world = World.on_block(rung, ON_DEMAND, others=[small], gang=True)
    world.pools["on-demand", P5] = 0
    world.run_until(70).pools["on-demand", P5] = 1

    for minute in range(71, 200):
        assert f"cr-2 {P5}" not in world.run_until(minute).fleet()


def test_a_failback_whose_nodes_empty_in_turn_is_not_blocked():
    world = World.on_block({"reservation": {"id": "cr-2"}}, {"onDemand": {}}).run_until(100)
    old = list(world.machines.values())
    for machine in old:
        machine.blocked = True
    world.reservations["cr-2"] = block("cr-2", ends=9000)
    for machine, minute in zip(old, (125, 150, 175), strict=True):
        world.run_until(minute)
        machine.blocked, machine.pods, machine.emptied_at = False, 0, world.now
    assert world.run_until(180).fleet() == {f"cr-2 {P5}": 3}
    assert not world.told("move-blocked")


def test_each_day_on_the_fallback_is_filed_once_and_the_rest_stays_in_the_record():
    world = World.on_block(ON_DEMAND).run_until(2 * 24 * 60)
    filed = [(day.day.day, round(one.hours)) for day in world.days for one in day.used]
    assert filed == [(4, round(3 * 13.5)), (5, 3 * 24)]
    (today,) = world.record.fallback_hours
    assert (today.product.market, today.hours) == ("on-demand", pytest.approx(3 * 10, abs=0.3))
