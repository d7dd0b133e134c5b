import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from holdover_cli.main import app
from tests.cli.check.checking import SAMPLES, sample, write

WRONG = sample("eksctl", "capacityReservationID", "capacityReservationId")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "my cluster.yaml", WRONG)
    write(tmp_path, "notes.yaml", "to do: []")


def check(*arguments):
    return CliRunner().invoke(app, ["check", *arguments], catch_exceptions=False)


def test_a_finding_is_shown_with_its_line_and_its_fix():
    result = check(".")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "my cluster.yaml:31:9: error[key-case] eksctl spells `capacityReservationId` differently, "
        "so it drops the setting without a word.",
        "    31 |         capacityReservationId: cr-0123456789abcdef0",
        "       |         ^^^^^^^^^^^^^^^^^^^^^",
        "       = Write `capacityReservationID`.",
        "",
        "notes.yaml: skipped: not a kind of file that is checked",
        "Checked 1 file and skipped 1: 1 error, 0 warnings. --fix would correct 1.",
    ]


def test_json_tells_checked_files_from_skipped_and_unreadable_ones(tmp_path):
    write(tmp_path, "torn.yaml", "a: [")
    result = json.loads(check(".", "--json").stdout)
    assert [
        (one["file"], one["line"], one["rule"], one["severity"]) for one in result["findings"]
    ] == [
        ("my cluster.yaml", 31, "key-case", "error"),
        ("torn.yaml", 2, "unreadable-file", "error"),
    ]
    assert (result["checked"], result["skipped"]) == (["my cluster.yaml"], ["notes.yaml"])


def test_sarif_places_a_result_relative_to_the_checkout(tmp_path):
    (run,) = json.loads(check(str(tmp_path), "--sarif").stdout)["runs"]
    (result,) = run["results"]
    assert result["ruleId"] in [rule["id"] for rule in run["tool"]["driver"]["rules"]]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20cluster.yaml"},
        "region": {"startLine": 31, "startColumn": 9},
    }


def test_fix_reports_what_it_did_and_what_is_left():
    result = check(".", "--fix", "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["findings"], len(report["fixed"])) == (0, [], 1)
    assert Path("my cluster.yaml").read_text() == sample("eksctl")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("cheap.yaml", 0),
        ("cheap.yaml --strict", 1),
        (". --ignore key-case", 0),
        (". --ignore key-cases", 2),
        (". missing.yaml", 2),
        (". --json --sarif", 2),
        ("", 2),
    ],
)
def test_the_exit_status(tmp_path, arguments, status):
    write(tmp_path, "cheap.yaml", sample("kops", "capacity-optimized", "lowest-price"))
    assert check(*arguments.split()).exit_code == status


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("holdover.yaml", sample("holdover", "holdover/slack", "https://hooks.example/T0/hush")),
        ("secret.yaml", "kind: Secret\npassword: hush: hush\n"),
        ("a.yaml", sample("kops", "capacity-optimized", r'"\e[2J"')),
    ],
)
def test_neither_secrets_nor_escapes_are_printed(tmp_path, name, text):
    result = CliRunner().invoke(app, ["check", str(write(tmp_path, name, text))], color=True)
    assert result.exit_code == 1
    assert "hush" not in result.stdout
    assert "\x1b[2J" not in result.stdout


def test_the_hook_runs_without_aws_libraries():
    (hook,) = yaml.safe_load((SAMPLES.parents[3] / ".pre-commit-hooks.yaml").read_text())
    program, *arguments = shlex.split(hook["entry"])
    script = Path(sys.executable).with_name(program)
    command = [sys.executable, "-X", "importtime", script, *arguments, *SAMPLES.iterdir()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "Checked 7 files" in done.stdout
    assert imported & {"yaml", "boto3", "botocore", "aws_cdk", "moto"} == {"yaml"}


def test_a_rung_without_its_braces_is_one_error_that_asks_for_them(tmp_path):
    group = "- {autoScalingGroup: g, cluster: c, maxFallbackNodes: 1, fallback: [onDemand]}"
    write(tmp_path, "holdover.yaml", f"mode: observe\nclusters: [{{name: c}}]\ngroups:\n{group}")

    result = check("holdover.yaml")

    assert result.stdout.count("error[") == 1
    assert "Add `: {}`" in result.stdout


def test_a_config_can_come_through_a_pipe():
    command = [Path(sys.executable).with_name("holdover"), "check", "/dev/stdin"]
    done = subprocess.run(
        command, input=sample("holdover"), capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stdout) == (0, "Checked 1 file: 0 errors, 0 warnings.\n")
