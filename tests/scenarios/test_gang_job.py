"""Variants of the scenarios with jobs, against Kubernetes' own Job controller."""

import pytest

from holdover.decisions.handover.steps import nodes
from holdover.decisions.handover.target import queue_holds
from holdover.workflows.drain.engine import worker_groups


def text_of(played, kind):
    return "\n".join(one.text for one in played.messages if one.kind == kind)


@pytest.mark.parametrize("name", ["gang-job", "kueue-gang", "mpi-gang"])
def test_a_drain_alone_fails_the_job_as_the_readiness_report_warns(rehearse, name):
    def without_gang(scenario):
        scenario["holdover"]["groups"][0]["gang"] = False

    played = rehearse(name, without_gang)
    assert (played.score.pods_killed, played.score.figures["jobsFailed"]) == (0, 1)
    assert "will be drained pod by pod" in text_of(played, "readiness")


def test_a_gang_on_spot_survives_the_loss_of_one_node(rehearse):
    def on_spot(scenario):
        del scenario["reservations"], scenario["groups"][0]["reservation"]
        scenario["groups"][0] |= {"market": "spot", "size": 3, "bootTime": "1m"}
        scenario["jobs"][0]["workers"] = 3
        scenario["happenings"] = [{"at": "30s", "interruptSpot": {"group": "gpu-block"}}]
        scenario["lasts"] = "8m"
        scenario["expect"] = {"podsMoved": 3, "figures": {"jobsRunning": 1}}

    played = rehearse("gang-job", on_spot)
    assert played.failures == []
    assert played.first("Cluster", "offer").at <= played.first("Cluster", "pretrain runs").at


def test_without_the_hold_the_waiting_job_takes_the_nodes_and_that_is_reported(
    rehearse, monkeypatch
):
    monkeypatch.setattr(queue_holds, "of", lambda view, needed: ({}, []))
    played = rehearse("kueue-gang")
    assert played.score.figures["placesLost"] == 1
    assert "Job default/pretrain has lost its place" in text_of(played, "job-stuck")


def test_without_the_marks_the_autoscaler_removes_the_healthy_nodes(rehearse, monkeypatch):
    monkeypatch.setattr(nodes, "marks", lambda view, target: ())
    assert rehearse("gang-spot").score.healthy_nodes_removed == 3


def test_without_turns_a_leader_worker_set_goes_down(rehearse, monkeypatch):
    monkeypatch.setattr(worker_groups, "by_set", lambda drains: [])
    score = rehearse("leader-worker").score
    assert (score.figures["mostGroupsBroken"], score.workloads_down) == (3, 1)


def test_a_flavor_on_the_ending_block_is_warned_of_and_strands_the_job(rehearse):
    def on_eks(scenario):
        label = "eks.amazonaws.com/capacityType"
        flavors = [
            {"name": name, "gpus": 16, "nodeLabels": {label: value}}
            for name, value in (("block", "CAPACITY_BLOCK"), ("on-demand", "ON_DEMAND"))
        ]
        scenario["holdover"]["groups"][0]["gang"] = True
        scenario["kueue"] = {"clusterQueues": [{"name": "gpus", "flavors": flavors}]}
        scenario["jobs"] = [{"name": "pretrain", "queue": "gpus", "workers": 2, "gpus": 8}]
        del scenario["workloads"]

    played = rehearse("eks-block", on_eks)
    assert "kubectl patch clusterqueue gpus --type=json" in text_of(played, "readiness")
    assert "has nowhere to run" in text_of(played, "job-stuck")
    assert played.score.pods_pending == 2
