"""One cluster's trouble delays no other's."""

import threading
from datetime import timedelta

import pytest
from botocore.exceptions import ClientError, ReadTimeoutError

from holdover.adapters.store import UnreadableError
from holdover.model.drains import Drain
from holdover.model.records import Endpoint, GroupDigest, Lease, Placement, Upkeep
from holdover.model.usage import BlockUse
from holdover.workflows.sweep import survey, upkeep
from holdover_blueprint import lambdas
from holdover_sandbox.kube import manifests
from holdover_sandbox.kube.cluster import wait_until
from tests.support.many_clusters import estate
from tests.workflows.sweep.test_counts import asg


@pytest.fixture
def metrics(monkeypatch):
    written = {}
    monkeypatch.setattr(survey, "measure", written.__setitem__)
    return written


def fail(fleet, service, operation, when=lambda request: True, error=None):
    def refuse(params, **_):
        if when(str(params)):
            raise error or ClientError({"Error": {"Code": "RequestLimitExceeded"}}, operation)

    events = getattr(fleet.services.clients, service).meta.events
    events.register(f"before-parameter-build.*.{operation}", refuse)
    return lambda: events.unregister(f"before-parameter-build.*.{operation}", refuse)


def test_a_cluster_is_served_while_twelve_ahead_of_it_hang(metrics):
    hanging = [f"down-{number}" for number in range(12)]
    pools = [{"nodePool": "*", "cluster": name} for name in hanging]
    with estate([*hanging, "up"], *pools, asg("gpu", "up"), asg("web", hanging[0])) as fleet:
        fleet.add_group("up", "gpu", reservation=fleet.block())
        fleet.add_group(hanging[0], "web")
        fleet.hanging.update(hanging)
        sweeping = threading.Thread(target=fleet.sweep)
        sweeping.start()

        def unmet():
            woken = {one.group for one in fleet.store.all(GroupDigest)}
            return None if (fleet.indexed(), woken) == ({"up"}, {"gpu", "web"}) else "not served"

        wait_until(unmet)
        assert (fleet.woken("handover"), fleet.woken("drain")) == (["gpu", "web"], ["up"])
        fleet.recovered.set()
        sweeping.join()

    assert metrics == {"UnreachableClusters": 0}  # so none of the twelve had timed out


def test_a_sweep_ends_without_a_cluster_that_hangs_and_its_late_answer_is_dropped(
    metrics, monkeypatch
):
    assert lambdas.SWEEP.timeout.total_seconds() > survey.SECONDS + upkeep.REVIEW_SECONDS
    with estate("a") as fleet:
        fleet.add_group("a", "gpu", reservation=fleet.block())
        fleet.services.clusters.connect("a")
        fleet.hanging.add("a")
        monkeypatch.setattr(survey, "SECONDS", 1)
        monkeypatch.setattr(upkeep, "REVIEW_SECONDS", 0.1)
        before = set(threading.enumerate())

        fleet.sweep()

        assert metrics == {"UnreachableClusters": 1}
        assert fleet.store.get(Upkeep, Upkeep.ID).reviewed_at
        fleet.recovered.set()
        for thread in set(threading.enumerate()) - before:
            thread.join()
        assert (fleet.indexed(), list(fleet.store.all(Drain))) == (set(), [])


def test_an_ec2_error_for_one_clusters_instances_stops_only_that_cluster(metrics):
    with estate("ab") as fleet:
        (failing,), _ = fleet.add_group("a", "gpu"), fleet.add_group("b", "web")
        fail(fleet, "ec2", "DescribeInstances", lambda request: failing in request)

        fleet.sweep()

        assert (fleet.indexed(), len(list(fleet.store.all(Endpoint)))) == ({"b"}, 2)
    assert metrics == {"UnreachableClusters": 0, "FailedListings": 1}


def test_an_unforeseen_error_fails_the_sweep_only_after_the_other_clusters_and_the_upkeep():
    with estate("ab") as fleet:
        (failing,), _ = fleet.add_group("a", "gpu"), fleet.add_group("b", "web")
        fail(fleet, "ec2", "DescribeInstances", lambda request: failing in request, KeyError())

        with pytest.raises(KeyError):
            fleet.sweep()

        assert fleet.indexed() == {"b"}
        assert fleet.store.get(Upkeep, Upkeep.ID)


