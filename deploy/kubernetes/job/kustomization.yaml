# One mesh of a sample of the pairs. Create it once the receivers are up.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
components:
  - ../settings
resources:
  - job.yaml
