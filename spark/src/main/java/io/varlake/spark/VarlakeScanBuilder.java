package io.varlake.spark;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.internal.connector.SupportsPushDownCatalystFilters;
import org.apache.spark.sql.types.StructType;
import scala.collection.immutable.Seq;

/** Takes filters as Catalyst has them, since the public form cannot say {@code variant_get}. */
class VarlakeScanBuilder
    implements SupportsPushDownRequiredColumns, SupportsPushDownCatalystFilters {
  private final SplitPlan plan;
  private List<Condition> conditions;
  StructType columns;

  VarlakeScanBuilder(VarlakeTable table) {
    plan = table.plan();
    columns = table.fields();
    conditions = table.conditions();
  }

  @Override
  public void pruneColumns(StructType required) {
    columns = required;
  }

  @Override
  public Seq<Expression> pushFilters(Seq<Expression> filters) {
    List<Attribute> tested = new ArrayList<>();
    Trees.list(filters).forEach(filter -> tested.addAll(Trees.list(filter.references().toSeq())));
    conditions = FilterTranslator.translate(Trees.list(filters), tested);
    return filters;
  }

  /** The scan's description shows them. */
  @Override
  public Predicate[] pushedFilters() {
    return new Predicate[0];
  }

  @Override
  public Scan build() {
    return new VarlakeScan(plan, ScanRequest.of(columns, conditions));
  }
}
