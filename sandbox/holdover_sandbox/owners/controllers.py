"""What the simulated controllers of custom resources have in common."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from holdover_sandbox.aws import InstanceSnapshot
from holdover_sandbox.kube.api import Api, ApiError, Manifest
from holdover_sandbox.kube.cluster import wait_until
from holdover_sandbox.kube.control_plane import ControlPlane
from holdover_sandbox.kube.settling import Snapshot
from holdover_sandbox.owners.owner import Owner

_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_RESYNC = timedelta(minutes=1)


class Controller(Owner):
    """Reconciles after every write to a cluster that it watches, and once a minute."""

    _seen: object = None
    _resync_at: datetime | None = None

    def watched(self) -> Sequence[ControlPlane]:
        return [self.around.plane]

    def reconcile(self, cluster: Snapshot) -> bool:
        """Whether it has changed anything."""
        raise NotImplementedError

    def step(self, cluster: Snapshot) -> bool:
        now = self.around.clock.now()
        if self._resync_at is None or now >= self._resync_at:
            self._resync_at = now + _RESYNC
        elif self._seen == self._writes():
            return False
        changed = self.reconcile(cluster)
        self._seen = None if changed else self._writes()
        return changed

    def catch_up(self) -> None:
        """Reconciles until it has no more to do, before the scenario starts."""
        while self.reconcile(self.around.plane.cluster.settle()):
            pass

    def next_due(self) -> datetime | None:
        return self._resync_at

    def instance(self, provider: str | None) -> InstanceSnapshot | None:
        return next((i for i in self.around.aws.instances() if i.provider_id == provider), None)

    def _writes(self) -> object:
        return [(plane.audit.size(), plane.cluster.writes) for plane in self.watched()]


def node_for(cluster: Snapshot, provider: str | None) -> Manifest | None:
    nodes = (node for node in cluster.nodes if node["spec"].get("providerID", "") == provider)
    return next(nodes, None)


def controlled_by(owner: Manifest, api_version: str, kind: str) -> list[Manifest]:
    """The `ownerReferences` of an object that the owner's controller makes."""
    name, uid = owner["metadata"]["name"], owner["metadata"]["uid"]
    reference = {"apiVersion": api_version, "kind": kind, "name": name, "uid": uid}
    return [reference | {"controller": True, "blockOwnerDeletion": True}]


def define(api: Api, kinds: Mapping[str, tuple[str, ...]], *, namespaced: bool) -> None:
    """`kinds` gives the versions of each `Kind.group`. Any field is accepted.

    Definitions outlast a reset, since the server stalls the first objects of a new kind.
    """
    names = []
    for name, versions in kinds.items():
        kind, _, group = name.partition(".")
        plural = kind.lower() + ("es" if kind.endswith("s") else "s")
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        served = {"served": True, "schema": {"openAPIV3Schema": schema}}
        spec = {
            "group": group,
            "names": {"kind": kind, "plural": plural},
            "scope": "Namespaced" if namespaced else "Cluster",
            "versions": [served | {"name": one, "storage": one == versions[0]} for one in versions],
        }
        try:
            api.request(
                "POST", _DEFINITIONS, {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
            )
        except ApiError as error:
            if error.status != 409:
                raise
        names.append(kind)

    def unmet() -> str | None:
        try:
            for kind in names:
                api.list(kind)
        except (ApiError, KeyError) as error:
            return f"a custom resource is not served yet: {error}"
        return None

    wait_until(unmet)
