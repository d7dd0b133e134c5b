"""Finds and loads scenarios: those that ship with Holdover, and users' own."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, structs

from holdover.model.duration import format_duration
from holdover.model.keys import name_matches
from holdover_sandbox.errors import SandboxError
from holdover_sandbox.rehearsal.scenario import MAX_LENGTH, Scenario
from holdover_yaml.config import contradictions, load_config
from holdover_yaml.structs import FileError, Key, YamlFile, suggestion

Problem = tuple[tuple[Key, ...], str]

# A key with one of these names, wherever it is, refers to an entry of that list.
_REFERENCES = {
    "group": "groups",
    "workload": "workloads",
    "reservation": "reservations",
    "cancelReservation": "reservations",
}


def shipped() -> dict[str, Path]:
    folder = Path(__file__).parent.parent / "scenarios"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def find(name_or_file: str) -> Path:
    path = shipped().get(name_or_file, Path(name_or_file))
    if path.exists() or path.suffix or len(path.parts) > 1:
        return path
    raise SandboxError(
        f"no scenario is called {name_or_file!r}; {suggestion(name_or_file, shipped())}"
    )


def load(path: Path) -> Scenario:
    """Raises FileError, which names the file and the line."""
    file = YamlFile(path, Scenario)
    for where, problem in _problems(file.value):
        raise file.error(where, problem)
    for error in contradictions(file, "holdover"):
        raise error
    return file.value


def with_config(scenario: Scenario, path: Path) -> Scenario:
    """The scenario under a `holdover.yaml`, narrowed to the cluster that its groups are in."""
    config = load_config(path)
    names = scenario.group_names()
    match = next(
        (one for one in config.groups if any(name_matches(name, one.pattern) for name in names)),
        None,
    )
    if match is None:
        problem = f"lists none of the scenario's groups ({', '.join(names)})"
        raise FileError(path, None, f"{problem}; rename them, or choose an entry with --group")
    narrowed = structs.replace(
        config,
        clusters=tuple(one for one in config.clusters if one.name == match.cluster),
        groups=tuple(one for one in config.groups if one.cluster == match.cluster),
    )
    return structs.replace(scenario, holdover=narrowed)


def _problems(scenario: Scenario) -> Iterator[Problem]:
    if scenario.lasts > MAX_LENGTH:
        yield ("lasts",), f"a scenario lasts at most {format_duration(MAX_LENGTH)}"
    cluster, *others = scenario.holdover.clusters
    if others:
        yield ("holdover", "clusters", 1), "the sandbox has one cluster; list only one"
    for place, group in enumerate(scenario.holdover.groups):
        if group.cluster != cluster.name:
            yield ("holdover", "groups", place, "cluster"), f"the cluster is `{cluster.name}`"
    for place, happening in enumerate(scenario.happenings):
        if happening.at > scenario.lasts:
            yield ("happenings", place, "at"), "this comes after the end, which `lasts` sets"
    queues = [one.name for one in scenario.kueue.cluster_queues] if scenario.kueue else []
    for place, job in enumerate(scenario.jobs or ()):
        if job.queue and job.queue not in queues:
            yield ("jobs", place, "queue"), f"{job.queue!r} is not under `kueue.clusterQueues`"
    yield from _name_problems(scenario)


def _name_problems(scenario: Scenario) -> Iterator[Problem]:
    names = {key: [one.name for one in getattr(scenario, key)] for key in _REFERENCES.values()}
    pods = {"jobs": scenario.jobs, "leaderWorkerSets": scenario.leader_worker_sets}
    names |= {key: [one.name for one in entries or ()] for key, entries in pods.items()}
    for key, listed in names.items():
        for place, name in enumerate(listed):
            if name in listed[:place]:
                yield (key, place), f"{name!r} is listed twice"
    names["groups"] = scenario.group_names()
    lists = {key: getattr(scenario, key) for key in ("groups", "workloads", "happenings")}
    for key, entries in (lists | pods).items():
        for place, entry in enumerate(entries or ()):
            for where, name, among in _references(entry, (key, place)):
                if name not in names[among]:
                    hint = f"; {suggestion(name, names[among])}" if names[among] else ""
                    yield where, f"{name!r} is not under `{among}`{hint}"


def _references(
    entry: Struct, where: tuple[Key, ...]
) -> Iterator[tuple[tuple[Key, ...], str, str]]:
    for key, value in zip(entry.__struct_encode_fields__, structs.astuple(entry), strict=True):
        if isinstance(value, Struct):
            yield from _references(value, (*where, key))
        elif value and key in _REFERENCES:
            yield (*where, key), value, _REFERENCES[key]
