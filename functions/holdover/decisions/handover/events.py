"""What the stages report. `notices/` words these, and the record's counters follow them."""

from datetime import datetime, timedelta

from msgspec import Struct

from holdover.model.capacity import Reservation
from holdover.model.groups import ScheduledAction
from holdover.model.jobs import Job, JobRef, Stoppage
from holdover.model.options import Option
from holdover.model.states import Moving
from holdover.model.steps import Step


class _Event(Struct, frozen=True):
    """Something that one pass has found or decided."""


class MoveStarted(_Event, frozen=True):
    """A move has begun, and has chosen its first option."""

    move: Moving


class LadderExhausted(_Event, frozen=True):
    """A move has no option left to try."""

    move: Moving


class SettledForLess(_Event, frozen=True):
    """No option holds a whole gang, so its move takes paid room that holds some of its jobs."""

    move: Moving


class DrainBlocked(_Event, frozen=True):
    """A voluntary move has waited too long for its old nodes to empty."""

    move: Moving


class MoveAbandoned(_Event, frozen=True):
    """A move ends where it stands. The nodes that have come stay."""

    move: Moving


class MoveFinished(_Event, frozen=True):
    """A move has its replacements, or all that it could get, and its old nodes have gone."""

    move: Moving


class HandedOver(_Event, frozen=True):
    """A finished move's replacements are a listed standby's own from now on, ladder and all."""

    move: Moving


class BlockExtended(_Event, frozen=True):
    """The block that a move was leaving goes on. `move` is what the group does about that."""

    move: Moving
    block: Reservation
    scale_down: ScheduledAction | None  # one that still stands


class LeftAsSurplus(_Event, frozen=True):
    """Nodes that should go cannot be drained now, and are released later."""

    instances: tuple[str, ...]


class Misconfigured(_Event, frozen=True):
    """The group's launches fail for a reason that other capacity would not cure."""

    why: str


class CapReached(_Event, frozen=True):
    """The group is short, and `maxFallbackNodes` allows no more."""

    why: str


class DeadEnd(_Event, frozen=True):
    """The group's reservation is over, and no rung can redirect its launches."""

    why: str
    reservation_id: str


class GangPinned(_Event, frozen=True):
    """A gang could move to paid room, but some of its pods may not be evicted."""

    option: Option


class LaunchReverted(_Event, frozen=True):
    """Someone has undone Holdover's change to the launch settings."""


class MaxChanged(_Event, frozen=True):
    """Someone has set the maximum, which Holdover was using to enforce the cap."""


class SizeCut(_Event, frozen=True):
    """Someone has lowered desired capacity below the instances that run."""

    desired: int
    surged_since: datetime | None  # set if a move had raised it above the owner's size


class LeavingBlock(_Event, frozen=True):
    """A NodePool has nodes in a block that is ending."""

    block: Reservation


class LeftBlock(_Event, frozen=True):
    """A NodePool has no node left in an ending block."""

    block: Reservation


class StaysInBlock(_Event, frozen=True):
    """The block that a NodePool was leaving has been extended."""

    block: Reservation


class JobsSuspended(_Event, frozen=True):
    """A gang's jobs are suspended, because nodes under them are going."""

    jobs: tuple[JobRef, ...]


class JobsResumed(_Event, frozen=True):
    """A gang's jobs are resumed."""

    jobs: tuple[JobRef, ...]
    why: str


class JobsStranded(_Event, frozen=True):
    """Suspended jobs wait for nodes that should have been Ready by now."""

    jobs: tuple[JobRef, ...]
    nodes: tuple[str, ...]


class JobsLeftOut(_Event, frozen=True):
    """Suspended jobs do not fit beside those that run on what is left of the gang."""

    jobs: tuple[JobRef, ...]
    nodes: int


class JobsUnsuspendable(_Event, frozen=True):
    """Jobs on nodes that are going cannot be suspended."""

    jobs: tuple[Job, ...]


class JobTakenOver(_Event, frozen=True):
    """A job that Holdover suspended has ended, or someone else has resumed or suspended it."""

    job: Job


class JobsRunning(_Event, frozen=True):
    """The workers of resumed jobs are Ready."""

    jobs: tuple[tuple[Job, Stoppage], ...]


class JobsStuck(_Event, frozen=True):
    """Resumed jobs should be running by now, and are not."""

    jobs: tuple[tuple[Job, Stoppage], ...]


class HoldExpired(_Event, frozen=True):
    """The hold on a ClusterQueue has lasted as long as it may, and a job still needs it."""

    queue: str


class HoldReverted(_Event, frozen=True):
    """Someone has lifted or changed the hold on a ClusterQueue."""

    queue: str


class NodesLetGo(_Event, frozen=True):
    """A stopped gang's nodes have been kept for as long as they may."""

    instances: tuple[str, ...]
    after: timedelta


class GangAtRest(_Event, frozen=True):
    """No node of a gang is going, and none of its jobs is stopped."""


class StepRefused(_Event, frozen=True):
    """AWS or Kubernetes said no to a step."""

    step: Step
    problem: str


class AllPutBack(_Event, frozen=True):
    """The undo log is empty again."""


MoveEvent = (
    MoveStarted | LadderExhausted | SettledForLess | DrainBlocked | MoveFinished | BlockExtended
)
Trouble = (
    Misconfigured
    | CapReached
    | DeadEnd
    | GangPinned
    | LaunchReverted
    | MaxChanged
    | SizeCut
    | StepRefused
)
NodePoolEvent = LeavingBlock | LeftBlock | StaysInBlock
SuspensionEvent = (
    JobsSuspended | JobsResumed | JobsStranded | JobsLeftOut | JobsUnsuspendable | JobTakenOver
)
StoppageEvent = JobsRunning | JobsStuck | HoldExpired | HoldReverted | NodesLetGo
JobEvent = SuspensionEvent | StoppageEvent | GangAtRest
Bookkeeping = MoveAbandoned | HandedOver | LeftAsSurplus
Event = MoveEvent | Trouble | NodePoolEvent | JobEvent | Bookkeeping | AllPutBack
