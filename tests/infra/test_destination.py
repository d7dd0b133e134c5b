"""The config's `account` and `region` stop a deployment that points elsewhere."""

import json

import pytest
from aws_cdk import Environment
from msgspec.structs import replace

from holdover_cdk import HoldoverStack, package
from tests.infra.own_app import CONFIG, new_app

HELD = replace(CONFIG, account="111122223333", region="us-east-2")


@pytest.mark.parametrize("place", [("444455556666", "us-east-2"), ("111122223333", "us-east-1")])
def test_a_stack_for_another_place_is_not_synthesized(place):
    with pytest.raises(ValueError, match="and this deploys to"):
        HoldoverStack(
            new_app(), "A", config=HELD, env=Environment(account=place[0], region=place[1])
        )


def test_a_template_that_could_go_anywhere_has_cloudformation_refuse():
    rules = json.loads(package.template(HELD, "A", "arm64", dashboard=False))["Rules"].values()
    assert [one["Assertions"][0]["Assert"]["Fn::Equals"] for one in rules] == [
        [{"Ref": "AWS::AccountId"}, "111122223333"],
        [{"Ref": "AWS::Region"}, "us-east-2"],
    ]
