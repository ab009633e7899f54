package io.varlake.spark;

import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** Catalyst's trees, from Java. */
final class Trees {
  private Trees() {}

  static <T> List<T> list(scala.collection.Seq<T> seq) {
    return CollectionConverters.asJava(seq);
  }

  static <T> Seq<T> seq(List<T> list) {
    return CollectionConverters.asScala(list).toList();
  }

  static Stream<Expression> conjuncts(Expression e) {
    return e instanceof And ? list(e.children()).stream().flatMap(Trees::conjuncts) : Stream.of(e);
  }

  /** The column of which {@code e} is a member at any depth, or all. Otherwise null. */
  static Attribute rootOf(Expression e) {
    if (e instanceof GetStructField member) {
      return rootOf(member.child());
    }
    return e instanceof Attribute column ? column : null;
  }

  /** The same column as the list spells it, or null. */
  static Attribute find(List<? extends Attribute> columns, Attribute wanted) {
    return columns.stream()
        .filter(column -> column.exprId().equals(wanted.exprId()))
        .findFirst()
        .orElse(null);
  }

  static LogicalPlan mapChildren(LogicalPlan plan, UnaryOperator<LogicalPlan> change) {
    return plan.withNewChildren(seq(list(plan.children()).stream().map(change).toList()));
  }

  /** A case class's {@code copy}, whose parameters differ between Spark's versions. */
  static LogicalPlan withFirstArguments(LogicalPlan plan, Object... first) {
    return plan.makeCopy(
        IntStream.range(0, plan.productArity())
            .mapToObj(i -> i < first.length ? first[i] : plan.productElement(i))
            .toArray());
  }
}
