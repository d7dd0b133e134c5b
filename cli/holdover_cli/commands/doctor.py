"""`holdover doctor`: has the deployed functions test their access."""

import json
from typing import Annotated

import typer

from holdover_cli.options import DEFAULT_STACK, FOUND_TROUBLE, AsJson, Profile, Region, StackName


def doctor(
    test_message: Annotated[
        bool, typer.Option("--test-message", help="Send one to the topic, Slack and PagerDuty.")
    ] = False,
    as_json: AsJson = False,
    stack: StackName = DEFAULT_STACK,
    profile: Profile = None,
    region: Region = None,
) -> None:
    """Have the deployed functions test their access, and each group's ladder.

    It drains nothing and launches nothing. Exit 1 means that a check failed.

    Example: holdover doctor --test-message
    """
    import msgspec

    from holdover_cli.account import aws_session
    from holdover_cli.doctor.examination import examine
    from holdover_cli.doctor.text import print_findings

    with aws_session(profile, region, as_json) as session:
        findings = examine(session, stack, test_message=test_message)
    healthy = all(finding.status != "failed" for finding in findings)
    if as_json:
        checks = msgspec.to_builtins(findings)
        typer.echo(json.dumps({"stack": stack, "healthy": healthy, "checks": checks}))
    else:
        print_findings(findings)
    if not healthy:
        raise typer.Exit(FOUND_TROUBLE)
