# The least that flapwatch needs on Azure: less than the Reader role, which would do too.

terraform {
  required_providers {
    azurerm = { source = "hashicorp/azurerm", version = ">= 4.0" }
    azuread = { source = "hashicorp/azuread", version = ">= 3.0" }
  }
}

variable "principal_id" {
  description = "The object id of the identity that flapwatch runs as"
  type        = string
}

variable "scopes" {
  description = "The ids of the subscriptions or management groups to watch"
  type        = list(string)
}

variable "state_containers" {
  description = "The resource ids of the blob containers that hold Terraform state, each under a name of your choice"
  type        = map(string)
  default     = {}
}

variable "graph_permissions" {
  description = "GroupMember.Read.All for Entra groups, and Directory.Read.All for names. Granting them takes a tenant's administrator"
  type        = set(string)
  default     = []
}

# One for each scope, as a custom role can be assignable in only one management group. Its name is unique in the tenant.
resource "azurerm_role_definition" "watcher" {
  for_each          = toset(var.scopes)
  name              = "flapwatch-${basename(each.value)}"
  scope             = each.value
  assignable_scopes = [each.value]
  permissions {
    actions = [
      "Microsoft.Authorization/roleAssignments/read",
      "Microsoft.Authorization/roleAssignmentScheduleInstances/read",
      "Microsoft.Authorization/roleDefinitions/read",
      "Microsoft.Insights/eventtypes/values/read",
      "Microsoft.KeyVault/vaults/read",
      "Microsoft.Management/managementGroups/read",
    ]
  }
}

# By name: an id would be spelled another way in each subscription, and replace the assignment on every apply.
resource "azurerm_role_assignment" "read" {
  for_each             = toset(var.scopes)
  scope                = each.value
  role_definition_name = azurerm_role_definition.watcher[each.key].name
  principal_id         = var.principal_id
}

resource "azurerm_role_assignment" "states" {
  for_each             = var.state_containers
  scope                = each.value
  role_definition_name = "Storage Blob Data Reader"
  principal_id         = var.principal_id
}

data "azuread_service_principal" "graph" {
  count     = length(var.graph_permissions) > 0 ? 1 : 0
  client_id = "00000003-0000-0000-c000-000000000000"
}

resource "azuread_app_role_assignment" "graph" {
  for_each            = var.graph_permissions
  app_role_id         = data.azuread_service_principal.graph[0].app_role_ids[each.value]
  principal_object_id = var.principal_id
  resource_object_id  = data.azuread_service_principal.graph[0].object_id
}
