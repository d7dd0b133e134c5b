"""How a handover reaches one group: it reads all that is decided on, and takes the steps."""

from collections import Counter

from holdover.adapters.groups.drivers import driver_for
from holdover.adapters.groups.ec2_side import with_sizes, with_surroundings
from holdover.adapters.services import Services
from holdover.decisions.handover.decide import measured
from holdover.decisions.handover.view import View
from holdover.model import steps
from holdover.model.config import GroupConfig
from holdover.model.groups import Observation, Standby
from holdover.model.handovers import Handover
from holdover.model.keys import group_name, name_matches
from holdover.model.records import Claim, Claims
from holdover.model.replace import replace
from holdover.workflows.handover.checkup import check_up
from holdover.workflows.handover.members import Members


class GroupAccess:
    """A group's driver and its cluster, together. `wakes`: the drain function hears of orders."""

    def __init__(self, services: Services, config: GroupConfig, *, wakes: bool = True) -> None:
        self._services, self._driver = services, driver_for(services, config)
        self._members = Members(services, config, wakes=wakes)

    def observe(self, record: Handover, claims: Claims) -> Observation | None:
        """With a checkup, if a notice may need one. Its dry run makes a template briefly."""
        seen = self.look(record, claims)
        if seen is None:
            return None
        view = measured(View.of(seen, record, self._services.clock.now()))
        return replace(seen, checkup=check_up(self._services, view))

    def look(self, record: Handover, claims: Claims) -> Observation | None:
        """Only reads. Read `claims` first: a group drops its claim once AWS shows its instances."""
        seen = self._driver.observe(record)
        if seen is None:
            return None
        others = [claim for group, claim in claims.by_group.items() if group != record.group]
        claimed = Counter(
            c.reservation_id for c in others if c.reservation_id for _ in range(c.count)
        )
        seen = replace(seen, claimed=claimed, standbys=self._standbys(record, others))
        clients = self._services.clients
        seen = self._members.observe(with_surroundings(clients, seen, record), record)
        return with_sizes(clients, seen, record)

    def apply(self, step: steps.Step, seen: Observation) -> None:
        if isinstance(step, steps.NodeStep | steps.JobStep):
            self._members.apply(step, seen)
        else:
            self._driver.apply(step, seen)

    def _standbys(self, record: Handover, others: list[Claim]) -> dict[str, Standby]:
        found, config = {}, self._services.config
        for key in self._standby_keys(record):
            if standby := self._driver.standby(key):
                listed, group = config.group(key), standby.group
                is_observed = listed and config.observes(key) and not config.observes(record.group)
                found[key] = replace(
                    standby,
                    group=replace(group, hands_off="its mode is observe") if is_observed else group,
                    has_ladder=bool(listed and listed.fallback),
                    lent=frozenset(key for claim in others for key in claim.borrowed),
                    promised=sum(claim.count for claim in others if claim.standby == key),
                )
        return found

    def _standby_keys(self, record: Handover) -> list[str]:
        """Only a glob needs a listing, which reads every group in the account."""
        names, key_of = record.config.standbys, record.config.key
        globs = [name for name in names if set(name) & set("*?[")]
        keys = {*record.undo.loans, *(key_of(name) for name in names if name not in globs)}

        def matches(key: str) -> bool:
            return any(name_matches(group_name(key), one) for one in globs)

        keys.update(group.name for group in (self._driver.groups(matches) if globs else ()))
        return sorted(keys - {record.group})


def record_of(services: Services, key: str) -> Handover | None:
    """A listed group's record, stored or new, with the config that it has now."""
    listed = services.deployed_config.group(key)
    if listed is None:
        return None
    stored = services.store.get(Handover, key)
    return replace(stored, config=listed) if stored else Handover(group=key, config=listed)


def look_at(services: Services, key: str) -> View | None:
    """A listed group as its handover would see it, for a command that changes nothing."""
    record, claims = record_of(services, key), services.store.get(Claims, Claims.ID) or Claims()
    seen = GroupAccess(services, record.config).look(record, claims) if record else None
    return View.of(seen, record, services.clock.now()) if seen and record else None
