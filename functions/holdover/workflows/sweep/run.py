"""Every minute: finds what no event reported, and what a crash left behind."""

from datetime import timedelta

from holdover.adapters.services import Services
from holdover.adapters.store import UnreadableError
from holdover.adapters.telemetry import measure
from holdover.model.notices import Notice
from holdover.model.records import Deployment
from holdover.workflows.leases import wake_overdue
from holdover.workflows.sweep.survey import survey
from holdover.workflows.sweep.upkeep import keep_up

# A younger notice is probably being sent by the worker that wrote it.
_STRANDED_AFTER = timedelta(seconds=30)
_UNSENT_IS_AN_ERROR_AFTER = timedelta(minutes=5)
_MOST_NAMED = 10


class UnsentNoticesError(Exception):
    """Fails the sweep, once its work is done, so that an alarm says what no notice can."""


def sweep(services: Services) -> None:
    passed_over = services.store.passed_over
    passed_over.clear()
    # Recovery goes first, since it works even when EC2 does not.
    wake_overdue(services)
    cutoff = services.clock.now() - _STRANDED_AFTER
    unsent = services.outbox.deliver(one for one in services.store.all(Notice) if one.at < cutoff)
    deployment = Deployment(config=services.deployed_config, environment=services.environment)
    services.store.mirror(services.store.all(Deployment), [deployment])
    undescribed: dict[str, list[str]] = {}
    try:
        undescribed = survey(services)
        measure("Sweeps", 1)
    finally:
        keep_up(services, undescribed)
    if passed_over:
        raise UnreadableError("; ".join(sorted(passed_over)[:_MOST_NAMED]))
    if any(notice.at < cutoff - _UNSENT_IS_AN_ERROR_AFTER for notice in unsent):
        raise UnsentNoticesError(f"SNS has not taken {len(unsent)} notices; the log says why")
