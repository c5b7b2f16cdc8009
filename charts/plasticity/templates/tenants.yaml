{{- $operator := printf "%s-operator" .Release.Name }}
{{- $labels := include "plasticity.labels" . | fromYaml }}
{{- $store := (include "plasticity.settings" . | fromJson).store }}
{{- range include "plasticity.tenants" . | fromJsonArray }}
{{- $place := dict "namespace" .name "labels" $labels }}
{{- if .createNamespace }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .name | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
    pod-security.kubernetes.io/enforce: {{ .allowRoot | ternary "baseline" "restricted" }}
    pod-security.kubernetes.io/audit: restricted
  # Its Lineages and keys outlive the release.
  annotations: {helm.sh/resource-policy: keep}
{{- end }}
---
apiVersion: v1
kind: ResourceQuota
metadata: {{ set $place "name" "plasticity" | toJson }}
spec:
  # Twice the lineages: each may have a second sandbox beyond its turn, or else a pod that erases its records.
  {{- $hard := dict "pods" (add .maxSandboxes (mul 2 .maxLineages)) }}
  {{- range $resource, $most := .quota }}{{ $_ := set $hard $resource $most }}{{ end }}
  hard: {{ toJson $hard }}
---
# Where `plasticity -n` finds the store before any Lineage names it.
apiVersion: v1
kind: ConfigMap
metadata: {{ set $place "name" "plasticity-store" | toJson }}
data: {status: {{ dict "store" .storeLocation "storeAccess" $store | toJson | quote }}}
---
# It has no rights in the cluster. It is the name that a cloud's workload identity goes by.
apiVersion: v1
kind: ServiceAccount
metadata: {{ merge (dict "name" "plasticity-engine" "annotations" .engineAnnotations) $place | toJson }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ set $place "name" $operator | toJson }}
rules:
  - {apiGroups: [plasticity.dev], resources: [studies], verbs: [patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, update]}
  - {apiGroups: [plasticity.dev], resources: [lineages], verbs: [create, patch]}
  - {apiGroups: [plasticity.dev], resources: [checkpoints], verbs: [create]}
  - {apiGroups: [plasticity.dev], resources: [checkpoints/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [create, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ set $place "name" $operator | toJson }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $operator }}}
subjects:
  - {kind: ServiceAccount, name: {{ $operator }}, namespace: {{ $.Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ set $place "name" "plasticity-researcher" | toJson }}
rules:
  - {apiGroups: [plasticity.dev], resources: [studies, lineages], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [plasticity.dev], resources: [checkpoints], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [plasticity-store], verbs: [get]}
  {{- with $.Values.store.credentialsSecret }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ . | quote }}], verbs: [get]}
  {{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ set $place "name" "plasticity-researcher" | toJson }}
---
{{- $researchers := list (dict "kind" "ServiceAccount" "name" "plasticity-researcher" "namespace" .name) }}
{{- $home := .name }}
{{- range .researchers }}
{{- $researchers = append $researchers (eq .kind "ServiceAccount" | ternary (merge (dict) . (dict "namespace" $home)) .) }}
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ set $place "name" "plasticity-researcher" | toJson }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: plasticity-researcher}
subjects: {{ toJson $researchers }}
---
# In the release's namespace: its own spend, and the way to the bundled S3 server.
{{- $visit := dict "name" (printf "%s-tenant-%s" $.Release.Name .name) "namespace" $.Release.Namespace "labels" $labels }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $visit }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [plasticity-spend-{{ .name }}], verbs: [get]}
  {{- if not $.Values.store.location }}
  - {apiGroups: [""], resources: [pods], resourceNames: [{{ $.Release.Name }}-store-0], verbs: [get]}
  - {apiGroups: [""], resources: [pods/portforward], resourceNames: [{{ $.Release.Name }}-store-0], verbs: [get, create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $visit }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $visit.name }}}
subjects: {{ toJson $researchers }}
---
# A Lineage's own policies are deleted with it, perhaps before its pods have stopped. This one stays.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{ set $place "name" (printf "%s-default-deny" $.Release.Name) | toJson }}
spec:
  podSelector:
    matchExpressions:
      - {key: plasticity.dev/role, operator: In, values: [actor, reflection]}
  policyTypes: [Ingress, Egress]
{{- if .createNamespace }}
---
# Any other pod here, such as a model server of the tenant's, admits its own namespace alone.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{ set $place "name" (printf "%s-own-namespace" $.Release.Name) | toJson }}
spec:
  podSelector:
    matchExpressions:
      - {key: plasticity.dev/role, operator: DoesNotExist}
  policyTypes: [Ingress]
  ingress: [{from: [{podSelector: {}}]}]
{{- end }}
{{- end }}
