"""This user's accounts, QOS and limits, read from the accounting database."""

import os
import pwd
import re
from collections.abc import Iterator
from functools import cached_property

from warpsweep.execution.slurm.cluster import Cluster, Partition, read_cluster
from warpsweep.execution.slurm.commands import SlurmError, call
from warpsweep.model.job import Request

Row = dict[str, str]

# For each of Slurm's reasons, the limit behind it. Other jobs may be using it up, or it may be too low for any.
_QOS_LIMITS = {
    "QOSMaxSubmitJobPerUser": "MaxSubmitJobsPU",
    "MaxSubmitJobsPerAccount": "MaxSubmitJobsPA",
    "QOSGrpSubmitJobs": "GrpSubmitJobs",
    "QOSMaxJobsPerUser": "MaxJobsPU",
    "MaxJobsPerAccount": "MaxJobsPA",
    "QOSGrpJobs": "GrpJobs",
    "QOSMax(GRES|Cpu|Memory|Node)PerUser": "MaxTRESPU",
    "Max(GRES|Cpu|Memory|Node)PerAccount": "MaxTRESPA",
    "QOSGrp(GRES|Cpu|Mem|Node)(?!Min|Run)": "GrpTRES",
}
_ASSOCIATION_LIMITS = {
    "AssocMaxSubmitJob": "MaxSubmitJobs",
    "AssocGrpSubmitJobs": "GrpSubmitJobs",
    "AssocMaxJobs": "MaxJobs",
    "AssocGrp(GRES|Cpu|Mem|Node)(?!Min|Run)": "GrpTRES",
    "AssocGrpJobs": "GrpJobs",
}
_COUNT = {unit: 1024.0**power for power, unit in enumerate(("", *"KMGTP"))}
_MIB = {unit: factor / 2**20 for unit, factor in _COUNT.items()} | {"": 1}


