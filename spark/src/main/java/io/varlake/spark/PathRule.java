package io.varlake.spark;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.variant.VariantGet;
import org.apache.spark.sql.catalyst.optimizer.CollapseProject;
import org.apache.spark.sql.catalyst.optimizer.ColumnPruning;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.GlobalLimit;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.VariantType;
import scala.Option;

/**
 * Prepares Varlake's scans for Spark's pushing of {@code variant_get}.
 *
 * <p>Spark pushes only the calls that stand directly above a scan, so one in an aggregate or above
 * a join would have whole values read. This moves their paths down. A cast that can fail stays
 * where it was, and so meets no row that it did not before.
 */
final class PathRule extends Rule<LogicalPlan> {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    if (!Boolean.parseBoolean(conf().getConfString("spark.sql.variant.pushVariantIntoScan"))
        || !plan.exists(PathRule::isOurs)) {
      return plan;
    }
    LogicalPlan moved = move(plan, List.of(), false);
    LogicalPlan pruned =
        prune(moved == plan ? plan : CollapseProject.apply(ColumnPruning.apply(moved)));
    return VarlakeTable.IN_SPARK_4_0 ? pruned : UnreadVariants.mention(pruned);
  }

  private static boolean isOurs(LogicalPlan plan) {
    return plan instanceof DataSourceV2Relation table && table.table() instanceof VarlakeTable
        || plan instanceof LogicalRelation logical
            && logical.relation() instanceof HadoopFsRelation files
            && files.fileFormat() instanceof VarlakeParquetFormat;
  }

  private static LogicalPlan withoutFilters(LogicalPlan plan) {
    return plan instanceof Filter filter ? withoutFilters(filter.child()) : plan;
  }

  private static boolean isScan(LogicalPlan plan) {
    return isOurs(withoutFilters(plan instanceof Project project ? project.child() : plan));
  }

  /** Whether it hands on the columns of its children, whichever those are. */
  private static boolean handsOn(LogicalPlan plan) {
    return plan instanceof Filter
        || plan instanceof Sort
        || plan instanceof Join
        || plan instanceof LocalLimit
        || plan instanceof GlobalLimit;
  }

  private static boolean comesFromScan(Attribute column, LogicalPlan plan) {
    return plan.outputSet().contains(column)
        && (isOurs(plan)
            || (handsOn(plan) || plan instanceof Project) && comesFromChild(column, plan));
  }

  private static boolean comesFromChild(Attribute column, LogicalPlan plan) {
    return Trees.list(plan.children()).stream().anyMatch(child -> comesFromScan(column, child));
  }

  /** Gives the plan the columns of {@code paths} too. With {@code mayWiden} it may get others. */
  private static LogicalPlan move(LogicalPlan plan, List<Alias> paths, boolean mayWiden) {
    if (isScan(plan)) {
      if (paths.isEmpty()) {
        return plan;
      }
      List<NamedExpression> columns = new ArrayList<>(Trees.list(plan.output()));
      columns.addAll(paths);
      return new Project(Trees.seq(columns), plan);
    }
    if (!(plan instanceof Project || plan instanceof Aggregate || mayWiden && handsOn(plan))) {
      return Trees.mapChildren(plan, child -> move(child, List.of(), false));
    }
    List<Alias> wanted = new ArrayList<>(paths);
    LogicalPlan result =
        Trees.mapChildren(
            plan.mapExpressions(e -> replace(e, plan, wanted)),
            child -> {
              var own =
                  wanted.stream().filter(path -> path.references().subsetOf(child.outputSet()));
              return move(child, own.toList(), true);
            });
    if (result instanceof Project project && !paths.isEmpty()) {
      List<NamedExpression> columns = new ArrayList<>(Trees.list(project.projectList()));
      paths.forEach(path -> columns.add(path.toAttribute()));
      return new Project(Trees.seq(columns), project.child());
    }
    return result;
  }

  private static Expression replace(Expression e, LogicalPlan plan, List<Alias> paths) {
    if (!(e instanceof VariantGet get
        && get.path() instanceof Literal literal
        && literal.value() != null
        && !literal.value().toString().equals("$")
        && Trees.rootOf(get.child()) != null
        && comesFromChild(Trees.rootOf(get.child()), plan))) {
      return e.mapChildren(child -> replace(child, plan, paths));
    }
    if (!get.failOnError()
        || get.dataType() instanceof StringType
        || get.dataType() instanceof VariantType) {
      return columnFor(get, paths);
    }
    Expression found =
        new VariantGet(get.child(), get.path(), DataTypes.VariantType, true, get.timeZoneId());
    return new VariantGet(
        columnFor(found, paths),
        Literal.create("$", DataTypes.StringType),
        get.dataType(),
        true,
        get.timeZoneId());
  }

  private static Attribute columnFor(Expression get, List<Alias> paths) {
    for (Alias path : paths) {
      if (path.child().semanticEquals(get)) {
        return path.toAttribute();
      }
    }
    Alias path =
        new Alias(
            get,
            "_path",
            NamedExpression.newExprId(),
            Trees.seq(List.of()),
            Option.empty(),
            Trees.seq(List.of()));
    paths.add(path);
    return path.toAttribute();
  }

  /** Spark prunes no column of a source that takes {@code variant_get}, so this does it before. */
  private static LogicalPlan prune(LogicalPlan plan) {
    if (!(plan instanceof Project
        && withoutFilters(plan.children().head()) instanceof DataSourceV2Relation relation
        && relation.table() instanceof VarlakeTable table)) {
      return Trees.mapChildren(plan, PathRule::prune);
    }
    List<AttributeReference> used =
        Trees.list(relation.output()).stream()
            .filter(column -> plan.exists(node -> node.references().contains(column)))
            .toList();
    StructType fields = new StructType();
    for (AttributeReference column : used) {
      fields = fields.add(column.name(), column.dataType(), column.nullable(), column.metadata());
    }
    return withLeaf(
        plan,
        Trees.withFirstArguments(
            relation, new VarlakeTable(table.plan(), fields, table.conditions()), Trees.seq(used)));
  }

  private static LogicalPlan withLeaf(LogicalPlan plan, LogicalPlan leaf) {
    return plan.children().isEmpty()
        ? leaf
        : Trees.mapChildren(plan, child -> withLeaf(child, leaf));
  }
}
