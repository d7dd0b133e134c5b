"""From the outbox or an alarm's event, through the real handler, to PagerDuty."""

import json
from contextlib import contextmanager
from datetime import timedelta
from itertools import pairwise, permutations

import pytest
from botocore.exceptions import EndpointConnectionError
from msgspec.structs import replace

from holdover.handlers import notify
from holdover.workflows.doctor.messages import probe_messages
from holdover_sandbox.deployment.pager_duty import ROUTING_KEY, PagerDuty
from tests.decisions.notices.test_formats import NOTICE
from tests.support.deployment import sqs_event
from tests.workflows.notify.test_slack_posts import handle, logged, send, with_slack

SETTINGS = {"slackWebhookSecret": "main", "pagerDutySecret": "pager"}
PAGE = replace(NOTICE, kind="ladder-exhausted", severity="critical", trouble="gpu/short")
END = replace(
    NOTICE, kind="trouble-ended", ends=("gpu/short",), at=NOTICE.at + timedelta(minutes=1)
)
AGAIN = replace(PAGE, at=NOTICE.at + timedelta(minutes=2))


@contextmanager
def with_pager(**config):
    with with_slack(**{"notify": SETTINGS} | config) as world:
        world.pager = PagerDuty(world.clock)
        with world.pager.serve() as secret:
            world.aws.client("secretsmanager").create_secret(Name="pager", SecretString=secret)
            yield world


def pass_on(world, *notices):
    for notice in notices:
        send(world, notice)
        assert (handle(world), handle(world)) == ([], [])  # the second is the page


def set_secret(world, value):
    world.aws.client("secretsmanager").put_secret_value(SecretId="pager", SecretString=value)


def test_the_outcome_is_the_same_in_any_order_and_with_repeats():
    with with_pager() as world:
        for number, order in enumerate(
            [*permutations((PAGE, END)), *permutations((PAGE, END, AGAIN))]
        ):
            key = f"gpu-{number}/short"
            own = [replace(n, trouble=n.trouble and key, ends=(key,) * len(n.ends)) for n in order]
            pass_on(world, *own, *own)
            opened = [one for one in world.pager.incidents if one.key.endswith(key)]
            assert [one.resolved_at for one in opened].count(None) == (AGAIN in order)
            # In their own order, the notices tell of two spells of trouble.
            is_twice = order == (PAGE, END, AGAIN)
            assert len(opened) == (2 if is_twice else 0 if order == (END, PAGE) else 1)
        assert world.pager.refusals == []


def test_a_notice_carries_its_place_its_key_and_the_next_command_in_ten_attributes_at_most():
    with with_pager() as world:
        send(world, PAGE)
        (message,) = world.receive("notify")
        attributes = json.loads(message["Body"])["MessageAttributes"]
        notify.handle(sqs_event([message]), None, world.services)
        notice, posted = json.loads(attributes["notice"]["Value"]), json.dumps(world.slack.messages)
    key = "123456789012/us-east-1/Holdover/gpu/short"
    assert [notice[one] for one in ("account", "region", "incident")] == [*key.split("/")[:2], key]
    assert all(
        one in posted for one in (key, "holdover status --region us-east-1 --stack Holdover")
    )
    assert len(attributes) <= 10


def test_a_loss_stays_open_and_a_repeat_does_not_reopen_what_a_person_resolved():
    loss = replace(PAGE, kind="drain-incomplete", trouble=None, ends=("gpu/drain-failing",))
    with with_pager() as world:
        pass_on(world, replace(PAGE, trouble="gpu/drain-failing"), replace(loss, at=END.at), END)
        failing, lost = world.pager.incidents
        assert (bool(failing.resolved_at), lost.resolved_at) == (True, None)
        lost.resolved_at = world.clock.now()
        pass_on(world, replace(loss, at=END.at))
        assert len(world.pager.incidents) == 2


@pytest.mark.parametrize(("mode", "incidents"), [("observe", 0), ("act", 1)])
def test_observe_mode_pages_only_where_a_pause_is_the_cause(mode, incidents):
    with with_pager(groups=[{"autoScalingGroup": "gpu", "cluster": "c", "mode": mode}]) as world:
        pass_on(world, replace(PAGE, mode="observe"))
        assert len(world.pager.incidents) == incidents


