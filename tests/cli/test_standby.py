"""`holdover standby`: the pure transformations, then the command against the sandbox."""

import json
import subprocess
import sys

import hcl2
import pytest
import yaml
from typer.testing import CliRunner

from holdover_cli.main import app
from holdover_cli.standby import cluster_api, eksctl, karpenter, terraform, user_data
from holdover_cli.standby.nodegroups import Source
from holdover_cli.standby.subject import identify
from holdover_cli.standby.twin import StandbyError
from tests.cli import standby_samples as samples
from tests.cli.check.checking import rules, write
from tests.cli.standby_samples import CAPI, TAINT, one_of

TYPE, FAMILY = "node.kubernetes.io/instance-type", "karpenter.k8s.aws/instance-family"
CONFIG = """
mode: act
clusters: [{name: training}, {name: lab}]
groups:
  - {nodegroup: p5-*, cluster: training}
  - {nodePool: gpu, cluster: lab}
  - {machineDeployment: default/gpu, cluster: lab}
  - {autoScalingGroup: plain, cluster: lab}
  - {nodegroup: twice, cluster: lab}
  - {nodegroup: twice, cluster: training}
"""


def eksctl_twin(template=None, **fields):
    version = {"LaunchTemplateId": "lt-1", "VersionNumber": 3, "LaunchTemplateData": template}
    source = Source(
        region="us-east-2",
        nodegroup=samples.nodegroup(**fields),
        template_version=template and version,
        cluster={"resourcesVpcConfig": {"clusterSecurityGroupId": "sg-cluster"}},
    )
    return eksctl.twin(source, "twin")


def group_in(twin):
    return twin.documents[0]["managedNodeGroups"][0]


def requirements(pool):
    return {one["key"]: one["values"] for one in pool["spec"]["template"]["spec"]["requirements"]}


def standby(*arguments):
    return CliRunner().invoke(app, ["standby", *map(str, arguments)])


def refusal(*arguments):
    result = standby(*arguments)
    assert (result.exit_code, result.stdout) == (2, ""), result.output
    (line,) = result.stderr.splitlines()
    return line


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "holdover.yaml").write_text(CONFIG)
    return path


def test_a_block_group_becomes_an_empty_on_demand_one_with_all_else_kept():
    twin = eksctl_twin(samples.block_template())
    assert twin.documents[0]["metadata"] == {"name": "training", "region": "us-east-2"}
    assert group_in(twin) == {
        "name": "twin",
        "instanceType": "p5.48xlarge",
        "amiFamily": "AmazonLinux2023",
        "minSize": 0,
        "desiredCapacity": 0,
        "maxSize": 1,
        "subnets": ["subnet-0a"],
        "privateNetworking": True,
        "labels": {"pool": "gpu", "spot": "n"},
        "taints": [TAINT],
        "tags": {"team": "research"},
        "iam": {"instanceRoleARN": "arn:aws:iam::111122223333:role/gpu-node"},
        "updateConfig": {"maxUnavailable": 1},
        "volumeName": "/dev/xvda",
        "volumeSize": 500,
        "volumeType": "gp3",
        "volumeEncrypted": True,
        "additionalVolumes": [{"volumeName": "/dev/xvdc", "volumeSize": 50}],
        "efaEnabled": True,
        "securityGroups": {"attachIDs": ["sg-efa"]},
        "disableIMDSv1": True,
        "preBootstrapCommands": ["#!/bin/bash\nmount-scratch\n"],
    }


def test_the_yaml_reads_back_the_same_and_ends_with_the_rung():
    twin = eksctl_twin(samples.block_template())
    text = twin.as_text()
    assert list(yaml.safe_load_all(text)) == twin.documents
    assert "spot: 'n'" in text  # bare, eksctl would read it as false
    assert text.splitlines()[-1] == "#   - standby: twin"


def test_a_template_with_no_market_is_shared_unless_eksctl_would_delete_it():
    spot = {"capacityType": "SPOT", "instanceTypes": ["m8g.large", "m7g.large"]}
    group = group_in(eksctl_twin({"KeyName": "ops"}, **spot))
    assert group["launchTemplate"] == {"id": "lt-1", "version": "3"}
    assert group["instanceTypes"] == spot["instanceTypes"]
    assert not {"spot", "ssh"} & group.keys()
    twin = eksctl_twin({"KeyName": "ops"}, **spot, tags={"alpha.eksctl.io/nodegroup-name": "x"})
    assert group_in(twin)["ssh"] == {"allow": False, "publicKeyName": "ops"}
    assert "eksctl deletes the role" in twin.notes[0]


