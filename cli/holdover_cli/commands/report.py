"""`holdover report`: adds up a month's block hours, and what the fallbacks cost."""

from typing import Annotated

import typer

from holdover_cli.options import DEFAULT_STACK, AsJson, Profile, Region, StackName, refuse


def report(
    month: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="Default: this one, so far. In UTC.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print one table, as CSV.")] = False,
    as_json: AsJson = False,
    stack: StackName = DEFAULT_STACK,
    profile: Profile = None,
    region: Region = None,
) -> None:
    """Show a month's paid, occupied and idle block hours, and the fallbacks' cost at list prices.

    Example: holdover report --month 2026-12 --csv > december.csv
    """
    from datetime import UTC, datetime

    from holdover_cli.account import aws_session
    from holdover_cli.deployment import find_deployment
    from holdover_cli.output import show
    from holdover_cli.report.month import read_month
    from holdover_cli.report.tables import csv_text, report_lines

    if as_csv and as_json:
        refuse("give either --csv or --json", as_json)
    try:
        first = datetime.strptime(month, "%Y-%m").replace(tzinfo=UTC) if month is not None else None
    except ValueError:
        refuse(f"--month takes a year and a month, such as 2026-12, not {month!r}", as_json)
    with aws_session(profile, region, as_json) as session:
        found = read_month(find_deployment(session, stack).services(), first)
    if as_csv:
        typer.echo(csv_text(found), nl=False)
        typer.echo("".join(f"holdover: {note}\n" for note in found.notes), err=True, nl=False)
    else:
        show(found, report_lines(found), as_json)
