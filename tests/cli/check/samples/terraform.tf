locals {
  web_types = ["m7g.xlarge", "m6g.xlarge"]
}

resource "aws_ec2_capacity_block_reservation" "week" {
  capacity_block_offering_id = var.offering
  instance_platform          = "Linux/UNIX"
}

resource "aws_launch_template" "block" {
  name          = "block"
  instance_type = "p5.48xlarge"

  instance_market_options {
    market_type = "capacity-block"
  }

  capacity_reservation_specification {
    capacity_reservation_target {
      capacity_reservation_id = aws_ec2_capacity_block_reservation.week.id
    }
  }
}

resource "aws_eks_node_group" "block" {
  cluster_name    = "training"
  node_group_name = "p5-block"
  capacity_type   = "CAPACITY_BLOCK"
  subnet_ids      = [aws_subnet.a.id]

  launch_template {
    id      = aws_launch_template.block.id
    version = aws_launch_template.block.latest_version
  }
}

resource "aws_autoscaling_group" "batch" {
  max_size = 10

  mixed_instances_policy {
    instances_distribution {
      on_demand_percentage_above_base_capacity = 0
      spot_allocation_strategy                 = "price-capacity-optimized"
      spot_instance_pools                      = 0
    }

    launch_template {
      launch_template_specification {
        launch_template_id = var.template
      }
      override {
        instance_type = "c7i.xlarge"
      }
      override {
        instance_type = "c6i.xlarge"
      }
    }
  }
}

module "eks" {
  source  = "terraform-aws-modules/eks/aws"
  version = "~> 20.0"

  eks_managed_node_group_defaults = {
    ami_type = "AL2023_ARM_64_STANDARD"
  }

  eks_managed_node_groups = {
    web = {
      capacity_type  = "SPOT"
      instance_types = local.web_types
    }
  }

  self_managed_node_groups = {
    ci = {
      use_mixed_instances_policy = true
      mixed_instances_policy = {
        instances_distribution = {
          on_demand_percentage_above_base_capacity = 10
          spot_allocation_strategy                 = "capacity-optimized"
        }
        override = [{ instance_type = "r7i.large" }, { instance_type = "r6i.large" }]
      }
    }
  }
}