def test_a_group_with_no_template_keeps_its_disk_and_remote_access():
    access = {"ec2SshKey": "ops", "sourceSecurityGroups": ["sg-bastion"]}
    group = group_in(eksctl_twin(diskSize=80, remoteAccess=access))
    assert group["volumeSize"] == 80
    assert group["ssh"]["sourceSecurityGroupIds"] == ["sg-bastion"]


@pytest.mark.parametrize(
    ("ami_type", "family"),
    [
        ("AL2_ARM_64", "AmazonLinux2"),
        ("BOTTLEROCKET_x86_64_NVIDIA", "Bottlerocket"),
        ("BOTTLEROCKET_ARM_64_FIPS", "BottlerocketFips"),
        ("WINDOWS_CORE_2022_x86_64", "WindowsServer2022CoreContainer"),
    ],
)
def test_the_image_family_is_kept(ami_type, family):
    assert group_in(eksctl_twin(amiType=ami_type))["amiFamily"] == family


def test_what_eksctl_cannot_say_is_named():
    extras = {"CpuOptions": {"CoreCount": 4}, "Placement": {"Tenancy": "dedicated"}}
    parts = samples.multipart(("text/cloud-config", "packages: [git]"))
    notes = " ".join(eksctl_twin(samples.block_template(**extras, UserData=parts)).notes)
    assert all(word in notes for word in ("CpuOptions", "Placement.Tenancy", "text/cloud-config"))


def test_node_configs_are_merged_without_the_originals_name():
    labels = "--node-labels=pool=gpu,alpha.eksctl.io/nodegroup-name=p5"
    specs = [
        {"cluster": {"name": "training"}, "kubelet": {"flags": [labels]}},
        {"kubelet": {"flags": ["--v=2"], "config": {"maxPods": 50}}},
    ]
    parts = [("application/node.eks.aws", yaml.dump({"spec": spec})) for spec in specs]
    fields, _ = user_data.translate(samples.multipart(*parts), None)
    assert fields["amiFamily"] == "AmazonLinux2023"
    assert yaml.safe_load(fields["overrideBootstrapCommand"])["spec"] == {
        "kubelet": {"flags": ["--node-labels=pool=gpu", "--v=2"], "config": {"maxPods": 50}}
    }


def test_bottlerocket_settings_lose_only_what_eksctl_writes_itself():
    text = '[settings.kubernetes]\ncluster-name = "c"\nmax-pods = 50\nkube-api-qps = 20\n'
    fields, _ = user_data.translate(samples.encoded(text), "Bottlerocket")
    assert fields["bottlerocket"] == {"settings": {"kubernetes": {"kube-api-qps": 20}}}
    assert fields["maxPodsPerNode"] == 50


@pytest.mark.parametrize(
    "data",
    [
        samples.encoded("<powershell>x</powershell>"),
        "H4sIAAAAAAAA/w==",
        samples.multipart(("application/node.eks.aws", "just words")),
    ],
)
def test_user_data_of_another_kind_is_left_out_with_a_note(data):
    fields, (note,) = user_data.translate(data, "AmazonLinux2")
    assert fields == {"amiFamily": "AmazonLinux2"}
    assert "not carried over" in note


def test_a_machine_deployment_gets_its_own_templates_and_selects_only_its_own_machines():
    originals = samples.machine_deployment()
    twin = cluster_api.twin(*originals, "twin")
    group, infrastructure, bootstrap = twin.documents
    metadata = {"name": "twin", "namespace": "ml", "annotations": {"owner": "research"}}
    assert [one["metadata"] for one in twin.documents] == [metadata] * 3
    selector = {f"{CAPI}/cluster-name": "lab", f"{CAPI}/deployment-name": "twin"}
    spec, machine = group["spec"], group["spec"]["template"]["spec"]
    assert (spec["replicas"], spec["selector"]) == (0, {"matchLabels": selector})
    assert spec["template"]["metadata"]["labels"] == selector | {"pool": "gpu"}
    assert (
        machine["infrastructureRef"]["name"] == machine["bootstrap"]["configRef"]["name"] == "twin"
    )
    assert machine["failureDomain"] == "us-east-1a"
    assert infrastructure["spec"] == {"template": {"spec": {"instanceType": "p5.48xlarge"}}}
    assert bootstrap["spec"] == originals[2]["spec"]
    assert twin.standby == "ml/twin"
    assert originals == samples.machine_deployment()


