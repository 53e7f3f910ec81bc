# Receivers that may capture packets, for --capture.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  # Kubernetes gives an added capability only to user 0. It gets no other.
  - target:
      kind: DaemonSet
    patch: |
      - {op: replace, path: /spec/template/spec/securityContext/runAsNonRoot, value: false}
      - {op: replace, path: /spec/template/spec/securityContext/runAsUser, value: 0}
      - {op: add, path: /spec/template/spec/containers/0/securityContext/capabilities/add, value: [NET_RAW]}
  # No stricter level of pod security admits NET_RAW.
  - target:
      kind: Namespace
    patch: |
      - {op: replace, path: /metadata/labels/pod-security.kubernetes.io~1enforce, value: privileged}
