apiVersion: v1
kind: ServiceAccount
metadata:
  name: flapwatch
automountServiceAccountToken: false
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: flapwatch
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 5Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: flapwatch
spec:
  selector: { app.kubernetes.io/name: flapwatch }
  ports: [{ name: http, port: 80, targetPort: http }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flapwatch
spec:
  # SQLite takes one daemon at a time.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/name: flapwatch }
  template:
    metadata:
      labels: { app.kubernetes.io/name: flapwatch }
    spec:
      serviceAccountName: flapwatch
      # Otherwise the Service's name would set variables that start with FLAPWATCH_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: flapwatch
          image: flapwatch
          ports: [{ name: http, containerPort: 8080 }]
          env: [{ name: FLAPWATCH_LOG_FORMAT, value: json }]
          # FLAPWATCH_API_TOKEN, and whatever variables the config names.
          envFrom: [{ secretRef: { name: flapwatch } }]
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 150 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5 }
          # See docs/performance.md for how to size these.
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/flapwatch, readOnly: true }
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: config, configMap: { name: flapwatch } }
        - { name: data, persistentVolumeClaim: { claimName: flapwatch } }
        - { name: tmp, emptyDir: {} }
