"""One incident for an exhausted ladder, resolved when the nodes come."""

from holdover.decisions.handover.notices import endings


def with_capacity_coming_back(scenario):
    scenario["holdover"]["notify"]["pagerDutySecret"] = "holdover/pagerduty"
    room = {"market": "spot", "instanceType": "p5.48xlarge", "available": 4}
    scenario["happenings"].append({"at": "8m", "limitCapacity": room})
    scenario["expect"] = {"figures": {"incidents": 1, "incidentsOpen": 0}}


def test_an_exhausted_ladder_is_one_incident_that_ends_when_the_nodes_come(rehearse):
    played = rehearse("ladder-exhausted", with_capacity_coming_back)
    assert played.failures == []
    assert played.score.nodes == {"spot p5.48xlarge": 2}
    (page,) = (one for one in played.messages if one.severity == "critical")
    assert "At risk: default/inference." in page.text


def test_it_stays_open_if_the_end_is_not_told(rehearse, monkeypatch):
    monkeypatch.setattr(endings, "over", lambda view, has_steps: [])
    played = rehearse("ladder-exhausted", with_capacity_coming_back)
    assert played.score.figures["incidentsOpen"] == 1
