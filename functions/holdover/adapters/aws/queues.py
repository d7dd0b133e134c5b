"""The queues between the functions."""

import json
import math
from datetime import timedelta

import msgspec
from msgspec.structs import replace

from holdover.adapters.aws.clients import Clients
from holdover.model.notices import Notice
from holdover.model.records import Worker
from holdover.model.signals import Message, QueuedDrains, Wake
from holdover.model.wiring import Environment

LONGEST_DELAY = timedelta(minutes=15)
_DRAINS_A_MESSAGE = 25  # one with all its remarks takes some 10 kB


class Queues:
    """Sends SQS messages to the workers and to the dead-letter queue."""

    def __init__(self, clients: Clients, environment: Environment) -> None:
        self._clients, self._environment = clients, environment

    def send(self, worker: Worker, message: Message, delay: timedelta = timedelta(0)) -> None:
        urls = {
            "drain": self._environment.drain_queue_url,
            "handover": self._environment.handover_queue_url,
        }
        self._clients.sqs.send_message(
            QueueUrl=urls[worker],
            MessageBody=msgspec.json.encode(message).decode(),
            DelaySeconds=max(math.ceil(min(delay, LONGEST_DELAY).total_seconds()), 0),
        )

    def wake(self, worker: Worker, subject: str) -> None:
        self.send(worker, Wake(subject=subject))

    def send_drains(self, queued: QueuedDrains, delay: timedelta = timedelta(0)) -> None:
        for first in range(0, len(queued.drains), _DRAINS_A_MESSAGE):
            some = queued.drains[first : first + _DRAINS_A_MESSAGE]
            self.send("drain", replace(queued, drains=some), delay)

    def dead_letter(self, payload: object, reason: str) -> None:
        self._clients.sqs.send_message(
            QueueUrl=self._environment.dead_letter_queue_url,
            MessageBody=json.dumps({"reason": reason, "payload": payload}),
        )

    def send_page(self, notice: Notice) -> None:
        self._clients.sqs.send_message(
            QueueUrl=self._environment.notify_queue_url,
            MessageBody=msgspec.json.encode({"page": notice}).decode(),
        )

    def postpone_notice(self, receipt: str, seconds: int) -> None:
        self._clients.sqs.change_message_visibility(
            QueueUrl=self._environment.notify_queue_url,
            ReceiptHandle=receipt,
            VisibilityTimeout=seconds,
        )
