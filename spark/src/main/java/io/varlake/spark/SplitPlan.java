package io.varlake.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A table at one instant, its changes, or files, as splits. Planned once, when first needed. */
final class SplitPlan {
  private static final StructType ROW =
      StructType.fromDDL("split binary, bytes bigint, file string");
  private static final Set<String> META_COLUMNS =
      Set.of(
          "_hoodie_commit_time",
          "_hoodie_commit_seqno",
          "_hoodie_record_key",
          "_hoodie_partition_path",
          "_hoodie_file_name");

  record Split(byte[] message, long bytes, String file) implements Serializable {}

  private final Map<String, String> given;
  private StructType schema;
  private List<Split> splits;

  SplitPlan(Map<String, String> options) {
    given = options;
  }

  String name() {
    return String.join(", ", new Options(given).takePaths());
  }

  List<String> storage() {
    return new Options(given).storage();
  }

  /** Not to be called where the user gives one: Spark may lack a type. */
  synchronized StructType schema() {
    if (schema == null) {
      plan(true);
    }
    return schema;
  }

  synchronized List<Split> splits() {
    if (splits == null) {
      plan(false);
    }
    return splits;
  }

  /** Fixes the instant if it can. Otherwise the first query tries again, and has the error. */
  void tryPlanning() {
    try {
      splits();
    } catch (Exception e) {
      // Spark also asks for the table of a write, which may not exist and has other options.
    }
  }

  private void plan(boolean needsSchema) {
    Options options = new Options(given);
    List<String> paths = options.takePaths();
    boolean showsMeta = options.takeSwitch("meta_columns");
    if (options.takeSwitch("latest_state")) {
      options.put("latest_state", "true");
    }
    for (String name : List.of("policy", "threads", "memory_limit")) {
      if (options.get(name) != null) {
        throw new IllegalArgumentException("a scan in Spark has no option '" + name + "'");
      }
    }
    boolean changes =
        Stream.of("since", "until", "latest_state").anyMatch(name -> options.get(name) != null);
    if (changes && paths.size() != 1) {
      throw new IllegalArgumentException("changes are those of one table");
    }
    try (ArrowStream stream =
        new ArrowStream(
            changes
                ? Native.planChanges(Native.utf8(paths.get(0)), options.forLibrary())
                : Native.planScan(Native.utf8(paths), options.forLibrary()))) {
      if (needsSchema) {
        schema =
            new StructType(
                Arrays.stream(stream.columns().fields())
                    .filter(field -> showsMeta || !META_COLUMNS.contains(field.name()))
                    .toArray(StructField[]::new));
      }
      List<Split> found = new ArrayList<>();
      for (ArrowVector rows; (rows = stream.next(ROW)) != null; ) {
        for (int row = 0; row < rows.length(); row++) {
          String file = rows.getChild(2).getUTF8String(row).toString();
          found.add(
              new Split(rows.getChild(0).getBinary(row), rows.getChild(1).getLong(row), file));
        }
      }
      splits = found;
    }
  }
}
