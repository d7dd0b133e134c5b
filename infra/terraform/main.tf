terraform {
  required_version = ">= 1.5"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 6.0"
    }
  }
}

data "aws_caller_identity" "current" {}

data "aws_partition" "current" {}

data "aws_region" "current" {}

locals {
  meant_for = jsondecode(file("${var.package}/template.json")).Metadata.Holdover
  region    = data.aws_region.current.region
}

# CloudFormation sees no change to an object that keeps its key, so each key holds a hash.
resource "aws_s3_object" "package" {
  for_each = toset(["template.json", "functions.zip"])

  bucket = var.bucket
  key    = "${var.key_prefix}${local.meant_for.StackName}/${filesha256("${var.package}/${each.key}")}/${each.key}"
  source = "${var.package}/${each.key}"

  lifecycle {
    # An update that fails rolls back to the old objects.
    create_before_destroy = true
    # The same bytes may come from another folder, as on another machine.
    ignore_changes = [source]

    precondition {
      condition     = contains(["", data.aws_caller_identity.current.account_id], local.meant_for.Account)
      error_message = "The package is for account ${local.meant_for.Account}, and the provider is in another."
    }

    precondition {
      condition     = contains(["", local.region], local.meant_for.Region)
      error_message = "The package is for ${local.meant_for.Region}, and the provider is in ${local.region}."
    }
  }
}

resource "aws_cloudformation_stack" "holdover" {
  name         = local.meant_for.StackName
  template_url = "https://s3.${local.region}.${data.aws_partition.current.dns_suffix}/${var.bucket}/${aws_s3_object.package["template.json"].key}"
  capabilities = ["CAPABILITY_IAM"]
  iam_role_arn = var.iam_role_arn
  tags         = var.tags

  parameters = {
    AssetBucket = var.bucket
    AssetKey    = aws_s3_object.package["functions.zip"].key
  }
}
