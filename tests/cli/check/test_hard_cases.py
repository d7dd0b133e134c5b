"""Faults that people have reported, their correct twins, and the same faults in other formats."""

from pathlib import Path

import pytest

from holdover.model.config import GroupConfig
from holdover_cli import instance_types
from holdover_cli.check.files import check_paths
from holdover_cli.check.report import as_text
from holdover_sandbox.rehearsal import library
from holdover_yaml.config import load_config
from holdover_yaml.nodes import FileError
from tests.cli.check.checking import findings, rules, sample, write

FOLDER = Path(__file__).with_name("hard_cases")
FAULTS = {
    "auto-mode-a": ("reserved-not-allowed", "error"),
    "efa-placement-a": ("new-placement-group", "warning"),
    "mixed-arch-a": ("mixed-architectures", "error"),
    "reservation-zones-a": ("reservation-in-several-zones", "warning"),
    "reserved-only-a": ("reserved-without-reservation", "error"),
    "spot-in-template-a": ("spot-in-template", "error"),
    "tf-block-market-a": ("market-mismatch", "error"),
    "tf-block-market-a2": ("block-without-market", "error"),
    "tf-lowest-price-a": ("lowest-price", "warning"),
    "tf-misspelt-key-a": ("key-typo", "error"),
    "tf-single-spot-a": ("single-spot-type", "warning"),
    "type-twice-a": ("type-twice", "error"),
}
SKIPPED = {"shell-template-a", "templatefile-a", "templatefile-ok"}
CONFIG = "mode: act\nclusters: [{name: a}]\ngroups:\n"


def swapped(name, old, new):
    text = (FOLDER / name).read_text()
    assert old in text
    return text.replace(old, new)


@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.stem)
def test_each_gives_its_right_result(path):
    (source,) = check_paths([path])
    found = [(one.rule.id, one.rule.severity) for one in source.findings]
    assert found == ([FAULTS[path.stem]] if path.stem in FAULTS else [])
    assert bool(source.skipped) == (path.stem in SKIPPED)


def test_they_give_the_same_as_one_folder():
    assert sorted(rules(FOLDER)) == sorted(rule for rule, _ in FAULTS.values())


