{{- $name := printf "%s-operator" .Release.Name }}
{{- range .Values.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ . | quote }}
  labels: {{- include "plasticity.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [plasticity.dev], resources: [checkpoints], verbs: [create]}
  - {apiGroups: [plasticity.dev], resources: [checkpoints/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [create, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ . | quote }}
  labels: {{- include "plasticity.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
---
# A Lineage's own policies are deleted with it, perhaps before its pods have stopped. This one stays.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $.Release.Name }}-default-deny
  namespace: {{ . | quote }}
  labels: {{- include "plasticity.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchExpressions:
      - {key: plasticity.dev/role, operator: In, values: [actor, reflection]}
  policyTypes: [Ingress, Egress]
{{- end }}
