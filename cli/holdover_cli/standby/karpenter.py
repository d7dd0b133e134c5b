"""On-demand NodePools beneath a NodePool. Karpenter tries the heaviest that can launch."""

import re
from collections.abc import Iterator

from holdover.model.kube import Requirement
from holdover_cli.instance_types import families, is_arm
from holdover_cli.standby.manifests import renamed
from holdover_cli.standby.subject import checked_name
from holdover_cli.standby.twin import Document, StandbyError, Twin, filled, without

_CAPACITY_TYPE = "karpenter.sh/capacity-type"
_TYPE, _ARCHITECTURE = "node.kubernetes.io/instance-type", "kubernetes.io/arch"
_KARPENTER, _AUTO_MODE = "karpenter.k8s.aws", "eks.amazonaws.com"
# Labels in the domain of whichever of those two runs the pool.
_FAMILY, _SIZE = "instance-family", "instance-size"
_OF_A_MARKET = tuple(f"capacity-reservation-{part}" for part in ("id", "type", "interruptible"))
# Requirements that the choice of a family, or of a type, replaces.
_OF_A_FAMILY = (_FAMILY, _SIZE, "instance-category", "instance-generation")
_OF_A_TYPE = (*_OF_A_FAMILY, "instance-cpu", "instance-memory")

_CHOICE = re.compile(r"[a-z][a-z0-9-]*(\.[a-z0-9-]+)?")
_MOST_CHOICES = 99  # weights go up to 100, and the original must outweigh them all


def parse_order(text: str) -> list[str]:
    order = [choice for choice in re.split(r"[,\s]+", text.lower()) if choice]
    if not 0 < len(order) <= _MOST_CHOICES:
        raise StandbyError(f"--instance-types takes 1 to {_MOST_CHOICES} families or types")
    for place, choice in enumerate(order):
        if not _CHOICE.fullmatch(choice):
            raise StandbyError(f"{choice!r} is neither a family (m7g) nor a type (m7g.xlarge)")
        family, _, size = choice.partition(".")
        if size and size not in (sizes := families().get(family, [size])):
            raise StandbyError(f"{choice} is not known; {family} comes in {', '.join(sizes)}")
        if choice in order[:place]:
            raise StandbyError(f"--instance-types has {choice} twice")
    return order


def twin(pool: Document, name: str, order: list[str]) -> Twin:
    """One pool for each of `order` or, with none, one for the original's own types."""
    for choice in order:
        if is_arm(choice) and not _allows(pool, _ARCHITECTURE, "arm64"):
            raise StandbyError(f"{choice} is arm64, which the NodePool's {_ARCHITECTURE} rules out")
    choices: list[str | None] = [*order] or [None]
    heaviest = max(pool["spec"].get("weight", 0) - 1, len(choices))
    pools = [_pool(pool, name, choice, heaviest - place) for place, choice in enumerate(choices)]
    return Twin(pools, None, [*_notes(pool, heaviest), *_notes_on_sizes(pool, order)])


def _pool(original: Document, stem: str, choice: str | None, weight: int) -> Document:
    name = checked_name(f"{stem}-{choice.replace('.', '-')}") if choice else stem
    pool = renamed(original, name, "karpenter.sh/", "compatibility.karpenter.sh/")
    # With `replicas`, a pool would keep that many nodes running.
    pool["spec"] = {"weight": weight, **without(pool["spec"], "weight", "replicas")}
    replaced = _replaced(original, choice)
    template = pool["spec"]["template"]
    if metadata := template.get("metadata"):
        labels = without(metadata.get("labels", {}), *replaced)
        template["metadata"] = filled(metadata | {"labels": labels})
    kept = [one for one in _requirements(original) if one["key"] not in replaced]
    chosen = _choosing(choice, original) if choice else []
    template["spec"]["requirements"] = [_one_of(_CAPACITY_TYPE, "on-demand"), *chosen, *kept]
    return pool


def _replaced(pool: Document, choice: str | None) -> list[str]:
    of_choice = () if not choice else _OF_A_TYPE if "." in choice else _OF_A_FAMILY
    own = (_label(pool, name) for name in (*_OF_A_MARKET, *of_choice))
    return [_CAPACITY_TYPE, *own, *([_TYPE] if choice else [])]


def _choosing(choice: str, original: Document) -> list[Document]:
    """Where the original lists its types or sizes, a family is held to those that it has."""
    if "." in choice:
        return [_one_of(_TYPE, choice)]
    size, sizes = _label(original, _SIZE), _sizes_in(choice, original)
    ruled_out = [r for r in _requirements(original) if r["key"] == size and r["operator"] != "In"]
    held_to = [_one_of(size, *sizes)] if sizes else ruled_out
    return [_one_of(_label(original, _FAMILY), choice), *held_to]


def _listed_sizes(pool: Document) -> list[str]:
    listed = [one for one in _requirements(pool) if one["operator"] == "In"]
    lists = (one["values"] for one in listed if one["key"] in (_TYPE, _label(pool, _SIZE)))
    sizes = (value.rpartition(".")[2] for values in lists for value in values)
    return [one for one in dict.fromkeys(sizes) if _allows(pool, _label(pool, _SIZE), one)]


def _sizes_in(family: str, pool: Document) -> list[str]:
    sizes = _listed_sizes(pool)
    return [one for one in sizes if one in families().get(family, sizes)]


def _notes_on_sizes(pool: Document, order: list[str]) -> Iterator[str]:
    for family in (one for one in order if "." not in one and _listed_sizes(pool)):
        if family not in families():
            yield f"{family} is newer than Holdover's tables. Check that it has these sizes."
        elif not _sizes_in(family, pool):
            sizes = ", ".join(families()[family])
            yield f"{family} has none of the original's sizes, so its pool takes any: {sizes}."


def _label(pool: Document, name: str) -> str:
    owner = pool["spec"]["template"]["spec"].get("nodeClassRef", {}).get("group")
    return f"{_AUTO_MODE if owner == _AUTO_MODE else _KARPENTER}/{name}"


def _notes(pool: Document, heaviest: int) -> Iterator[str]:
    name, spec = pool["metadata"]["name"], pool["spec"]
    if "replicas" in spec:
        yield f"{name} has a fixed size. These launch nodes only for pods that are pending."
    elif spec.get("weight", 0) <= heaviest:
        yield f"Give {name} `weight: {heaviest + 1}` or more, or Karpenter will not try it first."
    if _allows(pool, _CAPACITY_TYPE, "on-demand"):
        yield f"{name} launches on-demand nodes itself. Rule that out in its {_CAPACITY_TYPE}."
    if spec.get("limits"):
        yield f"Each pool has the `limits` of {name}, and they add up."


def _allows(pool: Document, key: str, value: str) -> bool:
    return all(
        Requirement(key=key, operator=one["operator"], values=tuple(one.get("values", ()))).matches(
            {key: value}
        )
        for one in _requirements(pool)
        if one["key"] == key
    )


def _requirements(pool: Document) -> list[Document]:
    return list(pool["spec"]["template"]["spec"].get("requirements", []))


def _one_of(key: str, *values: str) -> Document:
    return {"key": key, "operator": "In", "values": list(values)}
