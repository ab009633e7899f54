package io.varlake.spark;

import java.util.List;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/** Hands filters to Varlake's scans in Spark 4.0, which offers Catalyst's only to its own. */
final class FilterRule extends Rule<LogicalPlan> {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    if (!(plan instanceof Filter filter
        && filter.condition().deterministic()
        && filter.child() instanceof DataSourceV2Relation relation
        && relation.table() instanceof VarlakeTable table)) {
      return Trees.mapChildren(plan, this::apply);
    }
    List<Condition> conditions =
        FilterTranslator.translate(List.of(filter.condition()), Trees.list(relation.output()));
    VarlakeTable filtered = new VarlakeTable(table.plan(), table.fields(), conditions);
    return Trees.mapChildren(plan, child -> Trees.withFirstArguments(child, filtered));
  }
}