def test_a_machine_pool_loses_its_spot_share_its_instances_and_its_join_token():
    policy = {"instancesDistribution": {"onDemandPercentageAboveBaseCapacity": 0}}
    launch = {"instanceType": "m7g.large", "name": "gpu", "spotMarketOptions": {}}
    originals = samples.machine_pool(
        minSize=2, maxSize=9, awsLaunchTemplate=launch, mixedInstancesPolicy=policy
    )
    twin = cluster_api.twin(*originals, "twin")
    assert twin.documents[1]["spec"] == {
        "minSize": 0,
        "maxSize": 9,
        "awsLaunchTemplate": {"instanceType": "m7g.large"},
        "mixedInstancesPolicy": {
            "instancesDistribution": {"onDemandPercentageAboveBaseCapacity": 100}
        },
    }
    text = twin.as_text()
    assert not any(word in text for word in ("abcdef", "providerID", "dataSecretName"))
    assert TAINT["key"] in text


def test_a_managed_machine_pool_gets_a_node_group_of_its_own():
    spec = {"eksNodegroupName": "gpu", "capacityType": "spot", "scaling": {"maxSize": 5}}
    twin = cluster_api.twin(*samples.machine_pool("AWSManagedMachinePool", **spec), "twin")
    assert twin.documents[1]["spec"] == {
        "capacityType": "onDemand",
        "scaling": {"minSize": 0, "maxSize": 5},
    }


def test_machines_of_another_provider_are_refused():
    with pytest.raises(StandbyError, match="AzureMachinePool"):
        cluster_api.twin(*samples.machine_pool("AzureMachinePool"), "twin")


def test_an_order_of_types_becomes_pools_of_falling_weight_beneath_the_original():
    original = samples.node_pool(one_of(TYPE, "c7g.large", "c7g.xlarge"), weight=50)
    twin = karpenter.twin(original, "web", karpenter.parse_order("M8g, m7g.2xlarge,"))
    first, second = twin.documents
    assert [(one["metadata"]["name"], one["spec"]["weight"]) for one in twin.documents] == [
        ("web-m8g", 49),
        ("web-m7g-2xlarge", 48),
    ]
    both = {
        "karpenter.sh/capacity-type": ["on-demand"],
        "topology.kubernetes.io/zone": ["us-east-1a"],
    }
    sizes = {"karpenter.k8s.aws/instance-size": ["large", "xlarge"]}
    assert requirements(first) == both | {FAMILY: ["m8g"]} | sizes
    assert requirements(second) == both | {TYPE: ["m7g.2xlarge"]}
    assert first["spec"]["template"]["metadata"] == {"labels": {"pool": "web"}}
    assert first["spec"]["template"]["spec"]["taints"] == [TAINT]
    assert first["metadata"]["annotations"] == {"owner": "research"}
    assert (twin.standby, twin.notes) == (None, [])


def test_a_pool_that_would_not_be_tried_first_or_would_never_give_way_is_pointed_out():
    original = samples.node_pool()
    del original["spec"]["template"]["spec"]["requirements"][0]
    weight, market = karpenter.twin(original, "web", ["m8g", "m7g"]).notes
    assert "`weight: 3`" in weight
    assert "launches on-demand nodes itself" in market


def test_the_twin_of_a_fixed_size_pool_starts_empty_with_the_same_types():
    original = samples.node_pool(one_of(FAMILY, "c7g"), replicas=4)
    (pool,) = karpenter.twin(original, "web", []).documents
    assert "replicas" not in pool["spec"]
    assert requirements(pool)[FAMILY] == ["c7g"]


