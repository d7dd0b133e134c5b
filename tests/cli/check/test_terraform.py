"""`holdover check` on Terraform. The rules are shared, so this is mostly about reading it."""

import json

import pytest

from holdover_cli.check.files import check_paths
from tests.cli.check.checking import findings, line_of, rules, sample, write
from tests.support.estate import holdover

MARKET = """  instance_market_options {
    market_type = "capacity-block"
  }
"""
SPOT, TYPES = 'capacity_type  = "SPOT"', "instance_types = local.web_types"
ONE_TYPE = '["m7g.xlarge", "m6g.xlarge"]', '["m7g.xlarge"]'
TARGET = """capacity_reservation_specification = {
        capacity_reservation_target = { capacity_reservation_id = "cr-1" }
      }"""
BLOCK = f"""capacity_type = "CAPACITY_BLOCK"
      instance_market_options = {{ market_type = "capacity-block" }}
      {TARGET}"""
SUBNETS = """resource "aws_subnet" "a" { availability_zone = "us-east-1a" }
resource "aws_subnet" "b" { availability_zone = "us-east-1b" }
locals {"""
DYNAMIC = """  dynamic "instance_market_options" {
    for_each = var.markets
    content { market_type = "%s" }
  }
"""


def checked(folder, *swaps):
    return rules(write(folder, "main.tf", sample("terraform", *swaps)))


@pytest.mark.parametrize(
    ("swaps", "rule"),
    [
        ((MARKET, ""), "market-mismatch"),
        ((MARKET, "", '"CAPACITY_BLOCK"', '"ON_DEMAND"'), "block-without-market"),
        (("subnet_ids ", 'instance_types = ["p5.48xlarge"]\n  subnet_ids '), "type-twice"),
        (("locals {", SUBNETS, "a.id]", "a.id, aws_subnet.b.id]"), "block-in-several-zones"),
        (("market_type", "MarketType"), "key-case"),
        ((MARKET, DYNAMIC % "capacity_block"), "invalid-value"),
        ((SPOT, 'capacity_type = var.cheap ? "spot" : "ON_DEMAND"'), "invalid-value"),
        (('"c6i.xlarge"', '"c6g.xlarge"'), "mixed-architectures"),
        (("pools                      = 0", "pools = 2"), "pools-ignored"),
        (ONE_TYPE, "single-spot-type"),
        ((TYPES, "instance_types = toset(local.web_types)", *ONE_TYPE), "single-spot-type"),
        (("ARM_64", "x86_64"), "mixed-architectures"),
        (("ami_type", "ami_typ"), "key-typo"),
        (("ami_type", "# ami_type"), "mixed-architectures"),
        (("r7i", "r7g", "r6i", "r6g"), "mixed-architectures"),
        (
            (SPOT, f'{BLOCK}\nsubnet_ids = ["a", "b"]\nenable_efa_support = false', *ONE_TYPE),
            "block-zone-unclear",
        ),
        (
            (SPOT, f'{SPOT}\ninstance_market_options = {{ market_type = "spot" }}'),
            "spot-in-template",
        ),
        ((SPOT, f'capacity_type = "CAPACITY_BLOCK"\n{TARGET}', *ONE_TYPE), "market-mismatch"),
        ((SPOT, BLOCK), "order-ignored"),
        ((SPOT, f"{BLOCK}\nenable_efa_support = true", *ONE_TYPE), "new-placement-group"),
        ((SPOT, f"{TARGET}\nuse_custom_launch_template = false"), "reservation-ignored"),
        (("use_mixed_instances_policy = true", ""), "no-spot"),
        (("web = {", "web_spot = {", SPOT, ""), "no-spot"),
        (("~> 20.0", ">= 21.0, < 22.0", SPOT, f"{SPOT}\nami_id = var.arm"), "misplaced-key"),
        (('"block" {', '"block" { ='), "unreadable-file"),
    ],
)
def test_one_mistake_is_one_finding(tmp_path, swaps, rule):
    assert checked(tmp_path, *swaps) == [rule]


