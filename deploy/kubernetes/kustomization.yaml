# Name your image, and keep the components that you need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [base]
images:
  - name: flapwatch
    newName: registry.example.com/flapwatch
    newTag: 0.1.0
components:
  - gke
  # - aks
  # - eks
  # - git-sync
  # - postgres
