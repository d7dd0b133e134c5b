"""`holdover doctor`, and the sweep's share of its probes, against the sandbox.

moto's Lambda only echoes, so `Lambda` below answers for that service and runs the real handlers.
"""

import json
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from importlib import import_module
from importlib.metadata import version
from io import BytesIO
from types import SimpleNamespace

import msgspec
import pytest
import typer
from typer.testing import CliRunner

from holdover.adapters.services import Services
from holdover.model import wiring
from holdover.model.config import Config
from holdover.model.pauses import Pause, Pauses
from holdover_blueprint import lambdas
from holdover_blueprint.rbac import NAME, access_objects
from holdover_cli import account
from holdover_cli.commands.doctor import doctor
from holdover_sandbox.aws import SimulatedAws
from holdover_sandbox.aws.simulated import new_session
from holdover_sandbox.clock import VirtualClock
from holdover_sandbox.deployment.functions import Context
from holdover_sandbox.deployment.table import create_table
from holdover_sandbox.loopback import Reply, serve_posts
from tests.support.bench import START

CLOSED_PORT = "127.0.0.1:9"
LADDER = {"cluster": "training", "maxFallbackNodes": 4, "fallback": [{"onDemand": {}}]}
GROUP = "autoScalingGroup gpu"

app = typer.Typer()
app.command()(doctor)


class Lambda:
    """The Lambda API, for the sessions that it is attached to."""

    def __init__(self, deployment):
        self._deployment = deployment
        self.unreserved, self.reserved, self.refusals, self.invoked = 1000, {}, {}, []

    def attach(self, session):
        session.events.register("before-parameter-build.lambda", self._keep)
        session.events.register("before-call.lambda", self._answer)
        return session

    def _keep(self, params, context, **_):
        context["asked"] = params

    def _answer(self, model, context, **_):
        name = context["asked"].get("FunctionName", "").removeprefix("fn-")
        if code := self.refusals.get((model.name, name)):
            return SimpleNamespace(status_code=400), {"Error": {"Code": code, "Message": code}}
        if model.name == "Invoke":
            reply = self._invoke(name, json.loads(context["asked"]["Payload"]))
        else:
            reply = {
                "AccountLimit": {"UnreservedConcurrentExecutions": self.unreserved},
                "ReservedConcurrentExecutions": self.reserved.get(name),
                "Handler": f"holdover.handlers.{name}.handler",
            }
        return SimpleNamespace(status_code=200), reply

    def _invoke(self, name, event):
        self.invoked.append((name, event))
        try:
            return {"Payload": BytesIO(json.dumps(self._deployment.invoke(name, event)).encode())}
        except TimeoutError as error:
            body = json.dumps({"errorMessage": str(error)}).encode()
            return {"FunctionError": "Unhandled", "Payload": BytesIO(body)}


class Deployment:
    """A stack with one EKS cluster, and the Spot group `gpu` of two nodes in it."""

    def __init__(self, aws, plane, clock):
        self.aws, self.plane, self.clock = aws, plane, clock
        self.functions, self.services = Lambda(self), {}
        aws.build.cluster("training", plane.url, plane.certificate_authority.encode())
        self.template = aws.build.launch_template("gpu", "p5.48xlarge", market="spot")
        aws.build.group("gpu", self.template, size=2)
        for number, instance in enumerate(aws.instances()):
            plane.cluster.add_node(f"node-{number}", instance_id=instance.id)

        sqs, table = aws.client("sqs"), create_table(aws, "holdover")
        queues = ("drain", "handover", "notify", "dead-letters")
        self.environment = wiring.Environment(
            table,
            aws.client("sns").create_topic(Name="holdover")["TopicArn"],
            *(sqs.create_queue(QueueName=f"holdover-{name}")["QueueUrl"] for name in queues),
            version=version("holdover"),
        )
        self.subscribe("holdover-notify")
        outputs = {
            f"{spec.name.title()}FunctionName": f"fn-{spec.name}" for spec in lambdas.FUNCTIONS
        }
        self.create_stack(outputs | {"TableName": table})

    def create_stack(self, outputs):
        template = {
            "Resources": {},
            "Outputs": {name: {"Value": value} for name, value in outputs.items()},
        }
        self.aws.client("cloudformation").create_stack(
            StackName="Holdover", TemplateBody=json.dumps(template)
        )

    def subscribe(self, queue):
        url = self.aws.client("sqs").create_queue(QueueName=queue)["QueueUrl"]
        arn = f"arn:aws:sqs:{self.aws.region}:{self.aws.account}:{queue}"
        sns = self.aws.client("sns")
        sns.subscribe(TopicArn=self.environment.topic_arn, Protocol="sqs", Endpoint=arn)
        return url

    def raise_alarm(self, name):
        cloudwatch = self.aws.client("cloudwatch")
        cloudwatch.put_metric_alarm(
            AlarmName=name,
            AlarmDescription="Read the queue.",
            EvaluationPeriods=1,
            ComparisonOperator="GreaterThanThreshold",
        )
        cloudwatch.set_alarm_state(AlarmName=name, StateValue="ALARM", StateReason="a test")

    def store_secret(self, name, value):
        self.aws.client("secretsmanager").create_secret(Name=name, SecretString=value)

    def deploy(self, *groups, sweep=True, **settings):
        document = {"mode": "act", "clusters": [{"name": "training"}], "groups": groups} | settings
        config = msgspec.convert(document, Config)
        self.services = {
            spec.name: Services(
                config=config,
                environment=self.environment,
                clock=self.clock,
                session=self.functions.attach(new_session()),
            )
            for spec in lambdas.FUNCTIONS
        }
        if sweep:
            self.sweep()

    def sweep(self, after=timedelta(0)):
        self.clock.advance_to(self.clock.now() + after)
        self.invoke("sweep", {"detail-type": "Scheduled Event"})

    def invoke(self, name, event):
        context = Context(name, self.clock.now() + timedelta(minutes=1), self.clock)
        return import_module(f"holdover.handlers.{name}").handle(
            event, context, self.services[name]
        )

    def grant(self, *, without=None):
        role = access_objects()[0]
        role["rules"] = [rule for rule in role["rules"] if rule["resources"] != [without]]
        cluster = self.plane.cluster
        cluster.request("PUT", cluster.path("ClusterRole", NAME, None), role)


