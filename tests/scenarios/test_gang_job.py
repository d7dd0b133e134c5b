"""Variants of the scenarios with jobs, against Kubernetes' own Job controller."""

import json
import re
import shlex

import pytest

from holdover.decisions.handover.steps import nodes
from holdover.decisions.handover.target import queue_holds
from holdover.workflows.drain.engine import worker_groups
from holdover_sandbox.owners.kueue import Kueue


def text_of(played, kind):
    return "\n".join(f"{one.title}\n{one.text}" for one in played.messages if one.kind == kind)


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
    monkeypatch.setattr(queue_holds, "of", lambda view, stoppages: ({}, []))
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


def test_a_flavor_on_the_ending_block_is_warned_of_and_the_command_is_the_cure(
    rehearse, control_plane, monkeypatch
):
    def on_eks(scenario):
        label = "eks.amazonaws.com/capacityType"
        flavors = [
            {"name": name, "gpus": 16, "nodeLabels": {label: value}}
            for name, value in (("block", "CAPACITY_BLOCK"), ("on-demand", "ON_DEMAND"))
        ]
        entry = scenario["holdover"]["groups"][0]
        entry |= {"nodegroup": entry.pop("autoScalingGroup"), "fallback": [{"standby": "spare"}]}
        scenario["nodegroups"] = [
            scenario.pop("groups")[0] | {"capacityType": "CAPACITY_BLOCK", "size": 2},
            {"name": "spare", "instanceType": "p5.48xlarge", "size": 0, "maxSize": 1},
        ]
        scenario["kueue"] = {"clusterQueues": [{"name": "gpus", "flavors": flavors}]}
        scenario["jobs"] = [{"name": "pretrain", "queue": "gpus", "workers": 2, "gpus": 8}]

    played = rehearse("kueue-gang", on_eks)
    assert "has nowhere to run" in text_of(played, "job-stuck")
    assert played.score.pods_pending == 2

    (command,) = re.findall("kubectl patch clusterqueue gpus .*", text_of(played, "readiness"))
    admin, add_objects = control_plane.cluster, Kueue.add_objects

    def and_run_the_command(kueue):
        add_objects(kueue)
        url, patch = admin.path("ClusterQueue", "gpus", None), json.loads(shlex.split(command)[-1])
        admin.request("PATCH", url, patch, "application/json-patch+json")

    control_plane.reset()
    monkeypatch.setattr(Kueue, "add_objects", and_run_the_command)
    played = rehearse("kueue-gang", on_eks)
    assert "Pending" not in text_of(played, "readiness")
    assert (played.score.figures["jobsRunning"], played.score.pods_pending) == (1, 0)


@pytest.mark.parametrize("keeps", [True, False])
def test_karpenter_leaves_a_suspended_gang_its_healthy_nodes(rehearse, monkeypatch, keeps):
    def partly_in_a_block(scenario):
        scenario["holdover"]["groups"] = [{"nodePool": "gpu", "cluster": "training", "gang": True}]
        pool = {"name": "gpu", "instanceTypes": ["p5.48xlarge"], "reservations": ["block"]}
        scenario["karpenter"] = {"nodePools": [pool | {"size": 3, "consolidateAfter": "0s"}]}
        scenario["reservations"][0]["count"], scenario["jobs"][0]["workers"] = 1, 3
        del scenario["groups"]

    if not keeps:
        monkeypatch.setattr(
            nodes, "_undisruptable", lambda view, target: {*target.nodes.undisruptable}
        )
    score = rehearse("gang-job", partly_in_a_block).score
    assert score.healthy_nodes_removed == (0 if keeps else 2)
    assert (score.figures["jobsRunning"], score.figures["jobsFailed"]) == (1, 0)
