"""An upgrade from the first release replaces nothing that holds state.

`released.json` has those resources, and the outputs, as `fcf84b5` synthesized them.
"""

import json
from pathlib import Path

import pytest

from holdover_cdk import package
from holdover_yaml.config import load_config
from tests.infra.cdk_cli import CONFIG
from tests.infra.template import Template

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())


@pytest.fixture(scope="module")
def packaged():
    return json.loads(package.template(load_config(CONFIG), "Holdover", "arm64", dashboard=False))


@pytest.fixture(scope="module")
def by_cdk(assembly):
    return json.loads((assembly / "Holdover.template.json").read_text())


@pytest.mark.parametrize("route", ["by_cdk", "packaged"])
def test_the_table_the_queues_and_the_topic_keep_their_ids_and_every_property(request, route):
    today = request.getfixturevalue(route)
    assert len(RELEASED["Resources"]) == 6
    for name, resource in RELEASED["Resources"].items():
        for key in ("Type", "Properties", "UpdateReplacePolicy"):
            assert today["Resources"][name].get(key) == resource.get(key)
    assert today["Outputs"].items() >= RELEASED["Outputs"].items()


@pytest.mark.parametrize("route", ["by_cdk", "packaged"])
def test_the_drain_worker_is_upgraded_before_react_can_send_it_a_new_kind_of_message(
    request, route
):
    today = Template(request.getfixturevalue(route))
    react, drain = (today.id("Lambda::Function", name) for name in ("React", "Drain"))
    assert drain in today.resources[react]["DependsOn"]


def test_a_package_has_the_same_resources_and_needs_no_bootstrap(packaged, by_cdk):
    assert packaged["Resources"].keys() == by_cdk["Resources"].keys()
    assert packaged["Parameters"].keys() == {"AssetBucket", "AssetKey"}
    assert "cdk-hnb659fds" not in json.dumps(packaged)
