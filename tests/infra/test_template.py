import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from holdover.model import wiring
from holdover_blueprint import lambdas
from holdover_blueprint.event_rules import EVENT_PATTERNS

each_function = pytest.mark.parametrize("spec", lambdas.FUNCTIONS, ids=lambda spec: spec.name)


def test_cfn_lint_finds_nothing(assembly, own_assembly):
    templates = [assembly / "Holdover.template.json", own_assembly / "Platform.template.json"]
    linter = Path(sys.executable).with_name("cfn-lint")
    runs = [subprocess.Popen([linter, one], stdout=subprocess.PIPE, text=True) for one in templates]
    assert [(run.communicate()[0], run.returncode) for run in runs] == [("", 0)] * 2


@each_function
def test_a_function_is_told_where_everything_is(template, spec):
    function = template.function(spec.name)
    variables = function["Environment"]["Variables"]

    assert function["Timeout"] == spec.timeout.total_seconds()
    pinged = [template.id("Lambda::Function", name) for name in ("React", "Drain", "Handover")]
    assert wiring.Environment.read(variables) == wiring.Environment(
        table=template.id("DynamoDB::Table"),
        topic_arn=template.id("SNS::Topic"),
        drain_queue_url=template.id("SQS::Queue", "Drain"),
        handover_queue_url=template.id("SQS::Queue", "Handover"),
        notify_queue_url=template.id("SQS::Queue", "Notify"),
        dead_letter_queue_url=template.id("SQS::Queue", "DeadLetters"),
        stack="Holdover",
        version=version("holdover"),
        functions_to_ping=" ".join(pinged) if spec is lambdas.SWEEP else "",
    )


@each_function
def test_only_the_workers_may_loop(template, spec):
    expected = "Allow" if spec.name in ("drain", "handover") else None
    assert template.function(spec.name).get("RecursiveLoop") == expected


@each_function
def test_all_but_notify_join_the_given_network(template, spec):
    network = {
        "SubnetIds": ["subnet-0123456789abcdef0"],
        "SecurityGroupIds": ["sg-0123456789abcdef0"],
    }
    expected = None if spec is lambdas.NOTIFY else network
    assert template.function(spec.name).get("VpcConfig") == expected


@pytest.mark.parametrize("name", ["Drain", "Handover", "Notify"])
def test_a_queue_feeds_its_function_and_gives_up_into_the_dead_letters(template, name):
    queue = template.one("SQS::Queue", name)
    mapping = template.one("Lambda::EventSourceMapping", name)

    assert mapping["EventSourceArn"] == template.id("SQS::Queue", name)
    assert mapping["FunctionName"] == template.id("Lambda::Function", name)
    assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
    assert queue["VisibilityTimeout"] > template.function(name)["Timeout"]
    assert queue["RedrivePolicy"]["deadLetterTargetArn"] == template.id("SQS::Queue", "DeadLetters")


@pytest.mark.parametrize("name", EVENT_PATTERNS)
def test_a_rule_carries_its_pattern_unchanged_to_react(template, name):
    rule = template.one("Events::Rule", name)
    assert rule["EventPattern"] == EVENT_PATTERNS[name]
    assert [target["Arn"] for target in rule["Targets"]] == [
        template.id("Lambda::Function", "React")
    ]


def test_the_sweep_runs_each_minute_and_is_never_retried(template):
    rule = template.one("Events::Rule", "Schedule")
    assert rule["ScheduleExpression"] == "rate(1 minute)"
    assert rule["Targets"][0]["Arn"] == template.id("Lambda::Function", "Sweep")
    assert template.one("Lambda::EventInvokeConfig", "Sweep")["MaximumRetryAttempts"] == 0


def test_no_event_or_notice_is_dropped_without_a_dead_letter(template):
    rules = [rule for rule in template.all("Events::Rule").values() if "EventPattern" in rule]
    assert "DeadLetterConfig" not in template.function("sweep"), "the next sweep does its work"
    destinations = {
        *(target["DeadLetterConfig"]["Arn"] for rule in rules for target in rule["Targets"]),
        template.function("react")["DeadLetterConfig"]["TargetArn"],
        template.one("SNS::Subscription")["RedrivePolicy"]["deadLetterTargetArn"],
    }
    assert destinations == {template.id("SQS::Queue", "DeadLetters")}


def test_notify_gets_notices_in_their_envelope(template):
    subscription = template.one("SNS::Subscription")
    assert subscription["Endpoint"] == template.id("SQS::Queue", "Notify")
    assert subscription["RawMessageDelivery"] is False


def test_the_table_outlives_the_stack_and_forgets_expired_records(template):
    table = template.resources[template.id("DynamoDB::Table")]
    assert table["DeletionPolicy"] == "RetainExceptOnCreate", "but not a failed first deployment"
    assert table["UpdateReplacePolicy"] == "Retain"
    assert table["Properties"]["Tags"] == [{"Key": "holdover/stack", "Value": "Holdover"}]
    assert table["Properties"]["BillingMode"] == "PAY_PER_REQUEST"
    assert table["Properties"]["TimeToLiveSpecification"] == {
        "AttributeName": "expires",
        "Enabled": True,
    }


def test_each_role_that_reaches_clusters_has_an_entry_in_the_eks_cluster_only(template):
    assert list(template.all("EKS::AccessEntry").values()) == [
        {
            "ClusterName": "training",
            "PrincipalArn": template.function(name)["Role"],
            "Type": "STANDARD",
            "KubernetesGroups": ["holdover"],
        }
        for name in ("react", "sweep", "drain", "handover")
    ]
