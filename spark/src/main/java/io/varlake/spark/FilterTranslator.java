package io.varlake.spark;

import static java.util.stream.Collectors.joining;

import java.time.Instant;
import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.StartsWith;
import org.apache.spark.sql.catalyst.expressions.variant.VariantGet;
import org.apache.spark.sql.catalyst.expressions.variant.VariantPathParser;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.TimestampType;
import org.apache.spark.sql.types.VariantType;
import org.apache.spark.unsafe.types.UTF8String;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/** Says Catalyst's filters in Varlake's language, where that gives the same rows. */
final class FilterTranslator {
  private static final int MOST_DEPTH = 32;

  /** Ends the translation of one condition. */
  private static final class Untranslatable extends Exception {
    private static final long serialVersionUID = 1;

    Untranslatable() {
      super(null, null, false, false);
    }
  }

  private final List<? extends Attribute> stored;
  private final List<List<String>> columns = new ArrayList<>();
  private boolean mayFail;

  private FilterTranslator(List<? extends Attribute> stored) {
    this.stored = stored;
  }

  /** {@code filters} all hold, in this order. Only the columns in {@code stored} can be tested. */
  static List<Condition> translate(List<Expression> filters, List<? extends Attribute> stored) {
    List<Condition> conditions = new ArrayList<>();
    boolean leftOneOut = false;
    for (Expression filter : filters.stream().flatMap(Trees::conjuncts).toList()) {
      FilterTranslator translator = new FilterTranslator(stored);
      try {
        String text = translator.condition(filter, 0);
        // What was left out may be there to guard a cast.
        if (!(leftOneOut && translator.mayFail)) {
          conditions.add(new Condition(text, translator.columns, translator.mayFail));
        }
      } catch (Untranslatable e) {
        leftOneOut |= !isNullCheckOfColumn(filter);
      }
    }
    return conditions;
  }

  /** Spark adds these for the structs and Variants that other conditions look into. */
  private static boolean isNullCheckOfColumn(Expression filter) {
    return filter instanceof IsNotNull check
        && Trees.rootOf(check.child()) != null
        && check.child().dataType().existsRecursively(VariantType.class::isInstance);
  }

  private static void require(boolean condition) throws Untranslatable {
    if (!condition) {
      throw new Untranslatable();
    }
  }

  private String condition(Expression e, int depth) throws Untranslatable {
    require(depth < MOST_DEPTH);
    if (e instanceof And || e instanceof Or) {
      String left = condition(e.children().apply(0), depth + 1);
      String right = condition(e.children().apply(1), depth + 1);
      return "(" + left + (e instanceof And ? " and " : " or ") + right + ")";
    } else if (e instanceof Not not) {
      return "not (" + condition(not.child(), depth + 1) + ")";
    } else if (e instanceof IsNull || e instanceof IsNotNull) {
      return value(e.children().head(), true) + (e instanceof IsNull ? " is null" : " is not null");
    } else if (e instanceof In in) {
      return in(in.value(), CollectionConverters.asJava(in.list()));
    } else if (e instanceof InSet in) {
      DataType type = in.child().dataType();
      return in(
          in.child(),
          CollectionConverters.asJava(in.hset()).stream()
              .<Expression>map(value -> new Literal(value, type))
              .toList());
    } else if (e instanceof StartsWith starts) {
      require(starts.right() instanceof Literal);
      literal(starts.right());
      String pattern = starts.right().eval(null).toString().replaceAll("[\\\\%_]", "\\\\$0");
      return value(starts.left(), false) + " like " + quoted(pattern + "%");
    } else if (e instanceof BinaryComparison comparison) {
      boolean flipped = comparison.left() instanceof Literal;
      String literal = literal(flipped ? comparison.left() : comparison.right());
      boolean equality = e instanceof EqualTo || e instanceof EqualNullSafe;
      String value =
          value(flipped ? comparison.right() : comparison.left(), equality && !hasTime(literal));
      return String.join(
          " " + comparison.symbol() + " ", flipped ? literal : value, flipped ? value : literal);
    }
    return value(e, true);
  }