@pytest.mark.parametrize(
    ("service", "operation"),
    [
        ("ec2", "DescribeCapacityReservations"),
        ("ec2", "DescribeInstances"),
        ("autoscaling", "DescribeAutoScalingGroups"),
    ],
)
def test_a_listing_that_fails_changes_nothing_and_its_return_wakes_no_group(
    metrics, service, operation
):
    with estate("a", asg("*")) as fleet:
        fleet.add_group("a", "gpu", reservation=fleet.block())
        fleet.aws.build.scheduled_action(
            "gpu", "night", fleet.world.clock.now() + timedelta(hours=5), desired=0
        )
        fleet.sweep()
        fleet.woken("handover")
        mend = fail(fleet, service, operation)

        assert fleet.sweep().keys().isdisjoint({"PutItem", "DeleteItem"})
        assert metrics["FailedListings"]
        mend()
        fleet.sweep()
        assert fleet.woken("handover") == []


def test_new_orders_reach_a_sleeping_worker_even_if_the_sweep_fails_after_storing_some():
    with estate("a") as fleet:
        _, second = fleet.add_group("a", "gpu", 2, reservation=fleet.block(2))
        next_turn = fleet.world.clock.now() + timedelta(days=30)
        fleet.store.put(Lease(worker="drain", subject="a", wake_at=next_turn))
        fail(fleet, "dynamodb", "PutItem", lambda request: second in request)

        fleet.sweep()
        fleet.world.clock.sleep(lambdas.SWEEP.timeout + timedelta(seconds=1))

        assert (len(list(fleet.store.all(Drain))), fleet.woken("drain")) == (1, ["a"])


def test_a_sweep_waits_for_only_one_blocks_use_while_writes_stall_and_the_next_catches_up():
    with estate("a") as fleet:
        blocks, stalled = {fleet.block() for _ in range(3)}, []

        def is_block_use(request):
            stalled.append(BlockUse.KIND in request)
            return stalled[-1]

        mend = fail(fleet, "dynamodb", "PutItem", is_block_use, ReadTimeoutError(endpoint_url=""))
        fleet.sweep()
        mend()
        fleet.sweep()

        assert sum(stalled) == 1
        assert {one.id for one in fleet.store.all(BlockUse)} == blocks


def test_unreadable_records_stop_nothing_and_those_that_the_sweep_derives_are_mended():
    with estate("ab", asg("gpu"), asg("web", "b")) as fleet:
        first, second = fleet.add_group("a", "gpu", 2, reservation=fleet.block(2))
        fleet.add_group("b", "web", reservation=fleet.block())
        derived = {"placement": first, "digest": "gpu", "endpoint": "a", "deployment": "current"}
        derived[Upkeep.KIND] = Upkeep.ID
        others = {"drain": f"a/{first}", "lease": "drain/a", "outbox": "1"}
        for kind, key in (derived | others).items():
            item = {"pk": {"S": kind}, "sk": {"S": key}, "body": {"S": "{"}}
            fleet.aws.client("dynamodb").put_item(TableName="records", Item=item)

        with pytest.raises(UnreadableError):
            fleet.sweep()

        assert len(list(fleet.store.all(Placement))) == 3
        assert fleet.store.get(Drain, f"a/{second}")
        assert (fleet.woken("handover"), fleet.woken("drain")) == (["gpu", "web"], ["a", "b"])
        with pytest.raises(UnreadableError) as failure:
            fleet.sweep()
        assert [kind for kind in derived | others if f"{kind} " in str(failure.value)] == [*others]


def test_a_ready_node_that_ec2_goes_on_not_describing_is_reported_once(monkeypatch):
    told = []
    with estate(["c"], asg("gpu", "c")) as fleet:
        monkeypatch.setattr(fleet.services.outbox, "deliver", lambda some: told.extend(some) or [])
        fleet.add_group("c", "gpu")
        stranger = manifests.node("stranger", instance_id="i-0123456789abcdef0")
        stranger["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
        fleet.nodes["c"].append(stranger)
        clock, counts = fleet.services.clock, []
        for minutes in (0, 1, 5, 5):
            clock.sleep(timedelta(minutes=minutes))
            fleet.sweep()
            counts.append(len({one.id for one in told}))

    assert counts == [0, 0, 1, 1]
    assert (told[0].kind, "stranger" in told[0].lines[0]) == ("nodes-unknown", True)
