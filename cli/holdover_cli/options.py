"""What every command shares: options and exit codes."""

import json
from pathlib import Path
from typing import Annotated, NoReturn

import typer

FOUND_TROUBLE = 1
BAD_INPUT = 2

DEFAULT_STACK = "Holdover"

_AWS = "AWS"

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Default: ./holdover.yaml.")
]
DeployedConfigFile = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", help="Default: ./holdover.yaml, or else the deployed config."
    ),
]
Profile = Annotated[
    str | None,
    typer.Option("--profile", metavar="NAME", help="Default: $AWS_PROFILE.", rich_help_panel=_AWS),
]
Region = Annotated[
    str | None,
    typer.Option(
        "--region",
        metavar="NAME",
        help="Default: $AWS_REGION, or else the profile's.",
        envvar="AWS_REGION",  # the AWS CLI and the CDK read it, and boto3 does not
        show_envvar=False,
        rich_help_panel=_AWS,
    ),
]
StackName = Annotated[
    str,
    typer.Option(
        "--stack",
        metavar="NAME",
        help="The stack that holds Holdover.",
        envvar="HOLDOVER_STACK",
        rich_help_panel=_AWS,
    ),
]


def refuse(problem: object, as_json: bool = False) -> NoReturn:
    if as_json:
        typer.echo(json.dumps({"error": str(problem)}))
    typer.echo(f"holdover: {problem}", err=True)
    raise typer.Exit(BAD_INPUT)
