import json
import time
from datetime import datetime

import pytest

from holdover_cli.plan.questions import read_questions
from holdover_sandbox.aws import Mixed
from tests.support.account import SAMPLES, sample
from tests.support.bench import START, at
from tests.support.estate import LADDER, TYPE, holdover

DAY = 86400


def seconds(text):
    return (datetime.fromisoformat(text) - START).total_seconds()


def when(part, words):
    return next(seconds(step["at"]) for step in part["steps"] if words in step["what"])


def plan_event(folder, event, *more):
    (folder / "event.json").write_text(json.dumps(event))
    return holdover("plan", "event.json", *more)


def test_a_blocks_end_is_planned_before_any_deployment_and_nothing_changes(estate):
    # Two hours ahead, the worker's own observation would make a template for its dry run.
    config = LADDER | {"maxFallbackTime": "12h"}
    config["fallback"] = [{"reservation": {"tags": {"team": "none"}}}, {"onDemand": {}}]
    block = estate.add_block_group("a", "b", starts_moving=1800, config=config)
    estate.add_stuck_pod("db", "a")
    estate.start_pods()
    estate.write_config()
    estate.plane.audit.take_writes()

    result = holdover("plan", "--reservation", block, "--json")
    (part,) = result.json["parts"]
    assert result.status == 0
    # It is uncovered, so it launches a quarter of an hour before extensions close.
    assert (when(part, "desired 4"), when(part, "Cordon and drain 2")) == (900, 3000)
    assert (seconds(part["deadline"]), part["nodes"]) == (3600, ["a", "b"])
    assert [(one["before"], one["after"]) for one in part["templateDiff"]] == [
        (block, None),
        ("capacity-block", None),
    ]
    assert any("default/db" in line and "budget" in line.lower() for line in part["podsInTheWay"])
    assert part["notes"] == ["Not a reservation: no other has those tags."]
    hours = part["nodeHours"]
    assert (hours["overlap"], hours["perDay"], hours["limit"]) == (1.5, 48, 24)

    text = holdover("plan", "--reservation", block).out
    assert "- InstanceMarketOptions.MarketType: capacity-block" in text
    assert "UserData" not in text
    assert all(call.startswith(("Describe", "Get", "List")) for call in estate.command_calls)
    assert estate.plane.audit.take_writes() == []


def test_the_deployed_handover_takes_the_steps_that_were_planned(estate):
    block = estate.add_block_group("a", starts_moving=60)
    estate.deploy()
    plan = holdover("plan", "--reservation", block, "--json").json
    estate.run(70)
    (handover,) = holdover("status", "--json").json["handovers"]
    taken = [entry["text"] for entry in handover["history"]]
    steps = plan["parts"][0]["steps"]
    planned = [f"{one['what']}: {one['why']}" for one in steps if seconds(one["at"]) == 60]
    assert plan["config"] == "the deployed config"
    assert len(planned) >= 4
    assert set(planned) <= set(taken)


def test_nodes_that_nothing_would_replace_are_trouble(estate):
    unlisted = estate.add_block_group("a", starts_moving=DAY, config=None)
    nowhere = LADDER | {"fallback": [{"standby": "missing"}]}
    stranded = estate.add_block_group("b", starts_moving=DAY, name="other", config=nowhere)
    estate.write_config()
    for block, words in ((unlisted, "nothing replaces them"), (stranded, "No rung")):
        result = holdover("plan", "--reservation", block, "--json")
        (part,) = result.json["parts"]
        assert result.status == 1
        assert words in part["trouble"][0]
        assert when(part, "Cordon") == DAY + 1200


def test_a_spot_warning_is_planned_as_if_it_came_now(estate, folder):
    estate.add_group("web", "a")
    estate.add_stuck_pod("db", "a")
    estate.start_pods()
    estate.write_config(mode="observe")
    event = sample("spot-interruption-warning", estate.ids["a"])
    (part,) = plan_event(folder, event, "--json").json["parts"]
    assert (when(part, "evict 1 pod"), when(part, "Delete"), seconds(part["deadline"])) == (
        0,
        84,
        120,
    )
    assert "only reports" in plan_event(folder, event).out
    assert (
        "is no node of a listed cluster"
        in plan_event(folder, sample("spot-interruption-warning")).out
    )


