{{- $location := required "Set store.location to s3://bucket or s3://bucket/prefix." .Values.store.location }}
{{- if not (regexMatch "^s3://[^/]+" $location) }}
{{- fail "store.location must read s3://bucket or s3://bucket/prefix. A server's URL goes in store.endpoint." }}
{{- end }}
{{- if not (regexMatch "^(https?://[^/]+.*)?$" .Values.store.endpoint) }}
{{- fail "store.endpoint must be a URL, such as http://minio.storage:9000." }}
{{- end }}
{{- $_ := required "Set engine.image to your build of images/engine." .Values.engine.image }}
{{- $_ := required "Set sandbox.image to your build of images/sandbox." .Values.sandbox.image }}
{{- $settings := pick .Values "namespaces" "store" "engine" "sandbox" "imagePullPolicy" "imagePullSecrets" "clusterCidrs" }}
{{- $secret := printf "%s-token-key" .Release.Name }}
# Every token between the operator, engines and sandboxes derives from this key. An upgrade keeps it.
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "plasticity.labels" . | nindent 4 }}
data:
  key: {{ dig "data" "key" (randAlphaNum 48 | b64enc) (lookup "v1" "Secret" .Release.Namespace $secret) | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "plasticity.labels" . | nindent 4 }}
spec:
  # Status has one writer. Games go on while it is replaced.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "plasticity.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "plasticity.labels" . | nindent 8 }}
        plasticity.dev/role: operator
    spec:
      serviceAccountName: {{ .Release.Name }}-operator
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . | quote }}
        {{- end }}
      {{- end }}
      containers:
        - name: operator
          image: {{ required "Set operator.image to your build of images/operator." .Values.operator.image | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy | quote }}
          env:
            - name: PLASTICITY_SETTINGS
              value: {{ set $settings "namespace" .Release.Namespace | toJson | quote }}
            - name: PLASTICITY_TOKEN_KEY
              valueFrom:
                secretKeyRef: {name: {{ $secret | quote }}, key: key}
          ports:
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "plasticity.labels" . | nindent 4 }}
spec:
  selector: {{- include "plasticity.labels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}
