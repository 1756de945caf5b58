#!/bin/bash
# install.sh FOLDERS [PACKAGE...]: what the cluster files run on each node. Installs ~/mtsweep and any further packages
# in ~/mtsweep-venv, and has every later shell put FOLDERS, which are separated by colons, first on its PATH.
set -euo pipefail
folders=$1
shift
venv=~/mtsweep-venv
version=$(cat ~/mtsweep/.python-version)

exec 9> ~/.mtsweep-install.lock
flock 9 # the nodes may share one home

is_right() {
    "$1" -c "import sys; sys.exit('%d.%d' % sys.version_info[:2] != '$version')" 2> /dev/null
}

find_python() {
    for python in "python$version" python3 "$(uv python find --system "$version" 2> /dev/null)"; do
        if is_right "$python"; then
            "$python" -c 'import os, sys; print(os.path.realpath(sys.executable))'
            return
        fi
    done
    echo "mtsweep needs Python $version, and $HOSTNAME has none on its PATH. Get it with 'uv python install $version'," \
        "pyenv or the system's packages, or add its folder to the PATH in the cluster file." >&2
    return 1
}

# The second pattern is that of the line that mtsweep 0.1.0 wrote.
touch ~/.bashrc
sed --in-place --follow-symlinks '/# mtsweep$/d; /mtsweep-venv.* RAY_AUTH_MODE=token/d' ~/.bashrc
line="export PATH=$folders:\$PATH RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 # mtsweep"
sed --in-place --follow-symlinks '$a\' ~/.bashrc # ends an unfinished last line
echo "$line" >> ~/.bashrc
eval "$line"

if ! is_right "$venv/bin/python" || ! "$venv/bin/python" -m pip --version &> /dev/null; then
    python=$(find_python)
    "$python" -m venv --clear "$venv"
fi
"$venv/bin/python" -m pip install --quiet --editable ~/mtsweep --constraint ~/mtsweep/constraints.txt "$@"
