package io.varlake.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongUnaryOperator;
import org.apache.spark.sql.execution.datasources.VariantMetadata;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DayTimeIntervalType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;
import org.apache.spark.sql.types.VariantType;
import org.apache.spark.sql.types.YearMonthIntervalType;
import org.apache.spark.unsafe.Platform;

/** Spark's types to and from the ArrowSchema of Arrow's C interface. */
final class ArrowSchemas {
  static final String EXTENSION_KEY = "ARROW:extension:name";
  static final String VARIANT_EXTENSION = "arrow.parquet.variant";

  // Where the struct has its members.
  private static final int FORMAT = 0;
  private static final int NAME = 8;
  private static final int METADATA = 16;
  private static final int CHILD_COUNT = 32;
  private static final int CHILDREN = 40;
  private static final int DICTIONARY = 48;
  private static final long NULLABLE = 2;

  private final List<Long> allocations = new ArrayList<>();

  private ArrowSchemas() {}

  /** Calls {@code use} with the address of a schema, which is freed when that returns. */
  static long lend(StructType columns, LongUnaryOperator use) {
    ArrowSchemas arena = new ArrowSchemas();
    try {
      return use.applyAsLong(arena.field("", columns, NULLABLE, List.of()));
    } finally {
      arena.allocations.forEach(Platform::freeMemory);
    }
  }

  static StructType read(long schema) {
    StructType struct = new StructType();
    for (int i = 0; i < Platform.getLong(null, schema + CHILD_COUNT); i++) {
      long child = child(schema, i);
      struct = struct.add(text(child + NAME), typeOf(child));
    }
    return struct;
  }

  /** Whether the library can give values of the type. */
  static boolean supports(DataType declared) {
    DataType type = stored(declared);
    if (type instanceof StructType struct) {
      return Arrays.stream(struct.fields()).allMatch(field -> supports(field.dataType()));
    } else if (type instanceof ArrayType array) {
      return supports(array.elementType());
    } else if (type instanceof MapType map) {
      return supports(map.keyType()) && supports(map.valueType());
    }
    return type instanceof VariantType || scalarFormat(type) != null;
  }

  static DataType stored(DataType type) {
    return type instanceof UserDefinedType<?> user ? stored(user.sqlType()) : type;
  }

  private static String scalarFormat(DataType type) {
    if (type instanceof DecimalType decimal) {
      return "d:" + decimal.precision() + "," + decimal.scale();
    } else if (type instanceof StringType) {
      return "u";
    } else if (type instanceof YearMonthIntervalType) {
      return "i";
    } else if (type instanceof DayTimeIntervalType) {
      return "l";
    }
    return switch (type.typeName()) {
      case "void" -> "n";
      case "boolean" -> "b";
      case "byte" -> "c";
      case "short" -> "s";
      case "integer" -> "i";
      case "long" -> "l";
      case "float" -> "f";
      case "double" -> "g";
      case "binary" -> "z";
      case "date" -> "tdD";
      case "timestamp" -> "tsu:UTC";
      case "timestamp_ntz" -> "tsu:";
      default -> null;
    };
  }

  /** The narrowest of Spark's types that the library can widen the values to. */
  private static DataType typeOf(long schema) {
    long dictionary = Platform.getLong(null, schema + DICTIONARY);
    if (dictionary != 0) {
      return typeOf(dictionary);
    }
    String format = text(schema + FORMAT);
    String[] parts = format.split("[:,]");
    return switch (parts[0]) {
      case "n" -> DataTypes.NullType;
      case "b" -> DataTypes.BooleanType;
      case "c" -> DataTypes.ByteType;
      case "s", "C" -> DataTypes.ShortType;
      case "i", "S" -> DataTypes.IntegerType;
      case "l", "I" -> DataTypes.LongType;
      case "L" -> DataTypes.createDecimalType(20, 0);
      case "f" -> DataTypes.FloatType;
      case "g" -> DataTypes.DoubleType;
      case "d" ->
          DataTypes.createDecimalType(Integer.parseInt(parts[1]), Integer.parseInt(parts[2]));
      case "u", "U", "vu" -> DataTypes.StringType;
      case "z", "Z", "vz", "w" -> DataTypes.BinaryType;
      case "tdD" -> DataTypes.DateType;
      case "tss", "tsm", "tsu", "tsn" ->
          parts.length > 1 ? DataTypes.TimestampType : DataTypes.TimestampNTZType;
      case "+l", "+L", "+w", "+vl", "+vL" -> DataTypes.createArrayType(typeOf(child(schema, 0)));
      case "+m" ->
          DataTypes.createMapType(
              typeOf(child(child(schema, 0), 0)), typeOf(child(child(schema, 0), 1)));
      case "+s" -> isVariant(schema) ? DataTypes.VariantType : read(schema);
      default ->
          throw new UnsupportedOperationException(
              "Spark has no type for `%s` (Arrow format %s); read with a schema that leaves it out"
                  .formatted(text(schema + NAME), format));
    };
  }

