package io.varlake.spark;

import java.time.ZoneOffset;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.execution.RowToColumnConverter;
import org.apache.spark.sql.execution.datasources.VariantMetadata;
import org.apache.spark.sql.execution.vectorized.OnHeapColumnVector;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.unsafe.types.UTF8String;
import scala.Option;

/**
 * The struct members that stand for a pushed {@code variant_get}.
 *
 * <p>The library casts in UTC. Where another zone could change a result it only follows the path,
 * and Spark's own code casts. That holds for a string only if the value has a timestamp in it,
 * which shows in the text, so strings are left to the library until one does.
 */
final class Extractions {
  private final StructType wanted;
  private final boolean trustsStrings;

  Extractions(StructType wanted, boolean trustsStrings) {
    this.wanted = wanted;
    this.trustsStrings = trustsStrings;
  }

  /** Null for an ordinary field. */
  static VariantMetadata pathOf(StructField field) {
    boolean isPath = field.metadata().contains(VariantMetadata.METADATA_KEY());
    return isPath ? VariantMetadata.fromMetadata(field.metadata()) : null;
  }

  static boolean isUtc(String zone) {
    return DateTimeUtils.getZoneId(zone).normalized().equals(ZoneOffset.UTC);
  }

  static boolean isTime(DataType type) {
    return type instanceof DateType
        || type instanceof TimestampType
        || type instanceof TimestampNTZType;
  }

  /** What to ask the library for. Throws Spark's error for a bad path. */
  StructType request() {
    return request(wanted);
  }

  /** Whether a batch of the request has a string that may be wrong in its zone. */
  boolean isInDoubt(ArrowVector batch) {
    return trustsStrings && isInDoubt(wanted, batch, batch.length());
  }

  /** Gives a batch of the request the wanted types. */
  void complete(ArrowVector batch) {
    complete(wanted, batch, batch.length());
  }

  private boolean isCastBySpark(StructField field) {
    return !typeToAsk(field).equals(field.dataType());
  }

  private DataType typeToAsk(StructField path) {
    boolean inUtc =
        isUtc(pathOf(path).timeZoneId()) || trustsStrings && path.dataType() instanceof StringType;
    return withVariantsForSpark(path.dataType(), inUtc);
  }

  /** Only the scalars, so that no more of the value is read and validated than the type has. */
  private static DataType withVariantsForSpark(DataType type, boolean inUtc) {
    if (type instanceof StructType struct) {
      StructField[] members = struct.fields().clone();
      for (int i = 0; i < members.length; i++) {
        StructField old = members[i];
        DataType asked = withVariantsForSpark(old.dataType(), inUtc);
        members[i] = new StructField(old.name(), asked, old.nullable(), old.metadata());
      }
      return new StructType(members);
    } else if (type instanceof ArrayType array) {
      return new ArrayType(withVariantsForSpark(array.elementType(), inUtc), array.containsNull());
    } else if (type instanceof MapType map) {
      DataType values = withVariantsForSpark(map.valueType(), inUtc);
      return new MapType(map.keyType(), values, map.valueContainsNull());
    }
    boolean needsZone = !inUtc && (isTime(type) || type instanceof StringType);
    return needsZone || !ArrowSchemas.supports(type) ? DataTypes.VariantType : type;
  }

  private StructType request(StructType struct) {
    StructType request = new StructType();
    for (StructField field : struct.fields()) {
      DataType type = field.dataType();
      if (pathOf(field) != null) {
        pathOf(field).parsedPath();
        type = typeToAsk(field);
      } else if (type instanceof StructType inner) {
        type = request(inner);
      }
      request = request.add(field.name(), type, true, field.metadata());
    }
    return request;
  }

  private static boolean isInDoubt(StructType struct, ArrowVector vector, int rows) {
    for (int i = 0; i < struct.size(); i++) {
      StructField field = struct.apply(i);
      ArrowVector member = (ArrowVector) vector.getChild(i);
      boolean inDoubt =
          pathOf(field) == null
              ? field.dataType() instanceof StructType inner && isInDoubt(inner, member, rows)
              : field.dataType() instanceof StringType
                  && !isUtc(pathOf(field).timeZoneId())
                  && hasTimeOfDay(member.allText(rows));
      if (inDoubt) {
        return true;
      }
    }
    return false;
  }

  /** Looks for the " hh:mm:" that the text of every timestamp has. */
  private static boolean hasTimeOfDay(UTF8String text) {
    for (int at = 6; at < text.numBytes(); at++) {
      if (text.getByte(at) == ':' && text.getByte(at - 3) == ':' && text.getByte(at - 6) == ' ') {
        return true;
      }
    }
    return false;
  }

  private void complete(StructType struct, ArrowVector vector, int rows) {
    ColumnVector[] members = vector.members();
    for (int i = 0; i < members.length; i++) {
      StructField field = struct.apply(i);
      if (pathOf(field) != null) {
        members[i] = isCastBySpark(field) ? cast(members[i], rows, field) : members[i];
      } else if (field.dataType() instanceof StructType inner) {
        complete(inner, (ArrowVector) members[i], rows);
      }
    }
  }

  private static ColumnVector cast(ColumnVector variants, int rows, StructField target) {
    VariantMetadata path = pathOf(target);
    Cast cast =
        new Cast(
            new BoundReference(0, variants.dataType(), true),
            target.dataType(),
            Option.apply(path.timeZoneId()),
            path.failOnError() ? EvalMode.ANSI() : EvalMode.TRY());
    StructType schema = new StructType().add(target.name(), target.dataType()).asNullable();
    OnHeapColumnVector[] results = OnHeapColumnVector.allocateColumns(rows, schema);
    RowToColumnConverter converter = new RowToColumnConverter(schema);
    InternalRow value = new GenericInternalRow(1);
    ColumnarBatch batch = new ColumnarBatch(new ColumnVector[] {variants}, rows);
    for (int row = 0; row < rows; row++) {
      value.update(0, cast.eval(batch.getRow(row)));
      converter.convert(value, results);
    }
    return results[0];
  }
}
