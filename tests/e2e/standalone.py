"""A standalone Spark cluster on loopback. Run as a program, this is a driver for it."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pyspark

from tools import peers

QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def wait_for(find, what):
    deadline = time.monotonic() + 300
    while not (found := find()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.01)
    return found


@contextmanager
def daemon(folder, name, *arguments, host="127.0.0.1"):
    """In a process group of its own, with the executors that it starts."""
    folder.mkdir()
    home = Path(pyspark.__file__).parent
    environment = os.environ | {
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": host,
        "SPARK_LOCAL_DIRS": str(folder),
        "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_JVM} -Dspark.master.rest.enabled=false",
    }
    on_loopback = "--host", host, "--port", "0", "--webui-port", "0"
    command = [home / "bin/spark-class", f"org.apache.spark.deploy.{name}", *on_loopback]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [*command, *arguments], stdout=log, stderr=log, env=environment, process_group=0
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def cluster(folder):
    """Gives the master's address and the processes of two workers, each with one core."""
    with ExitStack() as stack:
        stack.enter_context(daemon(folder / "master", "master.Master"))
        log = folder / "master/log"
        url = wait_for(lambda: re.search(r"spark://127.0.0.1:\d+", log.read_text()), "a master")[0]
        workers = []
        # Spark makes a speculative attempt only on another host.
        for host in "127.0.0.1", "127.0.0.2":
            own = folder / host
            resources = "--cores", "1", "--memory", "1g", "--work-dir", own / "work"
            worker = daemon(own, "worker.Worker", *resources, url, host=host)
            workers.append(stack.enter_context(worker))
        yield url, workers


def executor_of(worker):
    """The process id."""
    threads = Path(f"/proc/{worker.pid}/task").iterdir()
    children = (pid for thread in threads for pid in (thread / "children").read_text().split())
    (child,) = (pid for pid in children if "Executor" in Path(f"/proc/{pid}/cmdline").read_text())
    return int(child)


def speculative_attempts(spark):
    context = spark.sparkContext._jsc.sc()
    context.listenerBus().waitUntilEmpty()
    tracker = spark.sparkContext.statusTracker()
    jobs = map(tracker.getJobInfo, tracker.getJobIdsForGroup())
    stages = {stage for job in jobs for stage in job.stageIds}
    lists = (context.statusStore().taskList(stage, 0, 1000) for stage in stages)
    return sum(tasks.apply(n).speculative() for tasks in lists for n in range(tasks.size()))


def running_tasks(spark):
    return sum(it.numRunningTasks() for it in spark._jsc.sc().statusTracker().getExecutorInfos())


def executors(spark):
    return spark.sparkContext._jsc.sc().getExecutorIds().size()


def drive(url, folder):
    """Runs each line of standard input as Python, and prints its value."""
    settings = {
        "spark.master": url,
        "spark.executor.extraJavaOptions": QUICK_JVM,
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
        "spark.sql.files.maxPartitionBytes": "2m",
        "spark.speculation": "true",
        "spark.speculation.efficiency.enabled": "false",
        "spark.speculation.multiplier": "1",
        "spark.speculation.quantile": "0.1",
        # For a stage of one task, which has none to be compared with.
        "spark.speculation.task.duration.threshold": "3s",
        **peers.connector_settings(),
    }
    spark = peers.start_spark(Path(folder), threads=2, memory="1g", others=settings)
    for line in sys.stdin:
        print(
            repr(eval(line, globals() | {"spark": spark, "varlake": sys.modules["varlake"]})),
            flush=True,
        )


if __name__ == "__main__":
    drive(*sys.argv[1:])
