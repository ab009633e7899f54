package io.varlake.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;

/**
 * What a scan wants of each split.
 *
 * @param storage from {@link Options#storage}; as an array, so that no text of this has its secrets
 */
record ScanRequest(StructType columns, String where, boolean ignoreCase, String[] storage)
    implements Serializable {
  private static final String[] NO_STORAGE = {};

  static ScanRequest of(StructType columns, List<Condition> conditions) {
    boolean ignoreCase = !SQLConf.get().caseSensitiveAnalysis();
    return new ScanRequest(columns, Condition.join(conditions, columns), ignoreCase, NO_STORAGE);
  }

  ScanRequest withStorage(List<String> options) {
    return new ScanRequest(columns, where, ignoreCase, options.toArray(String[]::new));
  }

  ScanRequest unfiltered() {
    return new ScanRequest(columns, "", ignoreCase, storage);
  }

  byte[][] options() {
    List<String> words = new ArrayList<>(List.of(storage));
    words.addAll(
        List.of("policy", "spark", "where", where, "ignore_case", String.valueOf(ignoreCase)));
    return Native.utf8(words);
  }
}
