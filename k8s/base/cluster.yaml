# A standing cluster for `ray job submit`. It has no worker until a job asks for one.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: rumorray
spec:
  rayVersion: "2.61.0"
  authOptions: {mode: token} # KubeRay makes the token, in a secret named after the cluster
  enableInTreeAutoscaling: true
  autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}
  headGroupSpec:
    rayStartParams: {num-cpus: "0"} # it is for the driver
    template:
      spec:
        securityContext: &user {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
        containers:
          - name: ray
            image: rumorray
            env:
              # As the worker group below.
              - {name: RUMORRAY_GROWS_TO, value: "nodes=8,CPU=4"}
            envFrom: &environment
              - configMapRef: {name: rumorray}
              - secretRef: {name: rumorray-s3}
            resources:
              requests: {cpu: "2", memory: 16Gi, ephemeral-storage: 50Gi}
              limits: {cpu: "2", memory: 16Gi}
            livenessProbe: &alive
              httpGet: {path: /api/healthz, port: 52365}
              initialDelaySeconds: 60
              periodSeconds: 10
              timeoutSeconds: 5
              failureThreshold: 12
            readinessProbe: &ready
              httpGet: {path: /api/healthz, port: 52365}
              timeoutSeconds: 5
            securityContext: &confined
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            volumeMounts: &mounts
              - {name: scratch, mountPath: /tmp}
        volumes: &volumes
          - name: scratch
            emptyDir: {sizeLimit: 50Gi}
  workerGroupSpecs:
    - groupName: workers
      replicas: 0
      minReplicas: 0
      maxReplicas: 8
      rayStartParams: {}
      template:
        spec:
          securityContext: *user
          containers:
            - name: ray
              image: rumorray
              envFrom: *environment
              resources:
                requests: {cpu: "4", memory: 16Gi, ephemeral-storage: 20Gi}
                limits: {cpu: "4", memory: 16Gi}
              livenessProbe: *alive
              readinessProbe: *ready
              securityContext: *confined
              volumeMounts: *mounts
          volumes: *volumes
