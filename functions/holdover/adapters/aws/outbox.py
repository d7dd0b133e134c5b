"""Passes stored notices on to SNS: at least once each."""

import json
from collections.abc import Iterable

import msgspec
from botocore.exceptions import BotoCoreError, ClientError

from holdover.adapters.aws.circuit_breaker import CircuitBreaker
from holdover.adapters.aws.clients import Clients
from holdover.adapters.store import Store
from holdover.adapters.telemetry import logger
from holdover.decisions.notices import incidents
from holdover.decisions.notices.formats import amazon_q_message, email_body, email_subject
from holdover.model.clock import Clock
from holdover.model.config import Notify
from holdover.model.notices import Notice
from holdover.model.wiring import Environment

# SNS drops attributes from a message with one body for each protocol. So the body is plain text,
# for email, and programs read the notice from this attribute.
NOTICE_ATTRIBUTE = "notice"


class Outbox:
    """Publishes notices to SNS, and deletes each from the table once SNS has it."""

    def __init__(
        self,
        clients: Clients,
        store: Store,
        environment: Environment,
        settings: Notify,
        clock: Clock,
    ) -> None:
        self._breaker = CircuitBreaker(clock)
        self._for_amazon_q = settings.format == "amazon-q"
        self._clients, self._store, self._environment = clients, store, environment

    def deliver(self, notices: Iterable[Notice]) -> list[Notice]:
        """Never fails its caller. Returns those that stay in the outbox for a later sweep."""
        waiting, left = list(notices), []
        if self._breaker.is_open:
            return waiting
        for place, notice in enumerate(waiting):
            try:
                with self._breaker.attempt():
                    self._publish(notice)
                self._store.delete(notice)
            except ClientError:
                logger.exception("A notice stays in the outbox")
                left.append(notice)
            except BotoCoreError:  # the others would wait out the same timeout
                logger.exception("Notices stay in the outbox")
                return left + waiting[place:]
        return left

    def stamped(self, notice: Notice) -> Notice:
        own, region = self._environment, self._clients.session.region_name
        return incidents.stamped(notice, account=own.account, region=region, stack=own.stack)

    def _publish(self, notice: Notice) -> None:
        notice = self.stamped(notice)
        region = notice.region
        # Never more than ten, or a raw SQS subscriber loses the message.
        attributes = {
            "kind": notice.kind,
            "severity": notice.severity,
            "cluster": notice.cluster,
            "group": notice.group_name,
            "stack": self._environment.stack,
            "mode": notice.mode,
            NOTICE_ATTRIBUTE: msgspec.json.encode(notice).decode(),
        }
        self._clients.sns.publish(
            TopicArn=self._environment.topic_arn,
            Subject=email_subject(notice),
            Message=json.dumps(amazon_q_message(notice, region))
            if self._for_amazon_q
            else email_body(notice, region),
            MessageAttributes={
                name: {"DataType": "String", "StringValue": value}
                for name, value in attributes.items()
                if value
            },
        )
