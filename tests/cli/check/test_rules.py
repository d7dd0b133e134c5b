import re
from pathlib import Path

import pytest

from holdover_cli.check.files import check_paths
from holdover_cli.check.rules import Rule
from tests.cli.check.checking import SAMPLES, findings, line_of, rules, sample, write
from tests.cli.check.mistakes import BEST, ID, MISTAKES, PERCENTAGE, TARGET, spoil


def test_the_samples_are_all_checked_and_give_no_finding():
    sources = check_paths([SAMPLES])
    assert [(source.skipped, source.findings) for source in sources] == [(None, [])] * 7


@pytest.mark.parametrize("case", MISTAKES, ids=lambda case: f"{case[0]}-{case[3]}")
def test_one_mistake_is_one_finding_at_its_line(tmp_path, case):
    name, old, new, rule, words, *marker = case
    text, line = spoil(name, old, new)
    (finding,) = findings(write(tmp_path, f"{name}.yaml", text))
    assert (finding.rule.id, finding.line) == (rule, line_of(text, *marker) if marker else line)
    assert words in finding.message


def test_the_manual_lists_every_rule_as_it_is():
    manual = (Path(__file__).parents[3] / "docs/check.md").read_text()
    rows = re.findall(r"^\| `([a-z-]+)` \| (error|warning) \| (.+) \|$", manual, re.MULTILINE)
    assert rows == [(rule.id, rule.severity, rule.summary) for rule in Rule]


SEGMENTS = "DistributionSegments: [{TargetCapacityTypes: [capacity-block, on-demand]}]"
GROUP_TARGET = (
    "CapacityReservationSpecification: "
    f"{{CapacityReservationTarget: {{CapacityReservationIds: [{ID}]}}}}"
)


@pytest.mark.parametrize(
    "swaps",
    [
        ("eksctl", ID, "${RESERVATION}"),
        ("eksctl", ID, "$RESERVATION"),
        ("eksctl", ID, "<your-reservation>"),
        ("eksctl", ID, "RESERVATION_ID"),
        ("eksctl", BEST, '"{{ .Values.strategy }}"'),
        ("eksctl", "[us-east-2a]", "[${ZONE}, ${SAME_OR_NOT}]"),
        ("eksctl", f"{PERCENTAGE}: 0", f"{PERCENTAGE}: ${{PERCENT:=0}}"),
        ("eksctl", "availabilityZones: [us-east-2a]", "subnets: [a]"),
        ("eksctl", "availabilityZones: [us-east-2a]", "subnets: [${A}, ${B}]"),
        ("eksctl", "availabilityZones: [us-east-2a]", "", "[us-east-2a, us-east-2b]", "${ZONES}"),
        ("eksctl", "spot: true", "spot: ${SPOT}"),
        ("eksctl", "batch-spot\n    spot: true", "non-spot"),
        ("eksctl", "team: research", "capacityType: SPOT"),
        ("eksctl", "volumeSize: 500", "aKeyFromNextYear: true"),
        ("eksctl", "m6g.xlarge]", "m6g.xlarge] # in no order of preference"),
        ("kops", "role: Node", "manager: Karpenter", "onDemandAboveBase: 0", ""),
        ("karpenter", "[reserved, on-demand]", "[${CAPACITY}]"),
        ("karpenter", "karpenter.sh/capacity-type", "example.com/capacity-type"),
        (
            "karpenter",
            "[reserved, on-demand]",
            "[on-demand]",
            "        name: gpu",
            "        name: cpu",
        ),
        ("cloudformation", ID, "!Ref Reservation"),
        ("cloudformation", ID, "{Fn::ImportValue: block}"),
        ("cloudformation", ID, "'{{resolve:ssm:block}}'"),
        ("cloudformation", TARGET, "        CapacityReservationSpecification: !If [A, {}, {}]\n"),
        ("cloudformation", TARGET, "        Fn::Transform: {Name: AWS::Include}\n"),
        ("cloudformation", TARGET, "", 'MinSize: "0"', GROUP_TARGET),
        ("cloudformation", "[us-east-2a]", "!GetAZs ''"),
        (
            "cloudformation",
            *("!Ref WebTemplate", "!Ref BlockTemplate"),
            *("OnDemandPercentageAboveBaseCapacity: 0", SEGMENTS),
        ),
    ],
)
def test_what_is_valid_or_cannot_be_known_is_no_finding(tmp_path, swaps):
    (source,) = check_paths([write(tmp_path, f"{swaps[0]}.yaml", sample(*swaps))])
    assert (source.skipped, source.findings) == (None, [])


