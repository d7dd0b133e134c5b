"""`pause` and `resume`, against the real handlers."""

from pathlib import Path

from tests.support.estate import holdover


def test_a_pause_stops_a_drain_under_way_and_resume_finishes_it(estate):
    estate.add_group("web", "a")
    estate.add_stuck_pod("db", "a")
    estate.deploy()
    estate.send("spot-interruption-warning", "a")
    estate.run(5)
    assert estate.is_cordoned("a")

    paused = holdover("pause", "--reason", "Looking into\nit", "--json").json
    assert [(one["cause"], one["nodes"]) for one in paused["exposed"]] == [
        ("spot-interruption", ["a"])
    ]
    estate.run(100)  # past the moment at which the pod would have been deleted
    assert "deletionTimestamp" not in estate.admin.get("Pod", "db")["metadata"]
    assert "UTC: Looking into it" in holdover("status").out

    assert holdover("resume", "--json").json["changed"]
    estate.run(110)
    assert "db" in estate.stopped()


def test_a_pause_holds_back_a_handover_and_a_cordon_and_resume_carries_on(estate):
    estate.add_block_group("a", starts_moving=30)
    estate.add_group("web", "spot")
    estate.deploy()
    text = holdover("pause").out
    assert "1 node of gpu in training" in text
    assert "Resume by 2030-03-04 09:00:30 UTC" in text
    assert holdover("pause").out.startswith("Already paused")

    estate.plane.audit.take_writes()
    estate.send("spot-interruption-warning", "spot")
    estate.run(65)
    assert (estate.template_of("gpu"), estate.group("gpu")["DesiredCapacity"]) == ("gpu", 1)
    assert estate.plane.audit.take_writes() == []

    assert holdover("resume").out == "Resumed. Holdover is in act mode.\n"
    estate.run(70)
    assert estate.template_of("gpu").startswith("holdover-gpu-on-demand")
    assert estate.group("gpu")["DesiredCapacity"] == 2
    assert estate.is_cordoned("spot")
    assert holdover("resume", "--json").json == {"paused": False, "changed": False, "mode": "act"}


def test_one_groups_pause_leaves_the_others_at_work_and_ends_on_time(estate):
    estate.add_group("web", "a", config={})
    estate.add_group("api", "b", config={})
    estate.deploy()
    assert "did you mean `web`" in holdover("pause", "--group", "wbe").refusal
    assert "--for" in holdover("pause", "--for", "soon").refusal
    assert holdover("pause", "--group", "web", "--for", "40s", "--json").json["group"] == "web"
    for node in "ab":
        estate.send("spot-interruption-warning", node)
    estate.run(5)
    assert (estate.is_cordoned("a"), estate.is_cordoned("b")) == (False, True)
    status = holdover("status", "--json").json
    assert (status["paused"], [one["group"] for one in status["pausedGroups"]]) == (None, ["web"])
    assert any("marks on 1 node: b" in line for line in status["changesLeftByRemoval"])
    estate.run(70)
    assert estate.is_cordoned("a")
    assert not holdover("resume", "--group", "web", "--json").json["changed"]


def test_a_command_is_refused_where_the_config_is_for_another_place(estate):
    estate.add_group("web", "a")
    estate.deploy()
    for line, words in (
        ("account: '111122223333'", "not 123456789012"),
        ("region: eu-west-1", "not us-east-1"),
    ):
        Path("holdover.yaml").write_text(f"{line}\nmode: a mistake\n")
        assert words in holdover("pause").refusal
    Path("holdover.yaml").write_text("account: 123456789012\nregion: us-east-1\n")
    assert holdover("pause", "--json").json["changed"]
