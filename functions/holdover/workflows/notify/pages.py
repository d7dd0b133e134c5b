"""Keeps one PagerDuty incident for each trouble, open for as long as the trouble lasts."""

from functools import partial

from holdover.adapters import pager_duty
from holdover.adapters.aws.clients import AWS_ERRORS
from holdover.adapters.services import Services
from holdover.decisions.notices import incidents
from holdover.decisions.notices.formats import pager_duty_trigger
from holdover.model.incidents import Incident, Standing
from holdover.model.notices import Notice
from holdover.model.replace import replace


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
    """News is sent even if the incident is open, since a person may have resolved it."""
    if incident.triggered_at is None or notice.at > incident.triggered_at:
        event = pager_duty_trigger(notice)
        return replace(incident, triggered_at=notice.at, event=event, told=None)
    # An earlier try of this one may have reached PagerDuty after the end did.
    return replace(incident, told=None) if incident.standing == "resolved" else incident


def _ended(notice: Notice, incident: Incident) -> Incident:
    after = replace(incident, ended_at=max(notice.at, incident.ended_at or notice.at))
    return after if after.told == after.standing else replace(after, told=None)


def _told(standing: Standing, incident: Incident) -> Incident:
    return replace(incident, told=standing)


def _tell(services: Services, secret: str, incident: Incident) -> None:
    """Goes round again if another invocation has changed it while this one was sending."""
    while incident.told != (standing := incident.standing):
        if standing == "open":
            pager_duty.trigger(secret, incident.key, incident.event)
        else:
            pager_duty.resolve(secret, incident.key)
        incident = services.store.update(incident, partial(_told, standing))
