# The receivers on the nodes' own network, below any overlay or service mesh.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: DaemonSet
    patch: |
      - {op: add, path: /spec/template/spec/hostNetwork, value: true}
      - {op: add, path: /spec/template/spec/dnsPolicy, value: ClusterFirstWithHostNet}
  # No stricter level of pod security admits the host's network.
  - target:
      kind: Namespace
    patch: |
      - {op: replace, path: /metadata/labels/pod-security.kubernetes.io~1enforce, value: privileged}
