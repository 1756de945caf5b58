"""A laptop, and the head and first worker of `cluster.yaml`, as three hosts on this machine. Needs root.

    python tests/orchestrator/two_hosts.py SPEC --data FOLDER --results FOLDER [options of mtsweep run]

runs `ray up`, `ray submit` and `ray rsync-down` on them. Only the head sees the data, as the spec's `data.root`.

Each host has its own network, processes, name, /tmp and home. The network has no route out, so each node starts with a
~/mtsweep-venv that borrows this environment's libraries, and pip installs only mtsweep into it.
"""

import argparse
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from processes import wait_for
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]
TOOLS = ("sshd", "ssh", "ssh-keygen", "rsync", "ip", "unshare", "nsenter", "flock", "uptime")
HOME, SHARED, CORPORA = "/tmp/home", "/tmp/shared", "/tmp/corpora"
"""As the hosts see them. SHARED is one folder on both nodes."""
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

PROFILE = """\
export PIP_NO_INDEX=1 PIP_NO_DEPS=1 PIP_NO_BUILD_ISOLATION=0 PIP_DISABLE_PIP_VERSION_CHECK=1
export RAY_OVERRIDE_RESOURCES='{"CPU": 1, "GPU": 0}' RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES=200000000
export RAY_USAGE_STATS_ENABLED=0 MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI= LANG=C.UTF-8
# These only make Ray quicker to notice a host that has gone.
export AUTOSCALER_UPDATE_INTERVAL_S=1 AUTOSCALER_HEARTBEAT_TIMEOUT_S=10 RAY_health_check_period_ms=1000
"""


