"""Warnings that no block follows, and the launch that is early enough to leave a remedy."""

import json
import shlex
from datetime import timedelta

import pytest
from msgspec.structs import replace

from holdover.decisions.handover import coverage
from holdover.decisions.handover.notices import purchases
from holdover.decisions.handover.view import View
from holdover.model.checkups import Checkup, Extension, Offering
from holdover.model.steps import CopyTemplate, UpdateGroup
from tests.support.world import P5, World, at, block

TEAM = {"team": "r&d's $HOME"}
NEXT_BLOCK, ON_DEMAND = {"reservation": {"tags": TEAM}}, {"onDemand": {}}
DAY = 24 * 60
END = 4 * DAY
ON_SALE = Checkup(
    extension=Extension(offering_id="cbe-1", hours=24, ends=at(END + DAY), price="9.00 USD"),
    offerings=(
        Offering(id="cb-1", zone="a", count=3, start=at(END), end=at(END + DAY), price="7.00 USD"),
    ),
)


def ending(*ladder, ends=END, **options):
    world = World.on_block(*ladder, own=block(ends=ends), **options)
    world.extra["checkup"] = ON_SALE
    return world


def following(name="cr-2", *, after=END, **fields):
    return block(name, **{"starts": after, "ends": after + 7 * DAY, "tags": TEAM} | fields)


def view_of(world):
    return View.of(world.observe(), world.record, world.now)


def cover(world):
    return coverage.of(view_of(world), world.reservations["cr-1"])


