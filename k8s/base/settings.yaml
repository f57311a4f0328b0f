# The environment of every Ray pod. Off AWS, add AWS_ENDPOINT_URL.
apiVersion: v1
kind: ConfigMap
metadata:
  name: rumorray
data:
  AWS_REGION: us-west-2
  RUMORRAY_CACHE: s3://rumorray/cache
