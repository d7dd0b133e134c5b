"""Starts and ends pauses. Each function raises ConflictError if another changed them meanwhile."""

from collections.abc import Collection
from datetime import timedelta

from holdover.adapters.services import Services
from holdover.decisions.notices import pause_texts
from holdover.model.notices import Notice
from holdover.model.pauses import Pause, Pauses
from holdover.model.records import Lease
from holdover.model.replace import replace

_REMIND_EVERY = timedelta(days=1)


def pause(
    services: Services, reason: str, scope: str | None = None, lasts: timedelta | None = None
) -> bool:
    """False if it was paused already, and for as long. A worker stops at its next round."""
    now, stored = services.clock.now(), _stored(services)
    until, old = now + lasts if lasts else None, stored.in_force(now).by_scope.get(scope)
    if old and old.until == until:
        return False
    new = Pause(
        since=old.since if old else now, reason=reason or (old.reason if old else ""), until=until
    )
    notice = pause_texts.paused(services.deployed_config, scope, new, now)
    _store(services, stored.replacing(stored.by_scope | {scope: new}), [notice])
    return True


def resume(services: Services, scope: str | None = None) -> bool:
    """False if it was not paused. A group's own pause outlasts the end of everything's."""
    stored = _stored(services)
    if scope in stored.by_scope:
        _end(services, stored, [scope])
    return scope in stored.by_scope


def look_after(services: Services) -> None:
    """Of the pauses last read, ends those whose time is up, or reminds people of endless ones."""
    now, stored = services.clock.now(), services.pauses
    if over := [scope for scope, one in stored.by_scope.items() if not one.holds(now)]:
        _end(services, stored, over)
        return
    due = {
        scope: replace(one, reminded_at=now)
        for scope, one in stored.by_scope.items()
        if one.until is None and now - (one.reminded_at or one.since) >= _REMIND_EVERY
    }
    if due:
        notices = [pause_texts.reminder(services.deployed_config, *one, now) for one in due.items()]
        _store(services, stored.replacing(stored.by_scope | due), notices)


def _end(services: Services, stored: Pauses, scopes: Collection[str | None]) -> None:
    now, config = services.clock.now(), services.deployed_config
    left = stored.replacing({key: one for key, one in stored.by_scope.items() if key not in scopes})
    notices = [
        pause_texts.resumed(
            config, one, now, others_hold=bool(left.everything if one else left.groups)
        )
        for one in scopes
    ]
    _store(services, left, notices)
    for lease in services.store.all(Lease):
        services.queues.wake(lease.worker, lease.subject)


def _stored(services: Services) -> Pauses:
    return services.store.get(Pauses, Pauses.ID) or Pauses()


def _store(services: Services, pauses: Pauses, notices: list[Notice]) -> None:
    if pauses.by_scope:
        services.store.put(pauses, *notices)
    else:
        services.store.withdraw(pauses, *notices)
    services.outbox.deliver(notices)
