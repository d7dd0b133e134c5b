"""What all the commands share: help, and one line for whatever is wrong with AWS."""

import json
import subprocess
import sys

import pytest
from botocore.awsrequest import AWSResponse
from typer.main import get_command

from holdover_cli import account
from holdover_cli.commands.rehearse import damage
from holdover_cli.deployment import find_deployment
from holdover_cli.main import app
from tests.support.estate import TABLE, holdover, leave_table, share_models, tag_table

COMMANDS = get_command(app).commands
NEEDING_A_STACK = [
    ["status"],
    ["pause"],
    ["resume"],
    ["restore", "a"],
    ["plan", "--reservation", "cr-1"],
    ["coverage"],
    ["report"],
]


def test_help_loads_neither_boto3_nor_the_cdk():
    script = (
        "import sys; from holdover_cli.main import app\n"
        f"for words in [[], *([name] for name in {list(COMMANDS)})]:\n"
        "    app([*words, '--help'], standalone_mode=False)\n"
        "heavy = {'boto3', 'botocore', 'aws_cdk', 'jsii', 'moto'} & set(sys.modules)\n"
        "sys.exit(', '.join(heavy) or 0)"
    )
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout.count("Usage:") == len(COMMANDS) + 1


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_and_json(name):
    options = {option for one in COMMANDS[name].params for option in one.opts}
    assert f"Example: holdover {name}" in COMMANDS[name].help
    assert "--json" in options
    assert ("--profile" in options) == ("--region" in options)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_names_its_value(name):
    options = [one for one in COMMANDS[name].params if one.param_type_name == "option"]
    assert [one.name for one in options if not (one.is_flag or one.metavar)] == []


@pytest.mark.parametrize(
    "command",
    [
        "check missing.yaml",
        "drain",
        "plan",
        "rbac --config missing.yaml",
        "rehearse missing",
        "rehearse --group gpu",
        "rehearse --logs missing/logs",
        "standby gpu",
    ],
)
def test_with_json_a_refusal_is_an_object_too(folder, command):
    result = holdover(*command.split(), "--json")
    assert (result.status, result.err) == (2, f"holdover: {result.json['error']}\n")


def test_a_rehearsal_without_holdover_lists_the_damage_and_still_fails_with_none():
    silence, killed = "notices[readiness] is 0, not 1", "podsKilled is 12, not 0"
    assert damage([killed, "nodesDrained is 0, not 3", silence]) == [killed]
    assert damage([silence]) == [silence]


@pytest.mark.parametrize("command", [["init"], *NEEDING_A_STACK], ids=lambda words: words[0])
def test_missing_credentials_get_one_line(folder, monkeypatch, command):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert "there are no AWS credentials" in holdover(*command).refusal
    result = holdover(*command, "--json")
    assert (result.status, result.err) == (2, f"holdover: {result.json['error']}\n")


def test_a_missing_region_or_profile_gets_one_line(monkeypatch):
    assert "(nobody) could not be found" in holdover("status", "--profile", "nobody").refusal
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    assert "give --region" in holdover("status").refusal


def test_an_expired_login_gets_one_line(folder, monkeypatch):
    stale = {
        "Version": 1,
        "AccessKeyId": "a",
        "SecretAccessKey": "b",
        "Expiration": "2020-01-01T00:00:00Z",
    }
    (folder / "stale.json").write_text(json.dumps(stale))
    (folder / "config").write_text(
        "[profile stale]\ncredential_process = cat stale.json\n"
        "[profile sso]\nsso_start_url = http://127.0.0.1:9\nsso_region = us-east-1\n"
        "sso_account_id = 123456789012\nsso_role_name = made-up\n"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(folder / "config"))
    for profile in ("stale", "sso"):
        assert "log in again" in holdover("status", "--profile", profile).refusal


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("ExpiredToken", "your AWS login has expired; log in again"),
        ("AccessDenied", "AWS denies you DescribeStacks: two lines"),
        ("InvalidClientTokenId", "AWS does not accept these credentials in this Region: two lines"),
    ],
)
def test_a_refusal_by_aws_gets_one_line(monkeypatch, code, line):
    share_models(monkeypatch)
    session = account.Session()
    reply = AWSResponse("", 403, {}, None), {"Error": {"Code": code, "Message": "two\nlines"}}
    session.events.register("before-call", lambda **_: reply)
    monkeypatch.setattr(account, "Session", lambda **_: session)
    assert holdover("status").refusal == f"holdover: {line}"


def test_no_stack_gets_one_line_that_names_the_region(aws, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    for command in NEEDING_A_STACK:
        assert "there is no stack named Holdover in eu-west-1" in holdover(*command).refusal


def test_in_a_users_own_stack_the_table_is_found_by_its_tag(aws):
    resources = {
        name.title(): {"Type": "AWS::DynamoDB::Table", "Properties": TABLE | {"TableName": name}}
        for name in ("orders", "records")
    }
    body = json.dumps({"Resources": resources})
    aws.client("cloudformation").create_stack(StackName="Platform", TemplateBody=body)
    tag_table(aws, "records", "Platform")
    leave_table(aws, "earlier", "Platform")
    assert find_deployment(aws.session(), "Platform").table == "records"
    assert "the sweep has not written" in holdover("status", "--stack", "Platform").refusal
