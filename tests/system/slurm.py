"""Starts a one-node Slurm on loopback, runs a suite through it as a job array, and stops it."""
import contextlib
import getpass
import os
import pathlib
import socket
import subprocess
import tempfile
import time
import unittest

from support import PROGRAM, need, rows, streamgrid

PACKAGES = "slurmctld slurmd slurm-client munge"
SUITE = """
time_limit = 20
memory_limit = "512MiB"
[[runs]]
problem = "join"
family = "join-star"
sizes = [4, 5, 6]
seeds = [1, 2]
solvers = ["auto", "greedy"]
"""


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def configuration(scratch: pathlib.Path) -> str:
    user = getpass.getuser()
    return f"""
ClusterName=local
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={free_port()}
SlurmdPort={free_port()}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={scratch}/munge.sock
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
StateSaveLocation={scratch}/state
SlurmdSpoolDir={scratch}/spool
SlurmctldPidFile={scratch}/slurmctld.pid
SlurmdPidFile={scratch}/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=4096
PartitionName=p Nodes=localhost Default=YES State=UP
PartitionName=other Nodes=localhost State=UP
"""


@contextlib.contextmanager
def cluster(scratch: pathlib.Path):
    log = scratch / "daemons.log"

    def wait_for(what: str, is_there) -> None:
        deadline = time.monotonic() + 90
        while not is_there():
            if time.monotonic() > deadline:
                raise AssertionError(f"{what} did not come up:\n{log.read_text()}")
            time.sleep(0.2)

    def is_idle() -> bool:
        state = subprocess.run([need(["sinfo"], PACKAGES), "-h", "-o", "%T"], capture_output=True, text=True)
        return state.stdout.strip() == "idle"

    with contextlib.ExitStack() as stack:
        output = stack.enter_context(log.open("w"))

        def start(name: str, *words: str) -> None:
            daemon = subprocess.Popen([need([name], PACKAGES), *words], stdout=output, stderr=output)
            stack.callback(daemon.wait, 60)
            stack.callback(daemon.terminate)

        scratch.chmod(0o755)
        for folder in ("state", "spool"):
            (scratch / folder).mkdir()
        key = scratch / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        (scratch / "slurm.conf").write_text(configuration(scratch))
        os.environ["SLURM_CONF"] = str(scratch / "slurm.conf")
        files = [f"--{kind}-file={scratch}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={scratch}/munge.sock", *files)
        wait_for("munged", (scratch / "munge.sock").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "localhost")
        wait_for("the node", is_idle)
        stack.callback(subprocess.run, ["scancel", "--name=streamgrid"])
        yield


def jobs() -> list[dict[str, str]]:
    """What Slurm has on record of each job."""
    lines = subprocess.run(["scontrol", "--oneliner", "show", "job"], capture_output=True, text=True, check=True).stdout
    return [dict(word.split("=", 1) for word in line.split() if "=" in word) for line in lines.splitlines()]


class JobArray(unittest.TestCase):
    def test_the_shards_make_each_run_once_and_the_report_merges_them(self) -> None:
        with tempfile.TemporaryDirectory() as name, cluster(scratch := pathlib.Path(name)):
            suite, out, local = scratch / "suite.toml", scratch / "it's $HOME; out", scratch / "local"
            suite.write_text(SUITE)
            streamgrid("bench", suite, "--out", out, "--slurm", 3, "--wait")
            merged = rows(out / "results.jsonl")
            self.assertEqual([len(rows(shard)) for shard in sorted(out.glob("shards/*.jsonl"))], [4, 4, 4])
            self.assertIn("join-star-6-2", (out / "index.html").read_text(encoding="utf-8"))
            streamgrid("bench", suite, "--out", local)
            costs = [sorted((row["run"], row["cost"]) for row in it) for it in (merged, rows(local / "results.jsonl"))]
            self.assertEqual(*costs)
            streamgrid("bench", suite, "--out", out, "--slurm", 2, "--wait")
            self.assertEqual(rows(out / "results.jsonl"), merged)

    def test_a_lost_shard_fails_the_wait_and_each_job_asks_for_what_it_uses(self) -> None:
        with tempfile.TemporaryDirectory() as name, cluster(scratch := pathlib.Path(name)):
            suite, out = scratch / "suite.toml", scratch / "out"
            suite.write_text(SUITE)
            # The third shard never runs.
            options = ["--sbatch=--array=1-2", "--sbatch=--partition=other", "--sbatch=--nice=7"]
            command = [PROGRAM, "bench", suite, "--out", out, "--slurm", "3", "--wait", *options]
            done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
            self.assertEqual(done.returncode, 1, done.stderr)
            self.assertIn("lack 4 runs", done.stderr)
            self.assertIn("missing", (out / "report.md").read_text(encoding="utf-8"))
            self.assertEqual({row["threads"] for row in rows(out / "results.jsonl")}, {1})
            keys = ["Partition", "Nice", "CPUs/Task", "MinMemoryNode", "TimeLimit", "JobState"]
            shard = ["other", "7", "1", "1G", "00:08:00", "COMPLETED"]
            report = ["other", "0", "1", "1G", "00:20:00", "FAILED"]
            self.assertEqual(sorted([job[key] for key in keys] for job in jobs()), [report, shard, shard])
            streamgrid("bench", suite, "--out", out, "--slurm", 3, "--wait")
            self.assertEqual(len(rows(out / "results.jsonl")), 12)


if __name__ == "__main__":
    unittest.main()
