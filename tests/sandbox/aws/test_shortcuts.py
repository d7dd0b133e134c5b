"""The short ways through moto give the answers that its long way does."""

from contextlib import nullcontext
from unittest.mock import patch

import pytest
from botocore.exceptions import ClientError
from botocore.httpsession import URLLib3Session

from holdover_sandbox.aws import busiest_services
from holdover_sandbox.aws import server as endpoint
from holdover_sandbox.deployment.table import create_table
from tests.sandbox.aws.conftest import Account

SEND_BY_SOCKET = URLLib3Session.send


def key(pk, sk):
    return {"pk": {"S": pk}, "sk": {"S": sk}}


def outcome(call, **parameters):
    try:
        reply = call(**parameters)
    except ClientError as error:
        return error.response["Error"]
    return {
        name: one for name, one in reply.items() if name not in ("ResponseMetadata", "MessageId")
    }


def table_answers(dynamodb):
    def ask(call, **parameters):
        return outcome(getattr(dynamodb, call), **{"TableName": "records", **parameters})

    def put(pk, sk, **condition):
        item = key(pk, sk) | {"revision": {"N": "1"}, "body": {"S": '{"name": "né"}'}}
        return ask("put_item", Item=item, **condition)

    def query(pk, **options):
        values = {":pk": {"S": pk}}
        return ask(
            "query", KeyConditionExpression="pk = :pk", ExpressionAttributeValues=values, **options
        )

    some = [key("drain", "a"), key("drain", "absent")]
    return [
        *(put(pk, sk) for pk in ("lease", "drain") for sk in "cab"),
        put("drain", "a", ConditionExpression="attribute_not_exists(pk)"),
        put("drain", ""),
        *(ask("get_item", Key=one, ConsistentRead=True) for one in some),
        ask("get_item", Key=some[0], TableName="absent"),
        *(
            outcome(dynamodb.batch_get_item, RequestItems={"records": {"Keys": keys}})
            for keys in (some, some * 2)
        ),
        ask("put_item", Item=key("other", "a") | {"body": {"B": b"\xff"}}),
        ask("get_item", Key=key("other", "a")),
        query("absent"),
        query("drain", Limit=2),
        query("drain", ExclusiveStartKey=key("drain", "a")),
    ]


def queue_answers(sqs):
    url = sqs.create_queue(QueueName="work")["QueueUrl"]
    sent = [
        outcome(sqs.send_message, QueueUrl=to, MessageBody="né", DelaySeconds=delay)
        for to, delay in ((url, 0), (url, 60), (url, 901), (f"{url}-absent", 0))
    ]
    counts = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesDelayed"]
    queued = outcome(sqs.get_queue_attributes, QueueUrl=url, AttributeNames=counts)
    (message,) = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10)["Messages"]
    deleted = [
        outcome(sqs.delete_message, QueueUrl=url, ReceiptHandle=receipt)
        for receipt in (message["ReceiptHandle"], "made-up")
    ]
    binary = {"key": {"DataType": "Binary", "BinaryValue": b"\xff"}}
    sent += [outcome(sqs.send_message, QueueUrl=url, MessageBody="b", MessageAttributes=binary)]
    return [*sent, queued, message["Body"], *deleted]


def answers(*, by_socket):
    with Account() as aws:
        create_table(aws, "records")
        socket = patch.object(URLLib3Session, "send", SEND_BY_SOCKET)
        with socket if by_socket else nullcontext():
            return table_answers(aws.client("dynamodb")) + queue_answers(aws.client("sqs"))


@pytest.mark.parametrize("by_socket", [False, True])
def test_the_table_and_the_queues_answer_and_refuse_as_moto_does_unaided(by_socket, monkeypatch):
    short = answers(by_socket=by_socket)
    monkeypatch.setattr(busiest_services, "_METHODS", {})
    monkeypatch.setattr(endpoint, "moto_shortcuts", nullcontext)

    assert short == answers(by_socket=by_socket)
    assert sum("Code" in one for one in short) == 7
