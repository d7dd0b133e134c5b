"""What the readiness report says of jobs that a move would harm."""

import json
import shlex

import pytest
from msgspec.structs import replace

from holdover.decisions.handover import fit
from holdover.decisions.handover.notices import readiness
from holdover.decisions.handover.view import View
from holdover.decisions.suspension import UNKNOWN_KIND
from holdover.model.groups import Profile
from holdover.model.jobs import Admission, ClusterQueue, Flavor, Job, JobSurvey, Workers
from holdover.model.options import Option
from tests.support.residents import resident
from tests.support.training import REF
from tests.support.world import P5, World, at

ON_DEMAND = {"onDemand": {}}
CAPACITY_TYPE, GPU = "eks.amazonaws.com/capacityType", "nvidia.com/gpu"
RESERVATION = "karpenter.k8s.aws/capacity-reservation-id"
WORKERS = Workers(nodes=3, workloads=frozenset({"Job/ml/pretrain"}))


def view_of(world, labels=None, selects=None, **extra):
    pods = (resident("pretrain", kind="Job", replicas=None, nodeSelector=selects or {}),)
    seen = world.observe()
    nodes = (replace(one.node, labels=labels or {}, residents=pods) for one in seen.members)
    members = tuple(replace(one, node=node) for one, node in zip(seen.members, nodes, strict=True))
    return View.of(replace(seen, members=members, **extra), world.record, world.now)


def job_of(world, **fields):
    return Job(**{"ref": REF, "instances": tuple(world.machines), "workers": WORKERS} | fields)


def warnings(world, *, job=None, **survey):
    found = JobSurvey(jobs=(job_of(world, **job or {}),), **survey)
    return readiness.outlook(view_of(world), world.reservations["cr-1"], at(60), found).warnings


def flavor(place, name, labels, *, has_quota=True):
    quotas = {"cpu": True, "aws.amazon.com/neuron": False, GPU: has_quota}
    path = f"/spec/resourceGroups/0/flavors/{place}"
    return Flavor(name=name, node_labels=labels, path=path, has_quota=quotas)


def queued_view(world, own, *flavors, in_cohort=False):
    """The job holds quota in `own`, whose labels its nodes have and its pods select."""
    job = job_of(
        world,
        admission=Admission(queue="gpus", flavors=frozenset({("cpu", own.name), (GPU, own.name)})),
    )
    queues = {"gpus": ClusterQueue(resource_groups=(flavors,), in_cohort=in_cohort)}
    return view_of(world, own.node_labels, own.node_labels, jobs=(job,), cluster_queues=queues)


def queued(world, *flavors, **options):
    view = queued_view(world, flavors[0], *flavors, **options)
    return readiness.outlook(view, world.reservations["cr-1"], at(60), JobSurvey()).warnings


def on_eks():
    world = World.on_block({"standby": "twin"}, kind="nodegroup", gang=True)
    world.add_standby("twin", profile=Profile(labels={CAPACITY_TYPE: "ON_DEMAND"}))
    return world, {CAPACITY_TYPE: "CAPACITY_BLOCK"}


def command_in(warning):
    *words, patch = shlex.split(warning[warning.index("kubectl") :])
    return " ".join(words), json.loads(patch)


def test_a_gangs_job_that_can_be_suspended_needs_nobody():
    assert warnings(World.on_block(ON_DEMAND, gang=True), kubernetes_version="v1.34.2") == []


def test_a_multi_node_job_without_gang_is_named():
    (warning,) = warnings(World.on_block(ON_DEMAND))
    assert "Job ml/pretrain, on 3 nodes, will be drained pod by pod" in warning
    assert "`gang: true`" in warning
    assert warnings(World.on_block(ON_DEMAND), job={"workers": Workers(nodes=1)}) == []


@pytest.mark.parametrize("gang", [True, False])
def test_an_owner_of_another_kind_is_named_and_gang_is_not_offered_as_the_cure(gang):
    job = {"ref": replace(REF, kind="RayCluster"), "cannot_suspend": UNKNOWN_KIND}
    (warning,) = warnings(World.on_block(ON_DEMAND, gang=gang), job=job)
    assert "RayCluster ml/pretrain, on 3 nodes, will be drained pod by pod" in warning
    assert "gang" not in warning