class Report:
    def __init__(self, result):
        self.status, self.checks = result.exit_code, json.loads(result.stdout)["checks"]

    def having(self, status):
        return {(one["subject"], one["check"]) for one in self.checks if one["status"] == status}

    def one(self, check, status):
        (found,) = [one for one in self.checks if (one["check"], one["status"]) == (check, status)]
        return f"{found['detail']} -> {found['fix']}"


@pytest.fixture
def deployment(control_plane, monkeypatch):
    with closing(VirtualClock(START)) as clock, SimulatedAws(clock) as aws:
        deployment = Deployment(aws, control_plane, clock)
        deployment.grant()
        monkeypatch.setattr(
            account, "Session", lambda **_: deployment.functions.attach(new_session())
        )
        yield deployment
        deployment.grant()


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def examine(*arguments):
    result = run("--json", *arguments)
    # The functions run in this process, so their logs come before the report.
    report = Report(
        SimpleNamespace(exit_code=result.exit_code, stdout=result.stdout.splitlines()[-1])
    )
    assert all(one["fix"] for one in report.checks if one["status"] in ("failed", "warning"))
    assert report.status == bool(report.having("failed"))
    return report


def metrics(capsys):
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines() if '"_aws"' in line]
    return Counter(one["_aws"]["CloudWatchMetrics"][0]["Metrics"][0]["Name"] for one in lines)


def test_a_sound_deployment_passes_every_check_and_is_left_as_it_was(deployment):
    inbox, posts = deployment.subscribe("people"), []
    with serve_posts(lambda _, body: posts.append(body) or Reply(200, "ok")) as url:
        deployment.store_secret("slack", url)
        deployment.deploy(
            {"autoScalingGroup": "gpu", **LADDER}, notify={"slackWebhookSecret": "slack"}
        )
        report = examine()
        assert not posts
        assert "Messages" not in deployment.aws.client("sqs").receive_message(QueueUrl=inbox)
        tested = examine("--test-message")

    assert {one["status"] for one in report.checks + tested.checks} == {"ok"}
    assert report.having("ok") == {
        *(("stack", check) for check in ("version", "network", "sweep", "concurrency", "alarms")),
        *(("cluster training", check) for check in ("network", "token", "rights", "nodes")),
        ("cluster training", "other drainers"),
        *((GROUP, check) for check in ("group", "ladder", "zones", "vCPU quota", "dry run")),
        (GROUP, "scheduled actions"),
        ("messages", "Slack"),
        ("messages", "subscribers"),
    }
    (post,) = posts
    (mail,) = deployment.aws.client("sqs").receive_message(QueueUrl=inbox)["Messages"]
    assert b"test message" in post
    assert "test message" in mail["Body"]
    templates = deployment.aws.client("ec2").describe_launch_templates()["LaunchTemplates"]
    assert (len(templates), len(deployment.aws.instances())) == (1, 2)
    assert deployment.plane.audit.take_writes() == []


