{{- if not .Values.store.location }}
{{- $name := printf "%s-store" .Release.Name }}
{{- $tenants := include "plasticity.tenants" . | fromJsonArray }}
{{- $labels := include "plasticity.labels" . | fromYaml }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" $labels }}
{{- $server := dict "app.kubernetes.io/name" "plasticity-store" "app.kubernetes.io/instance" .Release.Name }}
{{- $setup := dict "app.kubernetes.io/name" "plasticity-store-setup" "app.kubernetes.io/instance" .Release.Name }}
{{- $known := dig "data" dict (lookup "v1" "Secret" .Release.Namespace $name) }}
{{- $passwords := dict "root" (get $known "root" | default (randAlphaNum 40 | b64enc)) }}
{{- $names := list }}
{{- range $tenants }}
{{- $user := printf "plasticity-%s" .name }}
{{- $names = append $names .name }}
{{- $_ := set $passwords $user (get $known $user | default (randAlphaNum 40 | b64enc)) }}
---
apiVersion: v1
kind: Secret
metadata: {{ dict "name" $.Values.store.credentialsSecret "namespace" .name "labels" $labels | toJson }}
data:
  AWS_ACCESS_KEY_ID: {{ $user | b64enc | quote }}
  AWS_SECRET_ACCESS_KEY: {{ get $passwords $user | quote }}
{{- end }}
---
# The password of each user of the server. An upgrade keeps them.
apiVersion: v1
kind: Secret
metadata: {{ toJson $metadata }}
data: {{ toJson $passwords }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{ toJson $metadata }}
spec:
  serviceName: {{ $name }}
  selector: {matchLabels: {{ toJson $server }}}
  template:
    metadata: {labels: {{ toJson $server }}}
    spec:
      {{- include "plasticity.pod" (list . .Values.bundledStore.placement) | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: minio
          image: {{ .Values.bundledStore.image | quote }}
          {{- include "plasticity.container" . | nindent 10 }}
          command: [minio, server, /data/buckets, --json]
          env:
            - {name: HOME, value: /tmp}
            - {name: MINIO_ROOT_USER, value: root}
            - {name: MINIO_ROOT_PASSWORD, valueFrom: {secretKeyRef: {name: {{ $name }}, key: root}}}
            - {name: MINIO_BROWSER, value: "off"}
            - {name: MINIO_UPDATE, value: "off"}
          ports: [{name: s3, containerPort: 9000}]
          startupProbe: {httpGet: {path: /minio/health/cluster, port: s3}, periodSeconds: 1, failureThreshold: 300}
          readinessProbe: {httpGet: {path: /minio/health/cluster, port: s3}, timeoutSeconds: 10}
          livenessProbe: {httpGet: {path: /minio/health/live, port: s3}, periodSeconds: 30, timeoutSeconds: 20}
          resources: {{ toJson .Values.bundledStore.resources }}
          volumeMounts: [{name: data, mountPath: /data}, {name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
  # The claim outlives the release, and the next install takes it up.
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ .Values.bundledStore.size }}}}
        {{- with .Values.bundledStore.storageClassName }}
        storageClassName: {{ . | quote }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{ toJson $metadata }}
spec:
  selector: {{ toJson $server }}
  ports: [{name: s3, port: 9000, targetPort: s3}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{ toJson $metadata }}
spec:
  podSelector: {matchLabels: {{ toJson $server }}}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{protocol: TCP, port: 9000}]
      from:
        - podSelector: {matchLabels: {{ toJson $setup }}}
        {{- with $names }}
        - namespaceSelector:
            matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}]
        {{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-setup
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  activeDeadlineSeconds: 900
  ttlSecondsAfterFinished: 86400
  template:
    metadata: {labels: {{ toJson $setup }}}
    spec:
      {{- include "plasticity.pod" (list . .Values.bundledStore.placement) | nindent 6 }}
      automountServiceAccountToken: false
      restartPolicy: Never
      containers:
        - name: mc
          image: {{ .Values.bundledStore.image | quote }}
          {{- include "plasticity.container" . | nindent 10 }}
          command:
            - bash
            - -c
            - {{ .Files.Get "files/set-up-store.sh" | quote }}
            - set-up-store
            {{- range $tenants }}
            - plasticity-{{ .name }}={{ .maxStorage }}
            {{- end }}
          env:
            - {name: HOME, value: /tmp}
            - {name: SERVER, value: "{{ $name }}.{{ .Release.Namespace }}.svc:9000"}
          resources: {requests: {cpu: 50m, memory: 64Mi}, limits: {memory: 1Gi}}
          volumeMounts: [{name: passwords, mountPath: /passwords}, {name: tmp, mountPath: /tmp}]
      volumes: [{name: passwords, secret: {secretName: {{ $name }}}}, {name: tmp, emptyDir: {}}]
{{- end }}