@pytest.mark.parametrize(
    ("version", "fixed"),
    [
        ("v1.32.9-eks-3025e55", "1.32.10"),
        ("v1.34.1", "1.34.2"),
        ("v1.33.6", None),
        ("v1.31.0", None),
        ("v1.35.0", None),
        ("", None),
    ],
)
def test_a_patch_release_that_mishandles_a_resumed_job_is_named(version, fixed):
    found = warnings(World.on_block(ON_DEMAND, gang=True), kubernetes_version=version)
    assert [fixed in one for one in found] == ([True] if fixed else [])


@pytest.mark.parametrize("in_cohort", [False, True])
def test_a_flavor_on_the_ending_capacity_gets_the_command_that_empties_its_quota(in_cohort):
    world, old = on_eks()
    flavors = flavor(0, "block", old), flavor(1, "od", {CAPACITY_TYPE: "ON_DEMAND"})
    *_, warning = queued(world, *flavors, in_cohort=in_cohort)
    assert f"flavor block selects {CAPACITY_TYPE}=CAPACITY_BLOCK" in warning
    words, (guard, change) = command_in(warning)
    assert words == "kubectl patch clusterqueue gpus --type=json -p"
    assert guard == {
        "op": "test",
        "path": "/spec/resourceGroups/0/flavors/0/name",
        "value": "block",
    }
    assert change["path"] == "/spec/resourceGroups/0/flavors/0/resources/2"
    assert (change["value"]["name"], change["value"]["nominalQuota"]) == (GPU, "0")
    assert ("may preempt" in warning) == in_cohort
    assert ("borrowingLimit" in change["value"]) == in_cohort


def test_once_that_is_done_there_is_no_warning_though_the_pods_still_select_the_block():
    world, old = on_eks()
    flavors = (
        flavor(0, "block", old, has_quota=False),
        flavor(1, "od", {CAPACITY_TYPE: "ON_DEMAND"}),
    )
    assert queued(world, *flavors) == []


@pytest.mark.parametrize("others", [[], [flavor(1, "spot", {CAPACITY_TYPE: "SPOT"})]])
def test_with_no_flavor_for_the_new_nodes_the_label_must_go(others):
    world, old = on_eks()
    *_, warning = queued(world, flavor(0, "block", old), *others)
    assert command_in(warning) == (
        "kubectl patch resourceflavor block --type=merge -p",
        {"spec": {"nodeLabels": {CAPACITY_TYPE: None}}},
    )


@pytest.mark.parametrize(
    "labels", [{RESERVATION: "cr-1"}, {"karpenter.sh/capacity-type": "reserved"}]
)
def test_a_node_pools_flavor_is_judged_by_what_karpenter_would_launch(labels):
    world = World.on_block(kind="nodePool", gang=True)
    *_, warning = queued(world, flavor(0, "block", labels))
    assert "would stay Pending" in warning


def test_a_flavor_that_the_new_nodes_match_is_fine():
    labels = {"node.kubernetes.io/instance-type": P5}
    assert queued(World.on_block(ON_DEMAND, gang=True), flavor(0, "h100", labels)) == []


@pytest.mark.parametrize("has_quota", [True, False])
def test_a_job_fits_the_next_block_once_that_flavor_has_quota_again(has_quota):
    world, in_a_block = on_eks()
    world.add_standby("next", profile=Profile(labels=in_a_block))
    own = flavor(1, "od", {CAPACITY_TYPE: "ON_DEMAND"})
    view = queued_view(world, own, flavor(0, "block", in_a_block, has_quota=has_quota), own)
    option = Option(rank=1, market="on-demand", standby=world.config.key("next"))
    assert (fit.misfits(view, view.members, option) == []) == has_quota


def test_a_suitable_flavor_that_comes_first_may_be_full_so_the_warning_stands():
    world, old = on_eks()
    own = flavor(1, "block", old)
    view = queued_view(world, own, flavor(0, "od", {CAPACITY_TYPE: "ON_DEMAND"}), own)
    (warning,) = readiness.outlook(view, world.reservations["cr-1"], at(60), JobSurvey()).warnings
    assert "may stay Pending" in warning


@pytest.mark.parametrize(("objection", "way"), [(None, "suspended at"), ("no right", "evicted at")])
def test_the_timetable_promises_only_a_suspension_that_will_happen(objection, way):
    world = World.on_block(ON_DEMAND, gang=True)
    view = view_of(world, jobs=(job_of(world, cannot_suspend=objection),))
    (line,) = readiness.outlook(view, world.reservations["cr-1"], at(60), JobSurvey()).timetable
    assert way in line