def test_slack_is_told_once_while_pager_duty_is_tried_again_and_the_key_is_never_logged(caplog):
    with with_pager() as world:
        right = world.services.clients.secret("pager")
        set_secret(world, f"{ROUTING_KEY} http://127.0.0.1:9/v2/enqueue")
        send(world, PAGE)
        assert (handle(world), len(world.slack.messages), len(handle(world))) == ([], 1, 1)
        set_secret(world, right)
        world.wait(301)
        assert (handle(world), len(world.pager.incidents), len(world.slack.messages)) == ([], 1, 1)
        set_secret(world, right.replace(ROUTING_KEY, "b" * 32))
        world.wait(301)
        pass_on(world, END)
        (letter,) = world.take("dead")
    assert json.loads(letter)["reason"] == "PagerDuty answered 400"
    assert not any(key in logged(caplog) + letter for key in (ROUTING_KEY, "b" * 32))


def test_a_page_is_sent_while_the_table_is_down():
    with with_pager() as world:
        send(world, PAGE)
        handle(world)
        world.aws.client("dynamodb").delete_table(TableName="records")
        assert (len(handle(world)), len(world.pager.incidents)) == (1, 1)


def test_secrets_are_read_once_for_many_notices(monkeypatch):
    with with_pager() as world:
        read, clients = [], world.services.clients
        secret = clients.secret
        monkeypatch.setattr(clients, "secret", lambda name: read.append(name) or secret(name))
        pass_on(world, PAGE, END, AGAIN)
    assert read == ["main", "pager"]


@pytest.mark.parametrize(("name", "incidents"), [("SweepSilent", 1), ("PodsKilled", 0)])
def test_an_alarm_and_its_clearing_reach_both_but_an_echo_never_pages(name, incidents):
    with with_pager() as world:
        states = ["INSUFFICIENT_DATA", "OK", "ALARM", "OK"]
        stamped = [
            {"value": one, "reason": "r", "timestamp": f"2030-03-04T10:0{n}:00.123+0000"}
            for n, one in enumerate(states)
        ]
        for before, after in pairwise(stamped):
            detail = {"alarmName": f"Holdover-{name}", "state": after, "previousState": before}
            event = {"source": "aws.cloudwatch", "detail": detail | {"configuration": {}}}
            world.aws.client("sqs").send_message(
                QueueUrl=world.urls["notify"], MessageBody=json.dumps(event)
            )
            assert (handle(world), handle(world)) == ([], [])
        assert [one["text"].split(" ", 1)[1] for one in world.slack.messages] == [
            "has gone off",
            "has cleared",
        ]
        assert world.pager.figures() == {"incidents": incidents, "incidentsOpen": 0}


def test_doctor_tries_the_key_and_leaves_nothing_open():
    with with_pager() as world:
        assert [one.status for one in probe_messages(world.services, send=True)] == ["ok", "ok"]
        assert world.pager.figures() == {"incidents": 1, "incidentsOpen": 0}
        set_secret(world, "too-short")
        finding = probe_messages(world.services, send=False)[-1]
    assert (finding.status, "too-short" in finding.detail) == ("failed", False)


def test_newer_news_pages_again_after_a_person_has_resolved_the_incident():
    with with_pager() as world:
        pass_on(world, PAGE)
        world.pager.incidents[0].resolved_at = world.clock.now()
        pass_on(world, AGAIN)
        assert world.pager.figures() == {"incidents": 2, "incidentsOpen": 1}


def test_a_late_trigger_that_slips_through_an_outage_of_the_table_is_resolved(monkeypatch):
    def down(*_):
        raise EndpointConnectionError(endpoint_url="table")

    with with_pager() as world:
        pass_on(world, PAGE, END)
        send(world, PAGE)
        handle(world)
        with monkeypatch.context() as outage:
            outage.setattr(world.services.store, "update", down)
            assert len(handle(world)) == 1
        world.wait(901)
        assert (handle(world), world.pager.figures()["incidentsOpen"]) == ([], 0)
