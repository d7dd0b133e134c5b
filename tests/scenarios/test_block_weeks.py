"""`block-weeks`, with `coverage` and `report` run against it as a person would."""

import csv
import io
import json
import re
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest
import yaml

from holdover_cli import deployment
from holdover_sandbox.aws.api.prices import on_demand_price
from holdover_sandbox.rehearsal import library
from tests.rules.facts import group_of
from tests.rules.stage import Stage
from tests.scenarios.conftest import SEED
from tests.support.estate import holdover, share_models

PATH = library.find("block-weeks")
HOUR = timedelta(hours=1)


@pytest.fixture
def staged(control_plane, monkeypatch, tmp_path):
    stage = Stage(library.load(PATH), control_plane)

    def give_the_commands_a_stack():
        template = {"Resources": {}, "Outputs": {"TableName": {"Value": "holdover"}}}
        stacks = stage.around.aws.client("cloudformation")
        stacks.create_stack(StackName="Holdover", TemplateBody=json.dumps(template))
        monkeypatch.setattr(deployment, "SystemClock", lambda: stage.around.clock)

    share_models(monkeypatch)
    monkeypatch.chdir(tmp_path)
    stage.at_the_start(give_the_commands_a_stack)
    return stage


def hours_counted_by_the_sandbox(stage, end):
    """By block, and by fallback instance type."""
    hours = Counter()
    for one in stage.instances:
        start = max(one.launched_at, stage.around.start)
        hours[one.reservation or one.type] += (min(one.ended_at or end, end) - start) / HOUR
    return hours


def test_three_weeks_of_blocks(staged):
    ran, last = {}, staged.scenario.lasts // timedelta(minutes=1)

    def run_at(minute, *words):
        staged.at(minute * 60, lambda: ran.setdefault((minute, *words), holdover(*words)))

    for minute in (2, 165, 255):
        run_at(minute, "coverage", "--json")
    run_at(255, "coverage", "--days", "3")
    for form in ("--json", "--csv"):
        run_at(last, "report", form)
    run_at(last, "report")
    staged.play(SEED)
    print(ran[255, "coverage", "--days", "3"].out, ran[last, "report"].out)

    assert staged.failures == []
    assert {group_of(one) for one in staged.launched(market="on-demand")} == {
        "train",
        "serve-on-demand",
    }
    (left_out,) = staged.notices("job-waiting")
    assert "Job default/tune" in left_out.text
    assert len(staged.notices("ladder-exhausted")) == 1

    def coverage(minute, name):
        result = ran[minute, "coverage", "--json"]
        return next(one for one in result.json["groups"] if one["group"] == name)

    ids = staged.around.reservation_ids
    first, second = coverage(2, "train")["blocks"]
    assert (first["uncovered"], first["followedBy"]) == (False, f"block {ids['train-2']}")
    assert (second["uncovered"], second["followedBy"]) == (True, "on-demand")
    assert coverage(2, "train")["gaps"][0] == {
        "start": first["nodesGoAt"],
        "end": second["start"],
        "nodes": 0,
    }
    assert coverage(165, "train")["blocks"][-1]["state"] == "payment-pending"
    assert [one["nodes"] for one in coverage(255, "train")["shortfalls"]] == [2]
    assert coverage(255, "serve-week-1")["blocks"] == []
    next_weeks = coverage(255, "serve-week-4")
    (own,), (gap,) = next_weeks["blocks"], next_weeks["gaps"]
    assert gap["start"] == own["nodesGoAt"]
    drawn = ran[255, "coverage", "--days", "3"]
    assert drawn.status == 1
    assert re.search(r"nodes in blocks +#?!+-+\n", drawn.out)

    report = ran[last, "report", "--json"].json
    counted = hours_counted_by_the_sandbox(staged, staged.around.start + staged.scenario.lasts)
    reported = Counter({one["block"]: one["occupied"] for one in report["blocks"]})
    for one in report["fallbacks"]:
        reported[one["instanceType"]] += one["nodeHours"]
        price = on_demand_price(one["instanceType"])
        assert one["cost"] == pytest.approx(one["nodeHours"] * price, rel=0.01)
    print({key: (reported[key], round(hours, 2)) for key, hours in counted.items()})
    for is_block in (True, False):
        ours, theirs = (
            sum(hours for key, hours in one.items() if key.startswith("cr-") == is_block)
            for one in (reported, counted)
        )
        assert ours == pytest.approx(theirs, rel=0.02)
    # These blocks last an hour or two, so one reading's delay is more than 2% of some of them.
    assert reported == pytest.approx(counted, abs=4 * 2 / 60)
    second = next(one for one in report["blocks"] if one["block"] == ids["train-2"])
    assert second["paid"] == pytest.approx(4 * 130 / 60, abs=0.01)
    assert second["paid"] == pytest.approx(second["occupied"] + second["idle"])
    rows = list(csv.DictReader(io.StringIO(ran[last, "report", "--csv"].out)))
    assert len(rows) == len(report["blocks"]) + len(report["fallbacks"])


def test_it_fails_without_holdover(rehearse):
    score = rehearse("block-weeks", with_holdover=False).score
    assert (score.figures["jobsFailed"], score.workloads_down) == (2, 1)


def test_the_manual_shows_the_entries_that_are_played():
    page = (Path(__file__).parents[2] / "docs" / "blocks.md").read_text()
    shown = [yaml.safe_load(text) for text in re.findall(r"```yaml\n(.*?)```", page, re.S)]
    played = yaml.safe_load(PATH.read_text())["holdover"]["groups"]
    assert [entry for one in shown for entry in one["groups"]] == played