class Accounting:
    """Each table is read once, when it is first needed. What cannot be read rules nothing out."""

    def __init__(self, cluster: Cluster | None = None) -> None:
        if cluster:
            self.cluster = cluster

    @cached_property
    def cluster(self) -> Cluster | None:
        try:
            return read_cluster()
        except SlurmError:
            return None

    @cached_property
    def _user(self) -> str:
        return pwd.getpwuid(os.getuid()).pw_name

    def _table(self, what: str, columns: list[str], *conditions: str) -> list[Row]:
        if not (self.cluster and self.cluster.has_accounting):
            return []
        where = [] if what == "qos" else [f"cluster={self.cluster.name}"]
        try:
            listing = call("sacctmgr", "-nP", "show", what, *where, *conditions, f"format={','.join(columns)}")
        except SlurmError:
            return []
        rows = (line.split("|") for line in listing.splitlines())
        return [dict(zip(columns, row, strict=True)) for row in rows if len(row) == len(columns)]

    @cached_property
    def _associations(self) -> list[Row]:
        """The user's own, and those of the accounts, which have no user."""
        columns = ["Account", "User", "Partition", "ParentName", "QOS", "DefaultQOS", *_ASSOCIATION_LIMITS.values()]
        return self._table("associations", columns, f"user={self._user}") + self._table(
            "associations", columns, "user="
        )

    @cached_property
    def _qos(self) -> dict[str, Row]:
        return {row["Name"]: row for row in self._table("qos", ["Name", *_QOS_LIMITS.values()])}

    @cached_property
    def _default_account(self) -> str | None:
        return next((row["DefaultAccount"] for row in self._table("user", ["DefaultAccount"], self._user)), None)

    def allowed(self, column: str) -> list[str]:
        """This user's values of Account or QOS."""
        return sorted({name for row in self._associations if row["User"] for name in row[column].split(",") if name})

    def _lineage(self, account: str | None, partition: str) -> list[Row]:
        """The user's association, then that of its account, and of each account above."""
        name = (account or self._default_account or "").lower()
        own = {row["Partition"]: row for row in self._associations if row["User"] and row["Account"] == name}
        rows = [own[key] for key in (partition, "") if key in own][:1]
        accounts = {row["Account"]: row for row in self._associations if not row["User"]}
        while rows and (row := accounts.pop(name, None)):
            rows.append(row)
            name = row["ParentName"]
        return rows

    def _default_qos(self, lineage: list[Row]) -> str | None:
        if not lineage:
            return None
        return lineage[0]["DefaultQOS"] or ("normal" if "," in lineage[0]["QOS"] else lineage[0]["QOS"])

    def why_barred(self, partition: Partition, account: str | None, qos: str | None, *, is_named: bool) -> str | None:
        """Unless the site enforces partition limits, Slurm takes such a job and lets it wait for ever."""
        if not (partition.accounts or partition.denied_accounts or partition.qos or partition.denied_qos):
            return None
        lineage = self._lineage(account, partition.name)
        accounts = {row["Account"] for row in lineage} or ({account.lower()} if account else set())
        # An account above ours may be allowed, but hidden from us. Slurm then judges a partition that the config names.
        may_inherit = is_named and lineage and lineage[-1]["Account"] != "root"
        is_unlisted = (
            partition.accounts
            and accounts
            and not may_inherit
            and accounts.isdisjoint(map(str.lower, partition.accounts))
        )
        if is_unlisted or accounts.intersection(map(str.lower, partition.denied_accounts or ())):
            return f"Invalid account for partition {partition.name}."
        qos = qos or self._default_qos(lineage)
        if qos and (qos not in (partition.qos or [qos]) or qos in (partition.denied_qos or ())):
            return f"Invalid qos for partition {partition.name}."
        return None

    def exceeded_limit(
        self, reason: str, request: Request, account: str | None, qos: str | None, partition: str
    ) -> str | None:
        """The limit that Slurm's reason names, if the request exceeds it even with no other job."""
        for column in (column for sign, column in _ASSOCIATION_LIMITS.items() if re.search(sign, reason)):
            lineage = self._lineage(account, partition)
            # A group's limit holds at every level. Of the others, the user's own row shows the one in force.
            for row in lineage if column.startswith("Grp") else lineage[:1]:
                if excess := next(_excesses(row[column], request), None):
                    return f"account {row['Account']} has {column} {excess}"
        for column in (column for sign, column in _QOS_LIMITS.items() if re.search(sign, reason)):
            known = self.cluster.partitions.get(partition) if self.cluster else None
            names = (known and known.own_qos, qos or self._default_qos(self._lineage(account, partition)))
            rows = [found for name in names if name and (found := self._qos.get(name)) and found[column]]
            # Either QOS may override the other, so the request must exceed both.
            excesses = [next(_excesses(row[column], request), None) for row in rows]
            if excesses and all(excesses):
                return f"QOS {rows[0]['Name']} has {column} {excesses[0]}"
        return None


def _excesses(limit: str, request: Request) -> Iterator[str]:
    """The limit is a number of jobs, or a list such as `cpu=8,gres/gpu=2,mem=64G`."""
    if limit == "0":
        yield limit
    needs = {"node": 1, "cpu": request.cpus, "mem": 0 if request.memory_flag == "none" else request.memory_mib or 0}
    if request.gres and request.gpu_flag != "none":
        kind, _, count = request.gres.rpartition(":")
        needs |= dict.fromkeys(("gres/gpu", f"gres/{kind}"), int(count))
    nodes = next((int(flag.removeprefix("--nodes=")) for flag in request.flags if flag.startswith("--nodes=")), 1)
    for name, amount, unit in re.findall(r"([^,=]+)=([0-9.]+)([KMGTP]?)", limit):
        if (asked := needs.get(name, 0) * nodes) > float(amount) * (_MIB if name == "mem" else _COUNT)[unit]:
            yield f"{name}={amount}{unit}, and the job asks for {asked}{'M' if name == 'mem' else ''}"
