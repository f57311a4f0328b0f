# An autoscaling cluster on EC2, for `ray up cluster/aws.yaml`. Name your own image, bucket and
# instance profile first; docs/deployment.md has the steps.
cluster_name: rumorray
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: registry.example.com/rumorray:0.1.0
  container_name: rumorray
  run_options:
    - --ulimit nofile=65536:65536
    - --env AWS_REGION=us-west-2
    - --env RUMORRAY_CACHE=s3://rumorray/cache
    - --env RUMORRAY_GROWS_TO=nodes=8,CPU=8

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    node_config: &node
      InstanceType: m6i.2xlarge
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150}
      # It must allow the bucket, and let the head start and stop instances.
      IamInstanceProfile: {Name: rumorray}
  worker:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8}
    node_config: *node

file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token

# The image has everything. Without these, the launcher would install a Ray of its own.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    cd /app && ray start --head --port=6379 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - cd /app && ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
