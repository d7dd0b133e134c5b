"""What a sweep calls, writes and wakes."""

from collections import Counter
from datetime import timedelta
from unittest.mock import patch

import msgspec
import pytest
from msgspec.structs import replace

from holdover.adapters.kube.api import Api
from holdover.model.config import GroupConfig
from holdover.model.drains import Drain
from holdover.model.records import GroupDigest, Lease, Placement
from holdover.model.usage import BlockUse
from holdover.workflows.sweep.reservation_events import follow_up
from holdover.workflows.sweep.run import sweep
from holdover_sandbox.owners import cluster_api, karpenter
from tests.support.deployment import Deployment
from tests.support.many_clusters import TYPE, count_calls, estate
from tests.support.owned import owned

READS = ("BatchGet", "Describe", "Get", "Query")


def writes(calls):
    return {name: count for name, count in calls.items() if not name.startswith(READS)}


def asg(name, cluster="a", **settings):
    return {"autoScalingGroup": name, "cluster": cluster, **settings}


def test_a_first_sweep_writes_each_record_once_and_the_next_writes_nothing():
    with estate("a", asg("*")) as fleet:
        fleet.add_group("a", "gpu", 3, reservation=fleet.block(3))
        fleet.add_group("a", "web", 2)
        nodes, drains, digests, blocks = 5, 3, 2, 1
        singles = 3  # the endpoint, the deployment and the upkeep

        assert writes(fleet.sweep()) == {
            "PutItem": nodes + drains + digests + blocks + singles,
            "SendMessage": digests + 1,
        }
        next_turn = fleet.world.clock.now() + timedelta(days=2)
        fleet.store.put(Lease(worker="drain", subject="a", wake_at=next_turn))
        assert writes(fleet.sweep()) == {}


def test_more_groups_and_nodes_take_no_more_calls_and_clusters_share_one_listing():
    clusters = "abc"
    entries = [asg(f"{one}-*", one) for one in clusters]
    entries += [{"nodegroup": "*", "cluster": one} for one in clusters]
    with estate(clusters, *entries) as fleet:

        def idle_calls_with(numbers):
            for cluster in clusters:
                for number in numbers:
                    fleet.add_group(cluster, f"{cluster}-{number}", 2)
                    fleet.add_nodegroup(cluster, f"managed-{number}", 2)
            fleet.sweep()
            return fleet.sweep()

        few, many = idle_calls_with([0]), idle_calls_with([1, 2])

        assert len(list(fleet.store.all(GroupDigest))) == 18
    assert few == many
    assert (many["DescribeAutoScalingGroups"], many["DescribeScheduledActions"]) == (1, 1)
    assert "DescribeNodegroup" not in many


def test_more_blocks_take_no_more_calls():
    with estate("a", asg("*")) as fleet:

        def idle_calls_with(names):
            for name in names:
                fleet.add_group("a", name, reservation=fleet.block())
            fleet.sweep()
            return fleet.sweep()

        assert idle_calls_with(["one"]) == idle_calls_with(["two", "three"])


def test_a_sweep_does_not_read_the_use_of_a_block_that_has_ended():
    with estate("a", asg("*")) as fleet:
        replies = []
        events = fleet.services.clients.session.events
        events.register("after-call.dynamodb", lambda parsed, **_: replies.append(str(parsed)))
        ended = fleet.block()
        fleet.sweep()
        fleet.world.clock.sleep(timedelta(days=4))
        fleet.aws.step()
        active = fleet.block()
        fleet.sweep()
        replies.clear()
        fleet.sweep()

        read = "".join(one for one in replies if BlockUse.KIND in one)
        assert (active in read, ended in read) == (True, False)
        assert fleet.store.get(BlockUse, ended)


def _owned(request, kind, count):
    names = [f"gpu-{number}" for number in range(count)]
    if kind == "node_pool":
        pools = tuple(karpenter.NodePool(name=one, instance_types=(TYPE,), size=1) for one in names)
        entry = GroupConfig(cluster="lab", node_pool="*")
        return owned(request, entry, karpenter.Karpenter, karpenter.Section(node_pools=pools))
    groups = tuple(cluster_api.Group(name=one, instance_type=TYPE, size=1) for one in names)
    entry, section = GroupConfig(cluster="lab", **{kind: "default/*"}), {f"{kind}s": groups}
    return owned(request, entry, cluster_api.ClusterApi, cluster_api.Section(**section))