  private static boolean isVariant(long schema) {
    long at = Platform.getLong(null, schema + METADATA);
    if (at == 0) {
      return false;
    }
    List<String> texts = new ArrayList<>();
    int count = 2 * Platform.getInt(null, at);
    for (at += Integer.BYTES; texts.size() < count; ) {
      int size = Platform.getInt(null, at);
      texts.add(new String(ArrowVector.copy(at + Integer.BYTES, size), UTF_8));
      at += Integer.BYTES + size;
    }
    int key = texts.indexOf(EXTENSION_KEY);
    return key >= 0 && key % 2 == 0 && texts.get(key + 1).equals(VARIANT_EXTENSION);
  }

  private static long child(long schema, int index) {
    return Platform.getLong(null, Platform.getLong(null, schema + CHILDREN) + 8L * index);
  }

  private static String text(long pointer) {
    long start = Platform.getLong(null, pointer);
    int size = 0;
    while (start != 0 && Platform.getByte(null, start + size) != 0) {
      size++;
    }
    return new String(ArrowVector.copy(start, size), UTF_8);
  }

  /** {@code metadata} has keys and values in turn. */
  private long field(String name, DataType declared, long flags, List<String> metadata) {
    DataType type = stored(declared);
    if (type instanceof VariantType) {
      List<String> marked = new ArrayList<>(metadata);
      marked.addAll(List.of(EXTENSION_KEY, VARIANT_EXTENSION));
      long first = field("metadata", DataTypes.BinaryType, 0, List.of());
      long second = field("value", DataTypes.BinaryType, 0, List.of());
      return node(name, "+s", flags, marked, first, second);
    } else if (type instanceof StructType struct) {
      long[] members = Arrays.stream(struct.fields()).mapToLong(this::member).toArray();
      return node(name, "+s", flags, metadata, members);
    } else if (type instanceof ArrayType array) {
      long element = field("element", array.elementType(), NULLABLE, List.of());
      return node(name, "+l", flags, metadata, element);
    } else if (type instanceof MapType map) {
      long key = field("key", map.keyType(), 0, List.of());
      long value = field("value", map.valueType(), NULLABLE, List.of());
      return node(name, "+m", flags, metadata, node("entries", "+s", 0, List.of(), key, value));
    }
    String format = scalarFormat(type);
    if (format == null) {
      throw new UnsupportedOperationException(
          "Varlake cannot read `" + name + "` as " + type.sql());
    }
    return node(name, format, flags, metadata);
  }

  private long member(StructField field) {
    List<String> metadata = new ArrayList<>();
    VariantMetadata path = Extractions.pathOf(field);
    if (path != null) {
      metadata.addAll(List.of("varlake.path", path.path()));
      if (!path.failOnError()) {
        metadata.addAll(List.of("varlake.try", ""));
      }
    }
    return field(field.name(), field.dataType(), NULLABLE, metadata);
  }

  private long node(String name, String format, long flags, List<String> pairs, long... children) {
    byte[][] texts = pairs.stream().map(text -> text.getBytes(UTF_8)).toArray(byte[][]::new);
    int size = Arrays.stream(texts).mapToInt(text -> Integer.BYTES + text.length).sum();
    ByteBuffer metadata = buffer(Integer.BYTES + size).putInt(texts.length / 2);
    for (byte[] text : texts) {
      metadata.putInt(text.length).put(text);
    }
    return words(
        place(Native.utf8(format)),
        place(Native.utf8(name)),
        texts.length == 0 ? 0 : place(metadata.array()),
        flags,
        children.length,
        words(children),
        0,
        Native.borrowedSchemaRelease(),
        0);
  }

  private static ByteBuffer buffer(int size) {
    return ByteBuffer.allocate(size).order(ByteOrder.nativeOrder());
  }

  private long words(long... words) {
    ByteBuffer bytes = buffer(Long.BYTES * words.length);
    bytes.asLongBuffer().put(words);
    return place(bytes.array());
  }

  /** With a zero byte after them. */
  private long place(byte[] bytes) {
    long address = Platform.allocateMemory(bytes.length + 1);
    allocations.add(address);
    Platform.copyMemory(bytes, Platform.BYTE_ARRAY_OFFSET, null, address, bytes.length);
    Platform.putByte(null, address + bytes.length, (byte) 0);
    return address;
  }
}
