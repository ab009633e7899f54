package io.varlake.spark;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.Map;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.arrow.ArrowWriter;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.ArrowUtils;

/** Puts rows in a file that the library takes as input: an Arrow stream, or JSON text. */
record InputFile(StructType columns, boolean isText) implements Serializable {
  private static final int BATCH_BYTES = 2 << 20;

  /** {@code format} is the option, or null. */
  static InputFile of(StructType columns, String format) {
    boolean isText = "json".equals(format) || "mongo".equals(format);
    if (isText && !(columns.size() == 1 && columns.apply(0).dataType() instanceof StringType)) {
      throw new IllegalArgumentException(
          "the format " + format + " needs one string column, not " + columns.catalogString());
    }
    return new InputFile(columns, isText);
  }

  /** Gives a checksum of the file. */
  long write(Iterator<InternalRow> rows, Path file) throws IOException {
    CRC32C checksum = new CRC32C();
    try (OutputStream out =
        new BufferedOutputStream(
            new CheckedOutputStream(Files.newOutputStream(file), checksum), 1 << 16)) {
      if (isText) {
        writeText(rows, out);
      } else {
        writeArrow(rows, out);
      }
    }
    return Files.size(file) << Integer.SIZE | checksum.getValue();
  }

  private static void writeText(Iterator<InternalRow> rows, OutputStream out) throws IOException {
    while (rows.hasNext()) {
      InternalRow row = rows.next();
      if (row.isNullAt(0)) {
        throw new IllegalArgumentException("a row has NULL in place of JSON text");
      }
      row.getUTF8String(0).writeTo(out);
      out.write('\n');
    }
  }

  private void writeArrow(Iterator<InternalRow> rows, OutputStream out) throws IOException {
    Schema plain = ArrowUtils.toArrowSchema(columns.asNullable(), "UTC", true, false);
    Schema schema = new Schema(plain.getFields().stream().map(InputFile::marked).toList());
    try (BufferAllocator memory =
            ArrowUtils.rootAllocator().newChildAllocator("varlake", 0, Long.MAX_VALUE);
        VectorSchemaRoot batch = VectorSchemaRoot.create(schema, memory);
        ArrowStreamWriter stream = new ArrowStreamWriter(batch, null, out)) {
      ArrowWriter writer = ArrowWriter.create(batch);
      stream.start();
      while (rows.hasNext()) {
        for (int count = 0; count < 1 << 16 && rows.hasNext(); count++) {
          writer.write(rows.next());
          // Asking costs about as much as a small row.
          if (count % 16 == 0 && writer.sizeInBytes() >= BATCH_BYTES) {
            break;
          }
        }
        writer.finish();
        stream.writeBatch();
        writer.reset();
      }
    }
  }

  /** Spark marks a Variant in a way of its own. */
  private static Field marked(Field field) {
    boolean isVariant = field.getType() instanceof ArrowType.Struct && ArrowUtils.isVariantField(field);
    Map<String, String> metadata =
        isVariant
            ? Map.of(ArrowSchemas.EXTENSION_KEY, ArrowSchemas.VARIANT_EXTENSION)
            : field.getMetadata();
    return new Field(
        field.getName(),
        new FieldType(field.isNullable(), field.getType(), null, metadata),
        field.getChildren().stream().map(InputFile::marked).toList());
  }
}
