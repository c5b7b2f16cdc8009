# MinIO at http://s3.s3:9000. The Service's port is not the pod's, as a policy has to name the pod's.
apiVersion: v1
kind: Namespace
metadata: {name: s3}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: s3, namespace: s3}
spec:
  selector: {matchLabels: {app: s3}}
  template:
    metadata: {labels: {app: s3}}
    spec:
      terminationGracePeriodSeconds: 1
      enableServiceLinks: false
      containers:
        - name: minio
          image: localhost/plasticity-s3:test
          imagePullPolicy: Never
          command: [minio, server, /data, --address, ":8333"]
          env:
            - {name: MINIO_ROOT_USER, value: test-access}
            - {name: MINIO_ROOT_PASSWORD, value: test-secret-of-the-store}
            - {name: MINIO_UPDATE, value: "off"}
            - {name: MINIO_CALLHOME_ENABLE, value: "off"}
            - {name: MINIO_BROWSER, value: "off"}
          ports: [{name: s3, containerPort: 8333}]
          readinessProbe: {httpGet: {path: /minio/health/cluster, port: s3}, periodSeconds: 1}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, emptyDir: {}}]
---
apiVersion: v1
kind: Service
metadata: {name: s3, namespace: s3}
spec:
  selector: {app: s3}
  ports: [{port: 9000, targetPort: s3}]
