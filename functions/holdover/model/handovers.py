"""The stored record of one group: its state, and all that Holdover has to put back."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from holdover.model.config import GroupConfig
from holdover.model.groups import Bounds, Launch
from holdover.model.jobs import JobRef, Stoppage
from holdover.model.options import Option
from holdover.model.records import Record
from holdover.model.states import AtHome, Moving, State
from holdover.model.usage import FallbackHours


class Original(Struct, frozen=True, kw_only=True):
    """The group as its owner wants it: as Holdover found it, with the owner's changes since."""

    launch: Launch
    bounds: Bounds
    size: int  # in nodes, borrowed ones included
    since: datetime
    short_since: datetime | None = None  # when the ladder left the group below that size
    max_is_pinned: bool = False  # the owner has set the maximum since, so it is not lowered
    template_digest: str = ""  # of what its own template version held when last read at rest
    template_changes: int = 0  # how often that has changed; each time, the copies get new names


class Loan(Struct, frozen=True, kw_only=True):
    """The part of a standby that stands in for the group."""

    option: Option
    size: int = 0
    instances: tuple[str, ...] = ()
    others: tuple[str, ...] = ()  # there for some other reason, and never Holdover's to remove
    raised: bool = False  # the standby's desired capacity may hold launches that nobody needs
    own_max: int
    set_max: int | None = None


class QueueHold(Struct, frozen=True, kw_only=True):
    """A group's part in the hold on a ClusterQueue. It is taken up again only for a new stop."""

    until: datetime
    state: Literal["asked", "standing", "over", "reverted"] = "asked"


class Undo(Struct, frozen=True, kw_only=True):
    """The undo log. An entry is stored before its change, and goes once that is seen undone."""

    original: Original | None = None
    copies: dict[str, Option] = {}  # launch templates, by name
    loans: dict[str, Loan] = {}  # by standby
    exclusions: dict[str, Literal["asked", "standing"]] = {}  # a NodePool's, by reservation
    suspended_jobs: tuple[JobRef, ...] = ()
    held_queues: dict[str, QueueHold] = {}  # by ClusterQueue
    kept_nodes: tuple[str, ...] = ()  # instances marked against scale-down while a job is stopped
    suspended_rebalancing: bool = False
    added_hook: bool = False
    detached: dict[str, str] = {}  # each instance's block, until that ends or is extended
    surplus: tuple[str, ...] = ()  # instances that were replaced, but could not be drained

    @property
    def of_gang(self) -> "Undo":
        """The entries that a gang's jobs account for. They come and go whatever the group does."""
        return Undo(
            suspended_jobs=self.suspended_jobs,
            held_queues=self.held_queues,
            kept_nodes=self.kept_nodes,
        )


class Written(Struct, frozen=True, kw_only=True):
    """What the group may read as after Holdover's last write, with the intended value last.

    Any other value is somebody else's change.
    """

    launches: tuple[Launch, ...] = ()
    bounds: tuple[Bounds, ...] = ()
    desired: tuple[int, ...] = ()
    running: int = 0  # the instances that it had then
    others_vacancies: int = 0  # launches that somebody else has asked for since, and still wants
    removals: dict[str, datetime] = {}  # asked for, but the group may still list them
    asked_at: datetime | None = None  # when a change to the group itself was last asked for
    has_hook: bool | None = None  # if that was part of the change
    rebalances: bool | None = None  # likewise
    copied_at: datetime | None = None  # when a copy of its template was last asked for
    doubted_at: datetime | None = None  # when it first read as something else


class Memory(Struct, frozen=True, kw_only=True):
    """What the group looked like at rest, for a move that starts when that is too late to see."""

    desired: int | None = None  # before its nodes were last warned
    block_size: int = 0  # its nodes in a block
    resources: dict[str, int] = {}  # that its nodes must offer
    lead: timedelta = timedelta(0)  # how long before a deadline its slowest workload must move
    least_launch_time: timedelta = timedelta(0)  # so that an uncovered block can still be extended
    idle_since: dict[str, datetime] = {}  # for each fallback node that runs no workload


class Retry(Struct, frozen=True):
    """When something that has failed may be tried again."""

    until: datetime | None = None
    failures: int = 0


class Pacing(Struct, frozen=True, kw_only=True):
    """What keeps moves from following each other too closely."""

    fallback: Retry = Retry()
    failback: Retry = Retry()
    last_move_at: datetime | None = None
    cluster_failing_since: datetime | None = None  # with errors that may pass, on marks or jobs


class Meter(Struct, frozen=True, kw_only=True):
    """What the fallback has used."""

    on_demand_since: datetime | None = None
    node_hours: float = 0
    read_at: datetime | None = None


Trouble = Literal[
    "short", "lost-instances", "uncovered", "reverted", "refused", "jobs-stuck", "unlisted"
]


class Entry(Struct, frozen=True):
    """A line of a group's history."""

    at: datetime
    text: str


class Handover(Record, frozen=True, kw_only=True):
    """All that is stored about one group. `migrations.py` reads its earlier schemas."""

    KIND = "handover"

    schema: int = 2
    group: str
    config: GroupConfig
    state: State = AtHome()
    undo: Undo = Undo()
    written: Written = Written()
    memory: Memory = Memory()
    pacing: Pacing = Pacing()
    meter: Meter = Meter()
    fallback_hours: tuple[FallbackHours, ...] = ()  # until their day is over, and is filed
    stoppages: tuple[Stoppage, ...] = ()
    jobs_left_alone: tuple[JobRef, ...] = ()  # someone else took them over while suspended
    notified: tuple[str, ...] = ()  # keys of the notices that are sent only once
    troubles: tuple[Trouble, ...] = ()  # that people were told of, and that have yet to end
    history: tuple[Entry, ...] = ()

    @property
    def id(self) -> str:
        return self.group

    @property
    def move(self) -> Moving | None:
        return self.state if isinstance(self.state, Moving) else None

    @property
    def is_open(self) -> bool:
        """Whether something is still to be put back."""
        return bool(self.undo.original or self.undo.exclusions or self.undo.of_gang != Undo())

    @property
    def follows_jobs(self) -> bool:
        """Whether a gang's jobs, or what was done for them, are still to be looked at."""
        return bool(self.stoppages) or self.undo.of_gang != Undo()

    def own_launch(self, live: Launch) -> Launch:
        """The owner's launch settings, given those that the group has now."""
        return self.undo.original.launch if self.undo.original else live
