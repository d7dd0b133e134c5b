"""Keeps one PagerDuty incident for each trouble, open for as long as the trouble lasts."""

from functools import partial

from msgspec import structs

from holdover.adapters import pager_duty
from holdover.adapters.aws.clients import AWS_ERRORS
from holdover.adapters.services import Services
from holdover.decisions.notices import incidents
from holdover.decisions.notices.formats import pager_duty_trigger
from holdover.model.incidents import Incident
from holdover.model.notices import Notice


def send(services: Services, secret: str, notice: Notice) -> None:
    if incidents.pages(notice, services.deployed_config):
        try:
            stored = services.store.update(Incident(key=notice.incident), partial(_begun, notice))
        except AWS_ERRORS:  # a page must not wait for the table; the retry puts that right
            pager_duty.trigger(secret, notice.incident, pager_duty_trigger(notice))
            raise
        _tell(services, secret, stored)
    for trouble in notice.ends:
        blank = Incident(key=incidents.key_of(notice, trouble))
        _tell(services, secret, services.store.update(blank, partial(_ended, notice)))


def _begun(notice: Notice, incident: Incident) -> Incident:
    if incident.triggered_at and notice.at <= incident.triggered_at:
        return incident
    return _doubted(incident, triggered_at=notice.at, event=pager_duty_trigger(notice))


def _ended(notice: Notice, incident: Incident) -> Incident:
    return _doubted(incident, ended_at=max(notice.at, incident.ended_at or notice.at))


def _doubted(incident: Incident, **changes: object) -> Incident:
    """Stored before anything is sent, so that after a crash whoever comes next sends again."""
    after = structs.replace(incident, **changes)
    return after if after.told == after.standing else structs.replace(after, told=None)


def _tell(services: Services, secret: str, incident: Incident) -> None:
    """Goes round again if another invocation has changed it while this one was sending."""
    while incident.told != (standing := incident.standing):
        if standing == "open":
            pager_duty.trigger(secret, incident.key, incident.event)
        else:
            pager_duty.resolve(secret, incident.key)
        incident = services.store.update(incident, partial(structs.replace, told=standing))
