# The server, at rumorray-server-serve-svc:8000. It follows the registry, so `rumorray promote`
# is all that a new model needs.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: rumorray-server
spec:
  serveConfigV2: |
    http_options:
      host: 0.0.0.0
      port: 8000
    logging_config:
      enable_access_log: false
    applications:
      - name: rumorray
        import_path: rumorray.workflows.serve:application
        args:
          runs: [s3://rumorray/registry]
          replicas: 2
          max_replicas: 8
  rayClusterConfig:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec: &pod
          securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
          containers:
            - name: ray
              image: rumorray
              envFrom:
                - configMapRef: {name: rumorray}
                - secretRef: {name: rumorray-s3}
              env:
                - name: RUMORRAY_TOKEN
                  valueFrom:
                    secretKeyRef: {name: rumorray-server, key: token}
                - name: PASSWORD
                  valueFrom:
                    secretKeyRef: {name: rumorray-server, key: password}
                - name: RUMORRAY_STORE
                  value: postgresql://rumorray:$(PASSWORD)@postgres/rumorray
              ports:
                - {name: serve, containerPort: 8000}
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
              resources:
                requests: {cpu: "2", memory: 4Gi, ephemeral-storage: 10Gi}
                limits: {cpu: "2", memory: 4Gi}
              # KubeRay adds the readiness probe, which also asks Serve's proxy.
              livenessProbe:
                httpGet: {path: /api/healthz, port: 52365}
                initialDelaySeconds: 60
                periodSeconds: 10
                timeoutSeconds: 5
                failureThreshold: 12
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: scratch, mountPath: /tmp}
          volumes:
            - name: scratch
              emptyDir: {sizeLimit: 10Gi}
    workerGroupSpecs:
      - groupName: replicas # one on each pod
        replicas: 2
        minReplicas: 2
        maxReplicas: 8
        rayStartParams: {num-cpus: "1"} # the other core is for the proxy
        template:
          spec: *pod
