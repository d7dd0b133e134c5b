"""The few fields of Kubernetes objects that Holdover reads. Decoding skips all the others."""

from datetime import UTC, datetime

from msgspec import Struct, field

from holdover.model.quantity import quantity
from holdover.model.replace import replace

GPUS = ("nvidia.com/", "amd.com/")  # how the names of whole, shared and partitioned ones begin
ACCELERATORS = (*GPUS, "aws.amazon.com/neuron")
ZONE = "topology.kubernetes.io/zone"
TEMPLATE_HASH = "pod-template-hash"
RELEASED = "holdover/released"  # on a surged pod; it holds the pod's `pod-template-hash`
LEADER_WORKER_SET = "leaderworkerset.sigs.k8s.io/name"
GROUP_SIZE = "leaderworkerset.sigs.k8s.io/size"
_GROUP_INDEX = "leaderworkerset.sigs.k8s.io/group-index"


def instance_of(provider_id: str) -> str | None:
    last = provider_id.rpartition("/")[2]
    return last if provider_id.startswith("aws:") and last.startswith("i-") else None


def workload_name(key: str) -> str:
    """`namespace/name`, from the key that `Pod.workload` gives."""
    return key.partition("/")[2]


class Shape(Struct, rename="camel", frozen=True, kw_only=True):
    """A Kubernetes object or a part of one, with the API's own field names."""


class Owner(Shape, frozen=True):
    api_version: str
    kind: str
    name: str
    uid: str
    controller: bool = False
    block_owner_deletion: bool = False


class Metadata(Shape, frozen=True):
    name: str
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[Owner, ...] = ()
    creation_timestamp: datetime = datetime.min.replace(tzinfo=UTC)
    deletion_timestamp: datetime | None = None
    deletion_grace_period_seconds: int | None = None


class Condition(Shape, frozen=True):
    type: str
    status: str


class ExplainedCondition(Condition, frozen=True):
    """A condition with the parts that a long list of nodes has no room for."""

    message: str = ""
    last_transition_time: datetime | None = None


class Taint(Shape, frozen=True):
    key: str
    value: str = ""
    effect: str = "NoSchedule"

    @property
    def repels(self) -> bool:
        return self.effect != "PreferNoSchedule"

    @classmethod
    def parse(cls, text: str) -> "Taint":
        """From `key=value:Effect`, in which only the key is needed."""
        rest, _, effect = text.partition(":")
        key, _, value = rest.partition("=")
        return cls(key=key, value=value, effect=effect or "NoSchedule")

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


class NodeSpec(Shape, frozen=True):
    provider_id: str = field(name="providerID", default="")
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class NodeStatus(Shape, frozen=True):
    allocatable: dict[str, str] = {}
    conditions: tuple[Condition, ...] = ()


class Node(Shape, frozen=True):
    """A Kubernetes Node."""

    metadata: Metadata
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = field(default_factory=NodeStatus)

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def instance_id(self) -> str | None:
        return instance_of(self.spec.provider_id)

    @property
    def ready(self) -> bool:
        return Condition(type="Ready", status="True") in self.status.conditions

    @property
    def extended_resources(self) -> dict[str, int]:
        offered = self.status.allocatable.items()
        amounts = {name: round(quantity(amount)) for name, amount in offered if "/" in name}
        return {name: amount for name, amount in amounts.items() if amount}


class Present(Shape, frozen=True):
    """An object of which only the presence matters."""


class Volume(Shape, frozen=True):
    empty_dir: Present | None = None
    persistent_volume_claim: Present | None = None


class Toleration(Shape, frozen=True):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        applies = self.key in ("", taint.key) and self.effect in ("", taint.effect)
        return applies and (self.operator != "Equal" or self.value == taint.value)


class PodSpec(Shape, frozen=True):
    node_name: str = ""
    termination_grace_period_seconds: int = 30
    priority_class_name: str = ""
    volumes: tuple[Volume, ...] = ()
    tolerations: tuple[Toleration, ...] = ()


class ContainerStatus(Shape, frozen=True):
    restart_count: int = 0


