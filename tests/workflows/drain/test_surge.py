"""Make before break, on the real controllers."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import msgspec
import pytest

from holdover.adapters.kube.api import Api, ApiError
from holdover.decisions.drain.pods import DO_NOT_DISRUPT
from holdover.decisions.drain.releases import release
from holdover.model.kube import Pod
from holdover.model.pauses import Pause, Pauses
from holdover.workflows.drain.engine.drainer import Drainer
from holdover.workflows.drain.engine.marking import lift
from holdover.workflows.drain.engine.node_drain import NodeDrain
from holdover_sandbox.kube import manifests
from holdover_sandbox.kube.cluster import wait_until
from holdover_sandbox.kube.pods import is_deleting, is_ready
from tests.support.bench import Bench, at, reasons, seconds
from tests.support.roles import with_first_releases_role


class RestartableBench(Bench):
    def __init__(self, plane, threads):
        super().__init__(plane, threads)
        self._threads = threads
        self.restart()

    def restart(self):
        self.drainer = Drainer(self.cluster, self.clock, self._threads, quickest=seconds(1))


@pytest.fixture
def bench(control_plane):
    with ThreadPoolExecutor(4) as threads:
        yield RestartableBench(control_plane, threads)


def deploy(bench, replicas=1, *, starts=60, metadata=None, spec=None, **options):
    template = manifests.pod_template("web", start_time=seconds(starts), **options)
    deployment = manifests.controller("Deployment", template, replicas=replicas, **spec or {})
    for part, values in (metadata or {}).items():
        template["metadata"][part] = template["metadata"][part] | values
    bench.admin.create(deployment)


def pods(bench):
    return [pod for pod in bench.admin.list("Pod") if not is_deleting(pod)]


def released(bench):
    return [pod for pod in pods(bench) if "holdover/released" in pod["metadata"]["annotations"]]


def watch(bench, drain, until):
    """Runs the drain. Returns the fewest Ready pods, and the most released, at any round."""
    ready, most = [], 0
    while drain.phase != "drained" and bench.time < until:
        bench.run(drain, until=min(bench.time + 5, until))
        ready.append(sum(map(is_ready, pods(bench))))
        most = max(most, len(released(bench)))
    return min(ready), most


@pytest.mark.parametrize("budget", [{}, {"minAvailable": 1}])
def test_a_lone_replica_serves_until_its_replacement_is_ready(bench, budget):
    deploy(bench)
    if budget:
        bench.admin.add_budget("web", **budget)
    drain, generation = bench.drain(surge=True), bench.admin.get("Deployment", "web")["metadata"]

    assert watch(bench, drain, 90) == (1, 1)

    assert (drain.phase, len(pods(bench)), drain.tally().remarks) == ("drained", 1, ())
    assert 60 <= bench.time <= 70
    assert (
        bench.admin.get("Deployment", "web")["metadata"]["generation"] == generation["generation"]
    )


@pytest.mark.parametrize("most", [0, 1])
def test_under_a_deadline_all_surge_at_once(bench, most):
    deploy(bench, 4)
    bench.admin.add_budget("web", maxUnavailable=most)
    drain = bench.drain(deadline=600, surge=True)

    assert watch(bench, drain, 90) == (4, 4)

    assert (drain.phase, drain.tally().evicted, drain.tally().deleted) == ("drained", 4, 0)


def test_a_voluntary_drain_keeps_to_the_deployments_max_surge(bench):
    deploy(bench, 5, starts=10)  # 25% of five is two
    drain = bench.drain(surge=True)

    assert watch(bench, drain, 90) == (5, 2)
    assert drain.phase == "drained"


def test_a_pod_whose_replacement_is_late_goes_in_time_for_its_whole_grace_period(bench):
    deploy(bench, starts=900, shutdown_time=seconds(30))
    drain = bench.drain(deadline=120, surge=True)

    bench.run(drain, until=119)

    (stopped,) = bench.stopped().values()
    assert 112 <= stopped <= 114
    assert (drain.phase, drain.tally().remarks) == ("drained", ())


NEVER = {
    "recreate": {"spec": {"strategy": {"type": "Recreate"}}},
    "no room": {"spec": {"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}}},
    "opted out": {"metadata": {"annotations": {"holdover/surge": "false"}}},
    "queued": {"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "ml"}}},
    "long grace": {"grace": seconds(600)},
}


@pytest.mark.parametrize("case", NEVER)
def test_a_pod_that_must_not_surge_is_evicted_at_once(bench, case):
    deploy(bench, **NEVER[case])
    drain = bench.drain(deadline=120, surge=True)

    assert watch(bench, drain, 5) == (0, 0)
    assert drain.tally().evicted == 1


@pytest.mark.parametrize("protection", ["annotation", "budget"])
def test_a_pod_that_a_voluntary_drain_may_not_evict_is_not_released(bench, protection):
    annotated = {"annotations": {DO_NOT_DISRUPT: "true"}} if protection == "annotation" else {}
    deploy(bench, metadata=annotated)
    bench.admin.add_budget("web", maxUnavailable=int(protection != "budget"))
    drain = bench.drain(surge=True)

    assert watch(bench, drain, 20) == (1, 0)
    assert drain.tally().blocked == 1


def test_a_replacement_that_never_gets_ready_is_withdrawn_and_reported(bench):
    deploy(bench, starts=900, spec={"progressDeadlineSeconds": 30})
    drain = bench.drain(surge=True)
    (before,) = pods(bench)

    assert watch(bench, drain, 60) == (1, 1)

    (after,) = pods(bench)
    for part in ("uid", "labels", "annotations", "ownerReferences"):
        assert after["metadata"][part] == before["metadata"][part]
    assert list(reasons(drain).values()) == ["stays, since its replacement was not Ready in 30 s"]


def test_a_budget_that_is_mended_meanwhile_lets_the_pod_surge(bench):
    deploy(bench)
    bench.admin.add_budget("web", maxUnavailable=0)
    drain = bench.drain(surge=True)
    bench.run(drain, until=5)

    bench.admin.patch("PodDisruptionBudget", "web", {"spec": {"maxUnavailable": 1}})

    assert watch(bench, drain, 90) == (1, 1)


def test_a_later_drain_carries_on_from_a_released_pod(bench):
    deploy(bench)
    first = bench.drain(surge=True)
    bench.run(first, until=20)
    bench.restart()

    second = NodeDrain("old", first.policy)

    assert watch(bench, second, 90) == (1, 1)
    assert (second.phase, bench.time <= 70) == ("drained", True)


def test_a_drain_without_surge_takes_a_released_pod_for_an_ordinary_one(bench):
    deploy(bench)
    first = bench.drain(surge=True)
    bench.run(first, until=5)

    second = NodeDrain("old", replace(first.policy, surge=False))
    bench.run(second, until=10)

    assert (second.phase, second.tally().remarks) == ("drained", ())


def test_lifting_the_marks_puts_a_released_pod_back(bench):
    deploy(bench)
    drain = bench.drain(surge=True)
    bench.run(drain, until=5)

    lift(bench.cluster, bench.cluster.node("old"))
    bench.settle()

    assert [pod["spec"]["nodeName"] for pod in pods(bench)] == ["old"]
    assert released(bench) == []


@pytest.mark.parametrize(
    ("cordoned", "age", "stays"), [(True, 7000, True), (True, 7300, False), (False, 0, False)]
)
def test_the_sweep_puts_back_a_pod_that_a_killed_drain_left_released(account, cordoned, age, stays):
    account.add_group("web", "a")
    deploy(account)
    account.deploy()
    account.admin.patch("Node", "a", {"spec": {"unschedulable": cordoned}})
    pod = msgspec.convert(pods(account)[0], Pod)
    patch = release(pod, datetime.now(UTC) - seconds(age), ready_before=1)
    account.admin.patch("Pod", pod.metadata.name, msgspec.to_builtins(patch))

    account.sweep()

    assert len(released(account)) == stays


def test_a_rollout_during_a_surge_ends_on_the_new_version_with_no_stray_pod(bench):
    deploy(bench)
    drain = bench.drain(surge=True)
    bench.run(drain, until=20)
    change = {"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}}
    bench.admin.patch("Deployment", "web", change)

    def step_until(done):
        def unmet():
            bench.kubelet.see_all(bench.admin.list("Pod"))
            for task in bench.kubelet.take_due():
                task()
            bench.drainer.advance([drain])
            assert any(map(is_ready, pods(bench)))
            bench.clock.advance_to(at(bench.time + 2))
            return None if done() else "the rollout is not over"

        wait_until(unmet)

    step_until(lambda: drain.phase == "drained" and len(pods(bench)) == 1)

    assert [pod["metadata"]["labels"].get("version") for pod in pods(bench)] == ["2"]


def test_a_released_pod_goes_with_its_deployment(bench):
    deploy(bench)
    bench.run(bench.drain(surge=True), until=5)

    bench.admin.request("DELETE", bench.admin.path("Deployment", "web", "default"))

    wait_until(lambda: "a pod is left" if pods(bench) else None)


def warned_of_spot(account, *, starts=60, entry=None, **settings):
    """One replica on a node that EC2 takes at 120 s, and another node with room."""
    account.add_group("web", "old", config=entry)
    deploy(account, starts=starts)
    account.start_pods()
    account.add_group("other", "new")
    account.deploy(**settings)
    account.cause.interrupt_spot(account.ids["old"])
    account.run(10)


@pytest.mark.parametrize(
    ("settings", "surges"),
    [
        ({}, True),
        ({"surge": False}, False),
        ({"entry": {"drain": {"surge": False}}}, False),
        ({"surge": False, "entry": {"drain": {"surge": True}}}, True),
    ],
)
def test_the_function_surges_on_a_spot_warning_unless_that_is_turned_off(account, settings, surges):
    warned_of_spot(account, **settings)

    assert (len(released(account)), sum(map(is_ready, pods(account)))) == (surges, surges)
    account.run(100)
    assert [pod["spec"]["nodeName"] for pod in pods(account) if is_ready(pod)] == ["new"]
    assert "Ready elsewhere: default/web." in account.message(account.titles[-1])


def test_a_pause_puts_a_released_pod_back(account):
    warned_of_spot(account)

    account.store.put(Pauses(everything=Pause(since=at(10))))
    account.run(50)

    assert [(pod["spec"]["nodeName"], is_ready(pod)) for pod in pods(account)] == [("old", True)]
    assert released(account) == []


def test_an_earlier_releases_role_gives_ordinary_evictions_and_one_notice(account):
    with_first_releases_role(account.admin)

    warned_of_spot(account)
    account.sweep()

    assert [pod["spec"]["nodeName"] for pod in pods(account)] == ["new"]
    assert "holdover rbac" in account.message("ClusterRole is out of date")


def test_a_release_that_the_server_goes_on_failing_gives_way_to_an_eviction(bench, monkeypatch):
    def fail(pod, patch):
        raise ApiError(500, "failed calling webhook", {})

    deploy(bench)
    drain = bench.drain(surge=True)
    monkeypatch.setattr(bench.cluster, "patch_pod", fail)

    bench.run(drain, until=60)

    assert (drain.phase, drain.tally().evicted) == ("drained", 1)


def storm_beside(drain, unlisted_nodes):
    """Also nodes that say nothing of the work ahead: drained, gone and voluntary ones."""
    draining = partial(NodeDrain, "other", drain.policy, phase="draining", next_look=at(60))
    return [
        drain,
        *(draining() for _ in range(unlisted_nodes)),
        *(draining(phase="drained", listed_at=at(0)) for _ in range(500)),
        *(draining(gone=True) for _ in range(500)),
        *(replace(draining(), policy=replace(drain.policy, deadline=None)) for _ in range(500)),
    ]


@pytest.mark.parametrize(("unlisted_nodes", "surges"), [(1600, True), (1800, False)])
def test_nothing_surges_in_a_storm_that_leaves_time_only_for_evictions(
    bench, monkeypatch, unlisted_nodes, surges
):
    def send(api, method, resource, *rest, _send=Api.send):
        requests.append(resource)
        return _send(api, method, resource, *rest)

    requests = []
    deploy(bench, 2)
    drain = bench.drain(deadline=120, surge=True)
    monkeypatch.setattr(Api, "send", send)

    bench.drainer.advance(storm_beside(drain, unlisted_nodes))

    assert (len(released(bench)), drain.tally().evicted) == ((2, 0) if surges else (0, 2))
    assert any("/deployments/" in one for one in requests) == surges


def test_a_guess_at_a_storms_size_ends_no_surge_that_has_begun(bench):
    deploy(bench, 2)
    drain = bench.drain(deadline=120, surge=True)
    bench.run(drain, until=5)
    bench.clock.advance_to(drain.next_look)

    bench.drainer.advance(storm_beside(drain, 5000))

    assert (drain.listed_at, len(released(bench))) == (bench.clock.now(), 2)