def test_each_cluster_api_kind_has_its_own_spelling(tmp_path):
    rosa = "apiVersion: infrastructure.cluster.x-k8s.io/v1beta2\nkind: ROSAMachinePool\nspec:\n"
    assert rules(write(tmp_path, "a.yaml", f"{rosa}  capacityReservationID: {ID}")) == []
    assert rules(write(tmp_path, "a.yaml", f"{rosa}  capacityReservationId: {ID}")) == ["key-case"]


def test_a_misspelt_section_is_still_checked_within(tmp_path):
    text = sample("eksctl", "capacityReservation:", "CapacityReservation:", "ionID", "ionId")
    assert rules(write(tmp_path, "a.yaml", text)) == ["key-case", "key-case"]


def test_efa_brings_a_placement_group_only_to_a_self_managed_block(tmp_path):
    text = sample("eksctl").partition("  - name: batch")[0].replace("managedNode", "node")
    assert rules(write(tmp_path, "a.yaml", text)) == ["block-with-placement-group"]


def test_priorities_need_a_list_of_types(tmp_path):
    types = "instances:\n      - m7i.xlarge\n      - m6i.xlarge"
    text = sample("kops", types, "instanceRequirements: {}", "-optimized", "-optimized-prioritized")
    assert rules(write(tmp_path, "a.yaml", text)) == ["allocation-strategy"]


def test_zones_are_known_through_the_templates_own_subnets(tmp_path):
    text = sample(
        "cloudformation", "AvailabilityZones: [us-east-2a]", "VPCZoneIdentifier: [!Ref a, !Ref b]"
    )
    for zone in "ab":
        text += f"  {zone}: {{Type: AWS::EC2::Subnet, Properties: {{AvailabilityZone: {zone}}}}}\n"
    assert rules(write(tmp_path, "a.yaml", text)) == ["block-in-several-zones"]


def test_a_block_group_with_no_zone_anywhere_is_a_warning(tmp_path):
    text = re.sub(r"availabilityZones.*", "", sample("eksctl"))
    assert rules(write(tmp_path, "a.yaml", text)) == ["block-zone-unclear"]


@pytest.mark.parametrize(
    ("kind", "spec", "found"),
    [
        ("AWSMachinePool", "awsLaunchTemplate: {marketType: Spot}", ["spot-without-options"]),
        ("AWSMachinePool", "awsLaunchTemplate: {marketType: Spot, spotMarketOptions: {}}", []),
        ("AWSManagedMachinePool", "capacityType: spot", []),
        ("AWSMachine", "marketType: Spot", []),
    ],
)
def test_only_a_pools_spot_template_needs_its_options(tmp_path, kind, spec, found):
    text = f"apiVersion: infrastructure.cluster.x-k8s.io/v1beta2\nkind: {kind}\nspec:\n  {spec}"
    assert rules(write(tmp_path, "a.yaml", text)) == found


@pytest.mark.parametrize(
    ("capacity", "market", "found"),
    [
        ("CAPACITY_BLOCK", "capacity-block", []),
        ("CAPACITY_BLOCK", "", ["market-mismatch"]),
        ("", "capacity-block", ["market-mismatch"]),
        ("ON_DEMAND", "capacity-block", ["market-mismatch"]),
        ("SPOT", "capacity-block", ["block-with-spot"]),
        ("", "", []),
        ("!Ref Capacity", "capacity-block", []),
        ("CAPACITY_BLOCK", "!Ref Market", []),
    ],
)
def test_a_node_group_and_its_template_must_agree(tmp_path, capacity, market, found):
    text = sample("cloudformation", "capacity-block", market).partition("  BlockGroup:")[0]
    text += "  Group:\n    Type: AWS::EKS::Nodegroup\n    Properties:\n"
    text += "      LaunchTemplate: {Id: !Ref BlockTemplate}\n"
    text += f"      CapacityType: {capacity}\n" * bool(capacity)
    assert rules(write(tmp_path, "a.yaml", text)) == found


