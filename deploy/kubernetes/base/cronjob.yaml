apiVersion: batch/v1
kind: CronJob
metadata:
  name: wireproof-nightly
  labels:
    app.kubernetes.io/name: wireproof
    app.kubernetes.io/component: mesh
spec:
  suspend: true
  schedule: "17 3 * * *"
  # Without a deadline, resuming would start a missed run at once.
  startingDeadlineSeconds: 600
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 7
  jobTemplate:
    spec:
      # A second try could turn a corrupt verdict into a pass.
      backoffLimit: 0
      template:
        metadata:
          labels:
            app.kubernetes.io/name: wireproof
            app.kubernetes.io/component: mesh
        spec:
          automountServiceAccountToken: false
          restartPolicy: Never
          nodeSelector:
            kubernetes.io/os: linux
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: mesh
              image: wireproof
              args:
                - mesh
                - --dns=wireproof-receivers
                - --expect=$(NODES)
                # Each node sends to three others, for 5 s each, however large the cluster.
                - --rounds=3
                - --bitrate=100M
                # The kubelet rotates a log at 10 MiB, so it has no progress events.
                - --json
                - --interval=0
                - --verdict=/dev/termination-log
                - --dump=/dumps
                - --max-dump-bytes=384M
              terminationMessagePolicy: FallbackToLogsOnError
              env:
                # How many nodes there should be; 0 takes whatever the Service lists.
                - name: NODES
                  value: "0"
                - name: WIREPROOF_TOKEN
                  valueFrom:
                    secretKeyRef:
                      name: wireproof
                      key: token
              resources:
                requests:
                  cpu: 50m
                  memory: 64Mi
                limits:
                  memory: 1Gi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - name: dumps
                  mountPath: /dumps
          volumes:
            - name: dumps
              # Above --max-dump-bytes, as a full volume would have the pod evicted.
              emptyDir:
                sizeLimit: 512Mi
