{{- define "lease" -}}
# A Job that never starts a pod. Past its deadline Kubernetes deletes it, and all that it owns.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{.Lease.Name}}
  labels: {{template "labels" .}}
spec:
  parallelism: 0
  completions: 1
  activeDeadlineSeconds: {{.Lease.Seconds}}
  ttlSecondsAfterFinished: 0
  template:
    spec: {{template "spec" .}}
{{end}}

{{- define "pod" -}}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{.Name}}
  labels: {{template "labels" .}}
  annotations: {linkerd.io/inject: disabled}
  ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: {{.Lease.Name}}, uid: {{json .Lease.UID}}}
spec: {{template "spec" .}}
{{end}}

{{- /* A service mesh's sidecar would encrypt the test, which turns damage into resets. */ -}}
{{- define "labels" -}}
{app.kubernetes.io/name: wireproof, app.kubernetes.io/instance: {{.Lease.Name}},
    sidecar.istio.io/inject: "false", istio.io/dataplane-mode: none}
{{- end}}

{{- /* With no grace period, a pod on a dead node is deleted too. A CPU limit would throttle the test. */ -}}
{{- define "spec"}}
      nodeName: {{json .Node}}
      hostNetwork: {{.HostNetwork}}
      restartPolicy: Never
      terminationGracePeriodSeconds: 0
      automountServiceAccountToken: false
      enableServiceLinks: false
      tolerations: [{operator: Exists}]
      securityContext:
        runAsNonRoot: {{not .Capture}}
        runAsUser: {{if .Capture}}0{{else}}65532{{end}}
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: wireproof
          image: {{json .Image}}
          imagePullPolicy: IfNotPresent
          command: {{json .Command}}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]{{if .Capture}}, add: [NET_RAW]{{end}}}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
{{- end}}
