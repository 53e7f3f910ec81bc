apiVersion: apps/v1
kind: Deployment
metadata:
  name: wireproof-watch
  labels:
    app.kubernetes.io/name: wireproof
    app.kubernetes.io/component: watch
spec:
  # Two at once would double the load.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: wireproof
      app.kubernetes.io/component: watch
  template:
    metadata:
      labels:
        app.kubernetes.io/name: wireproof
        app.kubernetes.io/component: watch
    spec:
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: watch
          image: wireproof
          args:
            - watch
            - --dns=wireproof-receivers
            - --daily=1G
            - --metrics=:20167
            - --log=/data/watch.jsonl
            - --dump=/data/dumps
            - --max-dump-bytes=384M
          terminationMessagePolicy: FallbackToLogsOnError
          env:
            - name: WIREPROOF_TOKEN
              valueFrom:
                secretKeyRef:
                  name: wireproof
                  key: token
          ports:
            - name: metrics
              containerPort: 20167
          readinessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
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
            - name: data
              mountPath: /data
      volumes:
        # This outlasts a restart, but not the pod. With a claim in its place, the suspects survive that too.
        - name: data
          emptyDir:
            sizeLimit: 1Gi
