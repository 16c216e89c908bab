apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [flapwatch.yaml]
configMapGenerator:
  - name: flapwatch
    files: [flapwatch.toml]
