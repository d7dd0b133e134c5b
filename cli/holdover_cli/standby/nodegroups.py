"""A managed node group as AWS describes it, and what any twin of it keeps."""

from dataclasses import dataclass, field

from holdover_cli.standby.twin import Document, without_prefixes

MARKET = ("CapacityReservationSpecification", "InstanceMarketOptions")
_ADDED_BY_OWNERS = ("aws:", "eks:", "eks.amazonaws.com/", "alpha.eksctl.io/", "eksctl.")


@dataclass(frozen=True, kw_only=True)
class Source:
    """The group, its launch template's version, its cluster and its subnets."""

    region: str
    nodegroup: Document
    template_version: Document | None = None
    cluster: Document = field(default_factory=dict)
    subnets: list[Document] = field(default_factory=list)

    @property
    def template(self) -> Document:
        return dict((self.template_version or {}).get("LaunchTemplateData", {}))

    @property
    def made_by_eksctl(self) -> bool:
        return "alpha.eksctl.io/nodegroup-name" in self.nodegroup.get("tags", {})

    @property
    def network(self) -> Document:
        return dict(self.cluster.get("resourcesVpcConfig", {}))

    @property
    def private(self) -> bool:
        return not (self.subnets and all(one.get("MapPublicIpOnLaunch") for one in self.subnets))

    @property
    def update_config(self) -> Document:
        updates = self.nodegroup.get("updateConfig", {})
        # It may not be more than the twin's maximum size.
        return dict(updates | {"maxUnavailable": 1} if "maxUnavailable" in updates else updates)


def users_own(labels_or_tags: Document) -> Document:
    return without_prefixes(labels_or_tags, *_ADDED_BY_OWNERS)


def borrowed_from_eksctl(source: Source) -> list[str]:
    note = (
        f"eksctl deletes the role, security groups and placement group that it made for "
        f"{source.nodegroup['nodegroupName']} with that group. Replace any of them here first."
    )
    return [note] if source.made_by_eksctl else []
