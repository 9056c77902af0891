"""A real two-node Slurm on loopback. Its GPUs are stand-in device nodes: they prove requests, and compute nothing."""

import os
import pwd
import random
import shutil
import socket
import stat
import subprocess
from pathlib import Path

from support.tools import wait_for

# Set by .ci/with-current-slurm. The cluster then has an accounting database, and studies run as an ordinary user.
CURRENT = os.environ.get("CURRENT_SLURM")
USER = pwd.getpwnam("nobody")
GRES = {"n1": {"h100": 4}, "n2": {"a100-80gb": 2, "1g.10gb+me": 1, "nvidia_a100_3g.40gb": 1, "slice": 1}}
PARTITIONS = """
PartitionName=cpu Nodes=n1,n2 Default=YES
PartitionName=gpu Nodes=n1
PartitionName=mixed Nodes=n2
PartitionName=short Nodes=n1 MaxTime=1
PartitionName=members Nodes=n1 AllowAccounts=physics,biology
"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_port():
    """Below the range that the kernel hands out, so that it stays free until a daemon binds it."""
    while True:
        if not is_listening(port := random.SystemRandom().randrange(10000, 32000)):
            return port


class Slurm:
    def __init__(self, folder, settings="", partitions=PARTITIONS, gres=GRES):
        self.folder = folder
        self.gres = gres
        self.daemons = {}
        # Both nodes have one host name, so their ranks would take each other's shared memory.
        self.environment = {"SLURM_CONF": str(folder / "slurm.conf"), "OMPI_MCA_btl": "self,tcp"}
        host = socket.gethostname().partition(".")[0]
        nodes = (
            "\n".join(
                f"NodeName={node} NodeHostname={host} NodeAddr=127.0.0.1 Port={free_port()} CPUs=16 RealMemory=64000 "
                f"Features={node}-feature Gres={','.join(f'gpu:{name}:{count}' for name, count in types.items())}"
                for node, types in gres.items()
            )
            .replace(" Gres=\n", "\n")
            .removesuffix(" Gres=")
        )
        self.ports = {name: free_port() for name in ("slurmctld", "slurmdbd", "database")}
        (folder / "slurm.conf").write_text(f"""
ClusterName=loopback
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={self.ports["slurmctld"]}
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
TmpFS={folder}/tmp-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,requeue_delay=1
MpiDefault=none
MailProg=/bin/true
GresTypes=gpu
{self._accounting_settings() if CURRENT else ""}
{settings}
{nodes}
{partitions}
""")
        (folder / "gres.conf").write_text("".join(self._stand_in_gpus()))
        # Unused, but v2 would need systemd.
        (folder / "cgroup.conf").write_text(f"CgroupPlugin={'disabled' if CURRENT else 'cgroup/v1'}\n")
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o400)

    def _accounting_settings(self):
        plugins = next(Path(CURRENT).glob("usr/lib/*/slurm-wlm"))
        (self.folder / "slurmdbd.conf").write_text(f"""
PluginDir={plugins}
AuthInfo=socket={self.folder}/munge.sock
DbdHost=localhost
DbdPort={self.ports["slurmdbd"]}
SlurmUser=root
PidFile={self.folder}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort={self.ports["database"]}
StorageUser=root
""")
        (self.folder / "slurmdbd.conf").chmod(0o600)
        return f"""
