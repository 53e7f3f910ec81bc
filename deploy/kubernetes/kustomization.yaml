# The receivers and a watch of them, on the pod network. docs/deploying.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
# Either, or both:
# components: [options/host-network, options/capture]
