"""Reads and changes Kueue's objects, in the API version that the cluster prefers."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property, partial

import msgspec

from holdover.adapters.kube.api import Api, path, unless_forbidden
from holdover.decisions import kueue
from holdover.decisions.drain.marks import Patch
from holdover.decisions.kueue import Workload
from holdover.decisions.switches import FIELD_MANAGER, Switchable
from holdover.model.jobs import ClusterQueue, Flavor, JobRef
from holdover.model.kube import Shape
from holdover.model.quantity import quantity
from holdover.model.replace import replace

_GROUP = "/apis/kueue.x-k8s.io"


class _Version(Shape, frozen=True):
    version: str


class _ApiGroup(Shape, frozen=True):
    preferred_version: _Version


class _Quota(Shape, frozen=True):
    name: str
    nominal_quota: str | int
    borrowing_limit: str | int | None = None

    def allows_any(self, queue: "_QueueSpec") -> bool:
        limit = self.borrowing_limit
        may_borrow = queue.in_cohort and (limit is None or quantity(str(limit)) > 0)
        return may_borrow or quantity(str(self.nominal_quota)) > 0


class _FlavorQuotas(Shape, frozen=True):
    name: str
    resources: tuple[_Quota, ...]


class _ResourceGroup(Shape, frozen=True):
    flavors: tuple[_FlavorQuotas, ...]


class _QueueSpec(Shape, frozen=True):
    resource_groups: tuple[_ResourceGroup, ...] = ()
    cohort_name: str = ""
    cohort: str = ""  # its name in v1beta1

    @property
    def in_cohort(self) -> bool:
        return bool(self.cohort_name or self.cohort)


class Kueue:
    """Asks once whether Kueue is installed, so it must not outlive one observation."""

    def __init__(self, api: Api) -> None:
        self._api = api

    def workload(self, job: JobRef) -> Workload | None:
        if self._root is None:
            return None
        selector = f"kueue.x-k8s.io/job-uid={job.uid}"
        return kueue.current(self._api.list(self._workloads(job), Workload, labelSelector=selector))

    def change_workload(
        self, job: JobRef, found: Workload, edit: Callable[[Workload], Patch | None]
    ) -> None:
        url = f"{self._workloads(job)}{path('/{}', found.metadata.name)}"
        reread = partial(self.workload, job)
        self._api.change(f"{url}?fieldManager={FIELD_MANAGER}", found, reread, edit)

    def cluster_queue(self, name: str) -> ClusterQueue | None:
        """None if Holdover may not read it. One that is gone admits nothing."""

        def read() -> ClusterQueue:
            found = self._read_queue(name)
            return self._described(found) if found else ClusterQueue(is_stopped=True)

        return unless_forbidden(read)

    def hold(self, name: str, group: str, until: datetime) -> None:
        self._change_queue(name, lambda queue: kueue.held(queue, group, until))

    def release(self, name: str, group: str, now: datetime) -> None:
        self._change_queue(name, lambda queue: kueue.released(queue, group, now))

    def _described(self, queue: Switchable) -> ClusterQueue:
        spec = msgspec.convert(queue.spec, _QueueSpec)
        groups = tuple(
            tuple(
                self._flavor(spec, one, f"/spec/resourceGroups/{place}/flavors/{number}")
                for number, one in enumerate(group.flavors)
            )
            for place, group in enumerate(spec.resource_groups)
        )
        return replace(kueue.cluster_queue(queue), resource_groups=groups, in_cohort=spec.in_cohort)

    def _flavor(self, queue: _QueueSpec, quotas: _FlavorQuotas, pointer: str) -> Flavor:
        found = self._api.get_if_allowed(
            path(f"{self._root}/resourceflavors/{{}}", quotas.name), Switchable
        )
        return Flavor(
            name=quotas.name,
            node_labels=found.spec.get("nodeLabels", {}) if found else {},
            path=pointer,
            has_quota={one.name: one.allows_any(queue) for one in quotas.resources},
        )

    @cached_property
    def _root(self) -> str | None:
        found = self._api.get(_GROUP, _ApiGroup)
        return path(_GROUP + "/{}", found.preferred_version.version) if found else None

    def _workloads(self, job: JobRef) -> str:
        return path(f"{self._root}/namespaces/{{}}/workloads", job.namespace)

    def _queue_path(self, name: str) -> str:
        return path(f"{self._root}/clusterqueues/{{}}", name)

    def _read_queue(self, name: str) -> Switchable | None:
        return self._api.get(self._queue_path(name), Switchable) if self._root else None

    def _change_queue(self, name: str, edit: Callable[[Switchable], Patch | None]) -> None:
        read = partial(self._read_queue, name)
        url = f"{self._queue_path(name)}?fieldManager={FIELD_MANAGER}"
        self._api.change(url, read(), read, edit)
