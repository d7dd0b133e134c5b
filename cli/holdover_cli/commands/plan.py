"""`holdover plan`: shows what would happen, and when."""

from pathlib import Path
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


def plan(
    event: Annotated[
        Path | None,
        typer.Argument(metavar="[EVENT.json]", help="An EventBridge event, as if it came now."),
    ] = None,
    reservation: Annotated[
        str | None, typer.Option(metavar="ID", help="Plan for this reservation's end.")
    ] = None,
    config: DeployedConfigFile = None,
    as_json: AsJson = False,
    stack: StackName = DEFAULT_STACK,
    profile: Profile = None,
    region: Region = None,
) -> None:
    """Show what would happen, and when. It changes nothing, and needs no deployment.

    Example: holdover plan --reservation cr-0123456789abcdef0
    """
    from holdover.adapters.kube.api import KubeError
    from holdover_cli.account import aws_session
    from holdover_cli.deployment import planning_services
    from holdover_cli.output import show
    from holdover_cli.plan.planner import make_plan
    from holdover_cli.plan.questions import ReservationTurns, read_questions
    from holdover_cli.plan.text import plan_lines
    from holdover_yaml.config import DEFAULT_PATH, load_config
    from holdover_yaml.structs import FileError

    if bool(event) == bool(reservation):
        refuse("give either an event's file or --reservation ID", as_json)
    path = config or (DEFAULT_PATH if DEFAULT_PATH.exists() else None)
    try:
        questions = read_questions(event) if event else [ReservationTurns(reservation or "")]
        own = load_config(path) if path else None
        with aws_session(profile, region, as_json, path) as session:
            services = planning_services(session, stack, own)
            made = make_plan(services, questions, str(path or "the deployed config"))
    except (FileError, KubeError) as error:
        refuse(error, as_json)
    show(made, plan_lines(made), as_json)
    if made.has_trouble:
        raise typer.Exit(FOUND_TROUBLE)