@pytest.mark.parametrize("kind", ["node_pool", "machine_deployment", "machine_pool"])
def test_groups_that_are_kubernetes_objects_take_no_call_each(request, kind):
    with _owned(request, kind, 3) as lab:
        config = msgspec.to_builtins(lab.services.config)
        services = Deployment(lab.aws, lab.services.clock, config).services
        calls = count_calls(services)
        sweep(services)
        calls.clear()
        with patch.object(Api, "send", autospec=True, side_effect=Api.send) as send:
            sweep(services)
        described = Counter(call for call in calls if call.startswith("Describe"))

        assert len(list(services.store.all(GroupDigest))) == 3
    assert (described["DescribeInstances"], set(described.values())) == (1, {1})
    lists = [call.args[2] for call in send.call_args_list if "limit=" in call.args[2]]
    assert len({one.partition("?")[0] for one in lists}) == len(lists)
    # Holdover may get an AWSMachinePool, but not list them.
    assert send.call_count - len(lists) == (3 if kind == "machine_pool" else 0)


def test_a_changed_reservation_wakes_only_the_groups_that_might_use_it():
    ladder = {"maxFallbackNodes": 1}
    entries = (
        asg("by-tag", **ladder, fallback=[{"reservation": {"tags": {"team": "a"}}}]),
        asg("by-other-tag", **ladder, fallback=[{"reservation": {"tags": {"team": "b"}}}]),
        asg("with-standby", **ladder, fallback=[{"standby": "empty"}]),
        asg("*"),
    )
    with estate("a", *entries) as fleet:
        block = fleet.block(tags={"team": "a"})
        fleet.add_group("a", "inside", reservation=block)
        fleet.add_group("a", "elsewhere", reservation=fleet.block())
        fleet.add_group("a", "empty", 0)
        fleet.add_group("a", "on-demand")
        for name in ("spot", "by-tag", "by-other-tag", "with-standby"):
            fleet.add_group("a", name, market="spot")
        fleet.sweep()
        fleet.woken("handover")

        fleet.aws.cause.extend_block(block, timedelta(days=1))
        fleet.sweep()
        woken = ["by-tag", "empty", "inside", "on-demand", "with-standby"]
        assert fleet.woken("handover") == woken

        fleet.aws.build.reservation("p5.48xlarge", 1)
        fleet.sweep()
        assert fleet.woken("handover") == ["empty"]


def test_a_node_pool_is_woken_for_a_block_that_it_has_no_node_in(request):
    with _owned(request, "node_pool", 1) as lab:
        config = msgspec.to_builtins(lab.services.config)
        world = Deployment(lab.aws, lab.services.clock, config)
        sweep(world.services)
        world.take("handover")

        lab.aws.cause.extend_block(lab.block, timedelta(days=1))
        sweep(world.services)

        assert len(world.take("handover")) == 1


def test_what_is_no_longer_listed_leaves_the_index():
    with estate("ab", asg("web", "b")) as fleet:
        fleet.add_group("a", "gpu")
        fleet.add_group("b", "web")
        fleet.sweep()
        config = fleet.services.config
        fleet.services.deployed_config = replace(config, clusters=config.clusters[:1], groups=())

        fleet.sweep()

        assert [one.cluster for one in fleet.store.all(Placement)] == ["a"]
        assert list(fleet.store.all(GroupDigest)) == []


def test_an_event_about_a_reservation_wakes_the_groups_that_it_concerns_and_asks_ec2_nothing():
    with estate("a", asg("*")) as fleet:
        ours, theirs = fleet.block(), fleet.block()
        fleet.add_group("a", "inside", reservation=ours)
        fleet.add_group("a", "beside", reservation=theirs)
        fleet.add_group("a", "empty", 0)
        fleet.sweep()
        fleet.woken("handover")
        fleet.calls.clear()

        follow_up(fleet.services, ours)

        assert fleet.woken("handover") == ["empty", "inside"]
        assert set(fleet.calls) == {"Query", "SendMessage"}


@pytest.mark.parametrize(
    ("minutes", "goes_on", "drains"), [(14, False, 1), (16, False, 2), (16, True, 1)]
)
def test_such_an_event_starts_a_survey_only_once_sweeps_have_stopped(minutes, goes_on, drains):
    with estate("a", asg("*")) as fleet:
        block = fleet.block(2)
        fleet.add_group("a", "old", reservation=block)
        fleet.sweep()
        fleet.world.wait(minutes * 60)
        if goes_on:
            fleet.sweep()
        fleet.add_group("a", "new", reservation=block)

        follow_up(fleet.services, block)

        assert len(list(fleet.store.all(Drain))) == drains