def test_each_fault_of_a_cluster_is_told_apart_with_its_fix(deployment):
    plane = deployment.plane
    kubeconfig = plane.holdover_kubeconfig.read_text()
    deployment.store_secret("down", kubeconfig.replace(plane.url, f"https://{CLOSED_PORT}"))
    # The authenticator takes tokens for `training` only.
    deployment.aws.build.cluster("no-entry", plane.url, plane.certificate_authority.encode())
    clusters = [
        {"name": "training", "managementKubeconfigSecret": "management"},
        {"name": "down", "kubeconfigSecret": "down"},
        {"name": "no-entry"},
        {"name": "no-secret", "kubeconfigSecret": "absent"},
    ]
    deployment.store_secret("management", kubeconfig)
    deployment.grant(without="pods/eviction")
    deployment.deploy(clusters=clusters)

    report = examine()

    assert report.having("failed") == {
        ("cluster training", "rights"),
        ("management cluster of training", "rights"),
        ("cluster down", "network"),
        ("cluster no-entry", "token"),
        ("cluster no-secret", "address"),
    }
    own, management = [one["detail"] for one in report.checks if one["check"] == "rights"]
    assert own == "may not create pods/eviction"
    assert "delete machines.cluster.x-k8s.io" in management
    assert "`network`" in report.one("network", "failed")
    assert "access entry" in report.one("token", "failed")
    assert "in the secret absent" in report.one("address", "failed")


def test_a_function_whose_role_alone_lost_its_entry_is_named(deployment):
    deployment.deploy()
    deployment.services["react"].clients.session._session.set_credentials("other", "made-up")

    assert examine().one("token", "failed").startswith("react: ")


def test_each_fault_of_a_ladder_is_told_apart_with_its_fix(deployment):
    aws = deployment.aws
    aws.cause.set_vcpu_quota("on-demand", "p5.48xlarge", 192)
    aws.build.scheduled_action("gpu", "nightly", START + timedelta(hours=9), desired=0)
    aws.build.group("elsewhere", deployment.template, size=0, zones=["us-east-1b"])
    rungs = [{"standby": "typo"}, {"standby": "elsewhere"}, {"onDemand": {}}]
    deployment.deploy(
        {"autoScalingGroup": "gpu", **LADDER, "fallback": rungs},
        {"autoScalingGroup": "[red]web-*", "cluster": "training"},
    )

    report = examine()

    assert report.having("failed") == {
        (GROUP, "standby"),
        (GROUP, "vCPU quota"),
        ("autoScalingGroup [red]web-*", "group"),
    }
    assert "room for 1 node, of 2 needed -> Ask for more" in report.one("vCPU quota", "failed")
    assert "holdover standby" in report.one("standby", "failed")
    assert "no subnet in us-east-1a" in report.one("standby", "warning")
    assert "delete-scheduled-action" in report.one("scheduled actions", "warning")
    text = run()
    assert text.exit_code == 1
    assert "autoScalingGroup [red]web-*\n  failed   group: no group matches" in text.stdout
    assert "Fix: Correct its name" in text.stdout


def test_a_dry_run_that_ec2_refuses_fails_and_none_is_tried_while_paused(deployment):
    deployment.deploy({"autoScalingGroup": "gpu", **LADDER})
    handover = deployment.services["handover"]
    refusal = {
        "Error": {"Code": "UnauthorizedOperation", "Message": "not authorized: iam:PassRole"}
    }
    handover.clients.ec2.meta.events.register(
        "before-call.ec2.RunInstances", lambda **_: (SimpleNamespace(status_code=403), refusal)
    )
    assert "PassRole -> If it is not authorized" in examine().one("dry run", "failed")

    handover.store.put(Pauses(everything=Pause(since=START)))
    report = examine()
    assert (GROUP, "dry run") in report.having("skipped")
    assert report.one("pause", "warning").endswith("holdover resume")


def test_two_other_drainers_in_one_cluster_are_a_warning(deployment):
    cluster = deployment.plane.cluster
    instance = deployment.aws.build.instance(deployment.template, "pool")
    cluster.add_node("pooled", instance_id=instance.id, labels={"karpenter.sh/nodepool": "pool"})
    cluster.add_node("foreign", instance_id="i-0123456789abcdef0")
    pod = cluster.add_pod("handler")
    pod["metadata"]["labels"]["app.kubernetes.io/name"] = "aws-node-termination-handler"
    cluster.create({**pod, "metadata": {"name": "nth", "labels": pod["metadata"]["labels"]}})
    deployment.deploy()

    report = examine()

    assert "Karpenter covers 1 node, Node Termination" in report.one("other drainers", "warning")
    assert report.one("nodes", "warning").startswith("3 of 4")


