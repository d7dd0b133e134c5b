"""Budgets hold until they cannot help."""

from dataclasses import replace

import pytest

from holdover.workflows.drain.engine.node_drain import NodeDrain
from holdover_sandbox.kube import manifests
from holdover_sandbox.kube.cluster import wait_until
from tests.support.bench import at, reasons, seconds


def test_a_lone_replica_is_retried_then_deleted_in_time_and_its_budget_is_named(bench):
    bench.admin.add_deployment("web", 1, shutdown_time=seconds(30))
    bench.admin.add_budget("web", minAvailable=1)
    drain = bench.drain(deadline=120)
    bench.run(drain, until=83)
    assert bench.writes("pods", "delete") == []
    (name,) = reasons(drain)
    assert 5 < len(bench.writes("pods/eviction")) < 35
    assert "budget web" in bench.events(name)["EvictionBlocked"]
    assert "budget web" in bench.events("old")["DrainBlocked"]
    bench.run(drain, until=120)
    assert (drain.phase, bench.stopped()) == ("drained", {name: 114})
    assert "budget web" in drain.tally().remarks[0]
    assert "DeletedBeforeDeadline" in bench.events(name)


def test_a_long_grace_period_is_no_reason_to_bypass_a_budget(bench):
    bench.admin.add_deployment("web", 3, grace=seconds(600), start_time=seconds(5))
    bench.admin.add_budget("web", maxUnavailable=1)
    drain = bench.drain(deadline=120)
    bench.run(drain, until=120)
    first, second, third = sorted(bench.stopped().values())
    assert 5 <= second - first <= 7
    assert 5 <= third - second <= 7
    assert (drain.tally().evicted, bench.writes("pods", "delete")) == (3, [])


@pytest.mark.parametrize("later", [None, at(600)])
def test_a_budgets_room_goes_first_to_the_node_that_ends_soonest(bench, later):
    bench.admin.add_node("calm")
    for node in ("calm", "old"):
        for number in range(2):
            bench.add_pod(f"{node}-{number}", node, metadata={"labels": {"app": "web"}})
    bench.admin.add_budget("web", minAvailable=3)
    spot = bench.drain(deadline=120)
    calm = NodeDrain("calm", replace(spot.policy, deadline=later, force=True))
    bench.drainer.advance([calm, spot])
    assert set(reasons(calm).values()) == {"leaves the budget web to a node that ends sooner"}
    for room, gone in ((2, ["old"] * 2), (1, ["old", "old", "calm"])):
        bench.admin.patch("PodDisruptionBudget", "web", {"spec": {"minAvailable": room}})
        for drains_due in ([calm], [spot]):  # the later drain looks first
            bench.settle()
            calm.next_look = spot.next_look = at(1)
            drains_due[0].next_look = None
            bench.drainer.advance([calm, spot])
        evicted = [one.name for one in bench.writes("pods/eviction") if one.status == 201]
        assert [name.partition("-")[0] for name in evicted] == gone


def test_budgets_that_can_never_allow_an_eviction_are_named_and_hold_up_no_other_pod(bench):
    for name in ("twice", "ownerless", "free"):
        bench.add_pod(name, "old", grace=5)
    bench.admin.add_budget("twice", minAvailable=0)
    bench.admin.create(manifests.budget("again", "twice", minAvailable=0))
    bench.admin.add_budget("ownerless", maxUnavailable=1)
    drain = bench.drain(deadline=20)
    bench.run(drain, until=2)
    assert set(bench.stopped()) == {"free"}
    assert "more than one budget (again, twice)" in reasons(drain)["twice"]
    assert "maxUnavailable never allows" in reasons(drain)["ownerless"]
    assert {write.status for write in bench.writes("pods/eviction")} == {201, 429, 500}
    bench.run(drain, until=20)
    assert (drain.phase, drain.tally().deleted) == ("drained", 2)


def test_a_voluntary_drain_never_bypasses_a_budget_and_slows_down(bench):
    bench.add_stuck_pod("db", "old")
    drain = bench.drain(force=True)
    bench.run(drain, until=30)
    asked = len(bench.writes("pods/eviction"))
    bench.run(drain, until=60)
    assert len(bench.writes("pods/eviction")) - asked == 6
    assert (drain.phase, bench.writes("pods", "delete")) == ("draining", [])


def test_an_unready_pod_that_its_budget_lets_go_is_not_stuck_behind_a_ready_one(bench):
    for name in ("a", "b"):
        bench.add_pod(name, "old", metadata={"labels": {"app": "db"}})
    bench.admin.add_budget("db", minAvailable=2, unhealthyPodEvictionPolicy="AlwaysAllow")
    drain = bench.drain(force=True)
    bench.run(drain, until=1)
    unready = {"status": {"conditions": [manifests.condition("Ready", "False")]}}
    bench.admin.patch("Pod", "b", unready, part="status")
    bench.run(drain, until=5)
    assert list(reasons(drain)) == ["a"]


def test_a_pending_pod_goes_whatever_its_budget_says(bench):
    bench.admin.add_budget("db", minAvailable=1)
    drain = bench.drain(force=True)
    bench.add_pod("db", "old", start_time=seconds(60))
    bench.run(drain, until=5)
    assert (drain.phase, drain.tally().evicted) == ("drained", 1)


def test_a_deleted_pod_is_a_disruption_that_its_job_does_not_count(bench):
    template = manifests.pod_template("train", grace=seconds(5), restartPolicy="Never")
    ignore = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
    spec = {"template": template, "backoffLimit": 0, "podFailurePolicy": {"rules": [ignore]}}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "train"}, "spec": spec}
    bench.admin.create(job)
    wait_until(lambda: None if bench.admin.pods_on("old") else "the Job has no pod")
    bench.admin.add_budget("train", minAvailable=1)
    drain = bench.drain(deadline=12)
    bench.run(drain, until=12)
    wait_until(lambda: "the Job has not let go" if bench.admin.pods_on("old") else None)
    status = bench.admin.get("Job", "train")["status"]
    assert drain.tally().deleted == 1
    assert not status.get("failed")
    assert not status.get("uncountedTerminatedPods")
