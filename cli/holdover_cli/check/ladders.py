"""Finds Capacity Block groups that `holdover.yaml` gives nowhere to go."""

from collections.abc import Iterable
from typing import NamedTuple

from holdover.model.config import Config, GroupConfig
from holdover.model.keys import Kind, name_matches
from holdover_cli.check.findings import Source
from holdover_cli.check.rules import Rule
from holdover_yaml.nodes import Node


class Listing(NamedTuple):
    """How `holdover.yaml` would name a group. An empty part cannot be known offline."""

    kind: Kind
    name: str = ""
    cluster: str = ""
    generated: bool = False  # `name` is the start, and CloudFormation adds a random end

    def may_be(self, entry: GroupConfig) -> bool:
        if entry.kind != self.kind or self.cluster not in ("", entry.cluster):
            return False
        if not self.name or name_matches(self.name, entry.pattern):
            return True
        return self.generated and entry.pattern.startswith(self.name)


def check_ladder(
    source: Source, market: Node, listings: list[Listing], configs: list[Config]
) -> None:
    if any(_has_ladder(listing, config.groups) for listing in listings for config in configs):
        return
    kind, name, _, generated = listings[0]
    entry = f"`{kind}: {name}{'*' * generated}`" if name else f"its `{kind}`"
    source.report(
        Rule.BLOCK_WITHOUT_LADDER,
        market,
        "holdover.yaml gives this group no `fallback`, so its pods have nowhere to go when the "
        "block ends.",
        f"List {entry} under `groups`, with `fallback` and `maxFallbackNodes`."
        + " Its name gets a suffix when it is deployed." * bool(name and generated),
    )


def _has_ladder(listing: Listing, entries: Iterable[GroupConfig]) -> bool:
    matches = [entry for entry in entries if listing.may_be(entry)]
    # Holdover uses the first entry that matches.
    return any(entry.fallback for entry in (matches[:1] if listing.name else matches))
