#!/bin/bash
# sbatch clusters/slurm.sh SPEC --out FOLDER: a sweep on a Ray that lasts as long as the job. Submit it again to resume.
# mtsweep's environment must be active, and FOLDER on a file system that all nodes share.
#SBATCH --nodes=2 --ntasks-per-node=1 --cpus-per-task=8 --gpus-per-node=1 --time=24:00:00
set -euo pipefail

if ! python -c 'import sys; assert sys.version_info[:2] == (3, 14); import mtsweep.orchestrator' 2> /dev/null; then
    echo "Activate an environment of Python 3.14 that has mtsweep, then submit the job again." >&2
    exit 1
fi

export RAY_AUTH_MODE=token RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_USAGE_STATS_ENABLED=0
port=$((20000 + SLURM_JOB_ID % 10000))
address=$(hostname):$port

# Without this file in its HOME, a head asks cloud metadata addresses where it runs. So that no step runs with that
# HOME, the head offers nothing, and its machine gets a worker as the others do.
private=$(mktemp -d)
trap 'rm -r "$private"' EXIT
echo 'provider: {type: local}' > "$private/ray_bootstrap_config.yaml"
PYTHONUSERBASE=$(python -m site --user-base || true) HOME=$private \
    ray start --head --port="$port" --num-cpus=0 --num-gpus=0 --include-dashboard=false --disable-usage-stats
# Slurm from 22.05 to early 23.11 does not pass the job's --cpus-per-task on to srun.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" ray start --address="$address" --num-cpus="$SLURM_CPUS_PER_TASK" --block &

timeout 600 python -c "
import time, ray
ray.init('$address')
while len(ray.nodes()) <= $SLURM_JOB_NUM_NODES:
    time.sleep(2)" &
wait -n || { echo "Not every node of the job has joined Ray at $address." >&2; exit 1; } # srun may fail first
mtsweep run "$@" --address "$address"
