"""`holdover resume`: ends a pause."""

from typing import Annotated

import typer

from holdover_cli.options import DEFAULT_STACK, AsJson, Profile, Region, StackName


def resume(
    group: Annotated[
        str | None, typer.Option(metavar="NAME", help="End this group's own pause.")
    ] = None,
    as_json: AsJson = False,
    stack: StackName = DEFAULT_STACK,
    profile: Profile = None,
    region: Region = None,
) -> None:
    """End a pause. Drains and handovers that are due carry on at once.

    Example: holdover resume --profile production
    """
    from holdover.decisions.notices.wording import resume_command
    from holdover.workflows import pausing
    from holdover_cli.account import aws_session
    from holdover_cli.deployment import find_deployment
    from holdover_cli.output import show
    from holdover_cli.pause_scope import listed_group, one_named

    with aws_session(profile, region, as_json) as session:
        services, scope = find_deployment(session, stack).services(), None
        if group is not None:  # which may have been deleted since it was paused
            scope = one_named(group, services.pauses_in_force().groups)
            scope = scope or listed_group(services, group)
        changed, left = pausing.resume(services, scope), services.pauses_in_force()
    mode = services.deployed_config.mode
    lines = [f"{'Resumed' if changed else 'It was not paused'}. Holdover is in {mode} mode."]
    lines += [f"Still paused, until: {resume_command(key)}" for key in left.by_scope]
    show({"paused": bool(left.everything), "changed": changed, "mode": mode}, lines, as_json)
