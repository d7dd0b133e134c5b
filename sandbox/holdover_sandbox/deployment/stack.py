"""The table, queues, topic, rules and functions, made from the same blueprint as the CDK stack."""

import json
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from importlib import import_module
from importlib.metadata import version

import boto3
import msgspec
from moto.events.models import EventPattern

from holdover.adapters.aws.outbox import NOTICE_ATTRIBUTE
from holdover.adapters.services import Services
from holdover.model import wiring
from holdover.model.config import Config, Severity
from holdover.model.notices import Notice
from holdover_blueprint import lambdas
from holdover_blueprint.event_rules import EVENT_PATTERNS
from holdover_sandbox.aws import SimulatedAws
from holdover_sandbox.clock import Scheduler
from holdover_sandbox.deployment.functions import ASYNC_RETRY_DELAYS, Event, Function, Handler
from holdover_sandbox.deployment.queues import Queue
from holdover_sandbox.deployment.table import create_table
from holdover_sandbox.journal import Journal

_NAME = "holdover"
_RULES = [EventPattern.load(json.dumps(pattern)) for pattern in EVENT_PATTERNS.values()]
_HANDLES = {spec: import_module(spec.module).handle for spec in lambdas.FUNCTIONS}


@dataclass(frozen=True)
class Message:
    """A notice that reached the topic. Scripts read these fields from `rehearse --json`."""

    at: int  # in seconds from the start
    kind: str
    severity: Severity
    title: str
    text: str


class Stack:
    """A deployed Holdover. `session` is the functions' own, so hooks on it see only their calls."""

    def __init__(
        self,
        config: Config,
        aws: SimulatedAws,
        session: boto3.Session,
        clock: Scheduler,
        journal: Journal,
    ) -> None:
        self.messages: list[Message] = []
        self.dead_letters = 0
        self._clock, self._journal = clock, journal
        self._start = clock.now()
        self._dead_letter_queue = Queue(aws, f"{_NAME}-dead-letters")
        self._inbox = Queue(aws, "people")
        self._queues = {
            spec: Queue(aws, f"{_NAME}-{spec.name}", spec.queue, self._dead_letter_queue)
            for spec in lambdas.FUNCTIONS
            if spec.queue
        }
        self.environment = wiring.Environment(
            table=create_table(aws, _NAME),
            topic_arn=_create_topic(aws, self._queues[lambdas.NOTIFY], self._inbox),
            drain_queue_url=self._queues[lambdas.DRAIN].url,
            handover_queue_url=self._queues[lambdas.HANDOVER].url,
            notify_queue_url=self._queues[lambdas.NOTIFY].url,
            dead_letter_queue_url=self._dead_letter_queue.url,
            version=version("holdover"),
        )

        self.new_services = partial(
            Services, config=config, environment=self.environment, clock=clock, session=session
        )
        self._functions = {
            spec: Function(spec, partial(self._cold_start, spec), clock, journal)
            for spec in lambdas.FUNCTIONS
        }

    @property
    def notices(self) -> Counter[str]:
        return Counter(message.kind for message in self.messages)

    @property
    def handler_errors(self) -> int:
        return sum(function.errors for function in self._functions.values())

    def run_elsewhere(self, spec: lambdas.Function, handler: Handler) -> None:
        """From now on `handler` takes all the function's invocations, even several at once."""
        self._functions[spec] = Function(spec, lambda: handler, self._clock, self._journal)

    def start_sweeping(self) -> None:
        now = self._clock.now()
        event = {
            "source": "aws.events",
            "detail-type": "Scheduled Event",
            "time": now.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "detail": {},
        }
        self._functions[lambdas.SWEEP].invoke_async(event, None, ())
        self._clock.call_at(now + wiring.SWEEP_INTERVAL, self.start_sweeping)

    def deliver(self, event: Event) -> None:
        for rule in _RULES:
            if rule.matches_event(event):  # type: ignore[arg-type]
                react = self._functions[lambdas.REACT]
                react.invoke_async(event, self._dead_letter_queue, ASYNC_RETRY_DELAYS)

    def poll(self) -> None:
        for spec, queue in self._queues.items():
            self._functions[spec].poll(queue)
        for message in self._inbox.take_all():
            self._read_notice(json.loads(message["Body"]))
        for message in self._dead_letter_queue.take_all():
            self.dead_letters += 1
            attributes = message.get("MessageAttributes", {}).values()
            detail = "\n".join([*(one["StringValue"] for one in attributes), message["Body"]])
            self._journal.write("Holdover", "leaves a dead letter", detail=detail, trouble=True)

    def next_due(self) -> datetime | None:
        return min(
            filter(None, (queue.next_due() for queue in self._queues.values())), default=None
        )

    def _cold_start(self, spec: lambdas.Function) -> Handler:
        return partial(_HANDLES[spec], services=self.new_services())

    def _read_notice(self, notice: Event) -> None:
        attributes = {name: one["Value"] for name, one in notice["MessageAttributes"].items()}
        # The subject may be cut short, so the message is read from the attribute that has it whole.
        whole = msgspec.json.decode(attributes[NOTICE_ATTRIBUTE], type=Notice)
        at, severity = int((self._clock.now() - self._start).total_seconds()), whole.severity
        self.messages.append(Message(at, whole.kind, severity, whole.title, "\n".join(whole.lines)))
        subject = notice["Subject"].removeprefix("Holdover: ")
        # An email opens with its title and closes with a footer, each a paragraph of its own.
        body = "\n".join(notice["Message"].split("\n\n")[1:-1])
        self._journal.write(
            "Message", subject, detail=body, trouble=severity != "info", severity=severity
        )


def _create_topic(aws: SimulatedAws, *subscribers: Queue) -> str:
    sns = aws.client("sns")
    arn: str = sns.create_topic(Name=_NAME)["TopicArn"]
    for queue in subscribers:
        sns.subscribe(TopicArn=arn, Protocol="sqs", Endpoint=queue.arn)
    return arn
