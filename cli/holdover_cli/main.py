"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import gc
from collections.abc import Callable
from typing import Annotated

import typer

from holdover_cli.commands import (
    check,
    coverage,
    doctor,
    drain,
    init,
    package,
    pause,
    plan,
    rbac,
    rehearse,
    report,
    restore,
    resume,
    standby,
    status,
)

_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Set up": (init.init, package.package, rbac.rbac, standby.standby, doctor.doctor),
    "Look ahead": (check.check, rehearse.rehearse, plan.plan, coverage.coverage),
    "Operate": (
        status.status,
        pause.pause,
        resume.resume,
        restore.restore,
        drain.drain,
        report.report,
    ),
}

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"holdover {version('holdover')}")
        raise typer.Exit


@app.callback()
def holdover(
    version: Annotated[
        bool,
        typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Move Kubernetes workloads off EC2 capacity before that capacity ends."""


def main() -> None:
    gc.freeze()  # later collections need not scan the imported modules
    app()
