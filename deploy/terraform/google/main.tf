# The least that flapwatch needs on Google Cloud. Members only: nothing here removes anyone else's grant.

terraform {
  required_providers {
    google = { source = "hashicorp/google", version = ">= 5.0" }
  }
}

variable "member" {
  description = "Whom flapwatch runs as, such as serviceAccount:flapwatch@PROJECT.iam.gserviceaccount.com"
  type        = string
}

variable "parents" {
  description = "What to watch: organizations/NUMBER, folders/NUMBER or projects/ID"
  type        = set(string)
  validation {
    condition     = alltrue([for parent in var.parents : can(regex("^(organizations|folders|projects)/[^/]+$", parent))])
    error_message = "Each must be organizations/NUMBER, folders/NUMBER or projects/ID."
  }
}

variable "billing_accounts" {
  description = "The billing accounts on which your states grant roles"
  type        = set(string)
  default     = []
}

variable "state_buckets" {
  description = "The buckets that hold Terraform state"
  type        = set(string)
  default     = []
}

variable "project" {
  description = "The project of flapwatch's own identity, in which to enable the APIs. With null, none is enabled"
  type        = string
  default     = null
}

variable "apis" {
  description = "One for each service on which your states grant roles, such as spanner. docs/sources.md lists them all"
  type        = set(string)
  default     = ["artifactregistry", "bigquery", "cloudfunctions", "cloudkms", "iam", "pubsub", "run", "secretmanager", "storage"]
}

# Cloud Identity also needs the Groups Reader role, which is no IAM role: a Workspace administrator gives it.
resource "google_project_service" "read" {
  for_each           = var.project == null ? toset([]) : setunion(var.apis, ["cloudidentity", "cloudresourcemanager", "logging"])
  project            = var.project
  service            = "${each.value}.googleapis.com"
  disable_on_destroy = false
}

# roles/iam.securityReviewer has the `getIamPolicy` permission of every family but BigQuery routines and Endpoints
# consumers. src/cloud/google/families.tsv names each family's permission, if you would rather make a custom role.
locals {
  grants = {
    for pair in setproduct(var.parents, ["roles/iam.securityReviewer", "roles/browser"]) :
    "${pair[0]} ${pair[1]}" => { kind = dirname(pair[0]), id = basename(pair[0]), role = pair[1] }
  }
}

resource "google_organization_iam_member" "read" {
  for_each = { for key, grant in local.grants : key => grant if grant.kind == "organizations" }
  org_id   = each.value.id
  role     = each.value.role
  member   = var.member
}

resource "google_folder_iam_member" "read" {
  for_each = { for key, grant in local.grants : key => grant if grant.kind == "folders" }
  folder   = "folders/${each.value.id}"
  role     = each.value.role
  member   = var.member
}

resource "google_project_iam_member" "read" {
  for_each = { for key, grant in local.grants : key => grant if grant.kind == "projects" }
  project  = each.value.id
  role     = each.value.role
  member   = var.member
}

resource "google_billing_account_iam_member" "read" {
  for_each           = var.billing_accounts
  billing_account_id = each.value
  role               = "roles/iam.securityReviewer"
  member             = var.member
}

resource "google_storage_bucket_iam_member" "states" {
  for_each = var.state_buckets
  bucket   = each.value
  role     = "roles/storage.objectViewer"
  member   = var.member
}
