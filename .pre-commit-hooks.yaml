# Both run the flapwatch on your PATH, so that no commit waits for a build.
- id: flapwatch-lint
  name: flapwatch lint
  description: Finds IAM resources that undo each other, in the code alone
  entry: flapwatch lint
  language: system
  # A fight spans files, so all of the repository is read whichever of these has changed.
  files: \.(tf|tofu|tfvars|hcl)(\.json)?$
  pass_filenames: false

- id: flapwatch-check
  name: flapwatch check
  description: Judges the plan that `args` names
  entry: flapwatch check
  language: system
  always_run: true
  pass_filenames: false
  stages: [manual]
