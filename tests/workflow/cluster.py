"""A real Slurm of two nodes, on this machine's loopback address. It has no accounting, and Slurm's own timeouts."""

import contextlib
import ipaddress
import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.workflow.project import ROOT, wait_for

PROFILE = ROOT / "profiles" / "slurm"
QUICK_POLLS = ("--slurm-init-seconds-before-status-checks", "2")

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
MinJobAge={min_job_age}
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=16 RealMemory=64000
NodeName=g1 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=8 RealMemory=64000 Gres=gpu:2
PartitionName=spare Nodes=n1 Default=YES MaxTime=240
PartitionName=cpu Nodes=n1 MaxTime=240
PartitionName=gpu Nodes=g1 MaxTime=240
PartitionName=hidden Nodes=n1 MaxTime=240 Hidden=YES
PartitionName=lenient Nodes=n1 MaxTime=240 GraceTime=600
PartitionName=short Nodes=n1 MaxTime=1
PartitionName=urgent Nodes=n1 MaxTime=240 PriorityTier=2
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


@contextlib.contextmanager
def _reserved_ports():
    """Three below those that the system hands out. Holding the one before them keeps other clusters away."""
    for first in range(21000, 22000, 4):
        with contextlib.ExitStack() as held:
            try:
                held.enter_context(socket.create_server(("127.0.0.1", first)))
                for port in (ports := range(first + 1, first + 4)):
                    socket.create_server(("127.0.0.1", port)).close()
            except OSError:
                continue
            yield ports
            return
    pytest.fail("no ports are free")


class Cluster:
    def __init__(self, folder, min_job_age):
        self._folder, self._min_job_age, self._daemons = folder, min_job_age, {}
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": f"{folder}/bin:{os.defpath}"}
        self._environment = {**self.variables, "PATH": _PATH}

    def start(self, ports):
        folder = self._folder
        for name in ("state", "n1", "g1", "dev", "bin"):
            (folder / name).mkdir()
        folder.chmod(0o755)
        conf = _CONF.format(host=_HOST, folder=folder, ports=ports, min_job_age=self._min_job_age)
        (folder / "slurm.conf").write_text(conf)
        # Slurm grants a card only if it is a device file.
        (folder / "dev" / "gpu0").symlink_to("/dev/null")
        (folder / "dev" / "gpu1").symlink_to("/dev/zero")
        (folder / "gres.conf").write_text(f"NodeName=g1 Name=gpu File={folder}/dev/gpu[0-1]\n")
        # Snakemake drops SLURM_CONF inside a job, and no client may fall back on another cluster.
        for name in ("srun", "sbatch", "squeue", "scancel", "scontrol", "sinfo"):
            wrapper = folder / "bin" / name
            # Nothing is hidden from root.
            user = "setpriv --reuid=65534 --regid=65534 --clear-groups " if name == "squeue" else ""
            program = shutil.which(name, path=_PATH)
            wrapper.write_text(f'#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec {user}{program} "$@"\n')
            wrapper.chmod(0o755)

        self.ask("mungekey", "--create", f"--keyfile={folder}/munge.key")
        files = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
        options = (f"--{flag}={folder}/munge.{end}" for flag, end in files.items())
        self._start("munged", ["munged", "--foreground", "--force", *options])
        self._wait((folder / "munge.sock").exists, "munge's socket")
        self._start("slurmctld", ["slurmctld", "-D", "-c"])
        self._wait(lambda: self._addresses(), "slurmctld's port")
        for node in ("n1", "g1"):
            self._start(node, ["slurmd", "-D", "-N", node])
        self._wait(lambda: set(self.ask("sinfo", "-hN", "-t", "idle", "-o", "%N").split()) == {"n1", "g1"}, "the nodes")
        assert all(ipaddress.ip_address(address).is_loopback for address in self._addresses())

    @contextlib.contextmanager
    def outage(self):
        """slurmctld is down. Jobs run on, and it comes back with the state that it saved."""
        _end(self._daemons.pop("slurmctld"))
        try:
            yield
        finally:
            self._start("slurmctld", ["slurmctld", "-D"])
            self._wait(lambda: "UP" in self.ask("scontrol", "ping", check=False), "slurmctld to answer")

    def _start(self, name, command):
        with (self._folder / "daemons.log").open("a") as log:
            self._daemons[name] = subprocess.Popen(command, env=self._environment, stdout=log, stderr=log)

    def _wait(self, condition, what):
        def is_met():
            assert self._is_alive(), (self._folder / "daemons.log").read_text()
            return condition()

        wait_for(is_met, what)

    def _is_alive(self):
        return all(daemon.poll() is None for daemon in self._daemons.values())

    def _addresses(self):
        sockets = (each for daemon in self._daemons.values() for each in psutil.Process(daemon.pid).net_connections())
        return [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN]

    def ask(self, *command, check=True):
        return subprocess.run(command, env=self._environment, capture_output=True, text=True, check=check).stdout

    def jobs(self):
        """Slurm's record of each job, oldest first, with the rule and the wildcards that Snakemake put in it."""
        records = []
        for text in re.findall(r"^JobId=.*?\n\n", self.ask("scontrol", "show", "job"), re.M | re.S):
            fields = dict(re.findall(r"(?:^|\s)(\w+)=(\S*)", text))
            records.append(fields | {"Comment": "".join(re.findall("Comment=(.*)", text)).strip()})
        return sorted(records, key=lambda record: int(record["JobId"]))

    def cancel_all(self):
        if ids := self.ask("squeue", "-h", "-o", "%i").split():
            self.ask("scancel", *ids)
        wait_for(lambda: not self.ask("squeue", "-h"), "the jobs to end")

    def stop(self):
        try:
            if len(self._daemons) == 4 and self._is_alive():
                self.cancel_all()
        finally:
            for daemon in reversed(self._daemons.values()):
                _end(daemon)


