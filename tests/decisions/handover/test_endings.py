"""A trouble that people were paged for is told as ended, once, and only when it has."""

from holdover.model.steps import Terminate
from tests.decisions.handover.test_coverage import END, NEXT_BLOCK, ON_DEMAND, ending, following
from tests.support.world import P5, World


def ended(world):
    return [(one.kind, *one.ends) for one in world.told() if one.ends]


def test_a_shortage_ends_when_the_nodes_come_even_after_the_old_ones_have_gone():
    world = ending(ON_DEMAND, ends=90)
    world.pools["on-demand", P5] = 0
    assert [one.trouble for one in world.run_until(120).told("ladder-exhausted")] == ["g/short"]
    assert ended(world) == []
    world.pools["on-demand", P5] = 2
    assert ended(world.run_until(240)) == []
    world.pools["on-demand", P5] = 9
    assert [ends for _, ends in ended(world.run_until(400))] == ["g/short"]
    assert (world.fleet(), world.record.troubles) == ({f"on-demand {P5}": 3}, ())


def test_an_uncovered_block_is_one_trouble_that_a_purchase_ends():
    world = ending(NEXT_BLOCK).run_until(END - 100)
    assert {one.trouble for one in world.told() if one.severity == "critical"} == {"g/uncovered"}
    world.reservations["cr-2"] = following()
    assert ended(world.run_until(END - 95)) == [("block-covered", "g/uncovered")]


def test_a_refusal_is_not_over_while_the_cluster_is_unread_and_can_be_told_again_once_it_is():
    world = World.on_block(ON_DEMAND)
    world.refuse = lambda step: isinstance(step, Terminate)
    assert "refused" in world.run_until(55).record.troubles
    world.extra["nodes_known"] = False
    assert ended(world.run_until(130)) == []
    del world.extra["nodes_known"]
    assert ended(world.run_until(200)) == [("trouble-ended", "g/refused")]
    assert not any(key.startswith("refused/") for key in world.record.notified)
