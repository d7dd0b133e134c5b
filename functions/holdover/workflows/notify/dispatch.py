"""Hands what comes to `notify` on to Slack and PagerDuty, well away from any drain.

A page travels through the queue as a message of its own, so that neither service is told twice,
or has to wait, because the other is busy.
"""

from collections.abc import Callable

import msgspec
from msgspec import Struct, field

from holdover.adapters.aws.outbox import NOTICE_ATTRIBUTE
from holdover.adapters.services import Services
from holdover.adapters.telemetry import logger
from holdover.adapters.webhooks import BusyError, RefusedError
from holdover.decisions.notices import incidents
from holdover.decisions.notices.alarm_texts import AlarmChange, notice_of
from holdover.model.notices import Notice
from holdover.workflows.notify import pages, slack_posts


class _Attribute(Struct, rename="pascal"):
    value: str


class Envelope(Struct):
    """A message of SNS's, an alarm's event from EventBridge, or a page of `notify`'s own."""

    attributes: dict[str, _Attribute] = field(name="MessageAttributes", default={})
    detail: AlarmChange | None = None
    page: Notice | None = None


def notify(services: Services, envelope: Envelope, receipt: str) -> None:
    """Raises BusyError to have SQS deliver the message again."""
    config = services.deployed_config
    pager = config.notify.pager_duty_secret
    if envelope.page:
        _send(services, pages.send, pager, envelope.page, receipt)
    elif notice := _notice_in(services, envelope):
        if pager and (notice.ends or incidents.pages(notice, config)):
            services.queues.send_page(notice)
        _send(services, slack_posts.send, slack_posts.secret_for(config, notice), notice, receipt)


def _notice_in(services: Services, envelope: Envelope) -> Notice | None:
    """None for what others publish to the topic. An alarm does too, but only its event counts."""
    notice = None
    if envelope.detail:
        notice = notice_of(envelope.detail, services.deployed_config, services.environment.stack)
    elif attribute := envelope.attributes.get(NOTICE_ATTRIBUTE):
        notice = msgspec.json.decode(attribute.value, type=Notice)
    return notice if notice is None or notice.incident else services.outbox.stamped(notice)


def _send(
    services: Services,
    send: Callable[[Services, str, Notice], None],
    secret: str | None,
    notice: Notice,
    receipt: str,
) -> None:
    if secret is None:
        return
    value = services.secrets.value(secret)
    try:
        send(services, value, notice)
    except BusyError as error:
        logger.warning("A notice will be tried again", reason=str(error))
        services.queues.postpone_notice(receipt, error.retry_after)
        raise
    except RefusedError as error:
        if services.secrets.fresh(secret) != value:  # it has just been replaced
            _send(services, send, secret, notice, receipt)
            return
        logger.error("A notice goes to the dead-letter queue", reason=str(error))
        services.queues.dead_letter(msgspec.to_builtins(notice), str(error))
