"""From the outbox, through SNS and the real handler, to Slack."""

import json
from contextlib import contextmanager
from datetime import timedelta

import pytest
from botocore.exceptions import ClientError, EndpointConnectionError
from msgspec.structs import replace

from holdover.handlers import notify
from holdover.model.notices import Notice
from holdover.workflows.sweep.run import UnsentNoticesError, sweep
from holdover_sandbox.deployment.slack import Slack
from tests.decisions.notices.test_formats import NOTICE
from tests.support.deployment import deployment, sqs_event


@contextmanager
def with_slack(url_suffix="", **config):
    config.setdefault("notify", {"slackWebhookSecret": "main"})
    with deployment(**config) as world:
        world.slack, world.other = Slack(world.clock), Slack(world.clock)
        with world.slack.serve() as url, world.other.serve() as other_url:
            for name, value in (("main", url + url_suffix + "\n"), ("other", other_url)):
                world.aws.client("secretsmanager").create_secret(Name=name, SecretString=value)
            yield world


def send(world, *notices):
    world.services.outbox.deliver([world.services.store.put(notice) for notice in notices])


def logged(caplog):
    return caplog.text + repr([vars(record) for record in caplog.records])


def handle(world):
    event = sqs_event(world.receive("notify"))
    return event["Records"] and notify.handle(event, None, world.services)["batchItemFailures"]


def test_a_429_is_tried_again_when_slack_asks_and_not_before(caplog):
    with with_slack() as world:
        world.slack.throttle(timedelta(seconds=40))
        send(world, NOTICE)
        assert len(handle(world)) == 1

        world.wait(39)
        assert world.receive("notify") == []
        world.wait(2)

        assert (handle(world), len(world.slack.messages)) == ([], 1)
    assert "/services/" not in logged(caplog)


def test_a_lasting_refusal_is_dead_lettered_with_its_reason_and_without_the_url():
    with with_slack(url_suffix="-revoked") as world:
        send(world, NOTICE)

        assert handle(world) == []

        (letter,) = world.take("dead")
        assert json.loads(letter)["reason"] == "Slack answered 404 no_service"
        assert "/services/" not in letter


def test_slack_being_down_is_retried_and_leaves_the_url_out_of_the_log(caplog):
    with with_slack() as world:
        dead = "http://127.0.0.1:9/services/secret"
        world.aws.client("secretsmanager").put_secret_value(SecretId="main", SecretString=dead)
        send(world, NOTICE)

        assert len(handle(world)) == 1
    assert "Slack did not answer" in logged(caplog)
    assert "/services/" not in logged(caplog)


def test_a_group_can_have_its_own_webhook_and_least_severity():
    own = {"slackWebhookSecret": "other", "leastSeverity": "warning"}
    with with_slack(groups=[{"autoScalingGroup": "gpu", "cluster": "c", "notify": own}]) as world:
        loud = replace(NOTICE, severity="critical", title="loud")
        send(world, NOTICE, loud, replace(NOTICE, group="web", title="web"))

        handle(world)

        assert [message["text"] for message in world.other.messages] == ["loud"]
        assert [message["text"] for message in world.slack.messages] == ["web"]


def test_with_no_webhook_a_notice_is_only_acknowledged():
    with with_slack(notify={}) as world:
        send(world, NOTICE)

        assert (handle(world), world.slack.messages) == ([], [])


def test_a_poison_message_is_dead_lettered_and_blocks_nothing():
    with with_slack() as world:
        world.aws.client("sqs").send_message(QueueUrl=world.urls["notify"], MessageBody="{oops")
        send(world, NOTICE)

        assert (handle(world), len(world.slack.messages), len(world.take("dead"))) == ([], 1, 1)


@pytest.mark.parametrize("form", ["text", "amazon-q"])
def test_sns_gets_a_body_in_the_format_asked_for_and_attributes_to_filter_on(form):
    with deployment(notify={"format": form}) as world:
        send(world, replace(NOTICE, group="nodegroup:training:gpu"))

        (sent,) = map(json.loads, world.take("notify"))

    attributes = {name: one["Value"] for name, one in sent["MessageAttributes"].items()}
    assert attributes.items() >= {"severity": "info", "group": "gpu", "mode": "act"}.items()
    if form == "text":
        assert sent["Message"].startswith("gpu: moving 3 nodes\n\nCapacity Block")
    else:
        assert json.loads(sent["Message"])["content"]["title"] == "gpu: moving 3 nodes"


def test_a_notice_that_sns_keeps_refusing_blocks_no_other_and_fails_the_sweep():
    def refuse(params, **_):
        if "poison" in params["Subject"]:
            raise ClientError({"Error": {"Code": "InvalidParameter"}}, "Publish")

    with deployment() as world:
        services = world.services
        services.clients.sns.meta.events.register("before-parameter-build", refuse)
        services.store.put(replace(NOTICE, at=world.clock.now(), title="poison"))
        world.wait(1)
        services.store.put(replace(NOTICE, at=world.clock.now()))
        world.wait(400)

        with pytest.raises(UnsentNoticesError):
            sweep(services)

        assert len(world.take("notify")) == 1


def test_a_notice_stays_in_the_outbox_while_sns_is_down():
    def down(**_):
        raise EndpointConnectionError(endpoint_url="sns")

    with deployment() as world:
        services = world.services
        services.clients.sns.meta.events.register("before-call", down)
        send(world, NOTICE)
        services.clients.sns.meta.events.unregister("before-call", down)

        services.outbox.deliver(services.store.all(Notice))

        assert (len(world.take("notify")), list(services.store.all(Notice))) == (1, [])
