# Three replicas on PostgreSQL. Add FLAPWATCH_DATABASE and PGPASSWORD to the Secret `flapwatch`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      $patch: delete
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: flapwatch
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: flapwatch
      spec:
        replicas: 3
        strategy: { type: RollingUpdate }
        template:
          spec:
            topologySpreadConstraints:
              - maxSkew: 1
                topologyKey: kubernetes.io/hostname
                whenUnsatisfiable: ScheduleAnyway
                labelSelector:
                  matchLabels: { app.kubernetes.io/name: flapwatch }
            volumes: [{ name: data, persistentVolumeClaim: null, emptyDir: {} }]
