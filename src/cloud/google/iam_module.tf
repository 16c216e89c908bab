# Stands in for a module of terraform-google-iam that is not downloaded. It has the same inputs, and gives its resources the
# same addresses. `modules.rs` fills in the words in capitals.

variable "OBJECTS" { default = [] }
variable "mode" { default = "additive" }
variable "bindings" { default = {} }
variable "conditional_bindings" { default = [] }
variable "project" { default = "" }
variable "location" { default = "" }
variable "subnets_region" { default = "" }

locals {
  roles = merge(
    { for role, members in var.bindings : role => { role = role, members = members, conditions = [] } },
    { for own in var.conditional_bindings : "${own.role}--${own.title}" => { role = own.role, members = own.members, conditions = [own] } },
  )
  owners = merge([
    for object in var.OBJECTS : {
      for key, role in local.roles : "${length(var.OBJECTS) == 1 ? "default" : object}--${key}" => merge(role, { object = object })
    }
  ]...)
  members = merge([
    for key, owner in local.owners : { for member in distinct(owner.members) : "${key}--${member}" => merge(owner, { member = member }) }
  ]...)
}

resource "google_FAMILY_iam_binding" "NAME_iam_authoritative" {
  for_each = var.mode == "authoritative" ? local.owners : {}
  # TARGET
  role    = each.value.role
  members = each.value.members
  dynamic "condition" {
    for_each = each.value.conditions
    content {
      title       = condition.value.title
      description = condition.value.description
      expression  = condition.value.expression
    }
  }
}

resource "google_FAMILY_iam_member" "NAME_iam_additive" {
  for_each = var.mode == "additive" ? local.members : {}
  # TARGET
  role   = each.value.role
  member = each.value.member
  dynamic "condition" {
    for_each = each.value.conditions
    content {
      title       = condition.value.title
      description = condition.value.description
      expression  = condition.value.expression
    }
  }
}