  private String in(Expression value, List<Expression> list) throws Untranslatable {
    require(!list.isEmpty());
    List<String> literals = new ArrayList<>();
    for (Expression item : list) {
      literals.add(literal(item));
    }
    return value(value, literals.stream().noneMatch(FilterTranslator::hasTime))
        + literals.stream().collect(joining(", ", " in (", ")"));
  }

  /** Whether the text of a timestamp could equal it. */
  private static boolean hasTime(String literal) {
    return literal.indexOf(':') >= 0;
  }

  /** {@code anyZone} if the test's outcome is the same however a timestamp is spelt. */
  private String value(Expression e, boolean anyZone) throws Untranslatable {
    DataType type = e.dataType();
    boolean isString = type.equals(DataTypes.StringType);
    require(
        isString
            || type instanceof NumericType
            || type instanceof BooleanType
            || Extractions.isTime(type));
    String variant;
    String path = "$";
    boolean strict;
    Option<String> zone;
    if (e instanceof VariantGet get) {
      variant = variant(get.child());
      path = pathOf(get);
      strict = get.failOnError();
      zone = get.timeZoneId();
    } else if (e instanceof Cast cast) {
      variant = variant(cast.child());
      strict = !cast.isTryCast();
      zone = cast.timeZoneId();
    } else {
      return column(e);
    }
    boolean needsZone = Extractions.isTime(type) || isString && !anyZone;
    require(!needsZone || zone.isDefined() && Extractions.isUtc(zone.get()));
    mayFail |= strict && !isString;
    return "%svariant_get(%s, %s, '%s')"
        .formatted(strict ? "" : "try_", variant, quoted(path), type.catalogString());
  }

  private String variant(Expression e) throws Untranslatable {
    require(e.dataType() instanceof VariantType);
    return e instanceof VariantGet get
        ? "variant_get(" + variant(get.child()) + ", " + quoted(pathOf(get)) + ")"
        : column(e);
  }

  private static String pathOf(VariantGet get) throws Untranslatable {
    require(get.path() instanceof Literal);
    String path = Objects.toString(get.path().eval(null));
    require(VariantPathParser.parse(path).isDefined());
    return path;
  }

  private String column(Expression e) throws Untranslatable {
    List<String> names = new ArrayList<>();
    while (e instanceof GetStructField member) {
      names.add(0, member.childSchema().apply(member.ordinal()).name());
      e = member.child();
    }
    Attribute column = e instanceof Attribute given ? Trees.find(stored, given) : null;
    require(column != null);
    names.add(0, column.name());
    columns.add(names);
    return names.stream().map(name -> "`" + name.replace("`", "``") + "`").collect(joining("."));
  }

  private static String literal(Expression e) throws Untranslatable {
    require(e instanceof Literal);
    Object value = e.eval(null);
    DataType type = e.dataType();
    if (value instanceof UTF8String text) {
      require(text.isValid());
      return quoted(text.toString());
    } else if (value instanceof Decimal decimal) {
      // A leading zero would count as a digit.
      require(decimal.scale() >= 0 && decimal.scale() < 38);
      return decimal.toJavaBigDecimal().toPlainString() + "BD";
    } else if (value instanceof Double || value instanceof Float) {
      require(Double.isFinite(((Number) value).doubleValue()));
      return value + (value instanceof Float ? "F" : "D");
    } else if (value instanceof Integer days && type instanceof DateType) {
      return "date " + withUsualYear(LocalDate.ofEpochDay(days).toString());
    } else if (value instanceof Long micros && Extractions.isTime(type)) {
      String text = Instant.EPOCH.plus(micros, ChronoUnit.MICROS).toString().replace("Z", "");
      return (type instanceof TimestampType ? "timestamp " : "timestamp_ntz ")
          + withUsualYear(text);
    }
    require(value instanceof Boolean || value instanceof Number && type instanceof NumericType);
    return value.toString();
  }

  private static String withUsualYear(String time) throws Untranslatable {
    require(Character.isDigit(time.charAt(0)));
    return quoted(time);
  }

  private static String quoted(String text) {
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\0", "\\0") + "'";
  }
}
