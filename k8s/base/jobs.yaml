# Each waits until its `suspend` is set to false. One that fails is tried again on a new cluster,
# and goes on from its last epoch or trial. kustomization.yaml gives them their clusters.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: train-idmo
spec:
  entrypoint: >-
    python jobs/train_idmo.py --data s3://rumorray/corpus --out s3://rumorray/runs/idmo-sa
    --resume --workers 2
  suspend: true
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: train-mtl
spec:
  entrypoint: >-
    python jobs/train_mtl.py --data s3://rumorray/corpus --out s3://rumorray/runs/ceda-mtl
    --resume --workers 2 --set strategy=zero2 --set sentiment.data=s3://rumorray/sentiment
  suspend: true
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: tune-lambda
spec:
  entrypoint: >-
    python jobs/tune_lambda.py --data s3://rumorray/corpus
    --out s3://rumorray/sweeps/lambda
  suspend: true
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
