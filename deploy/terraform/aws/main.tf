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

variable "external_id" {
  description = "What the role asks for, which is `external_id` in flapwatch's config"
  type        = string
  default     = null
}

variable "organization" {
  description = "Whether to allow listing the organization's accounts. That works in the management account, or a delegated one"
  type        = bool
  default     = false
}

variable "identity_center" {
  description = "Whether to allow reading Identity Center's assignments and groups, in the account that administers it"
  type        = bool
  default     = false
}

variable "state_buckets" {
  description = "The names of the buckets that hold Terraform state. flapwatch reads states as itself, so list those of every account together with `attach_to`"
  type        = list(string)
  default     = []
}

variable "state_key_arns" {
  description = "The KMS keys that encrypt those buckets and the lock tables"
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
  # EKS Pod Identity tags its sessions, and those tags pass to each role that is assumed.
  assume = ["sts:AssumeRole", "sts:TagSession"]
  for_policies = [
    { Action = ["iam:GetAccountAuthorizationDetails", "cloudtrail:LookupEvents", "s3:GetBucketPolicy", "s3express:GetBucketPolicy"], Resource = ["*"] },
    { Action = ["organizations:ListAccounts"], Resource = var.organization ? ["*"] : [] },
    {
      Action = [
        "sso:ListInstances", "sso:ListPermissionSetsProvisionedToAccount", "sso:DescribePermissionSet", "sso:ListAccountAssignments",
        "identitystore:ListGroupMemberships", "identitystore:DescribeGroup", "identitystore:DescribeUser",
      ]
      Resource = var.identity_center ? ["*"] : []
    },
  ]
  for_states = [
    { Action = ["s3:ListBucket", "s3:ListBucketVersions"], Resource = [for bucket in var.state_buckets : "${local.arn}:s3:::${bucket}"] },
    { Action = ["s3:GetObject", "s3:GetObjectVersion"], Resource = [for bucket in var.state_buckets : "${local.arn}:s3:::${bucket}/*"] },
    { Action = ["kms:Decrypt"], Resource = var.state_key_arns },
    { Action = ["dynamodb:GetItem"], Resource = var.lock_table_arns },
  ]
  as_itself = concat(local.for_states, [{ Action = local.assume, Resource = ["${local.arn}:iam::*:role/${var.name}"] }])
  allowed   = concat(local.for_policies, [for statement in local.as_itself : statement if var.attach_to != null])
}

resource "aws_iam_role" "watcher" {
  count = var.attach_to == null ? 1 : 0
  name  = var.name
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [for action in local.assume : merge(
      { Effect = "Allow", Action = action, Principal = { AWS = var.trusted_role_arn } },
      { for id in compact([var.external_id]) : "Condition" => { StringEquals = { "sts:ExternalId" = id } } if action == "sts:AssumeRole" },
    )]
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

# A bucket or a key has one policy, so a second resource for it would fight with yours.
output "state_statements" {
  description = "For states in another account than flapwatch's: add each to the policy of the bucket, key or table that it names"
  value = [
    for statement in local.for_states : merge(statement, { Effect = "Allow", Principal = { AWS = var.trusted_role_arn } })
    if var.attach_to == null && length(statement.Resource) > 0
  ]
}
