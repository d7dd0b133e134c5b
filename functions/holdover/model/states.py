"""The states that a group can be in, and the phases of a move between them."""

from datetime import datetime
from typing import ClassVar, Literal

from msgspec import Struct

from holdover.model.options import OWN, Option, PassedOver

# `decisions/handover/causes.py` says what each one means for a move.
MoveCause = Literal[
    "block-ending",
    "scale-down",
    "reservation-ended",
    "shortage",
    "refill",
    "failback",
    "called-off",
    "idle",
    "time-up",
    "surplus",
]


class _Tagged(Struct, frozen=True, tag=True):
    """Stored with its class's name as `type`, so those names are part of the schema."""


class WaitingForCapacity(_Tagged, frozen=True):
    """Nothing can launch yet: the next block has not started, or the group must empty first."""


class Launching(_Tagged, frozen=True):
    """The replacements are launching, or are not Ready yet."""


class WaitingForDrain(_Tagged, frozen=True):
    """The replacements are Ready, or no more can be had. It is too early to drain."""


class Draining(_Tagged, frozen=True):
    """The old nodes are being drained. Each is terminated as soon as it is empty."""

    since: datetime  # when the drain began, or last emptied a node


class Removing(_Tagged, frozen=True):
    """No old node has pods. The move ends once the group shows that they have gone."""


Phase = WaitingForCapacity | Launching | WaitingForDrain | Draining | Removing


class Attempt(_Tagged, frozen=True, kw_only=True):
    """The move is trying its current option."""

    since: datetime
    limit: int  # the move's replacements, at most, once this option has given all it can
    earlier_failures: tuple[str, ...] = ()  # launch failures that are not this option's


class Exhausted(_Tagged, frozen=True):
    """The move has tried every option."""


class AtHome(_Tagged, frozen=True):
    """The group launches and runs only its own capacity."""

    option: ClassVar[Option] = OWN


class OnFallback(_Tagged, frozen=True):
    """The group's launches go to a rung of its ladder, or it still has nodes there."""

    option: Option


class Yielded(_Tagged, frozen=True):
    """Someone reverted Holdover's change, or ran `restore`. Holdover starts no fallback."""

    since: datetime
    option: ClassVar[Option] = OWN


class LeavingBlocks(_Tagged, frozen=True):
    """A NodePool is kept out of Capacity Blocks that are ending."""

    occupied: tuple[str, ...] = ()  # those in which it had nodes
    emptied: tuple[str, ...] = ()  # those of them in which it has none left
    option: ClassVar[Option] = OWN


Resting = AtHome | OnFallback | Yielded


class Moving(_Tagged, frozen=True, kw_only=True):
    """A move: launch `needed` nodes, then drain and remove those `leaving`. Either may be none."""

    cause: MoveCause
    why: str
    since: datetime
    origin: Resting
    phase: Phase = Launching()
    quiet: bool = False  # a repeat or a probe, of which only a success is news

    option: Option  # where the replacements launch
    supply: Attempt | Exhausted | None = None  # None while no option is chosen
    passed_over: tuple[PassedOver, ...] = ()

    asked: int = 0
    needed: int = 0  # as many of those asked for as the cap allows
    resources: dict[str, int] = {}  # the least of each that a replacement must offer
    leaving: tuple[str, ...] = ()
    present: tuple[str, ...] = ()  # any member that is not listed here is a replacement
    rejected: tuple[str, ...] = ()  # replacements that are of no use, and go again

    reservation_id: str | None = None  # the one that is ending
    deadline: datetime | None = None  # when the old nodes are taken

    @property
    def attempt(self) -> Attempt | None:
        return self.supply if isinstance(self.supply, Attempt) else None

    @property
    def exhausted(self) -> bool:
        return isinstance(self.supply, Exhausted)

    @property
    def outgoing(self) -> tuple[str, ...]:
        """Every instance that the move is to remove."""
        return (*self.leaving, *self.rejected)

    @property
    def has_replacements(self) -> bool:
        """Whether they are Ready, or there are no more to wait for."""
        return not isinstance(self.phase, WaitingForCapacity | Launching)


State = Resting | Moving | LeavingBlocks
