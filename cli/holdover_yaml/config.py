"""Loads `holdover.yaml`. Lambda never does: it gets the checked result as JSON."""

import re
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
    """The entries so far, each filed by some text that a name must have, so that few are tried."""

    def __init__(self) -> None:
        self._filed: dict[str, list[tuple[int, GroupConfig]]] = {}
        self._lengths: set[int] = set()
        self._count = 0

    def add(self, group: GroupConfig) -> GroupConfig | None:
        """Returns the first of the earlier entries that matches its name."""
        name, scope = group.pattern, group.key("")
        texts = {name[at : at + n] for n in self._lengths for at in range(len(name) - n + 1)}
        filed = (one for text in texts for one in self._filed.get(scope + text, ()))
        if found := [one for one in filed if one[1].matches(group.key(name))]:
            return min(found, key=itemgetter(0))[1]
        plain = [one for one in re.split(r"\[.*\]|[*?]", name) if one] or [""]
        rarest = min(plain, key=lambda one: (len(self._filed.get(scope + one, ())), -len(one)))
        self._filed.setdefault(scope + rarest, []).append((self._count, group))
        self._lengths.add(len(rarest))
        self._count += 1
        return None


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
