# docs/deployment.md says what to make first: the image, the bucket and two secrets.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rumorray
resources:
  - namespace.yaml
  - settings.yaml
  - cluster.yaml
  - jobs.yaml
  - service.yaml
  - postgres.yaml
  - network.yaml
images:
  - name: rumorray
    newName: registry.example.com/rumorray
    newTag: 0.1.0
# Each job gets a cluster of its own, like the standing one.
replacements:
  - source: {kind: RayCluster, fieldPath: spec}
    targets:
      - select: {kind: RayJob}
        fieldPaths: [spec.rayClusterSpec]
        options: {create: true}
