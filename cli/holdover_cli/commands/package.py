"""`holdover package`: writes the stack as a template and a zip."""

import json
import re
from enum import StrEnum
from pathlib import Path
from shutil import which
from typing import Annotated

import typer

from holdover_cli.options import DEFAULT_STACK, AsJson, ConfigFile, StackName, refuse


class Architecture(StrEnum):
    """Of the functions."""

    ARM = "arm64"
    X86 = "x86_64"


def package(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the two files go.")],
    config: ConfigFile = None,
    architecture: Annotated[
        Architecture, typer.Option(metavar="NAME", help="arm64 or x86_64.")
    ] = Architecture.ARM,
    dashboard: Annotated[bool, typer.Option("--dashboard", help="Add a dashboard.")] = False,
    stack: StackName = DEFAULT_STACK,
    as_json: AsJson = False,
) -> None:
    """Write template.json and functions.zip, to deploy with Terraform and no CDK bootstrap.

    Example: holdover package --config production.yaml --out build/production
    """
    from holdover_yaml.config import DEFAULT_PATH, load_config
    from holdover_yaml.structs import FileError

    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]{0,127}", stack):
        refuse("--stack takes letters, digits and hyphens, and starts with a letter", as_json)
    if not which("node"):
        refuse("this needs Node.js on the PATH, since the CDK writes the template", as_json)
    try:
        loaded = load_config(config or DEFAULT_PATH)
        from holdover_cdk import package as packaging
        from holdover_cdk.asset.downloads import DownloadError
    except (FileError, ModuleNotFoundError) as error:
        refuse(error, as_json)
    try:
        out.mkdir(parents=True, exist_ok=True)
        files = {
            out / "template.json": packaging.template(
                loaded, stack, architecture, dashboard=dashboard
            ),
            out / "functions.zip": packaging.functions_zip(loaded, architecture),
        }
        for path, content in files.items():
            path.write_bytes(content)
    except (OSError, DownloadError) as error:
        refuse(error, as_json)
    template, functions = map(str, files)
    as_text = f"Wrote {template} and {functions}, for the stack {stack}."
    as_data = {"stack": stack, "template": template, "functions": functions}
    typer.echo(json.dumps(as_data) if as_json else as_text)
