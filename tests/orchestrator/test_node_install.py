"""`clusters/install.sh`, with interpreters that only note what they are asked to do."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
VERSION = (ROOT / ".python-version").read_text().strip()
PYTHON = """\
#!/bin/bash
case "$*" in
    *version_info*) [[ $2 = *"'{version}'"* ]] ;;
    *realpath*) echo "$0" ;;
    "-m venv "*) mkdir -p "$4/bin"; cp "$0" "$4/bin/python" ;;
    "-m pip install "*) echo {version} >> ~/installs ;;
esac
"""


def add_python(path, version):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(PYTHON.format(version=version))
    path.chmod(0o755)


@pytest.fixture
def shell(tmp_path):
    """On a node whose python3 is too new, and whose ~/mtsweep-venv is too old."""
    (tmp_path / "mtsweep").mkdir()
    shutil.copy(ROOT / ".python-version", tmp_path / "mtsweep")
    add_python(tmp_path / "bin" / "python3", "3.99")
    add_python(tmp_path / "mtsweep-venv" / "bin" / "python", "3.11")
    for tool in ("bash", "cat", "cp", "flock", "mkdir", "sed", "touch"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    environment = {"HOME": str(tmp_path), "PATH": str(tmp_path / "bin")}
    return lambda *words: subprocess.run(["bash", "--norc", *words], env=environment, capture_output=True, text=True)


def test_a_node_without_the_right_python_says_how_to_get_it(shell, tmp_path):
    done = shell(ROOT / "clusters" / "install.sh", "~/mtsweep-venv/bin")
    assert done.returncode == 1
    assert done.stderr.startswith(f"mtsweep needs Python {VERSION}, and ")
    assert not (tmp_path / "installs").exists()


def test_each_install_replaces_the_path_of_the_last(shell, tmp_path):
    add_python(tmp_path / "opt" / f"python{VERSION}", VERSION)
    released = "export PATH=~/mtsweep-venv/bin:/old:$PATH RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0"
    (tmp_path / ".bashrc").write_text(f"{released}\nexport EDITOR=ed")
    for folders in ("~/mtsweep-venv/bin:~/opt", "~/mtsweep-venv/bin:/knp"):
        assert shell(ROOT / "clusters" / "install.sh", folders).returncode == 0
    assert (tmp_path / "installs").read_text().split() == [VERSION, VERSION]
    printed = shell("-c", "source ~/.bashrc; echo $EDITOR $PATH").stdout
    assert printed == f"ed {tmp_path}/mtsweep-venv/bin:/knp:{tmp_path}/bin\n"
