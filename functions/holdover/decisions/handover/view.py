"""What is there: an observation of a group, read in the light of its record."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from holdover.decisions.handover.causes import cause_of
from holdover.decisions.handover.strategies import Strategy, strategy_for
from holdover.decisions.reservations import as_needed, standing
from holdover.model.capacity import Reservation
from holdover.model.config import GroupConfig
from holdover.model.groups import Group, Launch, LaunchFailure, Member, Observation, Standby
from holdover.model.handovers import Handover, Loan, Undo
from holdover.model.keys import group_name
from holdover.model.options import OWN, Option
from holdover.model.replace import replace
from holdover.model.residents import Resident
from holdover.model.states import Launching, Moving, Yielded

# A group can go on listing an instance for this long after it has accepted its removal.
_READ_LAG = timedelta(seconds=45)
_TEMPLATE_LAG = timedelta(minutes=1)


@dataclass(frozen=True)
class View:
    """A read-only view of one group at one moment. Make one with `View.of`."""

    seen: Observation
    record: Handover
    now: datetime

    @classmethod
    def of(cls, seen: Observation, record: Handover, now: datetime) -> "View":
        """Counts a standby's new instances as the group's, as far as it has asked for them."""
        waits_for = record.move.option.standby if record.move else None
        loans = {
            key: _filled(loan, seen.standbys[key], waits=key == waits_for)
            for key, loan in record.undo.loans.items()
            if key in seen.standbys
        }
        undo = replace(record.undo, loans=record.undo.loans | loans)
        return cls(seen, replace(record, undo=undo), now)

    def with_record(self, record: Handover) -> "View":
        return View(self.seen, record, self.now)

    def without(self, instances: Collection[str]) -> "View":
        """The view once these instances are removed, each lowering its group's desired capacity."""

        def group(one: Group) -> Group:
            kept = tuple(each for each in one.instances if each.instance_id not in instances)
            return replace(one, instances=kept, desired=one.desired - len(one.ids & {*instances}))

        def members(some: Iterable[Member]) -> tuple[Member, ...]:
            return tuple(one for one in some if one.id not in instances)

        standbys = {
            key: replace(one, group=group(one.group), members=members(one.members))
            for key, one in self.seen.standbys.items()
        }
        own, kept = group(self.group), members(self.seen.members)
        seen = replace(self.seen, group=own, members=kept, standbys=standbys)
        return View(seen, self.record, self.now)

    @property
    def group(self) -> Group:
        return self.seen.group

    @property
    def name(self) -> str:
        return group_name(self.group.name)

    @cached_property
    def config(self) -> GroupConfig:
        """The group's entry, with the `launchTime` that it needs."""
        return as_needed(self.record.config, self.record.memory)

    @property
    def undo(self) -> Undo:
        return self.record.undo

    @property
    def move(self) -> Moving | None:
        return self.record.move

    @cached_property
    def strategy(self) -> Strategy:
        return strategy_for(self.config, self.own_launch.mixed)

    @property
    def launch_is_read_back(self) -> bool:
        """Whether the group shows the launch settings that Holdover last meant it to have."""
        return self.record.written.launches[-1:] in ((), (self.group.launch,))

    @property
    def copy_is_new(self) -> bool:
        """Whether parts of AWS may not know yet of the last template copy that Holdover made."""
        made = self.record.written.copied_at
        return not self.reached(made and made + _TEMPLATE_LAG)

    def reached(self, moment: datetime | None) -> bool:
        """Whether a moment has come. With none, there is nothing to wait for."""
        return moment is None or moment <= self.now

    # What the owner wants, and where the group stands.

    @property
    def own_launch(self) -> Launch:
        return self.record.own_launch(self.group.launch)

    @property
    def owner_size(self) -> int:
        """How many nodes the owner wants, whichever group they run in."""
        return self.undo.original.size if self.undo.original else self.group.desired

    @property
    def own_option(self) -> Option:
        """Where the group itself launches, whatever a standby is doing for it."""
        option = self.record.state.option
        return OWN if option.standby else option

    @property
    def yielded(self) -> Yielded | None:
        state = self.move.origin if self.move else self.record.state
        return state if isinstance(state, Yielded) else None

    @property
    def is_home(self) -> bool:
        return self.record.state.option == OWN and not self.fallback

    @property
    def time_runs_out_at(self) -> datetime | None:
        since, limit = self.record.meter.on_demand_since, self.config.max_fallback_time
        return since + limit if since and limit is not None else None

    @property
    def time_is_up(self) -> bool:
        """Whether the group has used on-demand nodes for `maxFallbackTime`."""
        return self.time_runs_out_at is not None and self.reached(self.time_runs_out_at)

    @property
    def is_about_to_be_emptied(self) -> bool:
        """Whether a scheduled action scales it to zero sooner than a move could leave it."""
        soon = self.now + self.config.launch_time + self.config.drain_time
        return any(one.empties and self.now <= one.at <= soon for one in self.group.scheduled)

    # The group's nodes.

    @cached_property
    def members(self) -> tuple[Member, ...]:
        """The live instances: the group's own, then those that it has borrowed."""
        borrowed = (
            replace(one, standby=key)
            for key, loan in self._loans.items()
            for one in self.seen.standbys[key].members
            if one.id in loan.instances
        )
        return (*self.seen.members, *borrowed)

    @cached_property
    def listed(self) -> dict[str, Group]:
        """Every instance, alive or not, that it lists or has borrowed, with the group it is in."""
        listed = dict.fromkeys(self.group.ids, self.group)
        for key, loan in self._loans.items():
            standby = self.seen.standbys[key].group
            listed |= dict.fromkeys(standby.ids.intersection(loan.instances), standby)
        return listed

    @cached_property
    def borrowed(self) -> int:
        """The nodes that standbys hold for it, with those that they are replacing by themselves."""
        loans = self._loans.values()
        replacing = sum(max(one.size - len(one.instances), 0) for one in loans if not one.raised)
        return len(self.listed) - len(self.group.instances) + replacing

    @cached_property
    def surplus(self) -> tuple[str, ...]:
        """The members that were replaced earlier, but could not be drained."""
        return tuple(one.id for one in self.members if one.id in self.undo.surplus)

    @property
    def size(self) -> int:
        """The size that it is set to now, counted as `owner_size` is."""
        return self.group.desired + self.borrowed - len(self.surplus)

    @property
    def deficit(self) -> int:
        """How far it is set below its owner's size."""
        return max(self.owner_size - self.size, 0)

    @property
    def shortfall(self) -> int:
        """The vacancies in the group itself that its owner wants filled."""
        missing = self.owner_size - len(self.members) + len(self.surplus)
        return max(min(self.group.shortfall, missing), 0)

    @cached_property
    def removing(self) -> dict[str, datetime]:
        """Listed instances whose removal may have been accepted, and until when that holds."""
        asked = self.record.written.removals.items()
        until = {key: at + _READ_LAG for key, at in asked if key in self.listed}
        return {key: moment for key, moment in until.items() if not self.reached(moment)}

    @cached_property
    def warned(self) -> dict[str, datetime]:
        """Its own members that EC2 is about to reclaim, with their deadlines."""
        return {
            member.id: order.deadline
            for member in self.seen.members
            for order in (member.drain.orders.values() if member.drain else ())
            if order.deadline and order.cause in ("spot-interruption", "reservation-interruption")
        }

    @cached_property
    def fallback(self) -> dict[str, Option]:
        """The members that are on a rung, and which. Newest first."""
        newest = sorted(self.members, key=lambda one: one.instance.launched_at, reverse=True)
        borrowed = {one.id: self._loans[one.standby].option for one in newest if one.standby}
        # Once its owner's policy is back, a mixed group replaces the on-demand nodes by itself.
        if self.undo.original is None or (self.yielded and self.strategy.keeps_its_mix):
            return borrowed
        own = [one for one in newest if not one.standby]
        return borrowed | self.strategy.on_fallback(own, self.group.desired, self.undo.copies)

    @cached_property
    def billed(self) -> list[Member]:
        """The fallback nodes that no reservation has paid for. Newest first."""
        members = {one.id: one for one in self.members}
        return [members[key] for key, one in self.fallback.items() if one.market != "reservation"]

    def reservation_of(self, member: Member) -> Reservation | None:
        return self.seen.reservations.get(member.instance.reservation_id or "")

    @cached_property
    def occupied(self) -> list[Reservation]:
        """The reservations that its members run in."""
        return [*{one.id: one for one in map(self.reservation_of, self.members) if one}.values()]

    def inside(self, reservation: Reservation) -> list[Member]:
        return [one for one in self.members if one.instance.reservation_id == reservation.id]

    def headroom(self, move: Moving | None = None) -> int:
        """What the cap still allows. Nodes that the move replaces or brings do not count."""
        on_rungs = {
            *self.fallback,
            *(m.id for m in self.strategy.in_other_pools(self.seen.members)),
        }
        passing = {one.id for one in (*self.leaving(move), *self.arrivals(move))} if move else set()
        return max((self.config.max_fallback_nodes or 0) - len(on_rungs - passing), 0)

    # The nodes of a move.

    def leaving(self, move: Moving) -> list[Member]:
        return [one for one in self.members if one.id in move.leaving]

    def arrivals(self, move: Moving) -> list[Member]:
        """The replacements so far, Ready or not."""
        known = {*move.present, *move.rejected}
        return [one for one in self.members if one.id not in known]

    def staying(self, move: Moving) -> list[Member]:
        """The members that were there before the move, and will be there after it."""
        staying = set(move.present).difference(move.leaving, self.surplus)
        return [one for one in self.members if one.id in staying]

    def unfilled(self, move: Moving) -> int:
        """How many replacements the current attempt has still to give."""
        limit = min(move.needed, move.attempt.limit) if move.attempt else 0
        return max(limit - len(self.arrivals(move)), 0)

    def to_launch(self, standby: str | None = None) -> int:
        """How many replacements are to launch now in a standby, or else in the group itself."""
        move = self.move
        launches = move and isinstance(move.phase, Launching) and move.option.standby == standby
        return self.unfilled(move) if move and launches else 0

    def launching_group(self, option: Option) -> Group:
        """The group that an option launches in: a standby, or the group itself."""
        return self.seen.group_of(option.standby or "")

    def failures(self, option: Option) -> tuple[LaunchFailure, ...]:
        """The launch failures of the group that an option launches in."""
        standby = self.seen.standbys.get(option.standby or "")
        return standby.failures if standby else self.seen.failures

    def must_empty_first(self, move: Moving) -> bool:
        """Whether the swap waits for the old nodes to go: EKS swaps only an empty block group."""
        swaps = self.strategy.recycles_to_swap and not move.option.standby
        # EKS's scale-down for the old block may not follow the swap, and would take the new nodes.
        occupied = bool(self.leaving(move)) or self.is_about_to_be_emptied
        return swaps and cause_of(move).leaves_block and occupied

    def waits_for_capacity(self, move: Moving) -> bool:
        block = self.seen.reservations.get(move.option.reservation_id or "")
        starts_later = block is not None and standing(block) == "coming" and not self.inside(block)
        return starts_later or self.must_empty_first(move)

    @cached_property
    def _loans(self) -> dict[str, Loan]:
        return {key: one for key, one in self.undo.loans.items() if key in self.seen.standbys}


def has_pods(member: Member) -> bool:
    return member.node is not None and bool(member.node.pods)


def residents(members: Iterable[Member]) -> list[Resident]:
    """Their pods, as far as those were read."""
    return [pod for one in members if one.node for pod in one.node.residents or ()]


def ids(members: Iterable[Member]) -> tuple[str, ...]:
    return tuple(member.id for member in members)


def _filled(loan: Loan, standby: Standby, *, waits: bool) -> Loan:
    listed = [one.instance_id for one in standby.group.instances]
    mine = [one for one in loan.instances if one in listed]
    free = [one for one in listed if one not in (*mine, *loan.others, *standby.lent)]
    mine += free[: max(loan.size - len(mine), 0)]
    # While the group waits for a block, whatever the owner launches there will do as well.
    expects_more = len(mine) < loan.size or (waits and standby.reservation_id)
    others = loan.others if expects_more else [one for one in listed if one not in mine]
    return replace(loan, instances=tuple(mine), others=tuple(others))
