"""The simulated Kueue gives what Kueue's own controller gave, in each case that was measured."""

import pytest

from holdover_sandbox.kube.pods import has_condition, node_of
from holdover_sandbox.owners.jobs import state_of
from tests.support.queueing import OLD, TWO_FLAVORS, Queueing


def staged(plane, *names, **options):
    stage = Queueing(plane, *names, **options)
    assert stage.running() == {("first", "old")}
    stage.replace_nodes()
    return stage


def deactivate_and_reactivate(stage):
    stage.set("Workload", "job-first", active=False)
    stage.set("Workload", "job-first", active=True)


def test_evicting_its_pods_fails_the_job(control_plane):
    stage = staged(control_plane, "first")
    for pod in stage.admin.list("Pod"):
        name = pod["metadata"]["name"]
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        stage.admin.request(
            "POST", stage.admin.path("Pod", name, "default") + "/eviction", eviction
        )
    stage.wait()
    assert state_of(stage.admin.get("Job", "first")) == "failed"


def test_a_suspension_of_the_job_itself_is_undone(control_plane):
    stage = staged(control_plane, "first")
    stage.set("Job", "first", suspend=True)
    assert state_of(stage.admin.get("Job", "first")) == "running"


def test_deactivation_stops_it_without_a_failure_and_it_runs_again_on_the_new_nodes(control_plane):
    stage = staged(control_plane, "first")
    stage.set("Workload", "job-first", active=False)
    conditions = stage.admin.get("Workload", "job-first")["status"]["conditions"]
    assert ("Evicted", "True", "Deactivated") in {
        (c["type"], c["status"], c["reason"]) for c in conditions
    }
    assert has_condition(stage.admin.get("Job", "first"), "Suspended")
    assert stage.running() == set()
    stage.set("Workload", "job-first", active=True)
    assert (stage.running(), stage.failures("first")) == ({("first", "new")}, 0)


def test_a_job_that_waits_takes_the_new_nodes(control_plane):
    stage = staged(control_plane, "first", "second")
    deactivate_and_reactivate(stage)
    assert stage.running() == {("second", "new")}
    assert stage.kueue.figures()["placesLost"] == 1


def test_with_the_queue_held_meanwhile_the_first_job_runs_again(control_plane):
    stage = staged(control_plane, "first", "second")
    stage.set("ClusterQueue", "gpus", stopPolicy="Hold")
    deactivate_and_reactivate(stage)
    stage.set("ClusterQueue", "gpus", stopPolicy="None")
    assert stage.running() == {("first", "new")}


def test_after_hold_and_drain_the_other_job_wins(control_plane):
    stage = staged(control_plane, "first", "second")
    stage.set("ClusterQueue", "gpus", stopPolicy="HoldAndDrain")
    stage.set("ClusterQueue", "gpus", stopPolicy="None")
    assert stage.running() == {("second", "new")}


@pytest.mark.parametrize("deleted", [False, True])
def test_a_flavor_that_selects_the_old_nodes_takes_it_again_and_it_stays_pending(
    control_plane, deleted
):
    stage = staged(control_plane, "first", flavors=TWO_FLAVORS)
    stage.set("Workload", "job-first", active=False)
    assert not stage.admin.get("Job", "first")["spec"]["template"]["spec"].get("nodeSelector")
    for name in OLD.values() if deleted else ():
        stage.admin.delete("Node", name)
    stage.set("Workload", "job-first", active=True)
    pods = stage.admin.list("Pod")
    assert [(p["spec"]["nodeSelector"], node_of(p)) for p in pods] == [({"age": "old"}, None)] * 2


def test_with_that_flavors_quota_at_0_it_takes_the_second(control_plane):
    stage = staged(control_plane, "first", flavors=TWO_FLAVORS)
    groups = stage.admin.get("ClusterQueue", "gpus")["spec"]["resourceGroups"]
    groups[0]["flavors"][0]["resources"][0]["nominalQuota"] = "0"
    stage.set("ClusterQueue", "gpus", resourceGroups=groups)
    assert stage.running() == {("first", "old")}
    deactivate_and_reactivate(stage)
    assert stage.running() == {("first", "new")}
