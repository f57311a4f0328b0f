# Trains on workers with one GPU each. The server stays on CPUs, where all scoring is done.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - target: {kind: RayCluster}
    patch: |
      - op: replace
        path: /spec/headGroupSpec/template/spec/containers/0/env/0/value
        value: nodes=8,CPU=4,GPU=1
      - op: add
        path: /spec/workerGroupSpecs/0/template/spec/containers/0/resources/limits/nvidia.com~1gpu
        value: 1
      - op: add
        path: /spec/workerGroupSpecs/0/template/spec/tolerations
        value: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      # Ray needs the same Python on every node, so the head has this image too.
      - op: replace
        path: /spec/headGroupSpec/template/spec/containers/0/image
        value: &image registry.example.com/rumorray:0.1.0-cuda
      - op: replace
        path: /spec/workerGroupSpecs/0/template/spec/containers/0/image
        value: *image
  - target: {name: train-idmo}
    patch: |
      - op: replace
        path: /spec/entrypoint
        value: >-
          python jobs/train_idmo.py --data s3://rumorray/corpus --out s3://rumorray/runs/idmo-sa
          --resume --gpu
  - target: {name: train-mtl}
    patch: |
      - op: replace
        path: /spec/entrypoint
        value: >-
          python jobs/train_mtl.py --data s3://rumorray/corpus --out s3://rumorray/runs/ceda-mtl
          --resume --gpu --workers 2 --set strategy=zero2 --set precision=bf16
          --set sentiment.data=s3://rumorray/sentiment
  - target: {name: tune-lambda}
    patch: |
      - op: replace
        path: /spec/entrypoint
        value: >-
          python jobs/tune_lambda.py --data s3://rumorray/corpus --out s3://rumorray/sweeps/lambda
          --gpu
replacements:
  - source: {kind: RayCluster, fieldPath: spec}
    targets:
      - select: {kind: RayJob}
        fieldPaths: [spec.rayClusterSpec]
