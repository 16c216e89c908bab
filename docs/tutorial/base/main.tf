# The platform team says who may view the project.
resource "google_project_iam_binding" "viewers" {
  project = "myproject"
  role    = "roles/viewer"
  members = ["group:ops@example.com"]
}
