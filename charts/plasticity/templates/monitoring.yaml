{{- $values := .Values.monitoring }}
{{- $labels := merge (include "plasticity.labels" . | fromYaml) $values.labels }}
{{- $alerts := .Files.Get "files/alerts.yaml" }}
{{- range $name, $value := $values.alerts }}
{{- $alerts = replace (printf "<%s>" $name) (toString $value) $alerts }}
{{- end }}
{{- if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1/ServiceMonitor" }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "plasticity.labels" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ $values.interval | quote }}
      # The label `namespace` is the tenant's, not the operator's.
      honorLabels: true
      # A new operator pod must go on with the same series, or a rate would miss what was spent between the two.
      relabelings:
        - {action: labeldrop, regex: pod}
        - {action: replace, sourceLabels: [service], targetLabel: instance}
{{- end }}
---
{{- if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PrometheusRule" }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
spec: {{- $alerts | nindent 2 }}
{{- else }}
apiVersion: v1
kind: ConfigMap
data:
  alerts.yaml: {{ $alerts | quote }}
{{- end }}
metadata:
  name: {{ .Release.Name }}-alerts
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboards
  namespace: {{ $values.dashboards.namespace | default .Release.Namespace | quote }}
  labels: {{- merge (include "plasticity.labels" . | fromYaml) $values.dashboards.labels | toYaml | nindent 4 }}
data: {{- (.Files.Glob "files/dashboards/*.json").AsConfig | nindent 2 }}
