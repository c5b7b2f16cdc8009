{{/* The tenants as a JSON array, each with its defaults and its store's location filled in. */}}
{{- define "plasticity.tenants" -}}
{{- $all := list }}
{{- range $given := .Values.tenants }}
{{- $tenant := deepCopy $.Values.tenantDefaults }}
{{- range $field, $value := $given }}{{ $_ := set $tenant $field $value }}{{ end }}
{{- if not $.Values.store.location }}
{{- $_ := set $tenant "storeLocation" (printf "s3://plasticity-%s" $tenant.name) }}
{{- else if not $tenant.storeLocation }}
{{- $_ := set $tenant "storeLocation" (printf "%s/%s" (trimSuffix "/" $.Values.store.location) $tenant.name) }}
{{- end }}
{{- $all = append $all $tenant }}
{{- end }}
{{- toJson $all }}
{{- end }}

{{/* What the operator is told, as JSON. */}}
{{- define "plasticity.settings" -}}
{{- $settings := pick .Values "period" "engine" "sandbox" "imagePullPolicy" "imagePullSecrets" "clusterCidrs" }}
{{- $tenants := dict }}
{{- range include "plasticity.tenants" . | fromJsonArray }}
{{- $_ := set $tenants .name (pick . "maxUsd" "maxSandboxes" "maxLineages" "maxSandboxCpu" "maxSandboxMemory" "maxSandboxStorage" "images" "hosts" "allowRoot" "models" "storeLocation") }}
{{- end }}
{{- $store := omit .Values.store "location" }}
{{- if not .Values.store.location }}
{{- $_ := set $store "endpoint" (printf "http://%s-store.%s.svc:9000" .Release.Name .Release.Namespace) }}
{{- $_ := set $store "portForward" (dict "namespace" .Release.Namespace "pod" (printf "%s-store-0" .Release.Name) "port" 9000) }}
{{- end }}
{{- $_ := set $settings "tenants" $tenants }}
{{- $_ := set $settings "store" $store }}
{{- set $settings "namespace" .Release.Namespace | toJson }}
{{- end }}
