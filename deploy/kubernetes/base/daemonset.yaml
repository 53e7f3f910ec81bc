apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: wireproof-receiver
  labels:
    app.kubernetes.io/name: wireproof
    app.kubernetes.io/component: receiver
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: wireproof
      app.kubernetes.io/component: receiver
  # With the default of 1, the pod of one dead node would hold up all the others.
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 100%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: wireproof
        app.kubernetes.io/component: receiver
    spec:
      automountServiceAccountToken: false
      tolerations:
        - operator: Exists
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: receiver
          image: wireproof
          args:
            - receive
            - --name=$(NODE_NAME)
            - --metrics=:20167
            - --json
            - --dump=/dumps
            - --max-dump-bytes=384M
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: WIREPROOF_TOKEN
              valueFrom:
                secretKeyRef:
                  name: wireproof
                  key: token
          ports:
            - name: tests
              containerPort: 20165
            - name: datagrams
              containerPort: 20165
              protocol: UDP
            - name: metrics
              containerPort: 20167
          readinessProbe:
            tcpSocket:
              port: tests
            timeoutSeconds: 5
          # Patient, since a test saturates the node on purpose.
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 5
          # No CPU limit: a throttled receiver cannot saturate the path.
          resources:
            requests:
              cpu: 50m
              memory: 64Mi
            limits:
              memory: 512Mi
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
