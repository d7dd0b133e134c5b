"""Reads a group from its owner, with the user's own credentials."""

from dataclasses import dataclass
from pathlib import Path

from holdover.adapters.kube.api import Api, KubeError, path
from holdover_cli.kubeconfig.files import open_cluster
from holdover_cli.standby import cluster_api, eksctl, karpenter, nodegroups, terraform
from holdover_cli.standby.subject import Subject
from holdover_cli.standby.twin import Document, StandbyError, Twin


@dataclass(frozen=True)
class Access:
    """The options that say how to reach AWS and the cluster."""

    profile: str | None
    region: str | None
    kubeconfig: Path | None
    context: str | None
    as_json: bool
    config: Path | None


def twin_of(subject: Subject, instance_types: str | None, form: str | None, access: Access) -> Twin:
    if instance_types is not None and subject.kind != "nodePool":
        raise StandbyError(f"--instance-types is for a nodePool, not a {subject.kind}")
    if form is not None and subject.kind != "nodegroup":
        raise StandbyError(f"--format is for a nodegroup, not a {subject.kind}")
    if subject.kind == "nodegroup":
        twin = terraform.twin if form == "terraform" else eksctl.twin
        return twin(_read_nodegroup(subject, access), subject.twin_name)
    order = [] if instance_types is None else karpenter.parse_order(instance_types)
    try:
        api = open_cluster(access.kubeconfig, access.context).api
        if subject.kind == "nodePool":
            pool = _read_object(api, "karpenter.sh/v1", "NodePool", None, subject.name)
            return karpenter.twin(pool, subject.twin_name, order)
        return _cluster_api_twin(api, subject)
    except KubeError as error:
        raise StandbyError(error) from None


def _cluster_api_twin(api: Api, subject: Subject) -> Twin:
    def read(reference: Document) -> Document:
        # v1beta1's references have a version, and v1beta2's only a group.
        version = reference.get("apiVersion") or _preferred_version(api, reference["apiGroup"])
        return _read_object(api, version, reference["kind"], subject.namespace, reference["name"])

    kind = "MachinePool" if subject.kind == "machinePool" else "MachineDeployment"
    group = read({"apiGroup": "cluster.x-k8s.io", "kind": kind, "name": subject.name})
    infrastructure, bootstrap = cluster_api.references(group)
    return cluster_api.twin(
        group, read(infrastructure), bootstrap and read(bootstrap), subject.twin_name
    )


def _preferred_version(api: Api, group: str) -> str:
    found = api.get(path("/apis/{}", group), Document)
    if found is None:
        raise StandbyError(
            f"{api.server} does not serve {group}; choose the management cluster with --context"
        )
    return str(found["preferredVersion"]["groupVersion"])


def _read_object(api: Api, version: str, kind: str, namespace: str | None, name: str) -> Document:
    scope = ("namespaces", namespace) if namespace else ()
    parts = (*version.split("/"), *scope, f"{kind.lower()}s", name)
    found = api.get(path("/apis" + "/{}" * len(parts), *parts), Document)
    if found is None:
        raise StandbyError(f"{api.server} has no {kind} {'/'.join((*scope[1:], name))}")
    return found


def _read_nodegroup(subject: Subject, access: Access) -> nodegroups.Source:
    # boto3 is slow to import, and the other kinds do without.
    from holdover.adapters.aws.clients import Clients
    from holdover_cli.account import aws_session

    with aws_session(access.profile, access.region, access.as_json, access.config) as session:
        aws, cluster = Clients(session), subject.cluster or ""
        reply = aws.eks.describe_nodegroup(clusterName=cluster, nodegroupName=subject.name)
        group, version = reply["nodegroup"], None
        if template := group.get("launchTemplate"):
            (version,) = aws.ec2.describe_launch_template_versions(
                LaunchTemplateId=template["id"], Versions=[template.get("version", "$Default")]
            )["LaunchTemplateVersions"]
        return nodegroups.Source(
            region=session.region_name,
            nodegroup=dict(group),
            template_version=dict(version) if version else None,
            cluster=dict(aws.eks.describe_cluster(name=cluster)["cluster"]),
            subnets=[*map(dict, aws.ec2.describe_subnets(SubnetIds=group["subnets"])["Subnets"])],
        )
