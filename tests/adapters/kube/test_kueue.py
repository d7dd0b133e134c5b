"""Workloads and ClusterQueues on a real API server, with the access that `gang: true` grants."""

import pytest
from msgspec.structs import replace

from holdover.adapters.kube import jobs
from holdover.adapters.kube.api import ApiError
from holdover.adapters.kube.kueue import Kueue
from holdover.decisions.kueue import HELD
from holdover.model.jobs import ClusterQueue, Stoppage
from holdover_sandbox.kube.manifests import GPU
from tests.support.bench import at, seconds
from tests.support.queueing import OLD, TWO_FLAVORS, Queueing

END = at(3600)


@pytest.fixture
def stage(control_plane):
    stage = Queueing(control_plane, "first", flavors=TWO_FLAVORS)
    stage.grant()
    return stage


@pytest.fixture
def queues(control_plane):
    stage = Queueing(control_plane)
    stage.grant()
    return stage.admin, Kueue(stage.holdover.api)


def look(stage, job):
    stoppage = Stoppage(job=job.ref, since=END, workers=2, start_time=seconds(0), queue="gpus")
    return jobs.find(stage.holdover, {}, [job.ref], [stoppage])[0]


def test_a_job_is_stopped_and_let_back_in_through_its_workload(stage):
    (job,) = jobs.find(stage.holdover, OLD, [])
    assert (job.admission.queue, job.admission.flavors, job.workers.ready) == (
        "gpus",
        {(GPU, "old")},
        2,
    )
    jobs.set_suspended(stage.holdover, job.ref, suspended=True)
    assert look(stage, job).stopping
    stage.wait()
    stopped = look(stage, job)
    assert (stopped.suspended_by_holdover, stopped.stopping) == (True, False)
    jobs.set_suspended(stage.holdover, job.ref, suspended=False)
    assert not look(stage, job).admission.is_queued
    stage.wait()
    assert (look(stage, job).workers.ready, stage.failures("first")) == (2, 0)
    assert not (stage.writes("jobs"))
    assert not (stage.marks("job-first", "Workload"))


def test_a_workload_that_a_person_deactivated_is_never_let_back_in(stage):
    (job,) = jobs.find(stage.holdover, OLD, [])
    jobs.set_suspended(stage.holdover, job.ref, suspended=True)
    for active in (True, False):
        stage.admin.patch("Workload", "job-first", {"spec": {"active": active}})
    for suspended in (False, True, False):
        jobs.set_suspended(stage.holdover, job.ref, suspended=suspended)
        assert (look(stage, job).suspended, look(stage, job).marked) == (True, False)


def test_with_an_older_role_the_job_is_reported_and_one_that_is_stopped_is_not_forgotten(
    control_plane,
):
    stage = Queueing(control_plane, "first")
    stage.grant(kueues_rights=False)
    (job,) = jobs.find(stage.holdover, OLD, [])
    assert "holdover rbac" in job.cannot_suspend
    assert look(stage, job).suspended_by_holdover
    with pytest.raises(ApiError):
        jobs.set_suspended(stage.holdover, job.ref, suspended=False)
    assert Kueue(stage.holdover.api).cluster_queue("gpus") is None


def test_a_queues_flavors_are_read_in_order(stage):
    (flavors,) = Kueue(stage.holdover.api).cluster_queue("gpus").resource_groups
    assert [(one.name, one.node_labels, one.has_quota) for one in flavors] == [
        ("old", {"age": "old"}, {GPU: True}),
        ("new", {"age": "new"}, {GPU: True}),
    ]
    assert flavors[1].path == "/spec/resourceGroups/0/flavors/1"
    assert jobs.survey(stage.holdover, OLD).kubernetes_version.startswith("v1.34.")


def hold_on(kueue):
    return replace(kueue.cluster_queue("gpus"), resource_groups=())


def test_a_hold_is_shared_is_not_prolonged_and_goes_with_the_last_group(queues):
    admin, kueue = queues
    before = admin.get("ClusterQueue", "gpus")["spec"]
    kueue.hold("gpus", "a", END)
    kueue.hold("gpus", "b", at(7200))
    kueue.release("gpus", "a", at(0))
    kueue.release("gpus", "stranger", at(0))
    assert hold_on(kueue) == ClusterQueue(is_stopped=True, held_until=END, holders=("b",))
    kueue.release("gpus", "b", at(0))
    after = admin.get("ClusterQueue", "gpus")
    assert (after["spec"], after["metadata"].get("annotations", {})) == (before, {})


def test_at_its_end_any_group_lifts_it(queues):
    _, kueue = queues
    kueue.hold("gpus", "a", END)
    kueue.release("gpus", "b", END)
    assert hold_on(kueue) == ClusterQueue()


@pytest.mark.parametrize(
    "changes",
    [
        [{"spec": {"stopPolicy": "HoldAndDrain"}}],
        [{"spec": {"stopPolicy": "None"}}, {"spec": {"stopPolicy": "Hold"}}],
        [{"metadata": {"annotations": {HELD: None}}}],
        [{"metadata": {"annotations": {HELD: "mine now"}}}],
    ],
)
def test_a_stop_that_a_person_has_made_their_own_stays(queues, changes):
    admin, kueue = queues
    kueue.hold("gpus", "a", END)
    for change in changes:
        admin.patch("ClusterQueue", "gpus", change)
    kueue.release("gpus", "a", END)
    kueue.hold("gpus", "b", END)
    assert hold_on(kueue) == ClusterQueue(is_stopped=True)
