"""A ClusterQueue's hold, when a person steps in while the gang waits for nodes."""

import pytest
from msgspec import structs

from holdover_sandbox.rehearsal import library
from tests.rules.stage import Stage
from tests.scenarios.aftermath import path_of


@pytest.fixture
def staged(control_plane):
    """No replacement can be had, so the job stays suspended and its queue held."""
    stage = Stage(library.load(library.find(path_of("kueue"))), control_plane)
    stage.at_the_start(lambda: stage.around.aws.cause.limit_pool("on-demand", "p5.48xlarge"))
    return stage


def unlist(stage):
    stage.console.deploy(structs.replace(stage.console.config, groups=()), "drops the group")


def restore(stage):
    stage.around.aws.client("autoscaling").update_auto_scaling_group(
        AutoScalingGroupName="gpu-block",
        LaunchTemplate={
            "LaunchTemplateId": stage.around.aws.build.launch_template("new", "p5.48xlarge")
        },
    )
    stage.console.restore("gpu-block")


@pytest.mark.parametrize("step_in", [unlist, restore, None])
def test_the_hold_goes_with_a_group_that_is_unlisted_or_restored_and_otherwise_stays(
    staged, step_in
):
    if step_in:
        staged.when(
            lambda: staged.notices("job-suspended"), lambda: step_in(staged), seconds_later=90
        )
    figures = staged.play().score.figures

    assert staged.console.failures == []
    assert figures["queuesLeftHeld"] == (0 if step_in else 1)
    assert figures["placesLost"] == (step_in is unlist)
