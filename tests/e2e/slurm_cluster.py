"""A real Slurm of two nodes on loopback. n1 says that it runs x86-64-v2, and n2 x86-64-v4."""

import contextlib
import ctypes
import os
import socket
import subprocess

import pytest

from harness import V2, V4, output, wait_until

PROGRAMS = "ip munged mungekey slurmctld slurmd sbatch squeue scancel sinfo scontrol".split()


@contextlib.contextmanager
def own_network():
    """The daemons listen on the host name's address, so this process gets a loopback and a name of its own."""
    libc = ctypes.CDLL(None, use_errno=True)
    new_network, new_name = 0x40000000, 0x04000000
    with open("/proc/self/ns/net") as network, open("/proc/self/ns/uts") as name:
        if libc.unshare(new_network | new_name) != 0:
            pytest.skip(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
        try:
            socket.sethostname("localhost")
            output(["ip", "link", "set", "lo", "up"])
            # With 127.0.0.1 as the only address, Slurm's getaddrinfo finds nothing.
            output(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"])
            yield
        finally:
            assert libc.setns(network.fileno(), 0) == 0 and libc.setns(name.fileno(), 0) == 0


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.daemons = {}
        self.env = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": os.environ["PATH"]}
        folder.chmod(0o755)
        for name in ("state", "n1", "n2"):
            (folder / name).mkdir()
        (folder / "slurm.conf").write_text(f"""
            ClusterName=test
            SlurmctldHost=localhost
            SlurmctldPort=16817
            SlurmUser=root
            AuthInfo=socket={folder}/munge.socket
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            StateSaveLocation={folder}/state
            SlurmdSpoolDir={folder}/%n
            SlurmctldPidFile={folder}/controller.pid
            SlurmdPidFile={folder}/%n.pid
            ProctrackType=proctrack/linuxproc
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SlurmdParameters=config_overrides
            MailProg=/bin/true
            MessageTimeout=3
            SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
            NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 CPUs=2 Features={V2},small
            NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002 CPUs=2 Features={V4}
            PartitionName=all Nodes=ALL Default=YES State=UP
            PartitionName=first Nodes=n1 State=UP
        """)

    def __enter__(self):
        try:
            files = {name: self.folder / f"munge.{name}" for name in ("key", "socket", "pid", "seed")}
            output(["mungekey", "-c", "-k", files["key"]])
            self.start("munged", "munged", "-F", "-f", f"--socket={files.pop('socket')}",
                       *(f"--{name}-file={path}" for name, path in files.items()))
            wait_until((self.folder / "munge.socket").exists, "munge")
            self.start("controller", "slurmctld", "-D", "-c")
            for node in ("n1", "n2"):
                self.start(node, "slurmd", "-D", "-N", node)
            self.wait_until_idle()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        try:
            self.ask("scancel", "--user=root", check=False)
            wait_until(lambda: not self.ask("squeue", "-h", check=False), "the jobs to end")
        finally:
            for name in reversed(list(self.daemons)):
                self.stop(name)

    def start(self, name, *argv):
        with open(self.folder / f"{name}.log", "a") as log:
            self.daemons[name] = subprocess.Popen(argv, env=self.env, stdout=log, stderr=log, start_new_session=True)

    def stop(self, name):
        daemon = self.daemons.pop(name)
        daemon.terminate()
        daemon.wait()

    def ask(self, *argv, check=True):
        return subprocess.run(argv, env=self.env, capture_output=True, text=True, check=check).stdout

    def wait_until_idle(self):
        def idle():
            for name, daemon in self.daemons.items():
                assert daemon.poll() is None, (self.folder / f"{name}.log").read_text()
            return self.ask("sinfo", "-h", "-p", "all", "-o", "%D %T", check=False) == "2 idle\n"
        wait_until(idle, "both nodes")

    def jobs(self):
        """By id, with those that have ended."""
        keys = ["name", "state", "node", "features", "after", "cpus", "comment"]
        listing = self.ask("squeue", "-h", "-t", "all", "-o", "%i;%j;%T;%N;%f;%E;%C;%k")
        rows = [line.split(";") for line in listing.splitlines()]
        return {row[0]: dict(zip(keys, row[1:])) for row in rows}
