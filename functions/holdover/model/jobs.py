"""Training jobs: the objects that own a gang's pods, and what Kueue has to do with them."""

from datetime import datetime, timedelta

from msgspec import Struct


class JobRef(Struct, frozen=True, kw_only=True):
    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


class Demand(Struct, frozen=True, kw_only=True):
    """The room that a job needs, and its claim on room that is scarce."""

    nodes: int = 0
    accelerators: tuple[int, ...] = ()  # of each pod that requests any
    priority: int = 0
    created: datetime | None = None


class Workers(Struct, frozen=True, kw_only=True):
    """All the pods of a job, wherever they run."""

    live: int = 0
    ready: int = 0
    succeeded: int = 0
    nodes: int = 0
    start_time: timedelta = timedelta(0)
    why_unscheduled: str | None = None  # the scheduler's reason, for a pod that has no node
    workloads: frozenset[str] = frozenset()  # as `Pod.workload` names them


class Admission(Struct, frozen=True, kw_only=True):
    """Where a job stands with Kueue."""

    queue: str | None = None  # the ClusterQueue whose quota it holds
    flavors: frozenset[tuple[str, str]] = frozenset()  # each resource, with its flavor
    message: str = ""  # Kueue's reason, while it holds no quota
    is_queued: bool = True  # False from its eviction until Kueue has put it in line again


class Job(Struct, frozen=True, kw_only=True):
    """A job, as just observed. One of Kueue's is suspended and marked through its Workload."""

    ref: JobRef
    instances: tuple[str, ...] = ()  # of those that may be drained, the ones that its pods run on
    grace: timedelta = timedelta(0)  # the longest of those pods'
    workers: Workers = Workers()
    demand: Demand = Demand()
    admission: Admission | None = None  # None unless Kueue manages it
    suspended: bool = False
    marked: bool = False  # it carries Holdover's annotation
    suspended_by_holdover: bool = False  # and by nobody else
    stopping: bool = False  # suspended by Holdover, but some of its workers have yet to stop
    finished: bool = False
    failed: bool = False
    cannot_suspend: str | None = None

    @property
    def awaits_admission(self) -> bool:
        return self.admission is not None and self.admission.queue is None

    @property
    def is_running(self) -> bool:
        """Whether its controller wants its pods to run."""
        return not (self.suspended or self.finished or self.awaits_admission)

    @property
    def why_taken_over(self) -> str:
        """Why a job that Holdover marked is no longer Holdover's."""
        return "it has ended" if self.finished else "someone else has resumed or suspended it"


class Stoppage(Struct, frozen=True, kw_only=True):
    """The time from a job's suspension until its workers are Ready again. It is stored."""

    job: JobRef
    since: datetime
    workers: int  # that it had
    start_time: timedelta
    demand: Demand = Demand()
    queue: str | None = None  # the ClusterQueue that had admitted it
    may_run_since: datetime | None = None  # it is resumed, and no hold of Holdover's is in its way


class Flavor(Struct, frozen=True, kw_only=True):
    """A ResourceFlavor, as one ClusterQueue offers it."""

    name: str
    node_labels: dict[str, str]
    path: str  # a JSON pointer into the ClusterQueue
    has_quota: dict[str, bool]  # by resource, in the order listed there


class ClusterQueue(Struct, frozen=True, kw_only=True):
    """Whether one of Kueue's ClusterQueues admits jobs, and to which flavors."""

    is_stopped: bool = False  # by anyone
    held_until: datetime | None = None  # set while it is Holdover that stops it
    holders: tuple[str, ...] = ()  # the groups that Holdover's mark names
    resource_groups: tuple[tuple[Flavor, ...], ...] = ()  # each in the order that Kueue tries it
    in_cohort: bool = False


class JobSurvey(Struct, frozen=True, kw_only=True):
    """The jobs on some nodes, whether or not their group is a gang."""

    jobs: tuple[Job, ...] = ()
    kubernetes_version: str = ""
