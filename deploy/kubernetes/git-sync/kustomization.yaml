# Keeps a checkout current at /source/infra, for a [[repository]] with `path = "/source/infra"`.
# The Secret `flapwatch-git` holds GITSYNC_REPO, and GITSYNC_USERNAME and GITSYNC_PASSWORD for a private one.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: flapwatch
      spec:
        template:
          spec:
            containers:
              - name: flapwatch
                volumeMounts: [{ name: source, mountPath: /source, readOnly: true }]
              - name: git-sync
                image: registry.k8s.io/git-sync/git-sync:v4.4.0
                args: [--root=/source, --link=infra, --period=60s, --stale-worktree-timeout=5m]
                envFrom: [{ secretRef: { name: flapwatch-git } }]
                resources:
                  requests: { cpu: 10m, memory: 32Mi }
                  limits: { memory: 256Mi }
                securityContext:
                  readOnlyRootFilesystem: true
                  allowPrivilegeEscalation: false
                  capabilities: { drop: [ALL] }
                volumeMounts: [{ name: source, mountPath: /source }, { name: tmp, mountPath: /tmp }]
            volumes: [{ name: source, emptyDir: {} }]
