"""The twin of an EKS managed node group, as resources of Terraform's AWS provider."""

from typing import Any

from holdover_cli.check.spelling import snake_case
from holdover_cli.standby import hcl
from holdover_cli.standby.hcl import Block, Code
from holdover_cli.standby.nodegroups import MARKET, Source, borrowed_from_eksctl, users_own
from holdover_cli.standby.twin import Document, Twin, filled, without

# A template's settings that the provider takes, with the keys that it takes inside each.
_CARRIED = {
    **dict.fromkeys(("ImageId", "InstanceType", "KeyName", "SecurityGroupIds", "UserData"), ""),
    **dict.fromkeys(("EbsOptimized", "DisableApiStop", "DisableApiTermination"), ""),
    "BlockDeviceMappings": "DeviceName Ebs VirtualName",
    "Ebs": """DeleteOnTermination Encrypted Iops KmsKeyId SnapshotId Throughput VolumeSize
        VolumeType""",
    "CpuOptions": "AmdSevSnp CoreCount ThreadsPerCore",
    "CreditSpecification": "CpuCredits",
    "EnclaveOptions": "Enabled",
    "LicenseSpecifications": "LicenseConfigurationArn",
    "MaintenanceOptions": "AutoRecovery",
    "MetadataOptions": """HttpEndpoint HttpProtocolIpv6 HttpPutResponseHopLimit HttpTokens
        InstanceMetadataTags""",
    "Monitoring": "Enabled",
    "NetworkInterfaces": """AssociatePublicIpAddress DeleteOnTermination Description DeviceIndex
        Groups InterfaceType Ipv6AddressCount NetworkCardIndex""",
    "Placement": "Affinity AvailabilityZone GroupId GroupName HostId PartitionNumber Tenancy",
    "PrivateDnsNameOptions": """EnableResourceNameDnsAAAARecord EnableResourceNameDnsARecord
        HostnameType""",
    "TagSpecifications": "ResourceType Tags",
}
_RENAMED = {
    "Groups": "security_groups",
    "LicenseSpecifications": "license_specification",
    "SecurityGroupIds": "vpc_security_group_ids",
    "sourceSecurityGroups": "source_security_group_ids",
}
_COPIED = "The user data is copied, in base64. Check it for secrets, and for the original's name."


def twin(source: Source, name: str) -> Twin:
    label, lost = name if name[0].isalpha() else f"_{name}", list[str]()
    group, resources, notes = _node_group(source, name), {}, borrowed_from_eksctl(source)
    if source.template_version:
        template = _translated(without(source.template, *MARKET), list(_CARRIED), "", lost)
        resources["aws_launch_template"] = {label: {"name_prefix": f"{name}-", **template}}
        address = f"aws_launch_template.{label}"
        group["launch_template"] = Block(
            id=Code(f"{address}.id"), version=Code(f"{address}.latest_version")
        )
        notes += [_COPIED] * ("user_data" in template)
    # Holdover sizes a standby, and an apply must not take its nodes away.
    group["lifecycle"] = Block(ignore_changes=[Code("scaling_config")])
    resources["aws_eks_node_group"] = {label: group}
    if lost:
        notes.append(
            f"Not carried over from the launch template: {', '.join(dict.fromkeys(lost))}."
        )
    return Twin([{"resource": resources}], name, notes, hcl.dump)


def _node_group(source: Source, name: str) -> Document:
    group = source.nodegroup
    has_own_image = group.get("amiType") == "CUSTOM" or "ImageId" in source.template
    return filled(
        {
            "cluster_name": group["clusterName"],
            "node_group_name": name,
            "node_role_arn": group["nodeRole"],
            "subnet_ids": group["subnets"],
            "capacity_type": "ON_DEMAND",
            "ami_type": None if has_own_image else group.get("amiType"),
            "instance_types": None
            if "InstanceType" in source.template
            else group.get("instanceTypes"),
            "disk_size": None if source.template_version else group.get("diskSize"),
            "labels": users_own(group.get("labels", {})),
            "tags": users_own(group.get("tags", {})),
            # Holdover raises the maximum; Cluster Autoscaler would fill a higher one.
            "scaling_config": Block(min_size=0, desired_size=0, max_size=1),
            "taint": [_block(one) for one in group.get("taints", [])],
            "update_config": _block(source.update_config),
            "node_repair_config": _block(
                {"enabled": group.get("nodeRepairConfig", {}).get("enabled")}
            ),
            "remote_access": _block(group.get("remoteAccess", {})),
        }
    )


def _translated(fields: Document, known: list[str], within: str, lost: list[str]) -> Block:
    """Adds to `lost` what it leaves out. `State` is EC2's own word on the metadata options."""
    carried = {}
    lost += [f"{within}NoDevice"] * ("NoDevice" in fields)  # its value is empty
    for key, value in filled(without(fields, "State")).items():
        if key in known:
            carried[key] = _value(key, value, lost)
        else:
            lost.append(f"{within}{key}")
    return _block(carried)


def _value(key: str, value: Any, lost: list[str]) -> Any:
    if key == "Tags":
        return users_own({tag["Key"]: tag["Value"] for tag in value})
    if isinstance(value, list):
        return [one for item in value if (one := _value(key, item, lost))]
    if isinstance(value, dict):
        return _translated(value, _CARRIED[key].split(), f"{key}.", lost)
    return value


def _block(fields: Document) -> Block:
    return Block({_RENAMED.get(key) or snake_case(key): one for key, one in filled(fields).items()})
