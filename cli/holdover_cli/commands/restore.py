"""`holdover restore`: puts a group's settings back."""

from typing import Annotated

import typer

from holdover_cli.options import DEFAULT_STACK, FOUND_TROUBLE, AsJson, Profile, Region, StackName


def restore(
    group: Annotated[
        str, typer.Argument(metavar="GROUP", help="Its owner's name for it, or KIND:CLUSTER:NAME.")
    ],
    force: Annotated[
        bool, typer.Option("--force", help="Go on even if the group's owner will replace nodes.")
    ] = False,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="The table of a stack that is gone.")
    ] = None,
    as_json: AsJson = False,
    stack: StackName = DEFAULT_STACK,
    profile: Profile = None,
    region: Region = None,
) -> None:
    """Put a group's settings back as they were. It works once the stack is deleted too.

    Example: holdover restore gpu-block
    """
    from holdover_cli.account import aws_session
    from holdover_cli.deployment import find_remains
    from holdover_cli.output import show
    from holdover_cli.restore.outcome import restore_group

    with aws_session(profile, region, as_json) as session:
        outcome = restore_group(find_remains(session, stack, table), group, force=force)
    show(outcome, outcome.lines(), as_json)
    if outcome.refusal:
        raise typer.Exit(FOUND_TROUBLE)
