"""The real `cdk deploy`, against plain moto.

moto reports success for what it skips (access entries, subscriptions, queue and topic policies)
and even for what fails, so these tests look for the resources themselves.
"""

from collections import Counter
from functools import partial

import boto3
import pytest

from holdover.model import wiring
from holdover_blueprint import lambdas
from holdover_blueprint.event_rules import EVENT_PATTERNS
from tests.infra.cdk_cli import cdk
from tests.infra.moto_server import plain_moto


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    with plain_moto(tmp_path_factory.mktemp("moto")) as url:
        yield url


@pytest.fixture(scope="module")
def client(assembly, endpoint, tmp_path_factory):
    """Makes boto3 clients of the account, once the stack is deployed."""
    home = tmp_path_factory.mktemp("home")
    variables = {"AWS_ENDPOINT_URL": endpoint, "CDK_S3_FORCE_PATH_STYLE": "1"}
    cdk("bootstrap", f"--app={assembly}", home=home, **variables)
    cdk("deploy", f"--app={assembly}", "--require-approval=never", home=home, **variables)
    return partial(boto3.client, endpoint_url=endpoint)


@pytest.fixture(scope="module")
def functions(client):
    by_handler = {each["Handler"]: each for each in client("lambda").list_functions()["Functions"]}
    return {spec: by_handler[f"{spec.module}.handler"] for spec in lambdas.FUNCTIONS}


@pytest.mark.parametrize("spec", lambdas.FUNCTIONS, ids=lambda spec: spec.name)
def test_a_function_exists_with_its_code_and_policy(client, functions, spec):
    role = functions[spec]["Role"].rpartition("/")[2]
    assert functions[spec]["CodeSize"] > 1_000_000
    assert client("iam").list_role_policies(RoleName=role)["PolicyNames"]


def test_the_queues_exist_and_feed_their_functions(client, functions):
    mappings = client("lambda").list_event_source_mappings()["EventSourceMappings"]
    fed = {function["FunctionArn"] for spec, function in functions.items() if spec.queue}

    assert {mapping["FunctionArn"] for mapping in mappings} == fed
    assert len(client("sqs").list_queues()["QueueUrls"]) == len(fed) + 1  # and the dead letters


def test_the_table_and_the_topic_that_the_functions_are_told_of_exist(client, functions):
    told = wiring.Environment.read(functions[lambdas.REACT]["Environment"]["Variables"])
    table = client("dynamodb").describe_table(TableName=told.table)["Table"]

    assert [key["AttributeName"] for key in table["KeySchema"]] == ["pk", "sk"]
    assert client("sns").list_topics()["Topics"] == [{"TopicArn": told.topic_arn}]


def test_the_rules_exist_with_their_targets(client, functions):
    events = client("events")
    targets = Counter(
        target["Arn"]
        for rule in events.list_rules()["Rules"]
        for target in events.list_targets_by_rule(Rule=rule["Name"])["Targets"]
    )
    assert targets == {
        functions[lambdas.REACT]["FunctionArn"]: len(EVENT_PATTERNS),
        functions[lambdas.SWEEP]["FunctionArn"]: 1,
        next(arn for arn in targets if "Notify" in arn and ":sqs:" in arn): 1,
    }
