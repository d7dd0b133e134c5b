"""Every scenario that ships passes with Holdover, and fails in its control run."""

import pytest

from holdover.decisions.handover.state import moves
from holdover_sandbox.rehearsal import library
from tests.scenarios.releases import released_shortfalls

SAMPLE = ("block-end", "spot-shortage", "reservation-expired")
# The figures that show the damage, where it is not pods killed or left pending.
DAMAGE = {name: ["podMinutesPending"] for name in ("spot-failback", "kops-spot", "eks-spot")}
DAMAGE |= {name: ["figures[jobsFailed]"] for name in ("kueue-gang", "mpi-gang", "gang-spot")}
# Doing nothing is right in these, so their control runs break a guard instead.
GUARDED = ("block-extended",)
# These have files of their own.
LARGE = ("spot-storm", "block-weeks")
# Block time is paid for, so nothing starts earlier than it must, and none is left empty.
FIRST_TIMES = {
    "block-end": {("AWS", "launches"): "10:30", ("Holdover", "evicts"): "10:50"},
    "block-gap": {("Holdover", "evicts"): "10:50", ("AWS", "launches"): "11:30"},
    "ultraserver": {("AWS", "launches"): "10:00", ("Holdover", "evicts"): "10:20"},
}


def scenarios(*, but=()):
    return [
        pytest.param(name, marks=[pytest.mark.sample] if name in SAMPLE else [])
        for name in library.shipped()
        if name not in (*but, *LARGE)
    ]


def missed(played):
    return {failure.split()[0] for failure in played.failures}


@pytest.mark.parametrize("name", scenarios())
def test_it_passes_with_holdover(rehearse, name):
    played = rehearse(name)
    assert played.failures == []
    assert released_shortfalls(name, played.score) == []
    assert played.score.slack_messages == sum(played.score.notices.values()) > 0
    for (actor, words), time in FIRST_TIMES.get(name, {}).items():
        assert f"{played.first(actor, words).at:%H:%M}" == time


@pytest.mark.parametrize("name", scenarios(but=GUARDED))
def test_it_fails_without_holdover(rehearse, name):
    played = rehearse(name, with_holdover=False)
    assert missed(played).intersection(DAMAGE.get(name, ["podsKilled", "podsPending"]))
    assert played.score.changes == 0


def test_an_extension_that_goes_unnoticed_leaves_the_fleet_doubled(rehearse, monkeypatch):
    monkeypatch.setattr(moves, "_extended_block", lambda view, move: None)
    played = rehearse("block-extended")
    assert "nodeHours" in missed(played)
    assert sum(played.score.nodes.values()) == 4


@pytest.mark.parametrize("name", library.shipped())
def test_it_bounds_its_node_hours_and_its_downtime(name):
    expect = library.load(library.find(name)).expect
    downtime = (expect.replica_minutes_lost, expect.workloads_down, expect.budgets_broken)
    assert all(bounds and not bounds.endswith("..") for bounds in (expect.node_hours, *downtime))
