# A head without a GPU, which reads and parses, and up to eight spot GPU workers that come and go with the trials.
# `ray up` needs boto3 on your machine. Give `run` an s3:// address as --out. See docs/clusters.md.
cluster_name: mtsweep
auth_mode: token                     # `ray up` makes a token, and copies it to each node
max_workers: 8
idle_timeout_minutes: 5
provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false
  # Ray's own security group lets in SSH, and traffic between the nodes. Nothing here opens another port.
auth:
  ssh_user: ubuntu

# Both types need an image with Python 3.14 and Docker, and the workers' with NVIDIA's driver, such as a Deep Learning
# Base AMI with Python added. Both need an instance profile that may read and write the bucket. The head's must also
# allow EC2, and iam:PassRole on the workers' role, or no worker can be started.
head_node_type: head
available_node_types:
  head:
    max_workers: 0
    resources: {CPU: 16}
    node_config:
      InstanceType: m6i.4xlarge
      ImageId: ami-FILL-IN
      BlockDeviceMappings: &disk [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 300, VolumeType: gp3}}]
      IamInstanceProfile: {Arn: "arn:aws:iam::FILL-IN:instance-profile/FILL-IN"}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g5.2xlarge
      ImageId: ami-FILL-IN
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Arn: "arn:aws:iam::FILL-IN:instance-profile/FILL-IN"}

file_mounts:                         # not the whole checkout: `ray up` reads every file under a mount
  ~/mtsweep/experiments: experiments # put your specs here
  ~/mtsweep/__init__.py: __init__.py
  ~/mtsweep/datasets: datasets
  ~/mtsweep/models: models
  ~/mtsweep/objectives: objectives
  ~/mtsweep/orchestrator: orchestrator
  ~/mtsweep/pyproject.toml: pyproject.toml
  ~/mtsweep/constraints.txt: constraints.txt
  ~/mtsweep/README.md: README.md
  ~/mtsweep/.python-version: .python-version
  ~/mtsweep/clusters/install.sh: clusters/install.sh
rsync_exclude: [__pycache__]

setup_commands:
  - bash ~/mtsweep/clusters/install.sh '~/mtsweep-venv/bin' boto3 # the start of each node's PATH; the autoscaler's SDK
  - docker pull kunlp/jumanpp-knp    # for `parser: knp`; set the commands under `data.knp` as docs/knp.md shows
head_setup_commands: []

# Autoscaler v1 is the one that mtsweep is tested with.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; RAY_enable_autoscaler_v2=0
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
