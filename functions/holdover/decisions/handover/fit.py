"""Whether the pods of some nodes could run on what an option launches."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from holdover.decisions.handover import capacity, flavors, node_pools
from holdover.decisions.handover.view import View, residents
from holdover.decisions.notices.wording import listing
from holdover.decisions.workloads.placement import FutureNode, why_not
from holdover.model.groups import Member, NodeState, Profile
from holdover.model.keys import group_name
from holdover.model.kube import ACCELERATORS, GPUS, Taint, workload_name
from holdover.model.options import Option, PassedOver
from holdover.model.residents import Resident

_NAMES_A_GROUP = re.compile(r"group|pool|deployment", re.IGNORECASE)


class Misfit(Struct, frozen=True):
    """A workload that has a pod which could not run there, and why."""

    workload: str
    reason: str

    def __str__(self) -> str:
        return f"{workload_name(self.workload)} cannot run there, since {self.reason}"


def misfits(view: View, members: Sequence[Member], option: Option) -> list[Misfit]:
    found: dict[str, str] = {}
    for member in members:
        for resident in residents([member]):
            if reason := _why_nowhere(view, member, resident, option):
                found.setdefault(resident.pod.workload, reason)
    found = _crowded_out(view, members, option) | found
    return [Misfit(*one) for one in sorted(found.items())]


def preferred(view: View, members: Sequence[Member], options: Iterable[Option]) -> Option | None:
    """The first option that takes every workload, or else the one that leaves out the fewest.

    A reservation is paid for whether it is used or not, so any GPU workload is reason to use it.
    """
    on_gpus = {one.pod.workload for one in residents(members) if _uses_accelerators(one)}
    left_out: dict[Option, int] = {}
    for option in options:
        unfit = {one.workload for one in misfits(view, members, option)}
        if not unfit or (option.market == "reservation" and on_gpus - unfit):
            return option
        left_out[option] = len(unfit)
    return min(left_out, key=left_out.__getitem__, default=None)


def passed_over(view: View, members: Sequence[Member], option: Option) -> PassedOver:
    """An option with the workloads that speak against it. The reason is empty if none does."""
    return PassedOver(option, listing(map(str, misfits(view, members, option)), 3))


def would_have(
    view: View, members: Sequence[Member], option: Option | None, labels: dict[str, str]
) -> bool:
    """Whether the members' replacements could have these labels. Karpenter's have no option."""
    futures = (found for one in members for found in _future_labels(view, one, option))
    return any(labels.items() <= found.items() for found in futures)


def lost_labels(
    view: View, members: Sequence[Member], option: Option | None, labels: dict[str, str]
) -> list[str]:
    """Of labels that some of the members have, the keys of those that no replacement would."""
    having = [one for one in members if one.node and labels.items() <= one.node.labels.items()]
    lost = (key for key in labels if not would_have(view, having, option, {key: labels[key]}))
    return list(lost) if having else []


def _future_labels(view: View, member: Member, option: Option | None) -> Iterator[dict[str, str]]:
    if option:
        yield from (node.labels for node in _future_nodes(view, member, option))
    elif node := member.node:
        others = (one for one in node_pools.others(view) if one != view.reservation_of(member))
        following = next(others, None)
        renamed = {member.instance.reservation_id: following.id if following else ""}
        if following is None:
            renamed |= {"reserved": "on-demand", "capacity-block": ""}
        yield {key: renamed.get(value, value) for key, value in node.labels.items()}


def _uses_accelerators(resident: Resident) -> bool:
    pod = resident.pod
    return bool(pod.spec.resource_claims) or any(n.startswith(ACCELERATORS) for n in pod.requests)


def _why_nowhere(view: View, member: Member, resident: Resident, option: Option) -> str | None:
    """An option may launch several types in several zones, and one that suits the pod is enough."""
    nodes = list(_future_nodes(view, member, option))
    reasons = [
        why_not(pod, node) for pod in flavors.as_readmitted(view, resident) for node in nodes
    ]
    return reasons[0] if reasons and all(reasons) else None


def _crowded_out(view: View, members: Sequence[Member], option: Option) -> dict[str, str]:
    """Each old node gets one replacement, so a type with fewer GPUs may not hold all the pods."""
    pods = [one.pod for one in residents(members)]
    crowded: dict[str, str] = {}
    for name in {name for pod in pods for name in pod.requests if name.startswith(GPUS)}:
        wanted = sum(pod.requests.get(name, 0) for pod in pods)
        each = [
            max((n.capacity.get(name, wanted) for n in _future_nodes(view, one, option)), default=0)
            for one in members
            if one.node
        ]
        if (offered := sum(each)) < wanted:
            reason = f"the pods request {name}: {wanted:g} in all, and the nodes have {offered:g}"
            crowded |= {pod.workload: reason for pod in pods if name in pod.requests}
    return crowded


def _future_nodes(view: View, member: Member, option: Option) -> Iterator[FutureNode]:
    """The member's replacements are taken to be like it, but for what is known to differ."""
    if member.node is None:
        return
    old = member.instance
    labels, taints = _in_group(view, member, member.node, option.standby)
    for zone in _zones(view, option) or [old.zone]:
        for kind in _types(view, option) or [old.type]:
            renamed = {old.zone: zone, old.type: kind, old.id: "", member.node.name: ""}
            if old.reservation_id:
                renamed[old.reservation_id] = option.reservation_id or ""
            yield FutureNode(
                instance_type=kind,
                labels={key: renamed.get(value, value) for key, value in labels.items()},
                taints=taints,
                capacity=_capacity(view, member.node, old.type, kind),
            )


def _in_group(
    view: View, member: Member, node: NodeState, standby: str | None
) -> tuple[dict[str, str], tuple[Taint, ...]]:
    """The labels and taints that the node would have in a standby, or else in the group itself."""
    if member.standby == standby:
        return node.labels, ()
    source, target = (group_name(key or view.group.name) for key in (member.standby, standby))
    had, has = _profile(view, member.standby), _profile(view, standby)
    labels = {
        key: target if value == source and _NAMES_A_GROUP.search(key) else value
        for key, value in node.labels.items()
        if key not in had.labels or not has.labels  # a group need not declare its labels
    }
    return labels | has.labels, has.taints


def _profile(view: View, standby: str | None) -> Profile:
    found = view.seen.standbys.get(standby or "")
    return (found.profile if found else view.seen.profile) or Profile()


def _zones(view: View, option: Option) -> list[str]:
    if capacity.needs_reservation(view, option):
        return sorted({one.zone for one in capacity.targets(view, option)})
    standby = view.seen.standbys.get(option.standby or "")
    subnets = option.subnets or (standby.subnets if standby else view.own_launch.subnets)
    return sorted({view.seen.zones[one].name for one in subnets if one in view.seen.zones})


def _types(view: View, option: Option) -> list[str]:
    if standby := view.seen.standbys.get(option.standby or ""):
        return [standby.instance_type] if standby.instance_type else []
    own = None if view.own_launch.mixed else view.seen.own_template.get("InstanceType")
    return list(option.instance_types) or ([own] if own else [])


def _capacity(view: View, node: NodeState, old_type: str, new_type: str) -> dict[str, float]:
    old, new = view.seen.sizes.get(old_type), view.seen.sizes.get(new_type)
    if old is None or new is None or old_type == new_type:
        return {}
    # In proportion, since one GPU may be offered as several.
    share = new.gpus / old.gpus if old.gpus else 1
    gpus = {name: n * share for name, n in node.offers.items() if name.startswith(GPUS)}
    return {"cpu": new.cpu, "memory": new.memory, **gpus}
