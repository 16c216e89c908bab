# The app team lets Kim view it too.
resource "google_project_iam_member" "kim" {
  project = "myproject"
  role    = "roles/viewer"
  member  = "user:kim@example.com"
}
