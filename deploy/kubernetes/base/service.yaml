apiVersion: v1
kind: Service
metadata:
  name: wireproof-receivers
  labels:
    app.kubernetes.io/name: wireproof
spec:
  clusterIP: None
  # A sick node must show in the mesh as incomplete, not drop out of it.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: wireproof
    app.kubernetes.io/component: receiver
  ports:
    - name: tests
      port: 20165
    - name: datagrams
      port: 20165
      protocol: UDP
    - name: metrics
      port: 20167
