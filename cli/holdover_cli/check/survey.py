"""Hands each document to its tool, and keeps what the rules across files need."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from holdover.model.config import Config
from holdover.model.keys import Kind
from holdover_cli.check.combinations import check_combinations
from holdover_cli.check.documents import at, items_at, known_text, text_at
from holdover_cli.check.findings import Source
from holdover_cli.check.groups import Group, Setting
from holdover_cli.check.ladders import Listing, check_ladder
from holdover_cli.check.schema import Role
from holdover_cli.check.signs import block
from holdover_cli.check.tools import cloudformation, cluster_api, eksctl, holdover, karpenter, kops
from holdover_cli.check.walk import walk
from holdover_yaml.nodes import Items, Node, Scalar

if TYPE_CHECKING:
    from holdover_cli.check import hcl

_OWNERS: dict[str, Kind] = {"MachineDeployment": "machineDeployment", "MachinePool": "machinePool"}
_BARE_TEMPLATE_DATA = replace(cloudformation.TEMPLATE_DATA, group=True)
_Reference = tuple[str, str]  # a Cluster API object's kind and name


class Survey:
    """One run over all the files: `read` each, and then `finish` for the rules across files."""

    def __init__(self) -> None:
        self._karpenter = karpenter.Karpenter()
        self._configs: list[Config] = []
        self._modules: dict[Path, list[hcl.File]] = defaultdict(list)
        self._blocks: list[tuple[Source, Node, Listing, _Reference | None]] = []
        self._owners: dict[_Reference | None, list[Listing]] = defaultdict(list)

    def read(self, source: Source, roots: list[Node]) -> bool:
        """Whether any of the documents is of a kind that is checked."""
        first = roots[0] if roots else None
        if holdover.is_config(source.path, first):
            if config := holdover.read_config(source, first):
                self._configs.append(config)
            return True
        recognised = [self._document(source, root) for root in roots]
        return any(recognised)

    def read_terraform(self, source: Source) -> None:
        """Raises FileError."""
        from holdover_cli.check import hcl  # a run with only YAML does without its parser

        file = hcl.File(source)
        self._modules[source.path.parent.resolve()].append(file)

    def finish(self) -> list[Source]:
        """Returns the files that were not given, but hold a mistake that a given one shares in."""
        others = [one for files in self._modules.values() for one in self._terraform(files)]
        self._karpenter.check_reservations()
        for source, key, listing, reference in self._blocks if self._configs else ():
            check_ladder(source, key, self._owners.get(reference) or [listing], self._configs)
        return [one for one in others if one.findings]

    def _document(self, source: Source, root: Node) -> bool:
        if isinstance(root, Items) or text_at(root, "kind").endswith("List"):
            items = items_at(root) or items_at(root, "items")
            recognised = [self._document(source, item) for item in items]
            return any(recognised)
        api = text_at(root, "apiVersion").partition("/")[0]
        if api == "eksctl.io" or (not api and eksctl.is_fragment(root)):
            self._eksctl(source, root)
        elif api:
            return self._object(source, api, root)
        elif cloudformation.is_template(root):
            self._cloudformation(cloudformation.read_template(source, root))
        elif at(root, "LaunchTemplateData") or at(root, "InstanceMarketOptions"):
            bare = not at(root, "LaunchTemplateData")
            schema = _BARE_TEMPLATE_DATA if bare else cloudformation.LAUNCH_TEMPLATE
            groups = walk(source, cloudformation.TOOL, schema, root)
            self._cloudformation(replace(group, only_template=True) for group in groups)
        else:
            return False
        return True

    def _object(self, source: Source, api: str, root: Node) -> bool:
        kind, name = text_at(root, "kind"), text_at(root, "metadata", "name")
        match api, kind:
            case ("karpenter.k8s.aws", "EC2NodeClass") | ("eks.amazonaws.com", "NodeClass"):
                self._karpenter.read_class(source, kind, name, root)
            case "karpenter.sh", "NodePool":
                self._karpenter.read_pool(source, name, root)
            case "kops.k8s.io" | "kops", "InstanceGroup":
                for group in kops.read_group(source, root):
                    check_combinations(_named(group, root))
            case "infrastructure.cluster.x-k8s.io", _ if kind in cluster_api.KINDS:
                owner: Kind = "machinePool" if kind.endswith("Pool") else "machineDeployment"
                for group in cluster_api.read_machines(source, kind, root):
                    self._group(_named(group, root), Listing(owner), (kind, name))
            case "cluster.x-k8s.io", _ if kind in _OWNERS:
                self._owner(_OWNERS[kind], root)
                return False
            case _:
                return False
        return True

    def _owner(self, kind: Kind, root: Node) -> None:
        machines = at(root, "spec", "template", "spec", "infrastructureRef")
        parts = [known_text(root, "metadata", part) for part in ("namespace", "name")]
        listing = Listing(kind, "/".join(parts) if all(parts) else "")
        self._owners[text_at(machines, "kind"), text_at(machines, "name")].append(listing)

    def _eksctl(self, source: Source, root: Node) -> None:
        cluster = known_text(root, "metadata", "name")
        for group in eksctl.read_cluster(source, root):
            name = group.text(Role.NAME)
            if group.schema is eksctl.MANAGED:
                self._group(group, Listing("nodegroup", name, cluster))
            else:
                start = f"eksctl-{cluster}-nodegroup-{name}-NodeGroup-" if cluster and name else ""
                self._group(group, Listing("autoScalingGroup", start, generated=True))

    def _cloudformation(self, groups: Iterable[Group]) -> None:
        for group in groups:
            name = group.text(Role.NAME)
            if group.only_template:
                check_combinations(group)
            elif group.schema is cloudformation.NODEGROUP:
                cluster = known_text(group.node, "ClusterName")
                self._group(group, Listing("nodegroup", name, cluster))
            else:
                self._group(group, Listing("autoScalingGroup", name))

    def _terraform(self, files: list["hcl.File"]) -> list[Source]:
        from holdover_cli.check.terraform_modules import files_beside, groups_in

        others = list(files_beside(files))
        for group, listing in groups_in([*files, *others]):
            if listing:
                self._group(group, listing)
            else:
                check_combinations(group)
        return [one.source for one in others]

    def _group(self, group: Group, listing: Listing, reference: _Reference | None = None) -> None:
        check_combinations(group)
        if market := block(group):
            self._blocks.append((group.source, market.key, listing, reference))


def _named(group: Group, root: Node) -> Group:
    if isinstance(name := at(root, "metadata", "name"), Scalar):
        group.settings[Role.NAME] = [Setting(name, name, name.text)]
    return group
