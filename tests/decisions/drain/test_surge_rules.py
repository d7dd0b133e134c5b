"""What a surge makes of a Deployment's disks, quota and other pods."""

from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from holdover.decisions.drain import surge
from holdover.decisions.drain.pods import Verdict
from holdover.decisions.drain.policy import DrainPolicy
from holdover.model.deployments import Deployment
from holdover.model.scheduling import Replica

NOW = datetime(2030, 3, 4, 9, tzinfo=UTC)
POLICY = DrainPolicy(why="", start=NOW, surge=True)


def replica(name, *, ready=True, released=False, before=1, age=0, unplaced=None, **spec):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-1", "uid": "1"}
    metadata = {
        "name": name,
        "uid": name,
        "creationTimestamp": NOW - timedelta(seconds=age),
        "ownerReferences": [owner | {"controller": not released}],
        "annotations": {"holdover/released": "1", "holdover/ready-before": str(before)}
        if released
        else {},
        "labels": {"holdover/released-at": str(int(NOW.timestamp()))} if released else {},
    }
    conditions = [{"type": "Ready", "status": str(ready)}]
    conditions += [{"type": "PodScheduled", "status": "False", "message": unplaced}] * bool(
        unplaced
    )
    pod = {"metadata": metadata, "spec": spec, "status": {"conditions": conditions}}
    return msgspec.convert(pod, Replica)


def workload(replicas, *pods, disks=(), conditions=()):
    spec = {"selector": {}, "replicas": replicas, "strategy": {"rollingUpdate": {"maxSurge": 1}}}
    found = {"metadata": {"name": "web"}, "spec": spec, "status": {"conditions": conditions}}
    return surge.Workload(msgspec.convert(found, Deployment), pods, (), disks)


OLD = replica("old", released=True, age=900)


@pytest.mark.parametrize(
    ("replicas", "others", "replaced"),
    [
        pytest.param(1, [], 0, id="no replacement yet"),
        pytest.param(1, [replica("new", ready=False)], 0, id="starting"),
        pytest.param(1, [replica("new")], 1, id="ready"),
        pytest.param(0, [], 1, id="scaled to zero"),
        pytest.param(
            2, [replica("new"), replica("sick", ready=False, age=60)], 1, id="a sick peer"
        ),
        pytest.param(1, [replica("new"), replica("next", ready=False)], 1, id="a rollout"),
        pytest.param(1, [replica("next", ready=False, age=60)], 0, id="an earlier rollout"),
        pytest.param(2, [replica("new"), replica("more", ready=False)], 1, id="scaled up"),
    ],
)
def test_a_released_pod_goes_only_when_that_costs_no_ready_replica(replicas, others, replaced):
    assert workload(replicas, OLD, *others).replaced == replaced


def test_a_slow_replacement_of_an_earlier_wave_is_still_waited_for():
    last, slow = replica("last", released=True, before=3), replica("slow", ready=False, age=60)

    assert workload(3, last, slow, replica("a"), replica("b")).replaced == 0


def test_a_replaced_pod_that_another_drain_left_released_takes_no_room():
    left, mine = replica("left", released=True, before=2), replica("mine")
    due = [(Verdict(mine, "evict"), POLICY)]

    (verdict,) = surge.surged(due, workload(2, left, mine, replica("new")), None, NOW, 0)

    assert verdict.move == "release"


@pytest.mark.parametrize(("claim", "surges"), [("disk", False), ("share", True)])
def test_a_pod_surges_only_if_its_volumes_can_be_mounted_twice(claim, surges):
    pod = replica("old", volumes=[{"persistentVolumeClaim": {"claimName": claim}}])

    assert surge.can_surge(pod, workload(1, pod, disks={"disk"}), POLICY) is surges


def test_a_quota_that_refuses_the_replacement_ends_the_surge_at_once():
    full = [{"type": "ReplicaFailure", "status": "True", "message": "exceeded quota: gpus"}]

    failure = surge.failure(workload(1, OLD, conditions=full), timedelta(0), POLICY)

    assert (failure.evicts, "exceeded quota: gpus" in failure.reason) == (True, True)


def test_an_eviction_is_no_cure_for_a_rule_that_keeps_pods_on_separate_nodes():
    terms = [{"topologyKey": "kubernetes.io/hostname"}]
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    soft = [{"topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "ScheduleAnyway"}]
    message = "1 node(s) didn't match pod anti-affinity rules"
    new = replica(
        "new", ready=False, unplaced=message, affinity=apart, topologySpreadConstraints=soft
    )

    assert surge.failure(workload(1, OLD, new), timedelta(0), POLICY) is None


def test_only_the_pods_with_no_replacement_under_way_are_put_back():
    old = [replica(f"old-{n}", released=True, before=4, age=900) for n in range(4)]
    new = [replica(f"new-{n}", ready=False, nodeName="new") for n in range(3)]
    full = [{"type": "ReplicaFailure", "status": "True", "message": "exceeded quota"}]
    found = workload(4, *old, *new, conditions=full)
    policy = DrainPolicy(why="", start=NOW, deadline=NOW + timedelta(minutes=10), surge=True)
    due = [(Verdict(one, "evict"), policy) for one in old]

    verdicts = surge.surged(due, found, surge.failure(found, timedelta(0), policy), NOW, 4)

    assert [one.move for one in verdicts] == ["surging"] * 3 + ["put-back"]


@pytest.mark.parametrize(("minutes", "fails"), [(0, False), (9, True)])
def test_a_spread_constraint_is_no_failure_while_a_node_is_starting(minutes, fails):
    spread = [{"topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}]
    message = (
        "1 node(s) didn't match pod topology spread constraints, "
        "1 node(s) had untolerated taint {node.kubernetes.io/not-ready: }"
    )
    new = replica("new", ready=False, unplaced=message, topologySpreadConstraints=spread)

    assert bool(surge.failure(workload(1, OLD, new), timedelta(minutes=minutes), POLICY)) == fails


@pytest.mark.parametrize(("unreleased", "goes_on"), [(1000, True), (2500, False)])
def test_a_storms_releases_are_counted_only_while_they_are_still_to_be_made(unreleased, goes_on):
    policy = DrainPolicy(why="", start=NOW, deadline=NOW + timedelta(minutes=2), surge=True)
    backlog = surge.Backlog(listed=2500, unreleased=unreleased, unlisted=0)
    later = NOW + timedelta(seconds=25)

    assert backlog.leaves_time_to_surge(replica("next"), policy, later) == goes_on
    assert backlog.leaves_time_to_surge(OLD, policy, later)
