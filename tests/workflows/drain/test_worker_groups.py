"""A LeaderWorkerSet of three groups, on real StatefulSets."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from holdover.adapters.kube.api import ApiError
from holdover.decisions.drain.pods import DO_NOT_DISRUPT
from holdover.decisions.drain.policy import DrainPolicy
from holdover.workflows.drain.engine import worker_groups
from holdover.workflows.drain.engine.node_drain import NodeDrain
from holdover_sandbox.kube import manifests
from holdover_sandbox.kube.cluster import wait_until
from holdover_sandbox.kube.pods import is_ready, node_of
from holdover_sandbox.owners.leader_worker_sets import LeaderWorkerSet, LeaderWorkerSets
from holdover_sandbox.owners.owner import Surroundings
from tests.support.bench import START, Bench, at, reasons, seconds


class ServingBench(Bench):
    """Each pod has a node of its own."""

    def __init__(self, plane, threads):
        super().__init__(plane, threads)
        around = Surroundings(None, None, plane, self.clock, self.journal, START)
        llm = LeaderWorkerSet("llm", 3, 2, gpus=8, start_time=seconds(60))
        self.sets = LeaderWorkerSets((llm,), around)
        self._add_nodes("gpu", 6)
        self.sets.add_objects()
        self.kubelet.see_all(self.admin.settle().pods)
        for task in self.kubelet.take_due(by=at(3600)):
            task()
        self._add_nodes("spare", 4)

    def settle(self):
        while True:
            wait_until(lambda: self.sets.unsettled(self.admin.settle()))
            self.kubelet.see_all((snapshot := self.admin.settle()).pods)
            for task in (tasks := self.kubelet.take_due()):
                task()
            if not (tasks or self.sets.step(snapshot) or self.sets.reconcile(snapshot)):
                return

    def drains(self, *pods, deadline=None):
        policy = DrainPolicy(why="It ends", start=START, deadline=deadline and at(deadline))
        return [NodeDrain(node_of(self.admin.get("Pod", name)), policy) for name in pods]

    def run_all(self, drains, until):
        while self.time < until and any(one.phase != "drained" for one in drains):
            self.drainer.advance(drains)
            self.settle()
            moments = (at(until), *(one.next_look for one in drains), self.kubelet.next_due())
            self.clock.advance_to(min(filter(None, moments)))
            self.settle()

    def most_broken(self):
        return self.sets.figures()["mostGroupsBroken"]

    def _add_nodes(self, prefix, count):
        for number in range(count):
            self.admin.create(manifests.node(f"{prefix}-{number}", gpus=8))


@pytest.fixture
def bench(control_plane):
    with ThreadPoolExecutor(4) as threads:
        yield ServingBench(control_plane, threads)


def test_a_group_goes_whole_and_the_next_only_once_it_is_ready(bench):
    drains = bench.drains("llm-0-1", "llm-2")
    bench.run_all(drains, until=30)
    assert set(bench.stopped()) == {"llm-2", "llm-2-1"}
    assert reasons(drains[0]) == {"llm-0-1": "waits for group 2 of its LeaderWorkerSet to be Ready"}
    bench.run_all(drains, until=200)
    assert [one.phase for one in drains] == ["drained"] * 2
    assert set(bench.stopped()) == {"llm-2", "llm-2-1", "llm-0", "llm-0-1"}
    assert bench.most_broken() == 1


def test_without_turns_two_groups_break_at_once(bench, monkeypatch):
    monkeypatch.setattr(worker_groups, "by_set", lambda drains: [])
    bench.run_all(bench.drains("llm-0-1", "llm-2"), until=30)
    assert bench.most_broken() == 2


def test_with_too_little_time_the_second_goes_at_its_last_call_with_its_whole_grace(bench):
    bench.run_all(bench.drains("llm-0-1", "llm-2", deadline=90), until=90)
    assert bench.stopped()["llm-0-1"] == 90 - 5 - 31 + 5
    assert bench.most_broken() == 2


def test_a_protected_pod_keeps_its_whole_group_from_a_voluntary_drain(bench):
    bench.admin.patch("Pod", "llm-2", {"metadata": {"annotations": {DO_NOT_DISRUPT: "true"}}})
    drains = bench.drains("llm-0-1", "llm-2-1")
    bench.run_all(drains, until=90)
    assert drains[0].phase == "drained"
    assert "would take down default/llm-2" in reasons(drains[1])["llm-2-1"]


def test_no_pod_is_evicted_while_its_set_cannot_be_read(bench, monkeypatch):
    def refuse(*arguments):
        raise ApiError(500, "etcd is away", {})

    monkeypatch.setattr(bench.cluster, "pods_in", refuse)
    (drain,) = bench.drains("llm-2")
    bench.run_all([drain], until=10)
    assert drain.error == "etcd is away"
    assert all(map(is_ready, bench.admin.list("Pod")))
