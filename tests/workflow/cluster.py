"""A real Slurm of two nodes, on the loopback address of this machine. It has no accounting."""

import contextlib
import ipaddress
import os
import re
import shutil
import socket
import subprocess

import psutil

from tests.workflow.project import wait_for

_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
_PROGRAMS = ("munged", "mungekey", "slurmctld", "slurmd", "sbatch", "srun", "squeue", "scancel", "scontrol", "sinfo")
_HOST = socket.gethostname().partition(".")[0]

_CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
ReturnToService=2
KillWait=5
MessageTimeout=100
MinJobAge=7200
GresTypes=gpu
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=16 RealMemory=64000
NodeName=g1 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=8 RealMemory=64000 Gres=gpu:2
PartitionName=spare Nodes=n1 Default=YES MaxTime=240
PartitionName=cpu Nodes=n1 MaxTime=240
PartitionName=gpu Nodes=g1 MaxTime=240
"""


def why_unavailable():
    if missing := [name for name in _PROGRAMS if not shutil.which(name, path=_PATH)]:
        return f"{missing[0]} is not installed (Debian: slurmctld slurmd slurm-client munge)"
    if os.geteuid() != 0:
        return "slurmd needs root"
    with contextlib.suppress(OSError):
        if all(ipaddress.ip_address(address).is_loopback for address in socket.gethostbyname_ex(_HOST)[2]):
            return None
    return f"Slurm listens where the host name '{_HOST}' resolves, which is not the loopback address"


def _free_ports(count):
    with contextlib.ExitStack() as sockets:
        return [sockets.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Cluster:
    def __init__(self, folder):
        self._folder, self._daemons = folder, []
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": f"{folder}/bin:{os.defpath}"}
        self._environment = {**self.variables, "PATH": _PATH}

    def start(self):
        folder = self._folder
        for name in ("state", "n1", "g1", "dev", "bin"):
            (folder / name).mkdir()
        (folder / "slurm.conf").write_text(_CONF.format(host=_HOST, folder=folder, ports=_free_ports(3)))
        # Slurm grants a card only if it is a device file.
        (folder / "dev" / "gpu0").symlink_to("/dev/null")
        (folder / "dev" / "gpu1").symlink_to("/dev/zero")
        (folder / "gres.conf").write_text(f"NodeName=g1 Name=gpu File={folder}/dev/gpu[0-1]\n")
        # Snakemake drops SLURM_CONF inside a job, and no client may fall back on another cluster.
        for name in ("srun", "sbatch", "squeue", "scancel", "scontrol", "sinfo"):
            wrapper = folder / "bin" / name
            wrapper.write_text(
                f'#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec {shutil.which(name, path=_PATH)} "$@"\n'
            )
            wrapper.chmod(0o755)

        self.ask("mungekey", "--create", f"--keyfile={folder}/munge.key")
        files = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
        self._start(
            "munged", "--foreground", "--force", *(f"--{flag}={folder}/munge.{end}" for flag, end in files.items())
        )
        self._wait((folder / "munge.sock").exists, "munge's socket")
        self._start("slurmctld", "-D", "-c")
        self._wait(lambda: self._addresses(), "slurmctld's port")
        for node in ("n1", "g1"):
            self._start("slurmd", "-D", "-N", node)
        self._wait(lambda: set(self.ask("sinfo", "-hN", "-t", "idle", "-o", "%N").split()) == {"n1", "g1"}, "the nodes")
        assert all(ipaddress.ip_address(address).is_loopback for address in self._addresses())

    def _start(self, *command):
        with (self._folder / "daemons.log").open("a") as log:
            self._daemons.append(subprocess.Popen(command, env=self._environment, stdout=log, stderr=log))

    def _wait(self, condition, what):
        def is_met():
            assert all(daemon.poll() is None for daemon in self._daemons), (self._folder / "daemons.log").read_text()
            return condition()

        wait_for(is_met, what)

    def _addresses(self):
        sockets = (each for daemon in self._daemons for each in psutil.Process(daemon.pid).net_connections())
        return [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN]

    def ask(self, *command):
        return subprocess.run(command, env=self._environment, capture_output=True, text=True, check=True).stdout

    def jobs(self):
        """Slurm's record of each job, oldest first, with the rule and the wildcards that Snakemake put in it."""
        records = []
        for text in re.findall(r"^JobId=.*?\n\n", self.ask("scontrol", "show", "job"), re.M | re.S):
            fields = dict(re.findall(r"(?:^|\s)(\w+)=(\S*)", text))
            records.append(fields | {"Comment": re.search("Comment=(.*)", text)[1].strip()})
        return sorted(records, key=lambda record: int(record["JobId"]))

    def cancel_all(self):
        if ids := self.ask("squeue", "-h", "-o", "%i").split():
            self.ask("scancel", *ids)
        wait_for(lambda: not self.ask("squeue", "-h"), "the jobs to end")

    def stop(self):
        try:
            if len(self._daemons) == 4 and all(daemon.poll() is None for daemon in self._daemons):
                self.cancel_all()
        finally:
            for daemon in reversed(self._daemons):
                daemon.terminate()
                try:
                    daemon.wait(60)
                except subprocess.TimeoutExpired:
                    daemon.kill()
