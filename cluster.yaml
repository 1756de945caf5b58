# A Ray cluster on a lab's own machines. Fill in the addresses and the user, then see docs/clusters.md.
# Every machine needs Python 3.14 (as python3.14, python3 or uv's), rsync, and this key in its authorized_keys.
cluster_name: mtsweep
auth_mode: token                     # `ray up` makes a token, and copies it to each node
provider:
  type: local
  head_ip: 192.0.2.10                # on a private network: Ray's nodes listen for each other on these addresses
  worker_ips: [192.0.2.11, 192.0.2.12]
auth:
  ssh_user: ubuntu
  ssh_private_key: ~/.ssh/id_ed25519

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

# To get KNP from an existing install, add its folder to the PATH below, as in ~/mtsweep-venv/bin:/opt/knp/bin. To get
# it from its makers' image, add
#   - docker pull kunlp/jumanpp-knp
# and set the commands under `data.knp` as docs/knp.md shows.
setup_commands:
  - bash ~/mtsweep/clusters/install.sh '~/mtsweep-venv/bin' # the start of each node's PATH

# `ray stop` ends every Ray process of this user on the machine.
# Ray's default autoscaler, v2, never starts a worker of the `local` provider. v1 does, but gives a machine up for good
# if it has not answered within AUTOSCALER_NODE_START_WAIT_S, so that is a year.
# The third word of SSH_CONNECTION is the address given above, which a machine with several might not choose itself.
head_start_ray_commands:
  - ray stop
  - >-
    RAY_enable_autoscaler_v2=0 AUTOSCALER_NODE_START_WAIT_S=31536000
    ray start --head --port=6379 --node-ip-address=$(echo $SSH_CONNECTION | cut -d ' ' -f 3)
    --dashboard-host=127.0.0.1 --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --node-ip-address=$(echo $SSH_CONNECTION | cut -d ' ' -f 3)
