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
      terminationGracePeriodSeconds: 10
      {{- include "plasticity.pod" (list . .Values.operator.placement) | nindent 6 }}
      containers:
        - name: operator
          image: {{ .Values.operator.image | quote }}
          {{- include "plasticity.container" . | nindent 10 }}
          env:
            - name: PLASTICITY_SETTINGS
              value: {{ include "plasticity.settings" . | quote }}
            - name: PLASTICITY_TOKEN_KEY
              valueFrom:
                secretKeyRef: {name: {{ include "plasticity.tokenSecret" . | quote }}, key: key}
            # Or each thread that calls the API server keeps a heap of its own.
            - {name: MALLOC_ARENA_MAX, value: "1"}
          ports:
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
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