MANAGED_POOL = """apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSManagedMachinePool
spec: {capacityType: spot, awsLaunchTemplate: {spotMarketOptions: {}}}
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (MANAGED_POOL, ["spot-in-template"]),
        (swapped("type-twice-ok.yaml", "g6.4xlarge", "g5g.4xlarge").replace("x86", "ARM"), []),
        (swapped("type-twice-ok.yaml", "g6.4xlarge", "g5g.4xlarge"), ["mixed-architectures"]),
        (swapped("spot-in-template-ok.yaml", "g4dn", "g5g"), ["mixed-architectures"]),
        (swapped("mixed-arch-ok.yaml", "c6a.2xlarge", "c6a.2xlage"), ["invalid-value"]),
        (swapped("reserved-only-ok.yaml", "p5.48xlarge", "p5.8xlarge"), ["unknown-instance-type"]),
        (swapped("reserved-only-ok.yaml", "p5.48xlarge", "p19.400xlarge"), []),
        (
            swapped("auto-mode-ok.yaml", "eks.amazonaws.com/i", "karpenter.k8s.aws/i"),
            ["foreign-key"],
        ),
        (swapped("auto-mode-ok.yaml", "id: cr-", "id: "), ["invalid-value"]),
        (
            swapped("auto-mode-ok.yaml", ", on-demand", "").replace("capacityReservationS", "podS"),
            ["reserved-without-reservation"],
        ),
        (
            swapped("reservation-zones-a.yaml", "    availabilityZones", "    _").replace(
                "managedNodeGroups", "availabilityZones: [a, b]\nmanagedNodeGroups"
            ),
            ["reservation-in-several-zones"],
        ),
    ],
    ids=lambda one: "-".join(one) if isinstance(one, list) else "",
)
def test_each_kind_of_fault_is_found_in_other_formats(tmp_path, text, expected):
    assert rules(write(tmp_path, "a.yaml", text)) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("join.sh", 'set -e\necho "a: b": [\n'),
        ("pool.yaml.tftpl", "kind: NodePool\n  a: ${b}: ["),
        ("pool.yaml", 'kind: NodePool\nname: "${lookup(names, "a")}"\n'),
        ("main.tf", 'module "{{ name }}" {\n{% if a %}\n}\n'),
    ],
)
def test_scripts_and_templates_are_skipped_and_that_is_said_plainly(tmp_path, name, text):
    sources = check_paths([write(tmp_path, name, text)])
    assert list(as_text(sources, []))[-1] == "No file was checked: skipped 1 file."


@pytest.mark.parametrize(
    ("swap", "words"),
    [
        (("111122223333", "${ACCOUNT_ID}"), "substitutes nothing"),
        (("holdover/slack", "${SECRET}"), "substitutes nothing"),
        (("nodegroup: ", "nodegroup: ${NAME}"), "substitutes nothing"),
        (("slackWebhookSecret: holdover/slack", f"pagerDutySecret: {'a1' * 16}"), "the key itself"),
        (("mode: ", "{{- if .act }}\nmode: "), "not valid YAML"),
        (("maxFallbackNodes", "drainTime: 999999d\n    maxFallbackNodes"), "at most 100000d"),
        (("maxFallbackNodes", f"maxGap: {'9' * 5000}s\n    maxFallbackNodes"), "at most 100000d"),
        (("maxFallbackNodes", f"maxGap: {'99999d' * 20000}\n    maxFallbackNodes"), "at most"),
    ],
    ids=range(8),
)
def test_holdover_yaml_is_refused_with_the_cause(tmp_path, swap, words):
    (finding,) = findings(write(tmp_path, "holdover.yaml", sample("holdover", *swap)))
    assert (finding.rule.severity, words in finding.message) == ("error", True)


def test_a_misspelt_type_in_a_rung_is_offered_its_spelling(tmp_path):
    entry = """  - {autoScalingGroup: g, cluster: a, mode: observe, maxFallbackNodes: 1,
     fallback: [onDemand: {instanceTypes: [p5en.48xlarg, p19.48xlarge]}]}"""
    (finding,) = findings(write(tmp_path, "holdover.yaml", CONFIG + entry))
    assert (finding.fix, finding.edit.text) == ("Write `p5en.48xlarge`.", "p5en.48xlarge")


def test_a_scenario_is_refused_for_what_its_config_would_be(tmp_path):
    text = library.find("block-weeks").read_text().replace("autoScalingGroup: train", "nodePool: t")
    with pytest.raises(FileError, match="a `nodePool` takes no rung"):
        library.load(write(tmp_path, "a.yaml", text))


@pytest.mark.parametrize("glob", ["g-{}.", "g-{}-*", "*-g{}.", "*-g{}-*", "training-gpus-*-{}."])
def test_each_entry_is_compared_only_with_those_that_could_match_it(monkeypatch, glob):
    entries = [f"  - {{nodegroup: '{glob.format(n)}', cluster: a}}\n" for n in range(500)]
    compared = []
    monkeypatch.setattr(GroupConfig, "matches", lambda self, key: compared.append(key))
    assert len(load_config(Path("a"), CONFIG + "".join(entries)).groups) == 500
    assert len(compared) <= 1000


@pytest.mark.parametrize("above", ["gpu-1", "gpu-*", "*-1", "g*u-?", "[gh]pu-1", "*"])
def test_an_entry_that_another_hides_is_still_found(above):
    entries = (f"  - {{nodegroup: '{name}', cluster: a}}\n" for name in (above, "gpu-1"))
    with pytest.raises(FileError, match="never used"):
        load_config(Path("a"), CONFIG + "".join(entries))


def test_the_table_of_types_is_the_locked_botocores():
    assert instance_types.TABLE.read_text() == instance_types.table_from_botocore()
