# The server's store. To use a managed database, drop this and change RUMORRAY_STORE in service.yaml.
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  selector: {app: postgres}
  ports:
    - port: 5432
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  serviceName: postgres
  selector:
    matchLabels: {app: postgres}
  template:
    metadata:
      labels: {app: postgres}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 999, fsGroup: 999}
      containers:
        - name: postgres
          image: postgres:15
          env:
            - {name: POSTGRES_USER, value: rumorray}
            - {name: PGDATA, value: /var/lib/postgresql/data/store}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: rumorray-server, key: password}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          readinessProbe:
            exec:
              command: [pg_isready, --host=127.0.0.1, --username=rumorray]
          livenessProbe:
            tcpSocket: {port: 5432}
            initialDelaySeconds: 120
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