def test_a_cancelled_reservation_redirects_launches_and_drains_nothing(estate, folder):
    reservation = estate.aws.build.reservation(TYPE, 1)
    estate.add_group("web", "a", market=None, reservation=reservation, config=LADDER)
    estate.write_config()
    event = sample("reservation-cancelled", **{"capacity-reservation-id": reservation})
    (part,) = plan_event(folder, event, "--json").json["parts"]
    assert when(part, "launches go to on-demand") == 0
    assert not any("drain" in step["what"] for step in part["steps"])
    assert "no cr-0123 in us-east-1" in holdover("plan", "--reservation", "cr-0123").refusal


def test_a_failed_spot_launch_raises_the_on_demand_base(estate, folder):
    build = estate.aws.build
    template = build.launch_template("web", TYPE)
    build.group("gpu-workers", template, size=0, max_size=4, mixed=Mixed(instance_types=(TYPE,)))
    estate.write_config(groups=[{"autoScalingGroup": "gpu-*", "cluster": "training", **LADDER}])
    (part,) = plan_event(folder, sample("asg-launch-unsuccessful"), "--json").json["parts"]
    assert when(part, "on-demand base 1") == 0


def test_a_node_groups_template_swap_is_said_to_recycle_every_node(estate, folder):
    reservation = estate.aws.build.reservation(TYPE, 1)
    estate.aws.nodegroups.create(
        "training", "web", TYPE, size=1, reservation=reservation, template_id="lt-0a"
    )
    estate.join_new_nodes()
    entry = {"nodegroup": "web", "cluster": "training", "recycleNodes": True, **LADDER}
    estate.write_config(groups=[entry], permissions={"launchTemplates": ["lt-0a"]})
    text = holdover("plan", "--reservation", reservation).out
    assert "EKS recycles every node. The group has 1 node now." in text
    assert f"CapacityReservationId: {reservation}" in text


def test_a_cluster_out_of_reach_still_gives_the_timeline_and_says_what_is_missing(estate):
    block = estate.add_block_group("a", starts_moving=DAY)
    estate.plane.eks.cluster_name = "another"  # so the token is refused
    time.sleep(1)  # a token from the same second as the last test's is in the server's cache
    estate.write_config()
    result = holdover("plan", "--reservation", block, "--json")
    assert result.status == 1
    assert result.json["unknown"][0].startswith("The nodes and pods of training")
    assert when(result.json["parts"][0], "Cordon") == DAY + 1200


def test_each_kind_of_event_gets_an_answer(estate, folder):
    estate.add_group("gpu-workers", "a", config=LADDER)
    estate.aws.build.reservation(TYPE, 1, end=at(DAY), reservation_id="cr-0a1b2c3d4e5f67890")
    estate.write_config()
    answers = {
        "rebalance-recommendation": "Tell people about 1 node, and evict nothing",
        "health-instance-retirement-scheduled": "AWS has scheduled maintenance",
        "health-instance-retirement-closed": "calls off any maintenance drain",
        "capacity-block-delivered": "changes nothing for any listed group",
    }
    for name, words in answers.items():
        assert words in plan_event(folder, sample(name, estate.ids["a"])).out
    running = sample("instance-state-change", state="running")
    assert "does not act on this 'EC2 Instance State-change" in plan_event(folder, running).out


def test_an_event_pasted_from_a_web_page_into_notepad_reads_the_same(folder):
    clean, pasted = SAMPLES / "spot-interruption-warning.json", folder / "pasted.json"
    pasted.write_text(clean.read_text().replace(" ", "\xa0"), encoding="utf-16", newline="\r\n")
    assert read_questions(pasted) == read_questions(clean)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b'{"detail-type": "x",\n}', "event.json:2: is not one JSON event"),
        (b"[]", "is not an EventBridge event"),
        (b'{"detail-type": "\xe9"}', "save it as UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b" " * 2_000_000, "limit of 1 MiB"),
    ],
    ids=range(5),
)
def test_a_bad_event_file_is_refused_with_its_cause(folder, content, problem):
    (folder / "event.json").write_bytes(content)
    assert problem in holdover("plan", "event.json").refusal


def test_it_takes_an_event_or_a_reservation_and_not_both():
    assert "either" in holdover("plan").refusal
    assert "either" in holdover("plan", "event.json", "--reservation", "cr-1").refusal