@pytest.mark.parametrize(("ladder", "last_day"), [([ON_DEMAND], "warning"), ([], "critical")])
def test_it_is_warned_daily_from_three_days_ahead_and_paged_only_with_no_other_rung(
    ladder, last_day
):
    world = ending(NEXT_BLOCK, *ladder).run_until(END - 100)
    assert [
        ((at(END) - one.at) // timedelta(hours=1), one.kind, one.severity) for one in world.told()
    ] == [
        (72, "block-uncovered", "warning"),
        (48, "block-uncovered", "warning"),
        (24, "readiness", last_day),
        (2, "readiness", last_day),
    ]
    for text in ("\n".join(one.lines) for one in world.told()):
        assert all(words in text for words in ("9.00 USD", "cbe-1", "7.00 USD", "cannot be undone"))


def test_the_command_that_buys_a_block_carries_the_rungs_tags_as_text():
    text = ending(NEXT_BLOCK, ends=2 * DAY).run_until(1).text("block-uncovered")
    (line,) = (one for one in text.splitlines() if "cb-1" in one)
    words = shlex.split(line[line.index("aws ec2") :])
    (specification,) = json.loads(words[words.index("--tag-specifications") + 1])
    assert specification["Tags"] == [{"Key": "team", "Value": TEAM["team"]}]


def test_none_is_offered_while_a_block_awaits_payment_and_its_payment_is_the_all_clear():
    world = ending(NEXT_BLOCK, others=[following(state="payment-pending")]).run_until(DAY + 1)
    assert "cr-2 is bought, but is still payment-pending" in world.text("block-uncovered")
    assert "cb-1" not in world.text("block-uncovered")
    world.change("cr-2", state="scheduled")
    assert world.run_until(3 * DAY - 1).kinds() == ["block-uncovered", "block-covered"]


def test_a_payment_that_fails_is_told_at_once():
    world = ending(NEXT_BLOCK, others=[following(state="payment-pending")]).run_until(END - 600)
    world.change("cr-2", state="payment-failed")
    last = world.run_until(END - 599).told()[-1]
    assert (last.kind, last.severity) == ("block-uncovered", "critical")
    assert "cb-1" in "".join(last.lines)


@pytest.mark.parametrize(
    ("others", "gang", "is_uncovered"),
    [
        ([following()], True, False),
        ([following(after=END + 60)], False, False),
        ([following(after=END + 180)], False, True),
        ([following(after=END + DAY)], False, True),
        ([following(size=2)], False, True),
        ([following(size=2), following("cr-3", size=1)], False, False),
        ([following(size=2), following("cr-3", size=1)], True, True),
        ([following(tags={"team": "other"})], False, True),
        ([following(instance_type="p4d.24xlarge")], False, True),
        ([following(zone="b")], False, True),
        ([following(starts=-5, ends=END)], False, True),
        ([following(kind="ordinary", starts=-5, ends=None)], False, False),
    ],
)
def test_what_counts_as_booked(others, gang, is_uncovered):
    assert cover(ending(NEXT_BLOCK, others=others, gang=gang)).is_uncovered == is_uncovered


def test_only_a_group_that_goes_from_block_to_block_can_be_uncovered():
    assert not cover(ending(ON_DEMAND)).is_uncovered
    world = ending({"standby": "spare"}, kind="nodegroup")
    world.add_standby("spare")
    assert not cover(world).is_uncovered
    world = ending({"standby": "*"}, kind="nodegroup", others=[following()])
    assert cover(world).is_uncovered
    world.add_standby("next", reservation="cr-2")
    assert not cover(world).is_uncovered


@pytest.mark.parametrize(("gang", "count"), [(False, 1), (True, 3)])
def test_it_looks_for_the_missing_nodes_in_the_zones_that_the_rung_can_use(gang, count):
    rung = {"reservation": {"tags": TEAM, "subnets": ["subnet-b"]}}
    world = ending(rung, others=[following(size=2)], gang=gang)
    search = purchases.search(view_of(world), cover(world))
    assert (search.count, search.zones, search.hours) == (count, ("a", "b"), (4 * 24, 24))


@pytest.mark.parametrize(
    ("options", "launches"),
    [
        ({}, 15),
        ({"drainTime": "PT15M"}, 15),
        ({"launchTime": "PT20M"}, 30),
        ({"others": [following(starts=-5)]}, 30),
    ],
)
def test_an_uncovered_group_launches_a_quarter_of_an_hour_before_extensions_close(
    options, launches
):
    world = ending(NEXT_BLOCK, ON_DEMAND, ends=90, **options).run_until(31)
    assert world.times(CopyTemplate) == [launches]
    assert ("With `launchTime: 35m`" in world.text("readiness")) == (launches == 30)


def test_a_node_group_does_so_too():
    world = ending({"standby": "g*"}, {"standby": "spare"}, ends=90, kind="nodegroup")
    world.add_standby("spare")
    assert world.run_until(31).times(UpdateGroup)[0] == 15


def test_an_extension_after_the_page_calls_the_move_off_and_loses_nothing():
    world = ending(NEXT_BLOCK, ON_DEMAND, ends=90)
    world.pools["on-demand", P5] = 0
    assert "close in 13 minutes" in world.run_until(20).text("ladder-exhausted")
    world.change("cr-1", end=at(90 + DAY))
    assert (world.run_until(200).fleet(), world.killed) == ({f"cr-1 {P5}": 3}, 0)
    assert world.is_as_it_was()


def test_a_block_that_is_bought_after_the_early_start_does_not_stall_the_move():
    world = ending(NEXT_BLOCK, ON_DEMAND, ends=90).run_until(17)
    world.reservations["cr-2"] = following(after=90)
    assert (world.run_until(130).fleet(), world.killed) == ({f"cr-2 {P5}": 3}, 0)


def test_the_successor_is_not_a_block_that_ends_with_this_one():
    twin = replace(following(starts=-5), end=at(END))
    world = ending(NEXT_BLOCK, ON_DEMAND, others=[twin]).run_until(3 * DAY + 1)
    assert "The successor is on-demand." in world.text("readiness")


def test_a_block_that_holds_only_some_nodes_is_named_with_the_rung_for_the_rest():
    world = ending(NEXT_BLOCK, ON_DEMAND, ends=200, others=[following(starts=-5, size=2)])
    said = "The successor is block cr-2 for 2 nodes, and then on-demand for 1 node."
    assert said in world.run_until(1).text("readiness")
    assert world.run_until(200).fleet() == {f"cr-2 {P5}": 2, f"on-demand {P5}": 1}
    (finished,) = (one.title for one in world.told() if one.kind == "handover-finished")
    assert all(rung in finished for rung in ("block cr-2", "on-demand"))


@pytest.mark.parametrize(
    ("rung", "bought"),
    [({"standby": "g*"}, {}), (NEXT_BLOCK, {"after": END + DAY})],
    ids=["with no group yet", "for a later day"],
)
def test_no_block_is_offered_while_any_that_may_be_the_groups_awaits_payment(rung, bought):
    kind = "nodegroup" if "standby" in rung else "autoScalingGroup"
    world = ending(rung, kind=kind, others=[following(state="payment-pending", **bought)])
    text = world.run_until(DAY + 1).text("block-uncovered")
    assert ("cr-2 is bought" in text, "cb-1" in text) == (True, False)


def test_a_paid_block_that_has_no_node_group_yet_is_pointed_out():
    world = ending({"standby": "g*"}, kind="nodegroup", others=[following()])
    assert "cr-2 is booked from" in world.run_until(DAY + 1).text("block-uncovered")


@pytest.mark.parametrize("state", ["payment-pending", "payment-failed"])
def test_a_running_block_is_not_taken_for_a_coming_one_whatever_its_extension_does(state):
    world = ending(NEXT_BLOCK)
    world.change("cr-1", state=state)
    view = view_of(world)
    assert ([one.id for one in coverage.usable(view)], coverage.coming(view)) == (["cr-1"], [])
    assert (cover(world).is_uncovered, cover(world).unpaid) == (True, ())


def test_a_smaller_block_that_has_yet_to_start_does_not_put_off_trying_the_fallback():
    world = ending(NEXT_BLOCK, ON_DEMAND, ends=200, others=[following(after=200, size=1)])
    assert world.run_until(135).fleet() == {f"cr-1 {P5}": 3, f"on-demand {P5}": 3}
    assert world.run_until(260).fleet() == {f"cr-2 {P5}": 1, f"on-demand {P5}": 2}
    assert world.killed == 0


def test_with_no_fallback_that_block_is_taken_and_the_page_leaves_time_to_extend():
    world = ending(NEXT_BLOCK, ON_DEMAND, ends=200, others=[following(after=200, size=1)])
    world.pools["on-demand", P5] = 0
    text = world.run_until(130).text("ladder-exhausted")
    assert all(words in text for words in ("cbe-1", "1 node in block cr-2"))
    assert world.run_until(220).fleet() == {f"cr-2 {P5}": 1}