def test_faults_of_the_stack_itself_are_findings_and_hide_no_others(deployment, monkeypatch):
    with serve_posts(lambda *_: Reply(404, "no_service")) as url:
        deployment.store_secret("slack", url)
        deployment.deploy(sweep=False, notify={"slackWebhookSecret": "slack"})
        monkeypatch.setenv("AWS_ENDPOINT_URL_SQS", f"http://{CLOSED_PORT}")
        deployment.raise_alarm("Holdover-DeadLetters")
        deployment.raise_alarm("Holdover-staging-DeadLetters")
        functions = deployment.functions
        functions.unreserved, functions.reserved = 10, {"react": 0}
        functions.refusals["Invoke", "react"] = "TooManyRequestsException"
        invoke = deployment.invoke

        def time_out(name, event):
            if name == "drain":
                raise TimeoutError("Task timed out after 300.00 seconds")
            return invoke(name, event)

        deployment.invoke = time_out
        report = examine("--test-message")

    assert report.one("network", "failed").endswith("VPC endpoints for sqs.")
    assert "never finished" in report.one("sweep", "failed")
    assert report.one("concurrency", "failed").endswith("--function-name fn-react")
    assert "has 10 unreserved" in report.one("concurrency", "warning")
    assert "TooManyRequests" in report.one("react function", "failed")
    assert "timed out" in report.one("drain function", "failed")
    assert "404 no_service" in report.one("Slack", "failed")
    assert "alarms reach nobody -> aws sns subscribe" in report.one("subscribers", "warning")
    assert report.one("alarms", "warning") == "Holdover-DeadLetters is on -> Read the queue."
    assert url not in json.dumps(report.checks)
    assert ("cluster training", "rights") in report.having("ok")


def test_in_a_users_own_stack_the_functions_are_found_by_their_handlers(deployment, monkeypatch):
    from holdover_cli.deployment import Deployed
    from holdover_cli.doctor.functions import Functions

    resources = [
        {"ResourceType": "AWS::Lambda::Function", "PhysicalResourceId": f"fn-{name}"}
        for name in ("theirs", *(spec.name for spec in lambdas.FUNCTIONS))
    ]
    session = deployment.functions.attach(new_session())
    session.events.register(
        "before-call.cloudformation.ListStackResources",
        lambda **_: (SimpleNamespace(status_code=200), {"StackResourceSummaries": resources}),
    )

    found = Functions(Deployed(session, "Platform", "holdover", {})).names

    assert found == {spec: f"fn-{spec.name}" for spec in lambdas.FUNCTIONS}


def test_no_stack_or_no_right_to_invoke_is_one_line_and_exit_2(deployment):
    deployment.functions.refusals["Invoke", "sweep"] = "AccessDeniedException"
    for arguments, words in (((), "AWS denies you Invoke"), (("--stack=Other",), "no stack named")):
        result = run(*arguments)
        (line,) = result.stderr.splitlines()
        assert (result.exit_code, result.stdout) == (2, "")
        assert words in line


def test_the_sweep_reviews_its_rights_hourly_and_each_minute_while_any_is_missing(
    deployment, capsys
):
    deployment.deploy()
    deployment.grant(without="pods/eviction")
    deployment.sweep(after=timedelta(minutes=59))
    assert metrics(capsys)["ClustersLackingRights"] == 0

    deployment.sweep(after=timedelta(minutes=1))
    deployment.sweep(after=timedelta(minutes=1))
    assert metrics(capsys)["ClustersLackingRights"] == 2

    deployment.grant()
    deployment.sweep(after=timedelta(minutes=1))
    assert metrics(capsys) == {"Sweeps": 1, "UnreachableClusters": 1}


def test_in_a_vpc_the_sweep_pings_daily_and_a_ping_calls_nothing(deployment):
    names = ("react", "drain", "handover")
    deployment.deploy()
    assert deployment.functions.invoked == []

    to_ping = " ".join(f"fn-{name}" for name in names)
    deployment.environment = replace(deployment.environment, functions_to_ping=to_ping)
    deployment.deploy(sweep=False)
    calls = []
    for name in names:
        session = deployment.services[name].clients.session
        session.events.register("before-call", lambda model, **_: calls.append(model.name))
    for hours, pings in ((0, 1), (23, 1), (1, 2)):
        deployment.sweep(after=timedelta(hours=hours))
        assert Counter(name for name, _ in deployment.functions.invoked) == dict.fromkeys(
            names, pings
        )
    assert calls == []
