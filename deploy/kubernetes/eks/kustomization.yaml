# IAM roles for service accounts on EKS: the pod acts as this role.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: v1
      kind: ServiceAccount
      metadata:
        name: flapwatch
        annotations: { eks.amazonaws.com/role-arn: "arn:aws:iam::ACCOUNT:role/ROLE" }
