"""`holdover check`: finds capacity mistakes in files."""

import gc
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from holdover_cli.options import BAD_INPUT, FOUND_TROUBLE, AsJson, refuse

if TYPE_CHECKING:
    from holdover_cli.check.findings import Source
    from holdover_cli.check.report import Fixed


def check(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files and folders.", readable=False)
    ],
    fix: Annotated[bool, typer.Option("--fix", help="Correct unambiguous spellings.")] = False,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="RULE", help="Turn a rule off. May be repeated.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    as_json: AsJson = False,
    sarif: Annotated[bool, typer.Option("--sarif", help="Print a SARIF log.")] = False,
) -> None:
    """Find capacity mistakes before they are deployed.

    It reads holdover.yaml, Terraform, CloudFormation, eksctl, kOps, Cluster API and Karpenter.

    Example: holdover check holdover.yaml clusters/
    """
    from holdover_cli.check import report
    from holdover_cli.check.files import check_paths
    from holdover_cli.check.rules import BY_ID
    from holdover_yaml.structs import suggestion

    if as_json and sarif:
        refuse("give --json or --sarif, not both", as_json)
    for rule in ignore or ():
        if rule not in BY_ID:
            refuse(f"{rule!r} is not a rule; {suggestion(rule, BY_ID)}", as_json)
    for path in paths:
        try:
            path.stat()
        except OSError as error:
            refuse(f"{path}: {error.strerror}", as_json)

    gc.freeze()  # parsing sets off many collections, which need not scan the imported modules
    ignored = [BY_ID[rule] for rule in ignore or ()]
    sources = check_paths(paths, ignored)
    fixed, all_written = _fix(sources) if fix else ([], True)
    if fixed:
        sources = check_paths(paths, ignored)

    if sarif:
        from holdover_cli.check.sarif import as_sarif

        typer.echo(json.dumps(as_sarif(sources)))
    elif as_json:
        typer.echo(json.dumps(report.as_json(sources, fixed)))
    else:
        typer.echo("\n".join(report.as_text(sources, fixed)))
    if not all_written:
        raise typer.Exit(BAD_INPUT)
    if any(strict or found.rule.severity == "error" for one in sources for found in one.findings):
        raise typer.Exit(FOUND_TROUBLE)


def _fix(sources: list["Source"]) -> tuple["Fixed", bool]:
    from holdover_cli.check.fixing import fix

    fixed: Fixed = []
    all_written = True
    for source in sources:
        try:
            fixed += [(source.path, finding) for finding in fix(source)]
        except OSError as error:
            typer.echo(f"holdover: {source.path} was not fixed: {error.strerror}", err=True)
            all_written = False
    return fixed, all_written
