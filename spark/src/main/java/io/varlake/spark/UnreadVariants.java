package io.varlake.spark;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.variant.VariantGet;
import org.apache.spark.sql.catalyst.planning.PhysicalOperation;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.VariantInRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.VariantType;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Spark tells a source nothing of a Variant that is only tested for NULL, or lies unused in a
 * struct, and then {@link ExtractingScanBuilder} can take no path. So this asks each such Variant
 * for the field that Spark's own reader does, in a filter that always holds.
 */
final class UnreadVariants {
  private UnreadVariants() {}

  static LogicalPlan mention(LogicalPlan plan) {
    var scan = PhysicalOperation.unapply(plan).get();
    if (!(scan._3() instanceof DataSourceV2Relation relation
        && relation.table() instanceof VarlakeTable)) {
      return Trees.mapChildren(plan, UnreadVariants::mention);
    }
    List<Expression> uses = new ArrayList<>(Trees.list(scan._2()));
    Trees.list(scan._1()).forEach(column -> uses.add((Expression) column));
    if (uses.stream().noneMatch(use -> use.exists(UnreadVariants::needsPartOfVariant))) {
      return plan;
    }
    return unread(Trees.list(plan.collectLeaves().head().output()), uses).stream()
        .map(UnreadVariants::alwaysTrue)
        .reduce(And::new)
        .map(condition -> filtered(plan, condition))
        .orElse(plan);
  }

  private static boolean needsPartOfVariant(Expression e) {
    return (e instanceof VariantGet
            || e instanceof Cast
            || e instanceof IsNull
            || e instanceof IsNotNull)
        && e.children().head().dataType() instanceof VariantType
        && Trees.rootOf(e.children().head()) != null;
  }

  /** As Spark itself will find them. */
  private static List<Expression> unread(List<Attribute> columns, List<Expression> uses) {
    VariantInRelation variants = new VariantInRelation();
    for (Attribute column : columns) {
      variants.addVariantFields(column.exprId(), column.dataType(), null, Trees.seq(List.of()));
    }
    uses.forEach(variants::collectRequestedFields);
    List<Expression> unread = new ArrayList<>();
    for (Attribute column : columns) {
      if (!variants.mapping().contains(column.exprId())) {
        continue;
      }
      CollectionConverters.asJava(variants.mapping().apply(column.exprId()))
          .forEach(
              (ordinals, requests) -> {
                if (requests.isEmpty()) {
                  unread.add(member(column, Trees.list(ordinals)));
                }
              });
    }
    return unread;
  }

  private static Expression member(Expression column, List<Object> ordinals) {
    Expression member = column;
    for (Object ordinal : ordinals) {
      member = new GetStructField(member, (Integer) ordinal, Option.empty());
    }
    return member;
  }

  private static Expression alwaysTrue(Expression variant) {
    Literal path = Literal.create("$.__placeholder_field__", DataTypes.StringType);
    Expression get =
        new VariantGet(variant, path, DataTypes.BooleanType, false, Option.apply("UTC"));
    return new Or(Literal.TrueLiteral(), new IsNull(get));
  }

  /** Only the filter nearest to a scan is pushed, so the condition joins that. */
  private static LogicalPlan filtered(LogicalPlan plan, Expression condition) {
    if (plan instanceof Filter filter && filter.child().children().isEmpty()) {
      return new Filter(new And(filter.condition(), condition), filter.child());
    }
    return plan.children().isEmpty()
        ? new Filter(condition, plan)
        : Trees.mapChildren(plan, child -> filtered(child, condition));
  }
}