@pytest.mark.parametrize(
    "swaps",
    [
        (MARKET, DYNAMIC % "capacity-block"),
        (MARKET, DYNAMIC % "capacity-block" + DYNAMIC % "spot"),
        ('"capacity-block"', "var.market"),
        ('"capacity-block"', '"capacity-${var.kind}"'),
        ('"capacity-block"', "provider::corp::market(1)"),
        (
            MARKET,
            "",
            "aws_launch_template.block.id",
            "data.aws_launch_template.block.id",
            ".week.id",
            ".week.id == 1",
        ),
        (TYPES, "instance_types = concat(local.web_types, var.more)", *ONE_TYPE),
        (TYPES, 'instance_types = ["m7g.xlarge", var.other]'),
        (TYPES, "instance_types = [for size in var.sizes : size]"),
        ("web = {", "web = merge({", "web_types\n    }", "web_types\n    }, var.more)", *ONE_TYPE),
        ("web = {", "web_spot = {", SPOT, "", "defaults = {", "defaults = var.all\n  other = {"),
        ('["m7g.xlarge", "m6g.xlarge"]', "local.web_types"),
        ('["m7g.xlarge", "m6g.xlarge"]', "[" * 5000 + "]" * 5000 + "[0]"),
        ("policy = true", "policy = var.mixed", '"capacity-optimized"', '"lowest-price"'),
        (
            "[{ instance",
            "{ a = { instance",
            "}, {",
            "}, b = {",
            '"r6i.large" }]',
            '"r6i.large" } }',
        ),
        ("terraform-aws-modules/eks/aws", "./our-wrapper", *ONE_TYPE),
        ("~> 20.0", "~> 18.0", *ONE_TYPE),
        ("ARM_64", "x86_64", SPOT, f'{SPOT}\nami_id = "ami-1"'),
        (SPOT, f"{SPOT}\ncreate = false", *ONE_TYPE),
        (
            MARKET,
            "",
            "aws_launch_template.block.latest_version",
            '"1"',
            ".week.id",
            ".week.id == 1",
        ),
        ("locals {", "locals {\n  a = 1e3\n  forgot_the_sign {}"),
    ],
    ids=range(21),
)
def test_what_is_valid_or_cannot_be_known_is_no_finding(tmp_path, swaps):
    assert checked(tmp_path, *swaps) == []


def test_references_are_followed_between_files_even_if_one_is_named(tmp_path):
    text = sample("terraform", MARKET, "", "m6g.xlarge", "m6g.xlarg")
    at = text.index('resource "aws_eks_node_group"')
    write(tmp_path, "templates.tofu", text[:at])
    groups = write(tmp_path, "groups.tf", text[at:])
    assert rules(groups) == ["market-mismatch", "invalid-value"]
    assert rules(tmp_path / "templates.tofu") == ["market-mismatch"]
    assert rules(write(tmp_path, "outputs.tf", "")) == []
    assert [
        (source.path.name, one.rule.id, one.line, one.edit)
        for source in check_paths([tmp_path])
        for one in source.findings
    ] == [
        ("groups.tf", "market-mismatch", line_of(text[at:], "CAPACITY_BLOCK"), None),
        ("templates.tofu", "invalid-value", 2, None),  # a local is never rewritten
    ]


def test_a_block_that_is_overridden_is_not_judged(tmp_path):
    write(tmp_path, "market_override.tf", f'resource "aws_launch_template" "block" {{\n{MARKET}}}')
    assert checked(tmp_path, MARKET, "") == []


@pytest.mark.parametrize("comment", ["# {}", "// {}", "/* {} */"])
def test_each_kind_of_comment_suppresses(tmp_path, comment):
    line = comment.format("holdover: ignore[single-spot-type]")
    assert checked(tmp_path, TYPES, f"{line}\n{TYPES}", *ONE_TYPE) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_fix_changes_no_other_byte_and_sarif_has_the_place(folder, encoding):
    good = sample("terraform", "market_type", "/* prix \u20ac \U0001f4b8 */ market_type")
    good = good.replace("\n", "\r\n")
    bad = good.replace("market_type", "market_tpye").replace('"SPOT"', '"spot"')
    path = write(folder, "main.tf", bad.encode(encoding))
    result = json.loads(holdover("check", "--sarif", path).out)["runs"][0]["results"][0]
    region = result["locations"][0]["physicalLocation"]["region"]
    assert (region["startLine"], region["startColumn"]) == (line_of(bad, "market_tpye"), 20)
    assert holdover("check", "--fix", path).status == 0
    assert path.read_bytes() == good.encode(encoding)


def test_a_block_group_is_matched_with_its_entry_by_the_name_that_it_will_have(tmp_path):
    write(tmp_path, "holdover.yaml", "mode: act\nclusters: [{name: training}]\n")
    write(tmp_path, "main.tf", sample("terraform", SPOT, BLOCK, *ONE_TYPE))
    named = [one.fix.split("`")[1] for one in findings(tmp_path)]
    assert named == ["nodegroup: p5-block", "nodegroup: web-*"]


def test_line_endings_that_terraform_refuses_are_named(tmp_path):
    (finding,) = findings(write(tmp_path, "main.tf", sample("terraform").replace("\n", "\r")))
    assert "CR alone" in finding.message
