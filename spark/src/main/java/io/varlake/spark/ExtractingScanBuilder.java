package io.varlake.spark;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.read.SupportsPushDownVariantExtractions;
import org.apache.spark.sql.connector.read.VariantExtraction;
import org.apache.spark.sql.execution.datasources.VariantMetadata;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.VariantType;

/** For Spark 4.1 and later. Spark 4.0 must not load this class. */
final class ExtractingScanBuilder extends VarlakeScanBuilder
    implements SupportsPushDownVariantExtractions {
  private boolean wasAsked;

  private ExtractingScanBuilder(VarlakeTable table) {
    super(table);
  }

  static ScanBuilder of(VarlakeTable table) {
    return new ExtractingScanBuilder(table);
  }

  /** Takes all or none, as Spark rewrites the plan for all if any is taken. */
  @Override
  public boolean[] pushVariantExtractions(VariantExtraction[] extractions) {
    boolean[] taken = new boolean[extractions.length];
    // Spark asks again for each operator further down, and would forget the first answer.
    boolean isFirst = !wasAsked;
    wasAsked = true;
    // Once any is taken Spark prunes no column, which whole values would not make up for.
    if (!isFirst || Arrays.stream(extractions).allMatch(ExtractingScanBuilder::isWhole)) {
      return taken;
    }
    Map<List<String>, StructType> paths = new HashMap<>();
    for (VariantExtraction extraction : extractions) {
      List<String> column = List.of(extraction.columnName());
      StructType known = paths.getOrDefault(column, new StructType());
      String name = String.valueOf(known.size());
      paths.put(
          column, known.add(name, extraction.expectedDataType(), true, extraction.metadata()));
    }
    StructType replaced = replace(columns, List.of(), paths);
    // Of a Variant that is only tested for NULL, Spark says nothing and then cannot plan the test.
    // Nor does it say which type it expects for one that is unused, but in a struct with a path.
    if (!hasVariantMember(replaced)) {
      columns = replaced;
      Arrays.fill(taken, true);
    }
    return taken;
  }

  private static boolean isWhole(VariantExtraction extraction) {
    return extraction.expectedDataType() instanceof VariantType
        && VariantMetadata.fromMetadata(extraction.metadata()).path().equals("$");
  }

  private static StructType replace(
      StructType struct, List<String> parents, Map<List<String>, StructType> paths) {
    StructType replaced = new StructType();
    for (StructField field : struct.fields()) {
      List<String> column = new ArrayList<>(parents);
      column.add(field.name());
      DataType type = field.dataType();
      if (paths.containsKey(column)) {
        type = paths.get(column);
      } else if (type instanceof StructType inner) {
        type = replace(inner, column, paths);
      }
      replaced = replaced.add(field.name(), type, field.nullable(), field.metadata());
    }
    return replaced;
  }

  private static boolean hasVariantMember(DataType type) {
    return type instanceof VariantType
        || type instanceof StructType struct
            && !VariantMetadata.isVariantStruct(struct)
            && Arrays.stream(struct.fields()).anyMatch(field -> hasVariantMember(field.dataType()));
  }
}
