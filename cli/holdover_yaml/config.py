"""Loads `holdover.yaml`. Lambda never does: it gets the checked result as JSON."""

import re
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

from holdover.model.config import ClusterConfig, Config, GroupConfig, Permissions, Rung
from holdover.model.keys import CLUSTER_API_KINDS
from holdover_yaml.structs import FileError, Key, YamlFile, suggestion

DEFAULT_PATH = Path("holdover.yaml")


def load_config(path: Path, text: str | None = None) -> Config:
    """Raises FileError, which names the file and the line."""
    return YamlFile(path, Config, text=text, compare=contradictions).value


def contradictions(file: YamlFile[Any], *under: Key) -> Iterator[FileError]:
    """Between the entries that are valid in themselves. `under` leads to an embedded config."""
    listed = file.part(*under, "clusters") or (None,)
    clusters: dict[str, ClusterConfig] = {}
    for place, cluster in enumerate(listed):
        if cluster and clusters.setdefault(cluster.name, cluster) is not cluster:
            yield file.error(
                (*under, "clusters", place), f"cluster {cluster.name!r} is listed twice"
            )
    groups = file.part(*under, "groups") or ()
    permissions = file.part(*under, "permissions", default=Permissions())
    earlier = _Entries()
    for place, group in enumerate(groups):
        if group is None:
            continue
        cluster = clusters.get(group.cluster)
        if cluster is None and None not in listed:
            hint = suggestion(group.cluster, clusters)
            problem = f"{group.cluster!r} is not under `clusters`; {hint}"
            yield file.error((*under, "groups", place, "cluster"), problem)
        if first := earlier.add(group):
            problem = f"this entry is never used: {first.pattern!r} above matches first"
            yield file.error((*under, "groups", place), problem)
        if group.nodegroup and cluster and cluster.kubeconfig_secret:
            problem = (
                f"a `nodegroup` needs an EKS cluster, and {cluster.name!r} has a `kubeconfigSecret`"
            )
            yield file.error((*under, "groups", place, "nodegroup"), problem)
        for step, rung in enumerate(group.fallback):
            if objection := _objection(group, rung, permissions):
                yield file.error((*under, "groups", place, "fallback", step), objection)


class _Entries:
    """The entries so far, filed by what a name must start and end with, so that few are tried."""

    def __init__(self) -> None:
        self._filed: dict[tuple[str, str], list[tuple[int, GroupConfig]]] = defaultdict(list)
        self._lengths: set[tuple[int, int]] = set()
        self._count = 0

    def add(self, group: GroupConfig) -> GroupConfig | None:
        """Returns the first of the earlier entries that matches its name."""
        name, key = group.pattern, group.key(group.pattern)
        ends = ((name[:start], name[max(len(name) - end, 0) :]) for start, end in self._lengths)
        filed = (one for start, end in ends for one in self._filed.get((group.key(start), end), ()))
        _, first = min(
            (one for one in filed if one[1].matches(key)), default=(0, None), key=itemgetter(0)
        )
        plain = re.split(r"[*?[\]]", name)
        if first is None:  # otherwise it is reported, and one fault is enough
            self._filed[group.key(plain[0]), plain[-1]].append((self._count, group))
            self._lengths.add((len(plain[0]), len(plain[-1])))
            self._count += 1
        return first


def _objection(group: GroupConfig, rung: Rung, permissions: Permissions | None) -> str | None:
    if group.kind == "nodePool":
        return (
            "a `nodePool` takes no rung, since Karpenter launches its own replacements; "
            "for an order of types, see `holdover standby`"
        )
    if rung.standby:
        lacks_namespace = group.kind in CLUSTER_API_KINDS and "/" not in rung.standby
        return "write this standby as namespace/name" if lacks_namespace else None
    if group.kind == "autoScalingGroup":
        return None
    keeps_shape = not (
        rung.spot
        or (rung.on_demand and rung.on_demand.instance_types)
        or (rung.reservation and rung.reservation.subnets)
    )
    if group.kind != "nodegroup" or not keeps_shape:
        return f"a `{group.kind}` cannot change its capacity type, types or subnets; use `standby`"
    if permissions and not permissions.launch_templates:
        return (
            "this rung swaps the node group's launch template version; list the template under "
            "`permissions.launchTemplates`, or use `standby`"
        )
    return None
