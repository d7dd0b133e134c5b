"""`holdover pause`: stops all changes."""

from typing import Annotated

import typer

from holdover_cli.options import DEFAULT_STACK, AsJson, Profile, Region, StackName, refuse

_LONGEST_REASON = 500


def pause(
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="For `status`, and the message to your team.")
    ] = "",
    group: Annotated[
        str | None, typer.Option(metavar="NAME", help="Pause only this group.")
    ] = None,
    duration: Annotated[
        str | None, typer.Option("--for", metavar="DURATION", help="Resume after this, as in 2h.")
    ] = None,
    as_json: AsJson = False,
    stack: StackName = DEFAULT_STACK,
    profile: Profile = None,
    region: Region = None,
) -> None:
    """Stop all changes, with no redeployment, and list the deadlines that this leaves exposed.

    Example: holdover pause --for 2h --reason "Upgrading the cluster"
    """
    from holdover.model.duration import parse_duration
    from holdover.workflows import pausing
    from holdover_cli.account import UnusableError, aws_session
    from holdover_cli.deployment import find_deployment
    from holdover_cli.output import show
    from holdover_cli.pause_scope import listed_group
    from holdover_cli.status.exposure import read_exposure

    if len(reason) > _LONGEST_REASON:
        refuse(f"--reason takes at most {_LONGEST_REASON} characters", as_json)
    try:
        lasts = None if duration is None else parse_duration(duration)
    except ValueError as error:
        refuse(f"--for: {error}", as_json)
    if lasts is not None and not lasts:
        refuse("--for must be more than 0s", as_json)
    with aws_session(profile, region, as_json) as session:
        services = find_deployment(session, stack).services()
        if (lasts or group is not None) and not services.environment.version:
            raise UnusableError("the deployed release knows neither --group nor --for; upgrade it")
        scope = None if group is None else listed_group(services, group)
        changed = pausing.pause(services, " ".join(reason.split()), scope, lasts)
        until = services.clock.now() + lasts if lasts else None
        exposure = read_exposure(services, scope, until, changed=changed)
    show(exposure, exposure.lines(services.clock.now()), as_json)
