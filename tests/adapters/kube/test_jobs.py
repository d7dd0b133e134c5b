"""Each kind of job on a real API server, with only the access that `gang: true` grants."""

from datetime import timedelta

import msgspec
import pytest

from holdover.adapters.kube import jobs
from holdover.decisions.suspension import SUSPENDED, UNKNOWN_KIND
from holdover.model.config import Config
from holdover.model.job_kinds import JOB_KINDS
from holdover_blueprint.rbac import access_objects
from holdover_cli.kubeconfig.files import open_cluster
from holdover_sandbox.kube import manifests
from holdover_sandbox.kube.cluster import wait_until
from holdover_sandbox.owners.controllers import define

KUBEFLOW = ("PyTorchJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob", "MPIJob")
VERSIONS = {
    "Job": "batch/v1",
    "JobSet": "jobset.x-k8s.io/v1alpha2",
    "TrainJob": "trainer.kubeflow.org/v1alpha1",
    **dict.fromkeys(KUBEFLOW, "kubeflow.org/v1"),
    "MPIJob": "kubeflow.org/v2beta1",
    "RayJob": "ray.io/v1",
    "RayCluster": "ray.io/v1",
}
GANG = {
    "mode": "act",
    "clusters": [{"name": "c"}],
    "groups": [{"autoScalingGroup": "g", "cluster": "c", "gang": True}],
}
JOB_SET_LABEL = {"jobset.sigs.k8s.io/jobset-name": "train"}
KUBEFLOW_LABEL = {"training.kubeflow.org/job-name": "train"}
# From the top: the owners of a worker, and the label that its controller gives it.
CHAINS = {
    "Job": (["Job"], {"batch.kubernetes.io/job-name": "train"}),
    "JobSet": (["JobSet", "Job"], JOB_SET_LABEL),
    "TrainJob": (["TrainJob", "JobSet", "Job"], JOB_SET_LABEL),
    **{kind: ([kind], KUBEFLOW_LABEL) for kind in KUBEFLOW},
    "MPIJob": (["MPIJob", "Job"], KUBEFLOW_LABEL),  # its launcher
    "RayJob": (["RayJob", "RayCluster"], {"ray.io/cluster": "train-x7k2p"}),
}
SPECS = {
    # `managedBy` keeps the real controller away, so that each test sets the status itself.
    "Job": {
        "managedBy": "example.com/nobody",
        "template": manifests.pod_template("train", restartPolicy="Never"),
    },
    **{kind: {"runPolicy": {"backoffLimit": 0}} for kind in KUBEFLOW},
    "RayJob": {"shutdownAfterJobFinishes": True},
}


class Bench:
    def __init__(self, plane):
        self.admin = plane.cluster
        self.holdover = open_cluster(plane.holdover_kubeconfig, None)

    def grant(self, config):
        role, _ = access_objects(config and msgspec.convert(config, Config))
        self.admin.request("PUT", self.admin.path("ClusterRole", "holdover", None), role)
        review = {
            "spec": {"resourceAttributes": {"group": "batch", "resource": "jobs", "verb": "patch"}}
        }
        url = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"

        def allowed():
            return self.holdover.api.create(url, review, dict)["status"]["allowed"]

        wait_until(lambda: None if allowed() == bool(config) else "the role is not in force")

    def clear(self):
        self.admin.delete("Pod", None, gracePeriodSeconds=0)
        for kind in VERSIONS:
            self.admin.delete(kind, None)

    def add(self, kind, *, spec=None, labels=None, pod_labels=None):
        chain, worker_labels = CHAINS[kind]
        owners = []
        for link in chain:
            top = link == kind
            metadata = {"name": "train", "ownerReferences": owners, "labels": labels if top else {}}
            body = SPECS.get(link, {}) | ((top and spec) or {})
            made = self.admin.create(
                {"apiVersion": VERSIONS[link], "kind": link, "metadata": metadata, "spec": body}
            )
            owner = {"name": "train", "uid": made["metadata"]["uid"], "controller": True}
            owners = [{"apiVersion": VERSIONS[link], "kind": link, **owner}]
        template = manifests.pod_template("train", grace=timedelta(minutes=5), nodeName="n")
        pod = manifests.pod("worker", template)
        pod["metadata"] |= {"ownerReferences": owners, "labels": worker_labels | (pod_labels or {})}
        self.admin.create(pod)
        (job,) = jobs.find(self.holdover, {"i-1": "n"}, [])
        return job

    def look(self, job):
        return next(iter(jobs.find(self.holdover, {}, [job.ref])), None)

    def set(self, job, *, suspended):
        jobs.set_suspended(self.holdover, job.ref, suspended=suspended)
        return self.look(job)

    def report(self, kind, state):
        status = {"conditions": [manifests.condition(state)]}
        status = {"jobDeploymentStatus": state} if kind == "RayJob" else status
        self.admin.patch(kind, "train", {"status": status}, part="status" if kind == "Job" else "")


@pytest.fixture(scope="module")
def shared_bench(shared_control_plane):
    shared_control_plane.reset()
    bench = Bench(shared_control_plane)
    custom = [(kind, *version.split("/")) for kind, version in VERSIONS.items() if kind != "Job"]
    kinds = {f"{kind}.{group}": (version,) for kind, group, version in custom}
    define(bench.admin, kinds, namespaced=True)
    bench.admin.add_node("n")
    bench.admin.add_node("elsewhere")
    return bench


@pytest.fixture
def bench(shared_bench):
    shared_bench.grant(GANG)
    yield shared_bench
    shared_bench.clear()


