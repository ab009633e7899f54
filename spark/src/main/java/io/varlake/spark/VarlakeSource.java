package io.varlake.spark;

import java.util.Map;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** {@code format("varlake")}. Spark makes one for each load. */
public final class VarlakeSource implements TableProvider, DataSourceRegister {
  /** So that the rows are those of the instant whose schema was inferred. */
  private SplitPlan inferred;

  public VarlakeSource() {}

  @Override
  public String shortName() {
    return "varlake";
  }

  @Override
  public boolean supportsExternalMetadata() {
    return true;
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    inferred = new SplitPlan(options.asCaseSensitiveMap());
    return inferred.schema();
  }

  @Override
  public Table getTable(StructType schema, Transform[] partitioning, Map<String, String> options) {
    SplitPlan plan = inferred != null ? inferred : new SplitPlan(options);
    inferred = null;
    return new VarlakeTable(plan, schema.asNullable());
  }
}
