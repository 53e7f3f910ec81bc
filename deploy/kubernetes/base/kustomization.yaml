apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
components:
  - ../settings
resources:
  - namespace.yaml
  - daemonset.yaml
  - service.yaml
  - watch.yaml
  - cronjob.yaml
