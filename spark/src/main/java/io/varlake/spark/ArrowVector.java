package io.varlake.spark;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.VariantType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarArray;
import org.apache.spark.sql.vectorized.ColumnarMap;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Reads an ArrowArray in place. It must be of the type that {@link ArrowSchemas} gives for Spark's,
 * and outlive the vector.
 */
final class ArrowVector extends ColumnVector {
  // Where the struct has its members.
  private static final int LENGTH = 0;
  private static final int NULL_COUNT = 8;
  private static final int OFFSET = 16;
  private static final int BUFFER_COUNT = 24;
  private static final int BUFFERS = 40;
  private static final int CHILDREN = 48;

  private final long array;
  private final int length;
  private final long offset;
  private final boolean allNull;

  /** 0 if no row is NULL. */
  private final long validity;

  /** Or the offsets of strings and lists. */
  private final long values;

  private final long bytes;
  private final ColumnVector[] children;

  /** Without the array's first {@code skipped} rows. */
  ArrowVector(DataType declared, long array, long skipped) {
    super(ArrowSchemas.stored(declared));
    this.array = array;
    length = (int) (Platform.getLong(null, array + LENGTH) - skipped);
    offset = Platform.getLong(null, array + OFFSET) + skipped;
    allNull = type instanceof NullType;
    validity = Platform.getLong(null, array + NULL_COUNT) == 0 ? 0 : buffer(0);
    values = buffer(1);
    bytes = buffer(2);
    if (type instanceof StructType struct) {
      children = new ColumnVector[struct.size()];
      for (int i = 0; i < children.length; i++) {
        children[i] = new ArrowVector(struct.apply(i).dataType(), child(i), offset);
      }
    } else if (type instanceof VariantType) {
      // Spark has the value first.
      children =
          new ColumnVector[] {
            new ArrowVector(DataTypes.BinaryType, child(1), offset),
            new ArrowVector(DataTypes.BinaryType, child(0), offset)
          };
    } else if (type instanceof ArrayType list) {
      children = new ColumnVector[] {new ArrowVector(list.elementType(), child(0), 0)};
    } else if (type instanceof MapType map) {
      StructType entry = new StructType().add("key", map.keyType()).add("value", map.valueType());
      children = new ArrowVector(entry, child(0), 0).children;
    } else {
      children = new ColumnVector[0];
    }
  }

  static byte[] copy(long address, int size) {
    byte[] copy = new byte[size];
    Platform.copyMemory(null, address, copy, Platform.BYTE_ARRAY_OFFSET, size);
    return copy;
  }

  int length() {
    return length;
  }

  /** Of a struct. They may be replaced. */
  ColumnVector[] members() {
    return children;
  }

  ArrowVector withoutFirst(int rows) {
    return new ArrowVector(type, array, offset - Platform.getLong(null, array + OFFSET) + rows);
  }

  /** The first {@code rows} strings, end to end. */
  UTF8String allText(int rows) {
    return UTF8String.fromAddress(null, bytes + start(0), start(rows) - start(0));
  }

  private long buffer(int index) {
    boolean exists = index < Platform.getLong(null, array + BUFFER_COUNT);
    return exists
        ? Platform.getLong(null, Platform.getLong(null, array + BUFFERS) + 8L * index)
        : 0;
  }

  private long child(int index) {
    return Platform.getLong(null, Platform.getLong(null, array + CHILDREN) + 8L * index);
  }

  private boolean bit(long bitmap, int row) {
    long index = offset + row;
    return (Platform.getByte(null, bitmap + (index >>> 3)) >> (index & 7) & 1) != 0;
  }

  private int start(int row) {
    return getInt(row);
  }

  private int size(int row) {
    return start(row + 1) - start(row);
  }

  @Override
  public void close() {}

  @Override
  public boolean hasNull() {
    return allNull || validity != 0;
  }

  @Override
  public int numNulls() {
    int nulls = 0;
    for (int row = 0; row < length; row++) {
      nulls += isNullAt(row) ? 1 : 0;
    }
    return nulls;
  }

  @Override
  public boolean isNullAt(int row) {
    return validity == 0 ? allNull : !bit(validity, row);
  }

  @Override
  public boolean getBoolean(int row) {
    return bit(values, row);
  }

  @Override
  public byte getByte(int row) {
    return Platform.getByte(null, values + offset + row);
  }

  @Override
  public short getShort(int row) {
    return Platform.getShort(null, values + (offset + row) * Short.BYTES);
  }

  @Override
  public int getInt(int row) {
    return Platform.getInt(null, values + (offset + row) * Integer.BYTES);
  }

  @Override
  public long getLong(int row) {
    return Platform.getLong(null, values + (offset + row) * Long.BYTES);
  }

  @Override
  public float getFloat(int row) {
    return Float.intBitsToFloat(getInt(row));
  }

  @Override
  public double getDouble(int row) {
    return Double.longBitsToDouble(getLong(row));
  }

  @Override
  public Decimal getDecimal(int row, int precision, int scale) {
    if (isNullAt(row)) {
      return null;
    }
    long address = values + (offset + row) * 16;
    long low = Platform.getLong(null, address);
    if (precision <= Decimal.MAX_LONG_DIGITS()) {
      return Decimal.createUnsafe(low, precision, scale);
    }
    long high = Platform.getLong(null, address + Long.BYTES);
    BigInteger unscaled =
        new BigInteger(ByteBuffer.allocate(16).putLong(high).putLong(low).array());
    return Decimal.apply(new BigDecimal(unscaled, scale), precision, scale);
  }

  @Override
  public UTF8String getUTF8String(int row) {
    return isNullAt(row) ? null : UTF8String.fromAddress(null, bytes + start(row), size(row));
  }

  @Override
  public byte[] getBinary(int row) {
    return isNullAt(row) ? null : copy(bytes + start(row), size(row));
  }

  @Override
  public ColumnarArray getArray(int row) {
    return isNullAt(row) ? null : new ColumnarArray(children[0], start(row), size(row));
  }

  @Override
  public ColumnarMap getMap(int row) {
    return isNullAt(row) ? null : new ColumnarMap(children[0], children[1], start(row), size(row));
  }

  @Override
  public ColumnVector getChild(int ordinal) {
    return children[ordinal];
  }
}
