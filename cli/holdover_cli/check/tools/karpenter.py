"""NodePools and their classes, Karpenter's and EKS Auto Mode's, and whether they agree."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from holdover_cli.check.documents import at, is_placeholder, is_unknowable, items_at, text_at
from holdover_cli.check.findings import Source
from holdover_cli.check.groups import Group
from holdover_cli.check.rules import Rule
from holdover_cli.check.schema import Anything, Conflict, Each, Role, Schema, Section, Tool, Value
from holdover_cli.check.spelling import beyond_doubt, fold, listed
from holdover_cli.check.tools import common
from holdover_cli.check.type_names import check_type_name
from holdover_cli.check.walk import walk
from holdover_yaml.nodes import Items, Node, Scalar

_CAPACITY_TYPE = "karpenter.sh/capacity-type"
_BY_MARKET = f"Give the NodePool a requirement on `{_CAPACITY_TYPE}`."
_BY_TYPE = "Give the NodePool a requirement on `node.kubernetes.io/instance-type`."
_BY_TERMS = "Select it in the node class, with `spec.capacityReservationSelectorTerms[].id`."
_NO_STRATEGY = "Remove it: Karpenter chooses its own allocation strategy."
TOOL = Tool(
    "Karpenter",
    on_unknown_key=common.PRUNED,
    lacks={
        **dict.fromkeys((Role.MARKET, Role.MARKET_OPTIONS), _BY_MARKET),
        **dict.fromkeys((Role.TYPE, Role.TYPES), _BY_TYPE),
        **dict.fromkeys((Role.RESERVATION, Role.RESERVATION_OPTIONS, Role.TARGET), _BY_TERMS),
        **dict.fromkeys((Role.SPOT_STRATEGY, Role.ON_DEMAND_STRATEGY), _NO_STRATEGY),
        Role.RESOURCE_GROUP: "Select the group's reservations by `tags`.",
    },
    for_spot=f"allow `spot` in the NodePool's requirement on `{_CAPACITY_TYPE}`",
    for_several_types="Allow several, or a whole family",
)

_TERM = Section(
    {
        "id": common.RESERVATION,
        "tags": Anything(),
        "ownerID": Value(like=(r"\d{12}", '"111122223333"'), quoted=True),
        "instanceMatchCriteria": Value(choices=("open", "targeted")),
    },
    conflicts=(Conflict("id", "tags"),),
    needs_one=("id", "tags", "instanceMatchCriteria"),
)
_CLASS_SPEC = Section(
    {"capacityReservationSelectorTerms": Each(_TERM, Role.RESERVATION_OPTIONS)},
    others="""
        amiFamily amiSelectorTerms associatePublicIPAddress blockDeviceMappings connectionTracking
        context cpuOptions detailedMonitoring instanceProfile instanceStorePolicy ipPrefixCount
        kubelet metadataOptions networkInterfaces placementGroupSelector role
        securityGroupSelectorTerms subnetSelectorTerms tags userData""",
)
# Auto Mode's CRD is not published, and its manual writes `owner`. So either key is taken.
_AUTO_TERM = replace(_TERM, fields=_TERM.fields | {"owner": _TERM.fields["ownerID"]})
_AUTO_CLASS_SPEC = Section(
    {"capacityReservationSelectorTerms": Each(_AUTO_TERM, Role.RESERVATION_OPTIONS)},
    others="""
        advancedNetworking advancedSecurity certificateBundles ephemeralStorage instanceProfile
        networkPolicy networkPolicyEventLogs placementGroupSelector podSecurityGroupSelectorTerms
        podSubnetSelectorTerms role securityGroupSelectorTerms snatPolicy subnetSelectorTerms
        tags""",
)
_CLASSES = {
    "EC2NodeClass": common.kubernetes_object(_CLASS_SPEC),
    "NodeClass": common.kubernetes_object(_AUTO_CLASS_SPEC),
}

_AWS, _AUTO_MODE = "karpenter.k8s.aws", "eks.amazonaws.com"
_OF_RESERVATIONS = {
    "capacity-reservation-id": common.RESERVATION,
    "capacity-reservation-type": Value(choices=("default", "capacity-block")),
    "capacity-reservation-interruptible": Value(choices=("true", "false")),
}
_LABELS = {
    _CAPACITY_TYPE: Value(
        choices=("reserved", "spot", "on-demand"),
        advice={"capacityblock": "A Capacity Block is `reserved`."},
    ),
    **{f"{_AUTO_MODE}/{name}": values for name, values in _OF_RESERVATIONS.items()},
    **{f"{_AWS}/{name}": values for name, values in _OF_RESERVATIONS.items()},
}
_OPERATOR = Value(choices=("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte"))
_ANY_REQUIREMENT = Anything()


def _requirement(label: str, values: Value) -> Section:
    return Section(
        {
            "key": Value(choices=(label,)),
            "operator": _OPERATOR,
            "values": Each(values),
            "minValues": Value(),
        }
    )


_REQUIREMENTS = {label: _requirement(label, values) for label, values in _LABELS.items()}


@lru_cache(maxsize=1024)
def _label_meant(key: str) -> str:
    """Outside Karpenter's domains, any label is the user's own."""
    domain, _, name = key.rpartition("/")
    names = {label.partition("/")[2]: label for label in _LABELS}
    ours = fold(domain) in ("karpenter.sh", _AWS)
    by_name = names.get(beyond_doubt(name, names) or "") if ours else None
    return by_name or beyond_doubt(key, _LABELS) or key


def _pick(requirement: Node) -> Schema:
    return _REQUIREMENTS.get(_label_meant(text_at(requirement, "key")), _ANY_REQUIREMENT)


_CLAIM = Section(
    {"requirements": Each(_ANY_REQUIREMENT, pick=_pick)},
    others="expireAfter kubelet nodeClassRef resources startupTaints taints terminationGracePeriod",
)
_POOL_SPEC = Section(
    {"template": Section({"spec": _CLAIM}, others="metadata")},
    others="disruption limits replicas weight",
)
NODE_POOL = common.kubernetes_object(_POOL_SPEC)
_TYPE_LABELS = (
    "node.kubernetes.io/instance-type",
    *(f"{domain}/instance-family" for domain in (_AWS, _AUTO_MODE)),
)


_NOT_AUTO_MODES = {
    f"{_AUTO_MODE}/capacityType": _CAPACITY_TYPE,  # a managed node group's
    f"{_AUTO_MODE}/instance-type": _TYPE_LABELS[0],
}
_ClassName = tuple[str, str]  # its kind and its name


class _Class(NamedTuple):
    """A node class that was found in a file."""

    source: Source
    name: _ClassName
    terms: Node | None  # the key of its reservations, if it selects any
    selects_none: bool  # certainly


class _Pool(NamedTuple):
    """A NodePool that was found in a file."""

    source: Source
    name: str
    node_class: _ClassName
    may_reserve: bool
    only_reserved: Node | None  # the requirement that rules out the other markets


class Karpenter:
    """Gathers classes and pools from all the files, since they are often kept apart."""

    def __init__(self) -> None:
        self._classes: list[_Class] = []
        self._pools: list[_Pool] = []

    def read_class(self, source: Source, kind: str, name: str, root: Node) -> None:
        for group in walk(source, TOOL, _CLASSES[kind], root):
            terms = group.first(Role.RESERVATION_OPTIONS)
            key = terms.key if terms and items_at(terms.value) else None
            selects_none = not key and Role.RESERVATION_OPTIONS not in group.unknown
            self._classes.append(_Class(source, (kind, name), key, selects_none))

    def read_pool(self, source: Source, name: str, root: Node) -> None:
        for group in walk(source, TOOL, NODE_POOL, root):
            claim = at(root, "spec", "template", "spec")
            requirements = items_at(claim, "requirements")
            _check_lists(group, requirements)
            kind = text_at(claim, "nodeClassRef", "kind") or "EC2NodeClass"
            if text_at(claim, "nodeClassRef", "group") == _AUTO_MODE:
                _check_auto_mode_labels(source, requirements)
            if kind in _CLASSES:
                node_class = kind, text_at(claim, "nodeClassRef", "name")
                may_reserve = all(map(_allows_reserved, requirements))
                only = next(filter(_allows_only_reserved, requirements), None)
                self._pools.append(_Pool(source, name, node_class, may_reserve, at(only, "key")))

    def check_reservations(self) -> None:
        """A pool belongs to the nearest class of its name: each cluster may have a `default`."""
        classes = defaultdict(list)
        for one in self._classes:
            for near in _around(one.source):
                classes[one.name, near].append(one)
        pools, one_is_unplaced = defaultdict(list), False
        for pool in self._pools:
            places = ((pool.node_class, near) for near in _around(pool.source))
            if place := next((one for one in places if one in classes), None):
                pools[place].append(pool)
                _check_only_reserved(pool, classes[place])
            elif pool.may_reserve and (is_placeholder(name := pool.node_class[1]) or not name):
                one_is_unplaced = True
        for one in () if one_is_unplaced else self._classes:
            users = [pools[one.name, near] for near in _around(one.source)]
            _check_reserved_allowed(one, [pool for some in users for pool in some])


def _check_only_reserved(pool: _Pool, classes: list[_Class]) -> None:
    if pool.only_reserved and all(one.selects_none for one in classes):
        pool.source.report(
            Rule.RESERVED_WITHOUT_RESERVATION,
            pool.only_reserved,
            "This pool allows only `reserved`, and its class selects no reservation, so no node "
            "launches.",
            f"Give the {pool.node_class[0]} `capacityReservationSelectorTerms`.",
        )


def _check_reserved_allowed(node_class: _Class, pools: list[_Pool]) -> None:
    if node_class.terms and pools and not any(pool.may_reserve for pool in pools):
        names = listed((pool.name for pool in pools[:3]), "and")
        node_class.source.report(
            Rule.RESERVED_NOT_ALLOWED,
            node_class.terms,
            "No NodePool of this class allows `reserved`, so its reservations stand idle.",
            f"Add `reserved` to `{_CAPACITY_TYPE}` in {names}.",
        )


def _check_auto_mode_labels(source: Source, requirements: list[Node]) -> None:
    for key in filter(None, (at(one, "key") for one in requirements)):
        domain, _, name = text_at(key).partition("/")
        meant = f"{_AUTO_MODE}/{name[:80]}" if domain == _AWS else None
        if meant := _NOT_AUTO_MODES.get(text_at(key), meant):
            problem = "Auto Mode does not choose instances by this label."
            source.report(Rule.FOREIGN_KEY, key, problem, f"Write `{meant}`.")


def _around(source: Source) -> Iterator[tuple[str, ...]]:
    """The file, then each folder above it."""
    parts = source.path.absolute().parts
    return (parts[:length] for length in range(len(parts), 0, -1))


def _allows_reserved(requirement: Node) -> bool:
    """True where that cannot be known."""
    values = at(requirement, "values")
    if text_at(requirement, "key") != _CAPACITY_TYPE or not isinstance(values, Items):
        return True
    texts = [text_at(value) for value in values.items]
    operator = text_at(requirement, "operator")
    if operator == "NotIn":
        return "reserved" not in texts
    return operator != "In" or not {*map(fold, texts)} <= {"spot", "ondemand"}


def _allows_only_reserved(requirement: Node) -> bool:
    if text_at(requirement, "key") != _CAPACITY_TYPE:
        return False
    values = {text_at(value) for value in items_at(requirement, "values")}
    return (text_at(requirement, "operator"), values) in (
        ("In", {"reserved"}),
        ("NotIn", {"spot", "on-demand"}),
    )


def _check_lists(group: Group, requirements: list[Node]) -> None:
    allowed = {
        text_at(one, "key"): items_at(one, "values")
        for one in requirements
        if text_at(one, "operator") == "In"
    }
    markets = [text_at(value) for value in allowed.get(_CAPACITY_TYPE, ())]
    report, weights = group.source.report, "For an order of your own, use NodePools with `weight`."
    if markets[:1] == ["on-demand"] and "spot" in markets:
        problem = "Karpenter prefers `reserved`, then `spot`, then `on-demand`, whatever the order."
        report(Rule.ORDER_IGNORED, allowed[_CAPACITY_TYPE][0], problem, weights)
    for label in _TYPE_LABELS:
        types = allowed.get(label, [])
        if len(types) > 1 and group.calls_it_an_order(types[0].line - 1, types):
            problem = "Karpenter chooses among these by price and capacity, whatever the order."
            report(Rule.ORDER_IGNORED, types[0], problem, weights)
    types = allowed.get(_TYPE_LABELS[0], [])
    for one in types:
        check_type_name(group.source, one)
    if (
        "spot" in markets
        and len(types) == 1
        and isinstance(types[0], Scalar)
        and not is_unknowable(types[0])
    ):
        problem = "With one instance type, a single shortage of Spot interrupts every node."
        report(Rule.SINGLE_SPOT_TYPE, types[0], problem, f"{TOOL.for_several_types}.")
