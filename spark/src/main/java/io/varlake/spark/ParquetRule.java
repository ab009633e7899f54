package io.varlake.spark;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.FileSourceOptions;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.util.ResolveDefaultColumns;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.execution.datasources.parquet.ParquetUtils;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.execution.datasources.v2.parquet.ParquetTable;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.VariantType;

/** Gives Parquet relations that have Variants the reader of {@link VarlakeParquetFormat}. */
final class ParquetRule extends Rule<LogicalPlan> {
  static final String ENABLED = "spark.varlake.parquet.enabled";

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    if (!Boolean.parseBoolean(conf().getConfString(ENABLED, "true"))) {
      return plan;
    }
    LogicalPlan replaced = replace(plan, List.of());
    // This rule may come before or after that one.
    return replaced == plan ? plan : new PathRule().apply(replaced);
  }

  /** {@code filters} stand directly above the plan, the nearest first. */
  private LogicalPlan replace(LogicalPlan plan, List<Expression> filters) {
    if (plan instanceof LogicalRelation logical
        && logical.relation() instanceof HadoopFsRelation files
        && canRead(logical, files)) {
      log().info("Varlake reads {}", files.location().rootPaths());
      List<AttributeReference> stored =
          Trees.list(logical.output()).stream()
              .filter(column -> files.partitionSchema().getFieldIndex(column.name()).isEmpty())
              .toList();
      List<Condition> conditions =
          FilterTranslator.translate(conf().parquetFilterPushDown() ? filters : List.of(), stored);
      return Trees.withFirstArguments(
          plan,
          new HadoopFsRelation(
              files.location(),
              files.partitionSchema(),
              files.dataSchema(),
              files.bucketSpec(),
              new VarlakeParquetFormat(conditions),
              files.options(),
              files.sparkSession()));
    }
    if (plan instanceof DataSourceV2Relation relation
        && relation.table() instanceof ParquetTable table
        && plan.schema().existsRecursively(VariantType.class::isInstance)) {
      log().warn("Spark's own reader keeps {}, since useV1SourceList lacks parquet", table.name());
    }
    List<Expression> above = new ArrayList<>();
    if (plan instanceof Filter filter && filter.condition().deterministic()) {
      above.add(filter.condition());
      above.addAll(filters);
    }
    return Trees.mapChildren(plan, child -> replace(child, above));
  }

  private boolean canRead(LogicalRelation logical, HadoopFsRelation files) {
    StructType stored = files.dataSchema();
    if (files.fileFormat().getClass() != ParquetFileFormat.class
        || !stored.existsRecursively(VariantType.class::isInstance)) {
      return false;
    }
    String obstacle = null;
    if (!Trees.list(files.location().rootPaths()).stream()
        .allMatch(path -> "file".equals(path.toUri().getScheme()))) {
      obstacle = "they are not in the local file system";
    } else if (!ArrowSchemas.supports(stored)) {
      obstacle = "Varlake lacks one of their types";
    } else if (logical.output().size() != files.schema().size()) {
      obstacle = "the query uses _metadata";
    } else if (ResolveDefaultColumns.hasExistenceDefaultValues(stored)) {
      obstacle = "a column has a default value";
    } else if (conf().parquetFieldIdReadEnabled() && ParquetUtils.hasFieldIds(stored)) {
      obstacle = "columns are matched by field id";
    } else if (new FileSourceOptions(files.options()).ignoreCorruptFiles()) {
      obstacle = "ignoreCorruptFiles would also skip the sound files that Varlake refuses";
    } else if (conf().isParquetINT96TimestampConversion() || rebases(files)) {
      obstacle = "their dates or timestamps are to be converted";
    }
    if (obstacle != null) {
      log().warn("Spark's own reader keeps {}, since {}", files.location().rootPaths(), obstacle);
    }
    return obstacle == null;
  }

  private boolean rebases(HadoopFsRelation files) {
    for (String kind : List.of("datetime", "int96")) {
      String setting = conf().getConfString("spark.sql.parquet." + kind + "RebaseModeInRead");
      Options options = new Options(scala.jdk.javaapi.CollectionConverters.asJava(files.options()));
      String option = options.get(kind + "rebasemode");
      if (!"CORRECTED".equalsIgnoreCase(option != null ? option : setting)) {
        return true;
      }
    }
    return false;
  }
}