PluginDir={plugins}
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort={self.ports["slurmdbd"]}
AccountingStoragePass={self.folder}/munge.sock
AccountingStorageEnforce=associations,limits,qos
AccountingStorageTRES=gres/gpu
"""

    def _start_accounting(self):
        """The user has the accounts `lab`, by default, and `physics`, both under `science`, and the QOS `normal` and `small`."""
        data = shutil.copytree(Path(CURRENT, "database"), self.folder / "database")
        # A server that starts deletes the temporary tables in its tmpdir, so none shares that folder with another.
        (temporary := self.folder / "database-tmp").mkdir()
        self._start(
            "database",
            *("mariadbd", "--no-defaults", "--user=root", "--skip-grant-tables", "--bind-address=127.0.0.1"),
            *(
                f"--basedir={CURRENT}/usr",
                f"--datadir={data}",
                f"--tmpdir={temporary}",
                f"--socket={data}/socket",
                f"--port={self.ports['database']}",
            ),
            *("--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync"),
        )
        wait_for(lambda: is_listening(self.ports["database"]))
        self._start("slurmdbd", "slurmdbd", "-D")
        wait_for(lambda: is_listening(self.ports["slurmdbd"]), patience_s=180)
        for line in (
            "add cluster loopback",
            "add qos small",
            "add account science",
            "add account lab,physics parent=science",
            f"add user {USER.pw_name} account=lab,physics defaultaccount=lab qos=normal,small defaultqos=normal",
        ):
            self.manage(line)

    def manage(self, line):
        self.call("sacctmgr", "--immediate", *line.split())

    def admit(self, study):
        """From now on the study uses this cluster."""
        study.environment |= self.environment
        if CURRENT:
            scratch = study.folder.parent
            for folder in scratch.parents:
                if folder.is_relative_to(os.environ["PYTEST_DEBUG_TEMPROOT"]):
                    folder.chmod(0o755)
            study.user = USER
            study.environment |= {"HOME": str(scratch), "USER": USER.pw_name, "LOGNAME": USER.pw_name}

    def _stand_in_gpus(self):
        for node, types in self.gres.items():
            names = [name for name, count in types.items() for _ in range(count)]
            for index, name in enumerate(names):
                device = self.folder / f"{node}-gpu{index}"
                os.mknod(device, stat.S_IFCHR | 0o666, os.makedev(1, 3))
                yield f"NodeName={node} Name=gpu Type={name} File={device}\n"

    def _start(self, name, *words):
        with (self.folder / f"{name}.out").open("a") as log:
            self.daemons[name] = subprocess.Popen(
                words, env=os.environ | self.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def start(self):
        files = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
        self._start("munged", "munged", "-F", *(f"--{flag}={self.folder}/munge.{end}" for flag, end in files.items()))
        wait_for((self.folder / "munge.sock").exists)
        if CURRENT:
            self._start_accounting()
        self.start_controller()
        for node in self.gres:
            (self.folder / f"tmp-{node}").mkdir()  # PMIx needs one for each node.
            self._start(node, *self._slurmd(), "-D", "-N", node)
        wait_for(lambda: set(self.call("sinfo", "-h", "-o", "%t").split()) == {"idle"})

    def _slurmd(self):
        if not CURRENT:
            return ["slurmd"]
        # Its PMIx would otherwise load the plug-ins of the machine's older one.
        libraries = next(Path(CURRENT).glob("usr/lib/*/pmix2")).parent
        own = (f"PMIX_MCA_mca_base_component_path={libraries}/pmix2/lib/pmix", f"HWLOC_PLUGINS_PATH={libraries}/hwloc")
        return ["env", *own, "slurmd", "-d", f"{CURRENT}/bin/slurmstepd"]

    def start_controller(self):
        self._start("slurmctld", "slurmctld", "-D")
        wait_for(lambda: "is UP" in self.call("scontrol", "ping", check=False))

    def stop_daemon(self, name):
        daemon = self.daemons.pop(name)
        daemon.terminate()
        daemon.wait(30)

    def stop(self):
        if "slurmctld" in self.daemons and (alive := self.call("squeue", "-h", "-o", "%i").split()):
            self.call("scancel", "--signal=KILL", "--full", *alive, check=False)
            self.call("scancel", *alive, check=False)
            wait_for(lambda: not self.call("squeue", "-h", "-t", "R,PD").strip())
        for name in reversed(list(self.daemons)):
            self.stop_daemon(name)

    def call(self, *words, check=True):
        done = subprocess.run(words, env=os.environ | self.environment, capture_output=True, text=True, cwd=self.folder)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout

    def jobs(self):
        """What Slurm itself says each job was given."""
        lines = self.call("scontrol", "--oneliner", "--details", "show", "jobs").splitlines()
        return [dict(word.split("=", 1) for word in line.split() if "=" in word) for line in lines if "JobId=" in line]

    def running(self):
        return self.call("squeue", "-h", "-t", "R", "-o", "%i").split()
