package io.varlake.spark;

import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.stream.IntStream;
import org.apache.spark.Partitioner;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.storage.StorageLevel;
import scala.Function1;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.jdk.javaapi.CollectionConverters;
import scala.math.Ordering;
import scala.reflect.ClassTag;

/**
 * Runs {@link WorkerSteps} as Spark jobs. Staged rows wait on the executors' disks, so the input is
 * computed once unless an executor is lost.
 */
final class SparkWorkers implements Native.Workers, AutoCloseable {
  // With exact tags Spark takes Kryo, which unlike Java's streams keeps no piece that it has seen.
  private static final ClassTag<byte[]> BYTES = ClassTag.apply(byte[].class);
  private static final ClassTag<Long> KEYS = ClassTag.apply(long.class);

  /** Reports are fetched in jobs of about this size, well within spark.driver.maxResultSize. */
  private static final long REPORT_BYTES = 128 << 20;

  /** So few reports are fetched without a job that first finds their sizes. */
  private static final int UNMEASURED_PARTS = 4;

  private interface Step<T, R> extends Function1<Iterator<T>, Iterator<R>>, Serializable {}

  private final JavaSparkContext context;
  private final WorkerSteps steps;
  private JavaRDD<byte[]> staged;
  private long largestReport;
  private int fetched;
  private final Queue<byte[]> reports = new ArrayDeque<>();
  private final List<byte[]> checksums = new ArrayList<>();
  private Throwable failure;

  SparkWorkers(SparkSession session, byte[] table, Options options) {
    context = JavaSparkContext.fromSparkContext(session.sparkContext());
    Options own = options.copy();
    if (own.get("threads") == null) {
      own.put("threads", context.getConf().get("spark.task.cpus", "1"));
    }
    steps = new WorkerSteps(table, own.forLibrary());
  }

  int slots() {
    return context.defaultParallelism();
  }

  /** Runs nothing until the first report is asked for. */
  void stage(RDD<InternalRow> rows, InputFile input) {
    if (rows.getNumPartitions() > WorkerSteps.MOST_PARTS) {
      throw new IllegalArgumentException("a write takes at most 2^20 partitions");
    }
    WorkerSteps worker = steps;
    Step<InternalRow, byte[]> step =
        part ->
            CollectionConverters.asScala(worker.stage(input, CollectionConverters.asJava(part)));
    staged = rows.mapPartitions(step, false, BYTES).persist(StorageLevel.DISK_ONLY()).toJavaRDD();
  }

  @Override
  public byte[] next() {
    if (reports.isEmpty() && fetched < staged.getNumPartitions()) {
      fetchReports();
    }
    return reports.poll();
  }

  /** All checksums are of the first job, as parts from two runs of a query need not fit. */
  private void fetchReports() {
    int end = staged.getNumPartitions();
    if (end > Math.min(slots(), UNMEASURED_PARTS)) {
      if (checksums.isEmpty()) {
        for (Tuple2<byte[], Integer> head : staged.mapPartitions(SparkWorkers::measure).collect()) {
          checksums.add(head._1());
          largestReport = Math.max(largestReport, head._2());
        }
      }
      end = (int) Math.min(end, fetched + 1 + REPORT_BYTES / largestReport);
    }
    for (List<byte[]> head : heads().collectPartitions(IntStream.range(fetched, end).toArray())) {
      if (fetched == checksums.size()) {
        checksums.add(head.get(0));
      }
      if (!Arrays.equals(checksums.get(fetched++), head.get(0))) {
        throw new WorkerSteps.InputChanged();
      }
      reports.add(head.get(1));
    }
  }

  /** A part's checksum, and the size of its report. */
  private static java.util.Iterator<Tuple2<byte[], Integer>> measure(
      java.util.Iterator<byte[]> part) {
    return List.of(new Tuple2<>(part.next(), part.next().length)).iterator();
  }

  private JavaRDD<byte[]> heads() {
    return staged.mapPartitions(part -> List.of(part.next(), part.next()).iterator());
  }

  @Override
  public byte[][] run(byte[][] routes, byte[][] tasks) {
    WorkerSteps worker = steps;
    try {
      JavaRDD<byte[]> all = oneEach(Arrays.asList(tasks));
      JavaRDD<byte[]> results =
          routes.length == 0
              ? all.flatMap(task -> worker.run(task, Collections.emptyIterator()))
              : all.zipPartitions(
                  deal(routes, tasks.length), (task, pieces) -> worker.run(task.next(), pieces));
      return results.collect().toArray(byte[][]::new);
    } catch (Throwable e) {
      // Not thrown, as a write stands even if the compaction after it fails.
      failure = e;
      return null;
    }
  }

  private JavaRDD<byte[]> deal(byte[][] routes, int taskCount) {
    List<byte[][]> parts = new ArrayList<>();
    for (int i = 0; i < routes.length; i++) {
      parts.add(new byte[][] {checksums.get(i), routes[i]});
    }
    JavaRDD<Tuple2<Long, byte[]>> dealt =
        staged.zipPartitions(
            oneEach(parts),
            (pieces, own) -> {
              byte[][] part = own.next();
              return WorkerSteps.deal(part[0], part[1], pieces);
            });
    ShuffledRDD<Long, byte[], byte[]> byTask =
        new ShuffledRDD<>(dealt.rdd(), new ByTask(taskCount), KEYS, BYTES, BYTES);
    byTask.setKeyOrdering(Ordering.comparatorToOrdering(Comparator.<Long>naturalOrder()));
    return byTask.toJavaRDD().map(Tuple2::_2);
  }

  private <T> JavaRDD<T> oneEach(List<T> items) {
    return context.parallelize(items, items.size());
  }

  /** Null if no task has failed. */
  Throwable failure() {
    return failure;
  }

  boolean hasInputChanged() {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof WorkerSteps.InputChanged) {
        return true;
      }
    }
    return false;
  }

  @Override
  public void close() {
    if (staged != null) {
      staged.unpersist(false);
    }
  }

  private static final class ByTask extends Partitioner {
    private static final long serialVersionUID = 1;
    private final int count;

    ByTask(int count) {
      this.count = count;
    }

    @Override
    public int numPartitions() {
      return count;
    }

    @Override
    public int getPartition(Object key) {
      return (int) ((Long) key >>> WorkerSteps.TASK_SHIFT);
    }
  }
}
