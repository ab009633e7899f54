package io.varlake.spark;

import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;

/** What a scan wants of each split. */
record ScanRequest(StructType columns, String where, boolean ignoreCase) implements Serializable {
  static ScanRequest of(StructType columns, List<Condition> conditions) {
    return new ScanRequest(
        columns, Condition.join(conditions, columns), !SQLConf.get().caseSensitiveAnalysis());
  }

  byte[][] options() {
    return Native.utf8(
        List.of("policy", "spark", "where", where, "ignore_case", String.valueOf(ignoreCase)));
  }
}