class Host:
    def __init__(self, folder, address, mounts):
        """`mounts` gives the folder of this machine that is to show at each path under the host's /tmp."""
        self.name, self.address, self._folder = folder.name, address, folder
        self._mounts = mounts | {
            path: path for path in map(Path, (sys.prefix, sys.base_prefix)) if path.is_relative_to("/tmp")
        }
        self.home = self.path(HOME)
        self.home.mkdir(parents=True)
        (folder / "hosts").write_text(f"127.0.0.1 localhost\n127.0.1.1 {self.name}\n")
        users = [f"{name}:*:0:0::{HOME}:/bin/bash" for name in ("root", "ubuntu")]
        (folder / "passwd").write_text("\n".join([*users, "sshd:*:100:65534::/run/sshd:/bin/false", ""]))

    def path(self, inside):
        """Where this machine sees one of the host's own files."""
        return self._folder / Path(inside).relative_to("/")

    def switch_on(self):
        script = [f"echo {self.name} > /proc/sys/kernel/hostname", "ip link set lo up", "mount -t tmpfs none /run"]
        script += [f"mount --bind {name} /etc/{name}" for name in ("hosts", "passwd")]
        for inside, outside in self._mounts.items():
            self.path(inside).mkdir(parents=True, exist_ok=True)
            script.append(shlex.join(["mount", "--bind", str(outside), str(self.path(inside))]))
        # The shell stays as the first process, which reaps orphans. It ends, and the host with it, when we do.
        script += ["mount --rbind tmp /tmp", "echo on", "cat"]
        private = ["--mount", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
        self._power = psutil.Popen(
            ["unshare", *private, "bash", "-ec", "\n".join([*script, "true"])],
            cwd=self._folder,
            env={"PATH": SYSTEM_PATH},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        assert self._power.stdout.readline() == b"on\n", self._power.stderr.read()
        (self.first_process,) = self._power.children()

    def switch_off(self):
        """As a power cut: no process gets to say that it is leaving."""
        if self._power.returncode is None:
            self.first_process.kill()
            self._power.communicate()

    def start_ssh_server(self):
        self.run("mkdir /run/sshd; /usr/sbin/sshd -f /dev/null -h ~/.ssh/host_key -o StrictModes=no")

    def command(self, line):
        """What runs a shell's command line in the host's home."""
        enter = ["nsenter", f"--target={self.first_process.pid}", "--mount", "--net", "--uts", "--pid"]
        variables = [f"HOME={HOME}", f"PATH={Path(sys.executable).parent}:{SYSTEM_PATH}", "RAY_USAGE_STATS_ENABLED=0"]
        return [*enter, "env", "-i", *variables, "LANG=C.UTF-8", "bash", "-ec", f"cd; {line}"]

    def run(self, line, check=True):
        """Returns what it printed."""
        with tempfile.TemporaryFile("w+", errors="replace") as output:  # ssh's control process would hold a pipe open
            done = subprocess.run(
                self.command(line), stdin=subprocess.DEVNULL, stdout=output, stderr=output, timeout=900
            )
            output.seek(0)
            printed = output.read()
        assert not (check and done.returncode), printed[-5000:]
        return printed


def _lend_environment(node):
    """A ~/mtsweep-venv with everything but mtsweep."""
    folder, libraries = node.home / "mtsweep-venv", Path(sysconfig.get_path("purelib"))
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(f"{libraries}\n{(libraries / 'distutils-precedence.pth').read_text()}")
    ray = folder / "bin" / "ray"
    ray.write_text(f"#!{HOME}/mtsweep-venv/bin/python\nfrom ray.scripts.scripts import main\nmain()\n")
    ray.chmod(0o755)


class Lab:
    """The laptop's home is a copy of the checkout, as far as the cluster file needs it."""

    def __init__(self, folder, data):
        config = YAML(typ="safe").load(ROOT / "cluster.yaml")
        self.shared = folder / "shared"
        self.shared.mkdir()
        self.laptop = Host(folder / "laptop", "192.0.2.1", {})
        self.head = Host(folder / "head", config["provider"]["head_ip"], {SHARED: self.shared, CORPORA: data})
        self.worker = Host(folder / "worker", config["provider"]["worker_ips"][0], {SHARED: self.shared})
        self._cables = 0

        for name in ("cluster.yaml", "clusters/submit.py", *config["file_mounts"].values()):
            (self.laptop.home / name).parent.mkdir(exist_ok=True)
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, self.laptop.home / name, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(ROOT / name, self.laptop.home / name)
        key = self.laptop.home / ".ssh" / "id_ed25519"
        key.parent.mkdir()
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        for node in (self.head, self.worker):
            (node.home / ".ssh").mkdir()
            shutil.copy(key, node.home / ".ssh" / "host_key")
            shutil.copy(key.with_suffix(".pub"), node.home / ".ssh" / "authorized_keys")
            (node.home / ".profile").write_text(PROFILE)
            # Without it, a head asks cloud metadata addresses where it runs. `ray up` replaces it.
            (node.home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
            _lend_environment(node)

    def connect(self, node):
        """Plugs a node that has been switched on into the laptop's bridge."""
        self._cables += 1
        cable, hardware = f"cable{self._cables}", f"02:00:00:00:00:{node.address.rpartition('.')[2]}"
        in_laptop = ["nsenter", f"--target={self.laptop.first_process.pid}", "--net"]
        pair = f"ip link add {cable} type veth peer name eth0 address {hardware} netns {node.first_process.pid}"
        subprocess.run([*in_laptop, *pair.split()], env={"PATH": SYSTEM_PATH}, check=True)
        self.laptop.run(f"ip link set {cable} master lab up")
        node.run(f"ip address add {node.address}/24 dev eth0; ip link set eth0 up")

    def edit(self, name, old, new):
        """In one of the laptop's files."""
        text = (self.laptop.home / name).read_text("utf-8")
        assert old in text
        (self.laptop.home / name).write_text(text.replace(old, new), "utf-8")

    def forget_the_second_worker(self):
        self.edit("cluster.yaml", ", 192.0.2.12]", "]")

    def up(self):
        """Returns once the worker has joined the head that this starts."""
        self.laptop.run("ray up --yes cluster.yaml")
        logs = self.head.path("/tmp/ray")
        session = logs / (logs / "session_latest").readlink().name

        def joined():
            """By the autoscaler's last report."""
            report = (session / "logs" / "monitor.log").read_text().rpartition("Total Usage:")[2]
            return "/2.0 CPU" in report

        try:
            wait_for(joined)
        except AssertionError:
            tails = [path.read_text(errors="replace")[-3000:] for path in session.glob("logs/monitor*")]
            raise AssertionError("\n".join(["The worker has not joined.", *tails])) from None


@contextmanager
def two_hosts(folder, data):
    lab = Lab(folder, data)
    with ExitStack() as running:
        for host in (lab.laptop, lab.head, lab.worker):
            host.switch_on()
            running.callback(host.switch_off)
        lab.laptop.run("ip link add lab up address 02:00:00:00:00:01 type bridge")
        lab.laptop.run(f"ip address add {lab.laptop.address}/24 dev lab")
        for node in (lab.head, lab.worker):
            lab.connect(node)
            node.start_ssh_server()
        yield lab


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("spec", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="the spec's data.root")
    parser.add_argument("--results", type=Path, required=True, help="where the sweep's folder is brought to")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder, two_hosts(Path(folder), arguments.data.resolve()) as lab:
        shutil.copy(arguments.spec, lab.laptop.home / "experiments")
        lab.forget_the_second_worker()
        lab.up()
        run = [f"experiments/{arguments.spec.name}", "--out", f"{SHARED}/out", f"--set=data.root={CORPORA}", *options]
        submit = ["ray", "submit", "cluster.yaml", "clusters/submit.py", "--", *map(shlex.quote, run)]
        status = subprocess.run(lab.laptop.command(shlex.join(submit)), stdin=subprocess.DEVNULL).returncode
        lab.laptop.run(f"ray rsync-down cluster.yaml {SHARED}/out/ results/")
        shutil.copytree(lab.laptop.home / "results", arguments.results, dirs_exist_ok=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
