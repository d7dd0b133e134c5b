"""What an event about a reservation sets off."""

from datetime import timedelta

from holdover.adapters.services import Services
from holdover.model.records import GroupDigest, Upkeep
from holdover.workflows.sweep.survey import survey

_SILENT_AFTER = Upkeep.SURVEY_NOTED_EVERY + timedelta(minutes=5)


def follow_up(services: Services, reservation_id: str) -> None:
    """Wakes the groups that the last sweep found concerned. The next one finds any other.

    If sweeps have stopped there may be no next one, so the event gets a survey of its own.
    """
    surveyed_at = next(services.store.all(Upkeep), Upkeep()).surveyed_at
    if surveyed_at is None or services.clock.now() - surveyed_at > _SILENT_AFTER:
        survey(services)
        return
    for known in services.store.all(GroupDigest):
        if known.reservations is None or reservation_id in known.reservations:
            services.queues.wake("handover", known.group)
