apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: sandbox
      image: {{ .Values.image }}
      imagePullPolicy: Never
      command: [sleep, "3600"]
      resources:
        limits: {{ toJson .Values.room }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
