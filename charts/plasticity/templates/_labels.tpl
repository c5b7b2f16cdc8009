{{- define "plasticity.labels" -}}
app.kubernetes.io/name: plasticity
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}
