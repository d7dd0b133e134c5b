"""`holdover standby`: prints a group's on-demand twin."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from holdover_cli.options import AsJson, ConfigFile, Profile, Region, refuse


class GroupKind(StrEnum):
    """The kinds of group that a twin can be printed for."""

    NODEGROUP = "nodegroup"
    MACHINE_DEPLOYMENT = "machineDeployment"
    MACHINE_POOL = "machinePool"
    NODE_POOL = "nodePool"


class Format(StrEnum):
    """The tools that a managed node group's twin can be written for."""

    EKSCTL = "eksctl"
    TERRAFORM = "terraform"


def standby(
    group: Annotated[
        str, typer.Argument(metavar="GROUP", help="Its name; for Cluster API, namespace/name.")
    ],
    config: ConfigFile = None,
    kind: Annotated[
        GroupKind | None,
        typer.Option(
            "--kind",
            metavar="KIND",
            case_sensitive=False,
            help=f"For a group that no config lists: {', '.join(GroupKind)}.",
        ),
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="NAME", help="The group's cluster.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(metavar="NAME", help="The twin's name. Default: GROUP-on-demand.")
    ] = None,
    instance_types: Annotated[
        str | None,
        typer.Option(
            metavar="LIST", help="For a NodePool: families or types, best first, as in m8g,m7g."
        ),
    ] = None,
    form: Annotated[
        Format | None,
        typer.Option(
            "--format",
            metavar="TOOL",
            case_sensitive=False,
            help="For a nodegroup: eksctl, the default, or terraform.",
        ),
    ] = None,
    profile: Profile = None,
    region: Region = None,
    kubeconfig: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Default: $KUBECONFIG, or else ~/.kube/config."),
    ] = None,
    context: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For Cluster API, that of the management cluster."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print a group's on-demand twin: eksctl, Terraform, Cluster API or Karpenter. Changes nothing.

    Example: holdover standby p5-block --region us-east-2 > p5-on-demand.yaml
    """
    from holdover_cli.standby.sources import Access, twin_of
    from holdover_cli.standby.subject import identify
    from holdover_cli.standby.twin import StandbyError

    try:
        subject = identify(group, config, kind and kind.value, cluster, name)
        twin = twin_of(
            subject,
            instance_types,
            form,
            Access(profile, region, kubeconfig, context, as_json, config),
        )
    except StandbyError as error:
        refuse(" ".join(str(error).split()), as_json)
    typer.echo(json.dumps(twin.as_json()) if as_json else twin.as_text())