def test_graviton_is_refused_for_a_pool_that_is_held_to_amd64():
    original = samples.node_pool(one_of("kubernetes.io/arch", "amd64"))
    with pytest.raises(StandbyError, match="m8g is arm64"):
        karpenter.twin(original, "web", ["g6", "m8g"])


def test_the_twins_name_stays_outside_the_groups_own_glob(config):
    assert identify("p5-Block_1", None, None, None, None).twin_name == "on-demand-p5-block-1"
    assert identify("gpu", None, None, None, None).twin_name == "gpu-on-demand"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("unlisted", "lists no such group"),
        ("twice", "could be a nodegroup in lab or a nodegroup in training"),
        ("plain", "onDemand: {}"),
        ("gpu --config missing.yaml", "missing.yaml"),
        ("gpu --kind machinePool", "namespace/name"),
        ("gpu --name Not_Valid", "--name"),
        ("gpu --instance-types ,", "1 to 99"),
        ("gpu --instance-types m7g,m7g", "twice"),
        ("gpu --instance-types m7g.*", "neither a family"),
        ("gpu --kubeconfig missing", "missing"),
        ("p5-block --instance-types m7g", "is for a nodePool"),
        ("p5-block --profile nobody", "nobody"),
    ],
)
def test_bad_input_gets_one_line(config, arguments, words):
    assert words in refusal(*arguments.split())


def test_with_no_config_it_says_which_options_would_do(config):
    config.unlink()
    assert "--kind" in refusal("gpu")
    result = standby("gpu", "--kind", "nodegroup", "--json")
    assert "--cluster" in json.loads(result.stdout)["error"]


def test_help_has_an_example_and_loads_nothing_heavy():
    assert "Example: holdover standby" in standby("--help").stdout
    code = "import sys, holdover_cli.commands.standby; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"boto3", "msgspec", "urllib3", "yaml"}.intersection(loaded)


def test_it_reads_a_node_group_from_eks(config):
    from tests.sandbox.aws.conftest import Account

    with Account() as aws:
        aws.build.cluster("training", "https://127.0.0.1:9", b"")
        block = aws.build.reservation(
            "p5.48xlarge", 2, kind="capacity-block", end=aws.later(days=1)
        )
        options = {"capacity_type": "CAPACITY_BLOCK", "reservation": block}
        aws.nodegroups.create(
            "training", "p5-block", "p5.48xlarge", size=2, labels={"pool": "gpu"}, **options
        )
        result = standby("p5-block")
        as_terraform = standby("p5-block", "--format", "terraform").stdout
        assert "p5-gone" in refusal("p5-gone")
    (group,) = yaml.safe_load(result.stdout)["managedNodeGroups"]
    assert (group["instanceType"], group["labels"]) == ("p5.48xlarge", {"pool": "gpu"})
    assert block not in result.stdout + as_terraform
    assert 'instance_type = "p5.48xlarge"' in as_terraform
    assert "--format is for a nodegroup" in refusal("gpu", "--format", "terraform")
    assert result.stdout.endswith("- standby: on-demand-p5-block\n")


@pytest.mark.parametrize("group", ["default/gpu", "gpu"])
def test_it_reads_from_a_cluster_what_that_cluster_then_accepts(config, control_plane, group):
    from holdover_sandbox.owners.controllers import define

    cluster, namespaced = control_plane.cluster, "/" in group
    originals = samples.machine_deployment() if namespaced else [samples.node_pool()]
    for one in originals:
        api_group, version = one["apiVersion"].split("/")
        versions = (version, "v1beta1") if api_group == CAPI else (version,)  # as in scenarios
        define(cluster, {f"{one['kind']}.{api_group}": versions}, namespaced=namespaced)
        one["metadata"] |= {"namespace": "default"} if namespaced else {}
        cluster.create(one)
    access = ("--kubeconfig", control_plane.admin_kubeconfig)
    documents = json.loads(standby(group, *access, "--json").stdout)["documents"]
    assert [one["kind"] for one in documents] == [one["kind"] for one in originals]
    for one in documents:
        assert one["metadata"].keys() <= {"name", "namespace", "annotations"}
        assert cluster.create(one)["metadata"]["name"] == "gpu-on-demand"
    kind = "machineDeployment" if namespaced else "nodePool"
    assert "has no" in refusal(f"{group}-gone", "--kind", kind, *access)


