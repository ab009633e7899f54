package io.varlake.spark;

import java.util.List;
import java.util.Set;
import org.apache.spark.package$;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * Without BATCH_WRITE, which allows one stage only, Spark gives writes to {@link VarlakeSource}.
 *
 * @param conditions those that {@link FilterRule} has found above it
 */
record VarlakeTable(SplitPlan plan, StructType fields, List<Condition> conditions)
    implements SupportsRead {
  static final boolean IN_SPARK_4_0 = package$.MODULE$.SPARK_VERSION().startsWith("4.0.");

  @Override
  public String name() {
    return "varlake " + plan.name();
  }

  @Override
  @SuppressWarnings("deprecation") // Spark 4.0 has no default for it.
  public StructType schema() {
    return fields;
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    return IN_SPARK_4_0 ? new VarlakeScanBuilder(this) : ExtractingScanBuilder.of(this);
  }
}
