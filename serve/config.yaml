# For `serve run serve/config.yaml`. Every node must reach the runs, on S3 or here, and the cluster's
# environment gives RUMORRAY_STORE and RUMORRAY_TOKEN. Without a token only loopback is answered.
http_options:
  host: 127.0.0.1
  port: 8000
logging_config:
  enable_access_log: false
applications:
  - name: rumorray
    import_path: rumorray.workflows.serve:application
    args:
      runs:
        - /srv/rumorray/registry
      replicas: 1
      max_replicas: 4
