package io.varlake.spark;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;

/**
 * One part of a filter in Varlake's language. Spark applies the whole filter again, so any part may
 * be left out.
 *
 * @param columns each a top-level name, and then struct members
 * @param mayFail it has a cast that some values refuse
 */
record Condition(String text, List<List<String>> columns, boolean mayFail) {
  /** Those that need no more than the columns that are read. */
  static String join(List<Condition> conditions, StructType read) {
    List<String> parts = new ArrayList<>();
    for (int i = 0; i < conditions.size(); i++) {
      Condition condition = conditions.get(i);
      if (!condition.columns.stream().allMatch(column -> has(read, column))) {
        break;
      }
      parts.add(condition.text);
      // Spark's filter drops a row at the first NULL, but `and` would go on to a cast.
      if (conditions.stream().skip(i + 1L).anyMatch(Condition::mayFail)) {
        parts.add("(" + condition.text + ") is not null");
      }
    }
    return String.join(" and ", parts);
  }

  private static boolean has(DataType type, List<String> column) {
    return column.isEmpty()
        || type instanceof StructType struct
            && struct.getFieldIndex(column.get(0)).isDefined()
            && has(struct.apply(column.get(0)).dataType(), column.subList(1, column.size()));
  }
}
