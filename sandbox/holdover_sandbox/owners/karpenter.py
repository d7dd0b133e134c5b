"""Karpenter, as the owner of NodePools. It packs pods by their GPUs, and never moves one."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from itertools import count
from typing import Annotated, Literal

from msgspec import Meta

from holdover.model import config
from holdover_sandbox.aws import AwsError, InstanceSnapshot
from holdover_sandbox.aws.model import catalog
from holdover_sandbox.errors import SandboxError
from holdover_sandbox.kube.api import Manifest
from holdover_sandbox.kube.manifests import GPU
from holdover_sandbox.kube.pods import is_deleting, is_finished, is_workload, node_of
from holdover_sandbox.kube.settling import Snapshot
from holdover_sandbox.owners.controllers import Controller, define, node_for
from holdover_sandbox.owners.draining import evict, workload_on
from holdover_sandbox.owners.owner import GROUP_LABEL, NodeTraits, Surroundings
from holdover_sandbox.scenario_fields import DEFAULT_ZONE, Name, Nodes

_POOL = "karpenter.sh/nodepool"
_CAPACITY_TYPE = "karpenter.sh/capacity-type"
_INSTANCE_TYPE = "node.kubernetes.io/instance-type"
_DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
_DISRUPTED = {"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}
_POLL = timedelta(minutes=1)
_EXPIRING = timedelta(minutes=40)  # for every block, UltraServers too


class NodePool(config.Section, frozen=True):
    """A NodePool in a scenario file."""

    name: Name
    instance_types: Annotated[tuple[str, ...], Meta(min_length=1)]  # cheapest first
    capacity_types: tuple[Literal["reserved", "on-demand"], ...] = ("reserved", "on-demand")
    reservations: tuple[Name, ...] = ()  # those that its EC2NodeClass selects
    size: Nodes = 0
    boot_time: timedelta = timedelta(minutes=2)
    consolidate_after: timedelta | None = None  # when it removes an empty node; else never


class Section(config.Section, frozen=True):
    """`karpenter` in a scenario file."""

    node_pools: tuple[NodePool, ...] = ()
    auto_mode: bool = False  # EKS runs it, with a NodeClass of its own and hidden instances


class Karpenter(Controller):
    """The simulated Karpenter."""

    section: Section

    def __init__(self, section: Section, around: Surroundings) -> None:
        super().__init__(section, around)
        self._api = around.plane.cluster
        self._templates: dict[str, str] = {}  # by instance type
        self._listed: dict[str, list[Manifest]] = {}
        self._discover_at: dict[str, datetime] = {}
        self._told: dict[str, list[Manifest]] = {}
        self._numbers = count(1)
        self._drifted = 0
        self._empty_since: dict[str, datetime] = {}  # by NodeClaim
        self._api_group = "eks.amazonaws.com" if section.auto_mode else "karpenter.k8s.aws"
        self._class_kind = "NodeClass" if section.auto_mode else "EC2NodeClass"
        self._reservation_label = f"{self._api_group}/capacity-reservation-id"

    @staticmethod
    def group_names(section: Section) -> Iterable[str]:
        return [pool.name for pool in section.node_pools]

    def add_capacity(self) -> None:
        kinds = (
            "NodePool.karpenter.sh",
            "NodeClaim.karpenter.sh",
            f"{self._class_kind}.{self._api_group}",
        )
        define(self._api, dict.fromkeys(kinds, ("v1",)), namespaced=False)
        for pool in self.section.node_pools:
            for name in set(pool.reservations) - set(self.around.reservation_ids):
                raise SandboxError(
                    f"NodePool {pool.name} selects `{name}`, which is no reservation"
                )
            for name in set(pool.instance_types) - set(self._templates):
                self._templates[name] = self.around.aws.build.launch_template(name, name)
            self._told[pool.name] = _requirements(pool)
            node_class = {"group": self._api_group, "kind": self._class_kind, "name": pool.name}
            spec = {"nodeClassRef": node_class, "requirements": _requirements(pool)}
            terms = [{"id": self.around.reservation_ids[name]} for name in pool.reservations]
            selects = {"capacityReservationSelectorTerms": terms}
            self._create(self._api_group, self._class_kind, {"name": pool.name}, spec=selects)
            self._create(
                "karpenter.sh", "NodePool", {"name": pool.name}, spec={"template": {"spec": spec}}
            )
            self._discover(pool)
            for _ in range(pool.size):
                self._launch(pool, _requirements(pool))

    def node_traits(self, instance: InstanceSnapshot) -> NodeTraits | None:
        pool = next((one for one in self.section.node_pools if one.name == instance.group), None)
        return NodeTraits(pool.name, pool.boot_time, self._labels(instance)) if pool else None

    def figures(self) -> Mapping[str, float]:
        pools = self.section.node_pools
        changed = sum(self._read_requirements(pool) != _requirements(pool) for pool in pools)
        return {"nodePoolsLeftChanged": changed, "nodesDrifted": self._drifted}

    def reconcile(self, cluster: Snapshot) -> bool:
        for pool in self.section.node_pools:
            self._discover(pool)
            requirements = self._read_requirements(pool)
            claims = self._api.list("NodeClaim", labels=f"{_POOL}={pool.name}")
            changes = [self._tend(pool, claim, requirements, cluster) for claim in claims]
            if any(changes) or self._provision(pool, claims, requirements, cluster):
                return True
        return False

    def _read_requirements(self, pool: NodePool) -> list[Manifest]:
        found = list(
            self._api.get("NodePool", pool.name)["spec"]["template"]["spec"]["requirements"]
        )
        for verb, those, others in (
            ("gains", found, self._told[pool.name]),
            ("loses", self._told[pool.name], found),
        ):
            for one in (one for one in those if one not in others):
                text = f"{one['key']} {one['operator']} {', '.join(one.get('values', ()))}"
                self.around.journal.write("Cluster", f"NodePool {pool.name} {verb} {text}")
        self._told[pool.name] = found
        return found

    def _discover(self, pool: NodePool) -> None:
        now = self.around.clock.now()
        if now < self._discover_at.get(pool.name, now):
            return
        self._discover_at[pool.name] = now + _POLL
        ids = [self.around.reservation_ids[name] for name in pool.reservations]
        reply = self.around.aws.client("ec2").describe_capacity_reservations()
        listed = [
            self._as_listed(one)
            for one in reply["CapacityReservations"]
            if one["CapacityReservationId"] in ids and one["State"] == "active"
        ]
        if listed != self._listed.get(pool.name):
            self._listed[pool.name] = listed
            if not self.section.auto_mode:  # AWS documents no such list for it
                status = {"capacityReservations": listed}
                self._api.patch("EC2NodeClass", pool.name, {"status": status})

    def _as_listed(self, reservation: Manifest) -> Manifest:
        kind = reservation.get("ReservationType", "default")
        ends = kind == "capacity-block" and reservation["EndDate"] - _EXPIRING
        return {
            "id": reservation["CapacityReservationId"],
            "instanceType": reservation["InstanceType"],
            "availabilityZone": reservation["AvailabilityZone"],
            "reservationType": kind,
            "state": "expiring" if ends and ends <= self.around.clock.now() else "active",
        }

    def _tend(
        self, pool: NodePool, claim: Manifest, requirements: list[Manifest], cluster: Snapshot
    ) -> bool:
        metadata, provider = claim["metadata"], claim["status"]["providerID"]
        instance, node = self.instance(provider), node_for(cluster, provider)
        if is_deleting(claim):
            return self._finalize(metadata["name"], instance, node, workload_on(cluster, node))
        expiring = [one["id"] for one in self._listed[pool.name] if one["state"] == "expiring"]
        labels = {key: [value] for key, value in metadata["labels"].items()}
        if instance and not instance.ended_at and instance.reservation not in expiring:
            kept = node is None or any(map(_is_protected, [node, *workload_on(cluster, node)]))
            is_spare = self._is_spare(pool, metadata["name"], node, cluster)
            if kept or (_meet(labels, requirements) and not is_spare):
                return False
            self._drifted += not is_spare
            news = "is empty" if is_spare else "has drifted"
            self.around.journal.write("Cluster", f"NodeClaim {metadata['name']} {news}")
        self._api.delete("NodeClaim", metadata["name"])
        return True

    def _is_spare(
        self, pool: NodePool, claim: str, node: Manifest | None, cluster: Snapshot
    ) -> bool:
        """Pods that are stopping do not count, and those that are pending may be for this node."""
        wanted = [pod for pod in cluster.pods if is_workload(pod) and not is_deleting(pod)]
        if node is None or any(node_of(pod) in (None, node["metadata"]["name"]) for pod in wanted):
            self._empty_since.pop(claim, None)
            return False
        now, wait = self.around.clock.now(), pool.consolidate_after
        return wait is not None and now >= self._empty_since.setdefault(claim, now) + wait

    def _finalize(
        self,
        name: str,
        instance: InstanceSnapshot | None,
        node: Manifest | None,
        pods: list[Manifest],
    ) -> bool:
        """With no `terminationGracePeriod`, it waits for a blocked pod until the node dies."""
        if node and _DISRUPTED not in (taints := node["spec"].get("taints", [])):
            change = {"spec": {"taints": [*taints, _DISRUPTED]}}
            self._api.patch("Node", node["metadata"]["name"], change)
            text = f"Karpenter drains the node of NodeClaim {name}"
            self.around.journal.write("Cluster", text, "Karpenter drains # nodes")
            return True
        if awaited := [pod for pod in pods if not _tolerates_disruption(pod)]:
            return evict(self._api, [pod for pod in awaited if not _is_protected(pod)])
        if instance:
            self.around.aws.cause.terminate(instance.id)
        self._api.patch("NodeClaim", name, {"metadata": {"finalizers": None}})
        return True

    def _provision(
        self,
        pool: NodePool,
        claims: list[Manifest],
        requirements: list[Manifest],
        cluster: Snapshot,
    ) -> bool:
        """For pending pods and those of deleted NodeClaims, but not those of a cordoned node."""
        homeless = [pod for pod in cluster.pods if is_workload(pod) and not node_of(pod)]
        room = []
        for claim in claims:
            provider = claim["status"]["providerID"]
            instance, node = self.instance(provider), node_for(cluster, provider)
            if is_deleting(claim):
                homeless += workload_on(cluster, node)
            elif instance and not (node and node["spec"].get("unschedulable")):
                room.append(instance.gpus - sum(map(_gpus, workload_on(cluster, node))))
        for pod in homeless:
            wanted = pod["spec"].get("nodeSelector", {}).get(GROUP_LABEL, pool.name)
            if wanted != pool.name or is_deleting(pod) or is_finished(pod):
                continue
            place = next((place for place, free in enumerate(room) if free >= _gpus(pod)), None)
            if place is None:
                return self._launch(pool, requirements, _gpus(pod))
            room[place] -= _gpus(pod)
        return False

    def _launch(self, pool: NodePool, requirements: list[Manifest], gpus: int = 0) -> bool:
        for instance_type, reservation in self._offerings(pool, requirements, gpus):
            try:
                instance = self.around.aws.build.instance(
                    self._templates[instance_type],
                    pool.name,
                    zone=reservation.get("availabilityZone", DEFAULT_ZONE),
                    reservation=reservation.get("id"),
                    operator="eks.amazonaws.com" if self.section.auto_mode else None,
                )
            except AwsError:
                continue
            metadata = {
                "name": f"{pool.name}-{next(self._numbers)}",
                "labels": self._labels(instance),
                "finalizers": ["karpenter.sh/termination"],
            }
            status = {"providerID": instance.provider_id}
            self._create("karpenter.sh", "NodeClaim", metadata, status=status)
            return True
        return False

    def _offerings(
        self, pool: NodePool, requirements: list[Manifest], gpus: int
    ) -> Iterator[tuple[str, Manifest]]:
        """Reserved ones first. The type as a whole must meet the requirements as well."""
        listed = self._listed[pool.name]
        usable = [(one["instanceType"], one) for one in listed if one["state"] == "active"]
        for name, reservation in (*usable, *((name, {}) for name in pool.instance_types)):
            ids = [one["id"] for one in listed if one["instanceType"] == name]
            whole = {_INSTANCE_TYPE: [name], self._reservation_label: ids}
            whole[_CAPACITY_TYPE] = ["on-demand", "spot", *(["reserved"] if ids else [])]
            offering = whole | {
                _CAPACITY_TYPE: ["reserved" if reservation else "on-demand"],
                self._reservation_label: [reservation["id"]] if reservation else [],
            }
            fits = catalog.instance_type(name).gpus >= gpus
            if fits and _meet(whole, requirements) and _meet(offering, requirements):
                yield name, reservation

    def _labels(self, instance: InstanceSnapshot) -> dict[str, str]:
        labels = {_POOL: instance.group, _INSTANCE_TYPE: instance.type, _CAPACITY_TYPE: "on-demand"}
        if instance.reservation:
            labels |= {_CAPACITY_TYPE: "reserved", self._reservation_label: instance.reservation}
        return labels

    def _create(self, group: str, kind: str, metadata: Manifest, **rest: Manifest) -> None:
        self._api.create({"apiVersion": f"{group}/v1", "kind": kind, "metadata": metadata, **rest})


def _requirements(pool: NodePool) -> list[Manifest]:
    allowed = {_CAPACITY_TYPE: pool.capacity_types, _INSTANCE_TYPE: pool.instance_types}
    return [{"key": key, "operator": "In", "values": list(allowed[key])} for key in allowed]


def _meet(possible: Mapping[str, list[str]], requirements: list[Manifest]) -> bool:
    """Some value of each label must pass. A label with none passes only `NotIn`."""
    for one in requirements:
        values, wanted = possible.get(one["key"], []), one["operator"] == "In"
        if (values or wanted) and not any((value in one["values"]) == wanted for value in values):
            return False
    return True


def _tolerates_disruption(pod: Manifest) -> bool:
    return any(
        one.get("key", "") in ("", _DISRUPTED["key"])
        and one.get("effect", "") in ("", _DISRUPTED["effect"])
        for one in pod["spec"].get("tolerations", ())
    )


def _is_protected(manifest: Manifest) -> bool:
    return bool(manifest["metadata"].get("annotations", {}).get(_DO_NOT_DISRUPT) == "true")


def _gpus(pod: Manifest) -> int:
    containers = pod["spec"]["containers"]
    return sum(int(one["resources"].get("limits", {}).get(GPU, 0)) for one in containers)
