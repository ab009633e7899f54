package io.varlake.spark;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.CreatableRelationProvider;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.jdk.javaapi.CollectionConverters;

/** {@code format("varlake")}. Spark makes one for each load or save. */
public final class VarlakeSource
    implements TableProvider, CreatableRelationProvider, DataSourceRegister {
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
    plan.tryPlanning();
    return new VarlakeTable(plan, schema.asNullable(), List.of());
  }

  @Override
  public boolean supportsDataType(DataType type) {
    return ArrowSchemas.supports(type);
  }

  @Override
  public BaseRelation createRelation(
      SQLContext context,
      SaveMode mode,
      scala.collection.immutable.Map<String, String> options,
      Dataset<Row> rows) {
    try {
      Writes.save(rows, mode, new Options(CollectionConverters.asJava(options)));
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
    return new BaseRelation() {
      @Override
      public SQLContext sqlContext() {
        return context;
      }

      @Override
      public StructType schema() {
        return rows.schema();
      }
    };
  }
}
