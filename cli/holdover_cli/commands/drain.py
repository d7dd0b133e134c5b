"""`holdover drain`: empties nodes by hand."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from holdover_cli.options import BAD_INPUT, AsJson


def drain(
    nodes: Annotated[
        list[str] | None, typer.Argument(metavar="[NODE...]", help="The nodes' names.")
    ] = None,
    selector: Annotated[
        str | None,
        typer.Option(
            "--selector", "-l", metavar="SELECTOR", help="Choose the nodes by their labels."
        ),
    ] = None,
    kubeconfig: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Default: $KUBECONFIG, or else ~/.kube/config."),
    ] = None,
    context: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the current context.")
    ] = None,
    deadline: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="When the nodes die, within 30 days: a duration, as in 2m, or a time, as in "
            "2030-03-04T09:02:00Z. The drain starts now, and every pod is stopped by then, even "
            "against its budget. Implies --force and --delete-emptydir-data.",
        ),
    ] = None,
    timeout: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION", help="Give up after this long, overriding nothing. Default: 10m."
        ),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Evict pods that no controller would bring back.")
    ] = False,
    delete_emptydir_data: Annotated[
        bool, typer.Option("--delete-emptydir-data", help="Evict pods that have emptyDir data.")
    ] = False,
    surge: Annotated[
        bool,
        typer.Option("--surge", help="Start each Deployment's new pod before the old one stops."),
    ] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Put nodes that this command drained back to work.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")
    ] = False,
    as_json: AsJson = False,
    # kubectl's habit. DaemonSet pods are always left alone.
    ignore_daemonsets: Annotated[bool, typer.Option("--ignore-daemonsets", hidden=True)] = False,
) -> None:
    """Empty nodes with the functions' own drain. It needs no AWS account and no config.

    Example: holdover drain -l pool=gpu --deadline 2m
    """
    start = datetime.now(UTC)
    from holdover.decisions.drain.policy import DrainPolicy
    from holdover_cli.drain.actions import perform
    from holdover_cli.drain.request import Request, print_refusal
    from holdover_cli.drain.times import read_deadline, read_timeout

    try:
        if deadline is not None and timeout is not None:
            raise ValueError("give --deadline or --timeout, not both")
        if undo and (deadline or timeout or force or delete_emptydir_data or surge):
            raise ValueError("--undo evicts nothing, so it takes none of the options for that")
        request = Request(
            # `kubectl get nodes -o name` prints the prefix.
            names=tuple(dict.fromkeys(name.removeprefix("node/") for name in nodes or ())),
            selector=selector,
            kubeconfig=kubeconfig,
            context=context,
            policy=DrainPolicy(
                why="Someone ran `holdover drain`",
                start=start,
                deadline=None if deadline is None else read_deadline(deadline, start),
                surge=surge,
                force=force,
                delete_empty_dir_data=delete_emptydir_data,
            ),
            timeout_at=None if timeout is None else read_timeout(timeout, start),
            undo=undo,
            dry_run=dry_run,
            as_json=as_json,
        )
    except ValueError as error:
        print_refusal(error, as_json)
        raise typer.Exit(BAD_INPUT) from None
    perform(request)