def _end(daemon):
    daemon.terminate()
    try:
        daemon.wait(60)
    except subprocess.TimeoutExpired:
        daemon.kill()


@contextlib.contextmanager
def running_cluster(min_job_age=7200):
    """Slurm forgets a job `min_job_age` seconds after its end."""
    if reason := why_unavailable():
        (pytest.fail if os.environ.get("HENAD_REQUIRE_SLURM") == "1" else pytest.skip)(reason)
    # A socket's path has to be short.
    with tempfile.TemporaryDirectory(prefix="henad-slurm-") as folder, _reserved_ports() as ports:
        cluster = Cluster(Path(folder), min_job_age)
        try:
            cluster.start(ports)
            yield cluster
        finally:
            cluster.stop()


def use_cluster(cluster, project, **config):
    project.environment = {name: value for name, value in project.environment.items() if "SLURM" not in name}
    project.environment |= cluster.variables
    project.configure(**{"slurm": {"partition": "cpu", "gpu_partition": "gpu"}} | config)


def submit(project, *arguments, **config):
    """Start the workflow with the profile that we ship, but with less of a pause between status checks."""
    return project.start(*arguments, "--profile", PROFILE, *QUICK_POLLS, cores=None, **config)


def jobs_of(cluster, project, rule=""):
    """Once none is only being cleared away, which hides how it ended."""

    def settled():
        folder, comment = str(project.folder.parent), f"rule_{rule}"
        jobs = [
            job for job in cluster.jobs() if job["WorkDir"].startswith(folder) and job["Comment"].startswith(comment)
        ]
        return all(job["JobState"] != "COMPLETING" for job in jobs) and [jobs]

    return wait_for(settled, "Slurm to clear the jobs away")[0]


def final_states(cluster, project):
    """A controller can end before Slurm has noted the end of its jobs."""
    wait_for(lambda: not {"PENDING", "RUNNING"} & {job["JobState"] for job in jobs_of(cluster, project)}, "their end")
    return [job["JobState"] for job in jobs_of(cluster, project)]