@pytest.mark.parametrize(
    ("mode", "group", "rung", "warned"),
    [
        ("act", "nodegroup: a", "onDemand: {}", True),
        ("observe", "autoScalingGroup: a, mode: act", "spot: {}", True),
        ("act", "autoScalingGroup: a, mode: observe", "spot: {}", False),
        ("act", "nodegroup: a", "standby: b", False),
        ("act", "machineDeployment: a/b", "standby: a/c", False),
    ],
)
def test_only_a_ladder_that_swaps_templates_needs_node_roles(tmp_path, mode, group, rung, warned):
    text = f"mode: {mode}\nclusters: [{{name: c}}]\n"
    text += "permissions: {launchTemplates: [lt-0123456789abcdef0]}\ngroups:\n"
    text += f"- {{{group}, cluster: c, maxFallbackNodes: 1, fallback: [{{{rung}}}]}}\n"
    assert rules(write(tmp_path, "holdover.yaml", text)) == ["no-node-roles"] * warned


def test_a_launch_template_is_checked_outside_a_stack(tmp_path):
    data = """{"InstanceMarketOptions": {"MarketType": "capacity-block"},
        "CapacityReservationSpecification": {"CapacityReservationTarget": {}}}"""
    assert rules(write(tmp_path, "a.json", data)) == ["empty-target"]
    assert rules(write(tmp_path, "a.json", f'{{"LaunchTemplateData": {data}}}')) == ["empty-target"]


def test_a_node_pool_belongs_to_the_nearest_class_of_its_name(tmp_path):
    node_class, pool = sample("karpenter").split("---\n")
    for cluster, types in (("dev", "reserved, spot"), ("prod", "spot")):
        write(tmp_path, f"{cluster}/classes/gpu.yaml", node_class)
        write(tmp_path, f"{cluster}/pools/a.yaml", pool.replace("reserved, on-demand", types))
    assert [one.path for one in check_paths([tmp_path]) if one.findings] == [
        tmp_path / "prod/classes/gpu.yaml"
    ]
    write(tmp_path, "prod/pools/b.yaml", pool)
    assert rules(tmp_path) == []


@pytest.mark.parametrize(
    ("name", "old", "new", "entry"),
    [
        ("eksctl", "p5-*", "p4-*", "`nodegroup: p5-block`"),
        ("eksctl", "    fallback: [{standby: on-demand}]\n", "", "`nodegroup: p5-block`"),
        ("cloudformation", "gpu-block", "other", "`autoScalingGroup: gpu-block`"),
        ("cluster-api", "lab/gpu", "lab/other", "`machineDeployment: lab/gpu`"),
    ],
)
def test_a_block_group_needs_a_ladder_once_the_config_is_there(tmp_path, name, old, new, entry):
    write(tmp_path, "cluster.yaml", sample(name))
    assert rules(tmp_path) == []
    write(tmp_path, "holdover.yaml", sample("holdover", old, new))
    (finding,) = findings(tmp_path)
    assert finding.rule is Rule.BLOCK_WITHOUT_LADDER
    assert entry in finding.message


def test_every_error_in_the_config_is_reported_and_once(tmp_path):
    text = sample("holdover", "20m", "soon", "nodegroup", "nodeGroup", "Nodes: 2", "Nodes: 0")
    assert rules(write(tmp_path, "prod.yaml", text)) == ["key-case", *["holdover-config"] * 2]


CONFIG = """\
mode: observe
clusters: [{name: lab}]
permissions: {launchTemplates: [lt-0a]}
groups:
  - {nodegroup: gpu, cluster: lab, maxFallbackNodes: 1, fallback: [onDemand: {}]}
"""


def test_valid_entries_of_the_config_are_compared_while_another_is_wrong(tmp_path):
    text = CONFIG.replace("Nodes: 1", "Nodes: 0") + "  - {nodePool: web, cluster: lba}\n" * 2
    found = findings(write(tmp_path, "holdover.yaml", text))
    assert [finding.line for finding in found] == [5, 6, 7, 7]


@pytest.mark.parametrize(
    ("good", "bad"), [("name: lab", "name: l b"), ("[{name: lab}]", "[]"), ("lt-0a", "0a")]
)
def test_a_wrong_entry_is_not_blamed_on_those_that_refer_to_it(tmp_path, good, bad):
    assert rules(write(tmp_path, "holdover.yaml", CONFIG.replace(good, bad))) == ["holdover-config"]
