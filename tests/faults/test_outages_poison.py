"""A bad message or record holds up nothing else."""

import json

import pytest

from holdover.model.drains import Drain, drain_id
from holdover.model.pauses import Pause, Pauses
from holdover.model.records import SCHEMA
from tests.support.account import sample
from tests.support.bench import at

SPOT = "spot-interruption-warning"


def queue(account, body):
    sqs = account.aws.client("sqs")
    sqs.send_message(
        QueueUrl=sqs.get_queue_url(QueueName="holdover-drain")["QueueUrl"], MessageBody=body
    )


def spoil(account, kind, record_id):
    item = {"pk": kind.KIND, "sk": record_id, "body": "{"}
    account.aws.client("dynamodb").put_item(
        TableName=account.table, Item={key: {"S": value} for key, value in item.items()}
    )


@pytest.fixture
def web(account):
    account.add_group("web", "a", "b")
    account.add_pod("app", "a")
    account.deploy()
    return account


def test_poison_messages_end_as_dead_letters_and_delay_no_drain(web):
    web.expects_errors = True
    # It decodes, but a time with no zone cannot be compared with any other.
    poison = {
        "instance_id": web.ids["b"],
        "cause": "spot-interruption",
        "at": "2030-03-04T09:00:00",
    }
    queue(web, "not JSON")
    queue(web, json.dumps({"type": "Unplaced", "cluster": "training", "interruptions": [poison]}))
    web.run(1)
    web.send(SPOT, "a")

    web.run(7)
    assert (web.stopped(), web.stack.dead_letters) == ({"app": 1}, 1)
    assert web.titles == ["web: draining 1 node", "web: 1 node drained"]

    for moment in (361, 722, 1083):
        web.skip_to(moment)
    assert (web.stack.handler_errors, web.stack.dead_letters) == (3, 2)


def test_bad_records_of_other_nodes_delay_no_drain(web):
    spoil(web, Drain, drain_id("training", "i-0"))
    web.store.put(Drain(schema=SCHEMA + 1, instance_id=web.ids["b"], cluster="training", node="b"))
    web.send(SPOT, "a")

    web.run(7)

    assert web.stopped() == {"app": 0}
    assert web.titles == ["web: draining 1 node", "web: 1 node drained"]


@pytest.mark.thorough
def test_a_node_whose_own_record_is_bad_is_drained_and_the_failure_is_not_hidden(web):
    web.expects_errors = True
    spoil(web, Drain, drain_id("training", web.ids["a"]))
    web.send(SPOT, "a")

    web.run(2)
    assert web.stopped() == {"app": 0}

    web.admin.delete("Node", "a")
    web.run(40)
    assert web.stack.handler_errors == 1


def test_a_pause_that_a_newer_release_wrote_is_still_a_pause(web):
    web.store.put(Pauses(schema=SCHEMA + 1))
    web.send(SPOT, "a")

    web.run(7)

    assert (web.stopped(), web.titles) == ({}, ["[observe] web: would drain 1 node"])


def test_a_pause_holds_for_a_node_whose_record_cannot_be_read(web):
    web.expects_errors = True
    web.store.put(Pauses(everything=Pause(since=at(0))))
    spoil(web, Drain, drain_id("training", web.ids["a"]))
    web.send(SPOT, "a")

    web.run(10)

    assert (web.is_cordoned("a"), web.stopped()) == (False, {})


def test_a_bad_record_costs_the_other_nodes_of_its_event_nothing(web):
    web.expects_errors = True
    bad, good = sorted(web.ids.values())
    spoil(web, Drain, drain_id("training", bad))
    event = sample("health-instance-retirement-scheduled", bad, 0)
    detail = event["detail"]
    detail["startTime"] = detail["endTime"] = "Mon, 18 Mar 2030 10:00:00 GMT"
    detail["affectedEntities"].append(detail["affectedEntities"][0] | {"entityValue": good})
    web.stack.deliver(event)

    web.run(10)

    assert list(web.store.get(Drain, drain_id("training", good)).orders) == [
        "scheduled-maintenance"
    ]
