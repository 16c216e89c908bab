# The least that flapwatch needs in one AWS account. Apply it in each account that is watched.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = ">= 4.0" }
  }
}

variable "name" {
  description = "The role's name, which is `assume_role` in flapwatch's config"
  type        = string
  default     = "flapwatch"
}

variable "trusted_role_arn" {
  description = "The role that flapwatch runs as. Leave it out in flapwatch's own account, and give `attach_to`"
  type        = string
  default     = null
}

variable "attach_to" {
  description = "In flapwatch's own account: the name of the role that it runs as, such as its ECS task role"
  type        = string
  default     = null
}

variable "organization" {
  description = "Whether to allow listing the organization's accounts. That works in the management account, or a delegated one"
  type        = bool
  default     = false
}

variable "state_buckets" {
  description = "The names of the buckets that hold Terraform state"
  type        = list(string)
  default     = []
}

variable "lock_table_arns" {
  description = "The DynamoDB tables that hold Terraform's locks"
  type        = list(string)
  default     = []
}

data "aws_partition" "current" {}

locals {
  arn = "arn:${data.aws_partition.current.partition}"
  allowed = [
    { Action = ["iam:GetAccountAuthorizationDetails", "cloudtrail:LookupEvents", "s3:GetBucketPolicy"], Resource = ["*"] },
    { Action = ["organizations:ListAccounts"], Resource = var.organization ? ["*"] : [] },
    { Action = ["sts:AssumeRole"], Resource = var.attach_to == null ? [] : ["${local.arn}:iam::*:role/${var.name}"] },
    { Action = ["s3:ListBucket"], Resource = [for bucket in var.state_buckets : "${local.arn}:s3:::${bucket}"] },
    { Action = ["s3:GetObject"], Resource = [for bucket in var.state_buckets : "${local.arn}:s3:::${bucket}/*"] },
    { Action = ["dynamodb:GetItem"], Resource = var.lock_table_arns },
  ]
}

resource "aws_iam_role" "watcher" {
  count = var.attach_to == null ? 1 : 0
  name  = var.name
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = var.trusted_role_arn } }]
  })

  lifecycle {
    precondition {
      condition     = var.trusted_role_arn != null
      error_message = "Give `trusted_role_arn`, or `attach_to` in flapwatch's own account."
    }
  }
}

resource "aws_iam_role_policy" "read" {
  name = var.name
  role = coalesce(var.attach_to, one(aws_iam_role.watcher[*].name))
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [for statement in local.allowed : merge(statement, { Effect = "Allow" }) if length(statement.Resource) > 0]
  })
}