@pytest.mark.parametrize("kind", CHAINS)
def test_the_topmost_owner_is_suspended_and_resumed_by_its_own_field(bench, kind):
    job = bench.add(kind)
    assert (job.ref.kind, job.instances, job.grace) == (kind, ("i-1",), timedelta(minutes=5))
    assert job.cannot_suspend is None
    before = bench.admin.get(kind, "train")["spec"]

    def switched(on):
        if kind in KUBEFLOW:
            return {"runPolicy": {"backoffLimit": 0, "suspend": on}}
        return before | {"suspend": on}

    assert bench.set(job, suspended=True).suspended_by_holdover
    assert bench.admin.get(kind, "train")["spec"] == switched(True)
    assert not bench.set(job, suspended=False).marked
    assert bench.admin.get(kind, "train")["spec"] == switched(False)


@pytest.mark.parametrize("kind", CHAINS)
def test_it_is_stopping_until_its_controller_says_so_and_its_last_worker_is_gone(bench, kind):
    job = bench.add(kind)
    assert bench.set(job, suspended=True).stopping
    bench.report(kind, "Suspended")
    bench.admin.delete("Pod", "worker")
    assert bench.look(job).stopping
    bench.admin.delete("Pod", "worker", gracePeriodSeconds=0)
    assert not bench.look(job).stopping


@pytest.mark.parametrize(
    ("kind", "traits", "reason"),
    [
        ("RayJob", {"spec": {"shutdownAfterJobFinishes": False}}, "shutdownAfterJobFinishes"),
        ("RayJob", {"spec": {"clusterSelector": {"ray.io/cluster": "c"}}}, "clusterSelector"),
        ("RayJob", {"spec": {"submissionMode": "InteractiveMode"}}, "by hand"),
    ],
)
def test_a_job_that_must_not_be_suspended_is_not_even_when_asked(bench, kind, traits, reason):
    job = bench.add(kind, **traits)
    assert reason in job.cannot_suspend
    assert not bench.set(job, suspended=True).suspended


def test_every_kind_in_the_table_is_tested_here():
    assert {one.kind for one in JOB_KINDS} == CHAINS.keys()


@pytest.mark.parametrize(
    ("api_version", "kind"), [("batch.volcano.sh/v1alpha1", "Job"), ("ray.io/v1", "RayCluster")]
)
def test_an_owner_of_another_kind_is_a_job_once_it_spans_nodes(bench, api_version, kind):
    uid = "volcano"
    if kind == "RayCluster":
        cluster = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "big"}}
        uid = bench.admin.create(cluster)["metadata"]["uid"]
    owner = {"apiVersion": api_version, "kind": kind, "name": "big", "uid": uid, "controller": True}
    found = []
    for node in ("n", "elsewhere"):
        pod = manifests.pod(f"on-{node}", manifests.pod_template("big", nodeName=node))
        pod["metadata"]["ownerReferences"] = [owner]
        bench.admin.create(pod)
        found.append(jobs.find(bench.holdover, {"i-1": "n"}, []))
    alone, (job,) = found
    assert alone == ()
    assert (job.ref.kind, job.workers.nodes, job.cannot_suspend) == (kind, 2, UNKNOWN_KIND)


@pytest.mark.parametrize(
    ("kind", "state"), [("JobSet", "Completed"), ("PyTorchJob", "Succeeded"), ("RayJob", "Failed")]
)
def test_a_job_that_has_ended_is_not_suspended(bench, kind, state):
    job = bench.add(kind)
    bench.report(kind, state)
    after = bench.set(job, suspended=True)
    assert (after.finished, after.suspended) == (True, False)


def test_a_suspension_by_a_person_just_before_holdovers_stays_theirs(bench):
    job = bench.add("Job")
    bench.admin.patch("Job", "train", {"spec": {"suspend": True}})
    assert not bench.set(job, suspended=True).marked
    assert bench.set(job, suspended=False).suspended


def test_a_suspension_by_a_person_between_the_read_and_the_write_stays_theirs(bench, monkeypatch):
    job, send = bench.add("Job"), bench.holdover.api.send

    def race(method, *arguments):
        if method == "PATCH":
            bench.admin.patch("Job", "train", {"spec": {"suspend": True}})
        return send(method, *arguments)

    monkeypatch.setattr(bench.holdover.api, "send", race)
    after = bench.set(job, suspended=True)
    assert (after.suspended, after.marked) == (True, False)


@pytest.mark.parametrize("kind", ["Job", "PyTorchJob"])
def test_a_job_that_a_person_resumed_and_suspended_again_is_only_unmarked(bench, kind):
    job = bench.add(kind)
    bench.set(job, suspended=True)
    for on in (False, True):
        spec = {"suspend": on} if kind == "Job" else {"runPolicy": {"suspend": on}}
        bench.admin.patch(kind, "train", {"spec": spec})
    after = bench.set(job, suspended=False)
    assert (after.suspended, after.marked) == (True, False)


def test_removing_the_annotation_keeps_a_job_suspended(bench):
    job = bench.add("JobSet")
    bench.set(job, suspended=True)
    bench.admin.patch("JobSet", "train", {"metadata": {"annotations": {SUSPENDED: None}}})
    assert bench.set(job, suspended=False).suspended


def test_a_new_job_of_the_same_name_is_untouched(bench):
    old = bench.add("PyTorchJob")
    bench.clear()
    new = bench.add("PyTorchJob")
    assert bench.set(old, suspended=True) is None
    assert not bench.look(new).suspended


def test_missing_access_is_reported_and_does_not_hide_the_nodes(bench):
    bench.grant(None)
    job = bench.add("JobSet")
    assert job.ref.kind == "JobSet"
    assert "holdover rbac" in job.cannot_suspend


def test_pods_of_no_job_are_passed_over(bench):
    bench.admin.add_pod("alone", nodeName="n")
    assert jobs.find(bench.holdover, {"i-1": "n"}, []) == ()
