# Workload identity on GKE: the pod acts as this Google service account.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: v1
      kind: ServiceAccount
      metadata:
        name: flapwatch
        annotations: { iam.gke.io/gcp-service-account: flapwatch@PROJECT.iam.gserviceaccount.com }
