package io.varlake.spark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.Platform;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The driver's part in changing a table. */
public final class Writes {
  private static final Logger LOG = LoggerFactory.getLogger(Writes.class);
  private static final int MOST_TRIES = 4;

  /** Its first columns. Only a completed write has counts. */
  private static final StructType HISTORY =
      StructType.fromDDL(
          "instant string, completed string, action string, state string, operation string, "
              + "inserted bigint");

  private Writes() {}

  /** Merges each file group's logs into a new base file, on the executors and in one commit. */
  public static void compact(SparkSession session, String path, Map<String, String> given) {
    byte[] table = Native.utf8(Options.location(path));
    Options options = new Options(given);
    try (SparkWorkers workers = new SparkWorkers(session, table, options)) {
      coordinate(
          workers,
          () -> Native.coordinateCompaction(table, options.forLibrary(), workers.slots(), workers));
    }
  }

  static void save(Dataset<Row> rows, SaveMode mode, Options options) throws IOException {
    String path = options.takePaths().get(0);
    byte[] table = Native.utf8(path);
    SQLConf conf = rows.queryExecution().sparkSession().sessionState().conf();
    String overwrites =
        Objects.requireNonNullElse(
            options.take("partitionoverwritemode"),
            conf.getConfString("spark.sql.sources.partitionOverwriteMode"));
    if (mode == SaveMode.Overwrite) {
      if (!overwrites.equalsIgnoreCase("static") && hasCommit(table, options)) {
        throw new UnsupportedOperationException(
            "Varlake cannot overwrite single partitions. With partitionOverwriteMode set to static "
                + "it replaces the whole table, and drops the partitions that these rows lack");
      }
      putOnce(options, "op", "overwrite", "mode(\"overwrite\")");
    } else if (mode != SaveMode.Append && hasCommit(table, options)) {
      if (mode == SaveMode.Ignore) {
        return;
      }
      throw new IllegalArgumentException(
          path + " is a table already; write with mode(\"append\") or mode(\"overwrite\")");
    }
    List<String> partitions = options.takeArray("__partition_columns");
    if (!partitions.isEmpty()) {
      String paths =
          partitions.stream().map(name -> pathOf(name, rows.schema(), conf)).collect(joining(","));
      putOnce(options, "partition_by", paths, "partitionBy()");
    }
    InputFile input = InputFile.of(rows.schema(), options.get("format"));
    Path noRows = Files.createTempFile("varlake-", "");
    try {
      input.write(Collections.emptyIterator(), noRows);
      for (int tries = 1; !commit(rows, input, Native.utf8(noRows.toString()), table, options); ) {
        if (++tries > MOST_TRIES) {
          throw new IllegalStateException(
              "executors were lost, and the rows came out differently each time that they were "
                  + "computed again; checkpoint them first");
        }
        LOG.warn("Starting the write again, as rows that were lost came out differently");
      }
    } finally {
      Files.delete(noRows);
    }
  }

  /** A first write that failed leaves a table without one. */
  private static boolean hasCommit(byte[] table, Options options) {
    try (ArrowStream history =
        new ArrowStream(Native.history(table, Native.utf8(options.storage())))) {
      for (ArrowVector rows; (rows = history.next(HISTORY)) != null; ) {
        if (rows.getChild(HISTORY.fieldIndex("inserted")).numNulls() < rows.length()) {
          return true;
        }
      }
      return false;
    } catch (FileNotFoundException e) {
      return false;
    }
  }

  private static String pathOf(String name, StructType columns, SQLConf conf) {
    String column =
        Stream.of(columns.fieldNames())
            .filter(own -> !conf.caseSensitiveAnalysis() && own.equalsIgnoreCase(name))
            .findFirst()
            .orElse(name);
    return "$[\"" + column + "\"]";
  }

  /** False if it must start again. */
  private static boolean commit(
      Dataset<Row> rows, InputFile input, byte[] noRows, byte[] table, Options options) {
    try (SparkWorkers workers = new SparkWorkers(rows.sparkSession(), table, options)) {
      workers.stage(rows.queryExecution().toRdd(), input);
      return coordinate(
          workers,
          () ->
              Native.coordinateWrite(
                  table, options.forLibrary(), noRows, workers.slots(), workers));
    }
  }

  private static void putOnce(Options options, String name, String value, String cause) {
    if (options.get(name) != null && !options.get(name).equals(value)) {
      throw new IllegalArgumentException(cause + " contradicts the option " + name);
    }
    options.put(name, value);
  }

  private static boolean coordinate(SparkWorkers workers, Supplier<byte[]> work) {
    String warnings;
    try {
      warnings = new String(work.get(), UTF_8);
    } catch (WorkerSteps.InputChanged e) {
      return false;
    } catch (IllegalStateException e) {
      if (workers.hasInputChanged()) {
        return false;
      }
      // Spark's own error says more than that the workers failed.
      Platform.throwException(workers.failure() != null ? workers.failure() : e);
      throw e;
    }
    warnings.lines().forEach(LOG::warn);
    if (workers.failure() != null) {
      LOG.warn("The compaction after the write failed", workers.failure());
    }
    return true;
  }
}