class PodStatus(Shape, frozen=True):
    phase: str = "Pending"
    start_time: datetime | None = None
    conditions: tuple[ExplainedCondition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()

    def since(self, condition: str) -> datetime | None:
        """When a condition last became true. None if it is not true now."""
        met = (one for one in self.conditions if (one.type, one.status) == (condition, "True"))
        return next((one.last_transition_time for one in met), None)


class WorkerGroup(Struct, frozen=True):
    """A leader and its workers. It serves only while all of them are Ready."""

    index: int
    size: int


class Pod(Shape, frozen=True):
    """A Kubernetes Pod."""

    metadata: Metadata
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()

    @property
    def uid(self) -> str:
        return self.metadata.uid

    @property
    def full_name(self) -> str:
        return f"{self.metadata.namespace}/{self.metadata.name}"

    @property
    def own_grace(self) -> int:
        return self.spec.termination_grace_period_seconds

    @property
    def ready(self) -> bool:
        return any((one.type, one.status) == ("Ready", "True") for one in self.status.conditions)

    def tolerates(self, taint: Taint) -> bool:
        return any(one.tolerates(taint) for one in self.spec.tolerations)

    @property
    def is_live(self) -> bool:
        """Whether it has neither finished nor been told to stop."""
        return not self.metadata.deletion_timestamp and self.status.phase in ("Pending", "Running")

    @property
    def why_unscheduled(self) -> str | None:
        """The scheduler's reason, if it has found no node for the pod."""
        unmet = (one for one in self.status.conditions if one.status == "False")
        return next((one.message for one in unmet if one.type == "PodScheduled"), None)

    @property
    def workload(self) -> str:
        """`Kind/namespace/name` of what it is a replica of, which outlasts any rollout."""
        metadata, owner = self.metadata, self.controller
        kind, name = (owner.kind, owner.name) if owner else ("Pod", metadata.name)
        revision = metadata.labels.get(TEMPLATE_HASH) or metadata.annotations.get(RELEASED)
        if kind == "ReplicaSet" and name.endswith(f"-{revision}"):
            kind, name = "Deployment", name.removesuffix(f"-{revision}")
        elif (
            self.worker_group
        ):  # its leaders have one StatefulSet, and each group's workers another
            kind, name = "LeaderWorkerSet", metadata.labels[LEADER_WORKER_SET]
        return f"{kind}/{metadata.namespace}/{name}"

    @property
    def worker_group(self) -> WorkerGroup | None:
        """The group of a LeaderWorkerSet that it belongs to."""
        labels = self.metadata.labels
        if LEADER_WORKER_SET not in labels:
            return None
        index, size = labels.get(_GROUP_INDEX, ""), self.metadata.annotations.get(GROUP_SIZE, "")
        is_valid = index.isdecimal() and size.isdecimal() and int(size) > 0
        return WorkerGroup(int(index), int(size)) if is_valid else None

    @property
    def is_released(self) -> bool:
        """Whether a surge has released it from its ReplicaSet, and nothing has adopted it."""
        owners = self.metadata.owner_references
        return RELEASED in self.metadata.annotations and not any(one.controller for one in owners)

    @property
    def controller(self) -> Owner | None:
        """For a released pod, the ReplicaSet that is replacing it."""
        owners = self.metadata.owner_references
        if self.is_released:
            owners = tuple(replace(one, controller=one.kind == "ReplicaSet") for one in owners)
        return next((owner for owner in owners if owner.controller), None)


class Requirement(Shape, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: dict[str, str]) -> bool:
        if self.operator in ("In", "NotIn"):
            return (labels.get(self.key) in self.values) == (self.operator == "In")
        if self.operator in ("Gt", "Lt"):
            found, bound = labels.get(self.key, ""), int(self.values[0])
            sign = 1 if self.operator == "Gt" else -1
            return found.isdecimal() and (int(found) - bound) * sign > 0
        return (self.key in labels) == (self.operator == "Exists")

    def __str__(self) -> str:
        if self.operator == "In" and len(self.values) == 1:
            return f"{self.key}={self.values[0]}"
        return f"{self.key} {self.operator} {', '.join(self.values)}".strip()


class Selector(Shape, frozen=True):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Requirement, ...] = ()

    def matches(self, labels: dict[str, str]) -> bool:
        return self.match_labels.items() <= labels.items() and all(
            requirement.matches(labels) for requirement in self.match_expressions
        )


class BudgetSpec(Shape, frozen=True):
    selector: Selector | None = None
    max_unavailable: int | str | None = None


class BudgetStatus(Shape, frozen=True):
    disruptions_allowed: int = 0
    desired_healthy: int = 0
    expected_pods: int = 0


class Budget(Shape, frozen=True):
    """A PodDisruptionBudget."""

    metadata: Metadata
    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()

    def covers(self, pod: Pod) -> bool:
        return (
            self.metadata.namespace == pod.metadata.namespace
            and self.spec.selector is not None
            and self.spec.selector.matches(pod.metadata.labels)
        )
