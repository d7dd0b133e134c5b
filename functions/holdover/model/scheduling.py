"""The fields of a pod that decide where it can run. A drain's long lists leave them out."""

from collections import Counter

from msgspec import field

from holdover.model.kube import ACCELERATORS, Pod, PodSpec, Present, Requirement, Shape, Volume
from holdover.model.quantity import quantity


class _Term(Shape, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()


class NodeSelector(Shape, frozen=True):
    """A required node affinity, of a pod or a volume. A node must meet one of its terms."""

    node_selector_terms: tuple[_Term, ...] = ()

    @classmethod
    def of_label(cls, key: str, value: str) -> "NodeSelector":
        only = Requirement(key=key, operator="In", values=(value,))
        return cls(node_selector_terms=(_Term(match_expressions=(only,)),))

    @property
    def requirements(self) -> list[Requirement]:
        return [one for term in self.node_selector_terms for one in term.match_expressions]

    def unmet(self, labels: dict[str, str]) -> Requirement | None:
        """If no term admits a node with these labels, what the first one finds missing."""
        missing = [
            next((one for one in term.match_expressions if not one.matches(labels)), None)
            for term in self.node_selector_terms
        ]
        return missing[0] if missing and all(missing) else None


class _Topology(Shape, frozen=True):
    topology_key: str = ""
    when_unsatisfiable: str = ""


class _AntiAffinity(Shape, frozen=True):
    required_during_scheduling_ignored_during_execution: tuple[_Topology, ...] = ()


class _NodeAffinity(Shape, frozen=True):
    required_during_scheduling_ignored_during_execution: NodeSelector = NodeSelector()


class _Affinity(Shape, frozen=True):
    node_affinity: _NodeAffinity = _NodeAffinity()
    pod_anti_affinity: _AntiAffinity = _AntiAffinity()


class _ClaimSource(Present, frozen=True):
    claim_name: str


class _Volume(Volume, frozen=True):
    persistent_volume_claim: _ClaimSource | None = None
    aws_elastic_block_store: Present | None = None


class _Resources(Shape, frozen=True):
    requests: dict[str, str] = {}  # the API server fills in any that has only a limit


class _Container(Shape, frozen=True):
    resources: _Resources = field(default_factory=_Resources)
    restart_policy: str = ""


class _ReplicaSpec(PodSpec, frozen=True):
    volumes: tuple[_Volume, ...] = ()
    containers: tuple[_Container, ...] = ()
    init_containers: tuple[_Container, ...] = ()
    resource_claims: tuple[Present, ...] = ()
    priority: int = 0
    node_selector: dict[str, str] = {}
    affinity: _Affinity = _Affinity()
    topology_spread_constraints: tuple[_Topology, ...] = ()


class Replica(Pod, frozen=True):
    """A pod, with all that the scheduler asks of its node."""

    spec: _ReplicaSpec = field(default_factory=_ReplicaSpec)

    @property
    def claims(self) -> list[str]:
        sources = (one.persistent_volume_claim for one in self.spec.volumes)
        return [one.claim_name for one in sources if one]

    @property
    def requests(self) -> dict[str, float]:
        """Its containers' and sidecars' together, or an init container's if that is more."""
        total: Counter[str] = Counter()
        sidecars = [one for one in self.spec.init_containers if one.restart_policy == "Always"]
        for container in (*self.spec.containers, *sidecars):
            total.update(_amounts(container))
        for container in self.spec.init_containers:
            total |= Counter(_amounts(container))
        return dict(+total)

    @property
    def accelerators(self) -> int:
        return round(sum(n for name, n in self.requests.items() if name.startswith(ACCELERATORS)))

    def unmet_selector(self, labels: dict[str, str]) -> Requirement | None:
        """What its node selector or required affinity finds missing in a node with these labels."""
        for key, value in self.spec.node_selector.items():
            if labels.get(key) != value:
                return Requirement(key=key, operator="In", values=(value,))
        affinity = self.spec.affinity.node_affinity
        return affinity.required_during_scheduling_ignored_during_execution.unmet(labels)

    @property
    def topology_keys(self) -> dict[str, set[str]]:
        """The node labels over which it must keep apart, by the scheduler's word for the rule."""
        apart = self.spec.affinity.pod_anti_affinity
        terms = apart.required_during_scheduling_ignored_during_execution
        spread = self.spec.topology_spread_constraints
        strict = (one for one in spread if one.when_unsatisfiable == "DoNotSchedule")
        return {
            "anti-affinity": {one.topology_key for one in terms},
            "topology spread": {one.topology_key for one in strict},
        }


def _amounts(container: _Container) -> dict[str, float]:
    return {name: quantity(amount) for name, amount in container.resources.requests.items()}
