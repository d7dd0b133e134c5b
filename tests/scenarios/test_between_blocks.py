"""What a team that buys blocks week by week is told, and when. Each block here ends at 11:30."""

import re
from datetime import timedelta
from pathlib import Path

from holdover.decisions.handover import coverage
from holdover.decisions.handover.state import choosing

FOLDER = Path(__file__).parent / "hard_cases"
FORGOT, GAP, SMALLER = (
    str(FOLDER / f"{name}.yaml") for name in ("forgot-to-buy", "serving-gap", "smaller-block")
)
EXTEND = "aws ec2 purchase-capacity-block-extension"
EXTENSIONS_CLOSE = 30 * 60  # in `forgot-to-buy`


def told(played, kind):
    return [one for one in played.messages if one.kind == kind]


def bridged(scenario):
    scenario["holdover"]["groups"][0]["maxGap"] = "0s"


def test_a_forgotten_block_is_warned_of_at_once_and_paged_while_it_can_be_extended(rehearse):
    played = rehearse(FORGOT)
    first, (page,) = played.messages[0], told(played, "ladder-exhausted")
    assert (first.severity, first.at < 60) == ("warning", True)
    assert EXTEND in first.text
    assert re.search(r'purchase-capacity-block --.*"Key":"team","Value":"ml"', first.text)
    assert page.at <= EXTENSIONS_CLOSE - 10 * 60
    assert EXTEND in page.text
    assert f"close in {(EXTENSIONS_CLOSE - page.at) // 60} minutes" in page.text


def test_with_the_usual_timing_the_page_leaves_too_little_time(rehearse, monkeypatch):
    monkeypatch.setattr(coverage, "least_launch_time", lambda view: timedelta(0))
    (page,) = told(rehearse(FORGOT), "ladder-exhausted")
    assert page.at > EXTENSIONS_CLOSE - 10 * 60


def test_a_gap_is_a_warning_that_names_the_workload_the_times_and_the_cure(rehearse):
    played = rehearse(GAP, lambda scenario: scenario.update(lasts="92m"))
    for message in (*told(played, "readiness"), *told(played, "handover-started")):
        assert message.severity == "warning"
        assert re.search(
            r"vllm will be down from .*10:40.*11:00.* until about .*11:43", message.text
        )
        assert "`maxGap: 0s` bridges it with on-demand" in message.text
    assert played.score.workloads_down == 1
    assert f"{played.first('Cluster', 'is Ready on').at:%H:%M}" == "11:44"


def test_a_bridge_loses_no_replica_on_the_way_out_or_back(rehearse):
    score = rehearse(GAP, bridged).score
    assert (score.replica_minutes_lost, score.budgets_broken, score.pods_moved) == (0, 0, 8)
    assert score.nodes == {"capacity-block p5.48xlarge": 2}


def test_a_bridge_that_cannot_be_had_says_when_the_block_starts_and_then_that_all_is_back(rehearse):
    def with_no_on_demand(scenario):
        bridged(scenario)
        shortage = {"market": "on-demand", "instanceType": "p5.48xlarge"}
        scenario |= {"lasts": "92m", "happenings": [{"at": "0s", "limitCapacity": shortage}]}

    played = rehearse(GAP, with_no_on_demand)
    (page,), (end,) = told(played, "ladder-exhausted"), told(played, "handover-finished")
    assert "starts at 2030-03-04 11:30 UTC" in page.text
    assert not any("Find capacity" in one.text or "still 2" in one.text for one in played.messages)
    assert end.text.startswith("The group has recovered: it has its 2 nodes again.")


def test_a_smaller_block_runs_the_older_job_and_the_other_is_named(rehearse):
    played = rehearse(SMALLER)
    assert played.failures == []
    (report,), (waiting,) = told(played, "readiness"), told(played, "job-waiting")
    assert report.severity == "warning"
    assert "holds only 2 of its 4 nodes" in report.text
    assert "The successor is on-demand." in report.text
    assert "finetune-b" in waiting.title
    assert "finetune-a" in told(played, "job-running")[0].title
    assert "moved to block" in told(played, "handover-finished")[0].title


def test_without_that_last_resort_the_smaller_block_stays_empty(rehearse, monkeypatch):
    monkeypatch.setattr(choosing, "_smaller_room", lambda view, move: None)
    assert rehearse(SMALLER).score.figures["jobsRunning"] == 0
