"""The functions' own resources in a simulated account, for tests that need no cluster."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import msgspec

from holdover.adapters.services import Services
from holdover.model.config import Config
from holdover.model.wiring import Environment
from holdover_sandbox.aws import SimulatedAws
from holdover_sandbox.aws.simulated import new_session
from holdover_sandbox.deployment.table import create_table


class SteppedClock:
    def __init__(self):
        self.time = datetime(2030, 3, 4, 10, tzinfo=UTC)

    def now(self):
        return self.time

    def sleep(self, duration):
        self.time += duration


class Deployment:
    def __init__(self, aws, clock, config):
        self.aws, self.clock, self._sqs = aws, clock, aws.client("sqs")
        create_table(aws, "records")
        names = ("drain", "handover", "notify", "dead")
        self.urls = {name: self._sqs.create_queue(QueueName=name)["QueueUrl"] for name in names}
        topic = aws.client("sns").create_topic(Name="notices")["TopicArn"]
        inbox = f"arn:aws:sqs:{aws.region}:{aws.account}:notify"
        aws.client("sns").subscribe(TopicArn=topic, Protocol="sqs", Endpoint=inbox)
        self.services = Services(
            config=msgspec.convert({"mode": "act", "clusters": [{"name": "c"}], **config}, Config),
            environment=Environment("records", topic, *self.urls.values()),
            clock=clock,
            session=new_session(),
        )

    def wait(self, seconds):
        self.clock.sleep(timedelta(seconds=seconds))

    def receive(self, queue):
        reply = self._sqs.receive_message(
            QueueUrl=self.urls[queue], MaxNumberOfMessages=10, VisibilityTimeout=900
        )
        return reply.get("Messages", [])

    def take(self, queue):
        messages = self.receive(queue)
        for message in messages:
            self._sqs.delete_message(
                QueueUrl=self.urls[queue], ReceiptHandle=message["ReceiptHandle"]
            )
        return [message["Body"] for message in messages]


def sqs_event(messages):
    return {
        "Records": [
            {
                "messageId": one["MessageId"],
                "receiptHandle": one["ReceiptHandle"],
                "body": one["Body"],
            }
            for one in messages
        ]
    }


@contextmanager
def deployment(**config):
    clock = SteppedClock()
    with SimulatedAws(clock) as aws:
        yield Deployment(aws, clock, config)
