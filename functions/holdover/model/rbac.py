"""What Holdover may do in a cluster: draining, and only what the config adds to that."""

from holdover.model.config import Config, GroupConfig
from holdover.model.job_kinds import JOB_KINDS
from holdover.model.keys import CLUSTER_API_KINDS

Rules = tuple[tuple[str, list[str], list[str]], ...]  # API group, resources, verbs

_DRAINING: Rules = (
    ("", ["nodes"], ["get", "list", "patch"]),
    ("", ["pods"], ["list", "patch", "delete"]),
    ("", ["pods/eviction"], ["create"]),
    ("", ["pods/status"], ["patch"]),
    ("", ["events"], ["create"]),
    ("", ["replicationcontrollers"], ["get"]),
    ("apps", ["daemonsets", "replicasets", "statefulsets"], ["get"]),
    ("batch", ["jobs"], ["get"]),
    ("policy", ["poddisruptionbudgets"], ["list"]),
    ("storage.k8s.io", ["volumeattachments"], ["list"]),
)
WORKLOADS: Rules = (
    ("apps", ["deployments"], ["get"]),
    ("", ["persistentvolumeclaims", "persistentvolumes"], ["get"]),
    ("resource.k8s.io", ["resourceslices"], ["list"]),
)
_AUTO_MODE: Rules = (("eks.amazonaws.com", ["nodeclasses"], ["get"]),)
_HEALTH_CHECKS: Rules = (("cluster.x-k8s.io", ["machinehealthchecks"], ["list"]),)
_FIRST_JOB_KINDS = ("Job", "JobSet", "PyTorchJob", "TrainJob", "RayJob")
_JOBS: Rules = tuple((one.group, [one.plural], ["get", "patch"]) for one in JOB_KINDS)
_LATER_JOBS = tuple(
    rule for rule, one in zip(_JOBS, JOB_KINDS, strict=True) if one.kind not in _FIRST_JOB_KINDS
)
_KUEUE: Rules = (
    ("kueue.x-k8s.io", ["workloads"], ["list", "patch"]),
    ("kueue.x-k8s.io", ["clusterqueues"], ["get", "patch"]),
    ("kueue.x-k8s.io", ["resourceflavors"], ["get"]),
)
# A role from an earlier release lacks these. Each comes with what Holdover does without it.
ADDED_LATER = (
    (
        WORKLOADS,
        "pods are evicted before their replacements start, "
        "and volumes and DRA devices are not checked",
    ),
    (_AUTO_MODE, "NodePools of EKS Auto Mode are not changed"),
    (_HEALTH_CHECKS, "a missing MachineHealthCheck is not noticed"),
    (_LATER_JOBS, "jobs of those kinds are not suspended"),
    (_KUEUE, "Kueue's jobs are not suspended"),
)
_KARPENTER: Rules = (
    ("karpenter.sh", ["nodepools"], ["get", "list", "patch"]),
    ("karpenter.sh", ["nodeclaims"], ["list", "delete"]),
    ("karpenter.k8s.aws", ["ec2nodeclasses"], ["get"]),
    *_AUTO_MODE,
)
CLUSTER_API: Rules = (
    ("cluster.x-k8s.io", ["machinedeployments", "machinepools"], ["get", "list", "patch"]),
    ("cluster.x-k8s.io", ["machines"], ["list", "patch", "delete"]),
    ("cluster.x-k8s.io", ["clusters"], ["list"]),
    ("infrastructure.cluster.x-k8s.io", ["awsmachines"], ["list"]),
    ("infrastructure.cluster.x-k8s.io", ["awsmachinetemplates", "awsmachinepools"], ["get"]),
    *_HEALTH_CHECKS,
)
_GANGS: Rules = (*_JOBS, ("ray.io", ["rayclusters"], ["get"]), *_KUEUE)


def rules(config: Config | None = None, cluster: str | None = None) -> Rules:
    """For one listed cluster or, with no name, enough for any of them."""
    groups = [one for one in config.groups if cluster in (None, one.cluster)] if config else []
    return (
        *_DRAINING,
        *WORKLOADS,
        *(_KARPENTER if any(one.kind == "nodePool" for one in groups) else ()),
        *(CLUSTER_API if config and any(_manages_itself(config, one) for one in groups) else ()),
        *(_GANGS if any(one.gang for one in groups) else ()),
    )


def _manages_itself(config: Config, group: GroupConfig) -> bool:
    cluster = config.cluster(group.cluster)
    elsewhere = cluster is not None and cluster.management_kubeconfig_secret is not None
    return group.kind in CLUSTER_API_KINDS and not elsewhere