def terraform_twin(template=None, name="twin", **fields):
    version = template and {"LaunchTemplateData": template}
    source = Source(region="a", nodegroup=samples.nodegroup(**fields), template_version=version)
    return terraform.twin(source, name).as_text()


def test_the_terraform_twin_is_empty_and_on_demand_with_its_own_template():
    text = terraform_twin(samples.block_template(KernelId="aki-1"), "8xl")
    template, group = (
        next(iter(next(iter(one.values())).values())) for one in hcl2.loads(text)["resource"]
    )
    assert [len(template[key]) for key in ("network_interfaces", "block_device_mappings")] == [2, 2]
    assert group["launch_template"][0]["id"] == "${aws_launch_template._8xl.id}"
    assert (group["scaling_config"][0]["desired_size"], len(group["taint"])) == (0, 1)
    assert all(words in text for words in ("[scaling_config]", "template: KernelId.", "secrets"))
    assert not any(words in text for words in ("cr-1", "capacity-block", "eksctl.io", "aws:cloud"))


def test_a_tag_stays_text_in_terraform():
    text = terraform_twin(tags={"for": '${file("x")} %{ if }', "a.b/c": "\n"})
    assert r'''"for"   = "$${file(\"x\")} %%{ if }"''' in text
    assert r'''"a.b/c" = "\n"''' in text


@pytest.mark.parametrize(
    ("tags", "is_told"), [({}, True), ({"alpha.eksctl.io/cluster-name": "a"}, False)]
)
def test_eksctl_is_told_the_network_of_a_cluster_that_it_did_not_make(tags, is_told):
    network = {"vpcId": "vpc-1", "clusterSecurityGroupId": "sg-1"}
    source = Source(
        region="a",
        nodegroup=samples.nodegroup(),
        cluster={"tags": tags, "resourcesVpcConfig": network},
        subnets=[{"SubnetId": "subnet-0a", "AvailabilityZone": "a1"}],
    )
    subnets = {"private": {"subnet-0a": {"id": "subnet-0a", "az": "a1"}}}
    vpc = {"id": "vpc-1", "securityGroup": "sg-1", "subnets": subnets}
    assert eksctl.twin(source, "twin").documents[0].get("vpc") == (vpc if is_told else None)


def test_an_auto_mode_twin_has_its_labels_and_only_sizes_that_exist():
    pool = samples.node_pool(one_of(TYPE, "p5.48xlarge", "p5.4xlarge"))
    pool = json.loads(json.dumps(pool).replace("karpenter.k8s.aws", "eks.amazonaws.com"))
    twin = karpenter.twin(pool, "twin", ["p5en", "p4d"])
    sizes = [requirements(one).get("eks.amazonaws.com/instance-size") for one in twin.documents]
    assert sizes == [["48xlarge"], None]
    assert "p4d has none of the original's sizes" in twin.notes[-1]
    assert not any(words in twin.as_text() for words in ("karpenter.k8s.aws", "cr-1"))
    with pytest.raises(StandbyError, match="p4d comes in 24xlarge"):
        karpenter.parse_order("p4d.48xlarge")


def test_check_finds_nothing_in_any_twin(tmp_path):
    name, spot = "gpu-spot-on-demand", {"capacityType": "SPOT", "instanceTypes": ["g5.xlarge"]}
    policy = {"mixedInstancesPolicy": {"overrides": [{"instanceType": "g5.xlarge"}]}}
    twins = (
        eksctl.twin(Source(region="a", nodegroup=samples.nodegroup(**spot)), name),
        eksctl_twin(samples.block_template()),
        cluster_api.twin(*samples.machine_deployment(), name),
        cluster_api.twin(*samples.machine_pool(**policy), name),
        karpenter.twin(samples.node_pool(), name, ["m8g", "m7g.xlarge"]),
    )
    for place, twin in enumerate(twins):
        write(tmp_path, f"{place}.yaml", twin.as_text())
    write(tmp_path, "spot.tf", terraform_twin(name=name, **spot))
    write(tmp_path, "block.tf", terraform_twin(samples.block_template()))
    assert rules(tmp_path) == []
