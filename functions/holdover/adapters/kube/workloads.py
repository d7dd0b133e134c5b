"""Reads the objects that own pods, for how many replicas they want and how they start them."""

from msgspec import Struct, field

from holdover.adapters.kube.api import Api, path
from holdover.model.kube import GROUP_SIZE, Shape

_STATEFUL_SET = "/apis/apps/v1/namespaces/{}/statefulsets/{}"
_SCALED = {
    "Deployment": "/apis/apps/v1/namespaces/{}/deployments/{}",
    "ReplicaSet": "/apis/apps/v1/namespaces/{}/replicasets/{}",
    "StatefulSet": _STATEFUL_SET,
    "ReplicationController": "/api/v1/namespaces/{}/replicationcontrollers/{}",
    # Its leaders' StatefulSet has its name and its replicas, and needs no further right.
    "LeaderWorkerSet": _STATEFUL_SET,
}


class Scale(Struct, frozen=True, kw_only=True):
    """What an owner wants. The replicas of a LeaderWorkerSet are groups of pods."""

    replicas: int
    pods: int
    starts_in_order: bool  # a pod only once those before it are Ready, as most StatefulSets do


class _PodMetadata(Shape, frozen=True):
    annotations: dict[str, str] = {}


class _Template(Shape, frozen=True):
    metadata: _PodMetadata = field(default_factory=_PodMetadata)


class _Spec(Shape, frozen=True):
    replicas: int = 1
    pod_management_policy: str = ""
    template: _Template = field(default_factory=_Template)


class _Scaled(Shape, frozen=True):
    spec: _Spec


def scale_of(api: Api, workload: str) -> Scale | None:
    """None for a Job or a custom resource, and for an owner that is gone or may not be read."""
    kind, namespace, name = workload.split("/")
    if kind not in _SCALED:
        return None
    if (found := api.get_if_allowed(path(_SCALED[kind], namespace, name), _Scaled)) is None:
        return None
    spec = found.spec
    size = spec.template.metadata.annotations.get(GROUP_SIZE, "")
    return Scale(
        replicas=spec.replicas,
        pods=spec.replicas * (int(size) if size.isdecimal() else 1),
        starts_in_order=spec.pod_management_policy == "OrderedReady",
    )
