"""`holdover coverage`: shows each group's blocks on a calendar, and what follows them."""

from typing import Annotated

import typer

from holdover_cli.options import (
    DEFAULT_STACK,
    FOUND_TROUBLE,
    AsJson,
    DeployedConfigFile,
    Profile,
    Region,
    StackName,
    refuse,
)

_MOST_DAYS = 56  # blocks are sold up to eight weeks ahead


def coverage(
    days: Annotated[int, typer.Option(metavar="N", help="How far to look ahead: 1 to 56.")] = 14,
    config: DeployedConfigFile = None,
    as_json: AsJson = False,
    stack: StackName = DEFAULT_STACK,
    profile: Profile = None,
    region: Region = None,
) -> None:
    """Show each group's Capacity Blocks on a calendar, with the gaps. It needs no deployment.

    It exits with 1 if a group is uncovered within three days.

    Example: holdover coverage --days 28
    """
    from holdover.adapters.kube.api import KubeError
    from holdover_cli.account import aws_session
    from holdover_cli.coverage.calendar import coverage_lines
    from holdover_cli.coverage.report import read_coverage
    from holdover_cli.deployment import planning_services
    from holdover_cli.output import show
    from holdover_yaml.config import DEFAULT_PATH, load_config
    from holdover_yaml.structs import FileError

    if not 1 <= days <= _MOST_DAYS:
        refuse(f"--days must be from 1 to {_MOST_DAYS}, as far ahead as blocks are sold", as_json)
    path = config or (DEFAULT_PATH if DEFAULT_PATH.exists() else None)
    try:
        own = load_config(path) if path else None
        with aws_session(profile, region, as_json, path) as session:
            found = read_coverage(planning_services(session, stack, own), days)
    except (FileError, KubeError) as error:
        refuse(error, as_json)
    show(found, coverage_lines(found), as_json)
    if found.unknown or any(one.uncovered for one in found.groups):
        raise typer.Exit(FOUND_TROUBLE)
