"""On a cluster that loses executors, Spark makes the table that one machine does."""

import ast
import os
import signal
import subprocess
import sys

import pytest

import standalone
from connector import SPARK, THOROUGH
from modelled import lines
from support import log_files, run
from tools import datasets
from tools.locations import ROOT

ROWS = 20_000


class Driver:
    def __init__(self, process):
        self.process = process

    def start(self, expression):
        print(expression, file=self.process.stdin, flush=True)

    def result(self):
        return ast.literal_eval(self.process.stdout.readline())

    def ask(self, expression):
        self.start(expression)
        return self.result()


def text_of(table, *flags):
    return sorted(run("scan", table, *flags).stdout.splitlines())


@pytest.mark.skipif(not THOROUGH, reason="it starts six JVMs; ./dev test-spark runs it")
@pytest.mark.skipif(SPARK != (4, 1), reason="one version of Spark is enough for this")
def test_load_upsert_and_query_while_executors_die(table, tmp_path, bucket):
    alone = tmp_path / "alone"
    attempts = table / ".hoodie/.aux/varlake/attempts"
    options = "format='json', key='id', order_by='time_us', file_size=200_000, auto_compact=False"
    with (
        standalone.cluster(tmp_path) as (url, workers),
        subprocess.Popen(
            [sys.executable, standalone.__file__, url, tmp_path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONPATH": f"{os.environ['PYTHONPATH']}:{ROOT}"},
        ) as process,
    ):
        driver = Driver(process)

        def write_and_kill(source, rows, worker):
            writer = f"{rows}.write.format('varlake').mode('append').options({options})"
            driver.start(f"{writer}.save('{table}')")
            standalone.wait_for(lambda: attempts.exists() or process.poll(), "a task's first file")
            os.kill(standalone.executor_of(worker), signal.SIGKILL)
            assert attempts.exists(), "the write was over too soon"
            driver.result()
            run("write", alone, source, *datasets.EVENT_KEY)
            assert text_of(table) == text_of(alone)

        events, updates = datasets.events(ROWS), datasets.updates(ROWS)
        write_and_kill(events, f"spark.read.text('{events}')", workers[0])
        # Computed again, these rows come in another order, for which the routes would be wrong.
        shuffled = f"spark.read.text('{updates}').repartition(4)"
        shuffled += ".selectExpr('value', \"reflect('java.lang.Math', 'random') r\")"
        write_and_kill(updates, f"{shuffled}.sortWithinPartitions('r').drop('r')", workers[1])
        assert len(lines("history", table)) == 2
        assert log_files(table)

        rows = f"spark.read.format('varlake').load('{table}')"
        kind = "variant_get(data, '$.commit.collection', 'string')"
        driver.start(
            f'dict({rows}.selectExpr("{kind} c", "time_us % 997 t").groupBy("c").sum().collect())'
        )
        expected = {}
        for row in lines("scan", alone, "--select", "data:commit.collection::string as c, time_us"):
            expected[row["c"]] = expected.get(row["c"], 0) + row["time_us"] % 997
        assert driver.result() == expected

        def with_a_straggler(expression):
            """One executor sleeps through it, and wakes to find its task done by the other."""
            standalone.wait_for(lambda: driver.ask("executors(spark)") == 2, "both executors")
            standalone.wait_for(lambda: driver.ask("running_tasks(spark)") == 0, "idle executors")
            before = driver.ask("speculative_attempts(spark)")
            straggler = standalone.executor_of(workers[0])
            os.kill(straggler, signal.SIGSTOP)
            driver.ask(expression)
            os.kill(straggler, signal.SIGCONT)
            assert driver.ask("speculative_attempts(spark)") > before

        writer = f"spark.read.text('{updates}').write.format('varlake').mode('append')"
        with_a_straggler(f"{writer}.options({options}).save('{table}')")
        assert text_of(table) == text_of(alone)
        with_a_straggler(f"varlake.spark.compact(spark, '{table}')")
        assert text_of(table, "--read-optimized") == text_of(alone)
        run("verify", table, "--against", events, updates)

        # The processes have the bucket's settings from their environment.
        remote = bucket.url("table")
        for source in events, updates:
            writer = f"spark.read.text('{source}').write.format('varlake').mode('append')"
            driver.ask(f"{writer}.options({options}).save('{remote}')")
        driver.start(
            f"spark.read.format('varlake').load('{remote}').select('id').distinct().count()"
        )
        assert driver.result() == ROWS
        driver.ask(f"varlake.spark.compact(spark, '{remote}')")
        assert text_of(remote, "--read-optimized") == text_of(alone)
        assert bucket.files("table/.hoodie/.aux/varlake/attempts") == []
