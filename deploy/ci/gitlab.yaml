# Set FLAPWATCH_SERVER and a masked FLAPWATCH_READ_TOKEN as CI/CD variables. The image needs terraform and flapwatch.
iam-check:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - terraform init -input=false
    - terraform plan -input=false -out=plan.bin
    - terraform show -json plan.bin | flapwatch check - --as app --source .
