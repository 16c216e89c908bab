# Workload identity on AKS: the pod acts as the managed identity with this client id.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: v1
      kind: ServiceAccount
      metadata:
        name: flapwatch
        annotations: { azure.workload.identity/client-id: CLIENT_ID }
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: flapwatch
      spec:
        template:
          metadata:
            labels: { azure.workload.identity/use: "true" }
