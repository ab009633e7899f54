package io.varlake.spark;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.util.List;
import java.util.stream.Stream;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.ConvertedType;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.Statistics;
import org.apache.parquet.format.Type;
import org.apache.parquet.format.Util;
import org.apache.spark.sql.catalyst.util.RebaseDateTime;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampType;
import org.apache.spark.sql.types.VariantType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.unsafe.Platform;

/** Refuses the dates and timestamps that Spark's reader would move to today's calendar. */
enum LegacyCalendar {
  NOWHERE,
  IN_INT96,
  EVERYWHERE;

  private static final String VERSION = "org.apache.spark.version";

  /** The footer's length, then the format's mark. */
  private static final int TRAILER_BYTES = 8;

  private static final int PARQUET_MARK = ByteBuffer.wrap(Native.utf8("PAR1")).getInt();

  /**
   * Where the rows need {@link #check}. Only a local file is looked at. Its Variants are judged
   * here, by the statistics of their typed columns.
   */
  static LegacyCalendar of(String file, StructType read) {
    boolean hasVariants = read.existsRecursively(LegacyCalendar::isVariantOrPaths);
    if (!file.startsWith("/") || !(hasVariants || hasStoredTime(read))) {
      return NOWHERE;
    }
    FileMetaData footer = footerOf(file, false);
    LegacyCalendar found = NOWHERE;
    if (isMarked(footer, "org.apache.spark.legacyDateTime", "3.0.0")) {
      found = EVERYWHERE;
    } else if (isMarked(footer, "org.apache.spark.legacyINT96", "3.1.0")
        && footer.schema.stream().anyMatch(leaf -> leaf.type == Type.INT96)) {
      found = IN_INT96;
    }
    if (found != NOWHERE && hasVariants) {
      found.checkShredded(footerOf(file, true));
    }
    return hasStoredTime(read) ? found : NOWHERE;
  }

  /** The calendars agree on dates since 1582, and on timestamps since 1900. */
  void check(ArrowVector values) {
    DataType type = values.dataType();
    boolean isDate = this == EVERYWHERE && type instanceof DateType;
    for (int row = 0; (isDate || type instanceof TimestampType) && row < values.length(); row++) {
      if (!values.isNullAt(row)
          && (isDate
              ? values.getInt(row) < RebaseDateTime.lastSwitchJulianDay()
              : values.getLong(row) < RebaseDateTime.lastSwitchJulianTs())) {
        throw refusal();
      }
    }
    ColumnVector[] members = values.members();
    for (int i = 0; i < members.length; i++) {
      if (!(type instanceof StructType struct && Extractions.pathOf(struct.apply(i)) != null)) {
        check((ArrowVector) members[i]);
      }
    }
  }

  private void checkShredded(FileMetaData footer) {
    List<SchemaElement> leaves = footer.schema.stream().filter(SchemaElement::isSetType).toList();
    for (RowGroup rows : footer.row_groups) {
      for (int i = 0; i < leaves.size(); i++) {
        SchemaElement leaf = leaves.get(i);
        if (leaf.name.equals("typed_value") && mayBeOld(leaf, rows.columns.get(i).meta_data)) {
          throw refusal();
        }
      }
    }
  }

  private boolean mayBeOld(SchemaElement leaf, ColumnMetaData column) {
    boolean isDate = leaf.converted_type == ConvertedType.DATE;
    boolean isInstant =
        leaf.isSetLogicalType()
            && leaf.logicalType.isSetTIMESTAMP()
            && leaf.logicalType.getTIMESTAMP().isAdjustedToUTC;
    Statistics bounds = column.statistics;
    if (!(this == EVERYWHERE && (isDate || isInstant) || leaf.type == Type.INT96)
        || bounds != null && bounds.null_count == column.num_values) {
      return false;
    }
    if (bounds == null || !bounds.isSetMin_value() || leaf.type == Type.INT96) {
      return true;
    }
    ByteBuffer least = ByteBuffer.wrap(bounds.getMin_value()).order(ByteOrder.LITTLE_ENDIAN);
    if (isDate) {
      return least.getInt() < RebaseDateTime.lastSwitchJulianDay();
    }
    int microsInUnit = leaf.logicalType.getTIMESTAMP().unit.isSetMILLIS() ? 1000 : 1;
    return least.getLong() < RebaseDateTime.lastSwitchJulianTs() / microsInUnit;
  }

  private static UnsupportedOperationException refusal() {
    return new UnsupportedOperationException(
        "a file in the legacy calendar has a date before 1582 or a timestamp before 1900; "
            + "only Spark's own reader converts those, as with %s set to false"
                .formatted(ParquetRule.ENABLED));
  }

  private static boolean isVariantOrPaths(DataType type) {
    return type instanceof VariantType
        || type instanceof StructType struct
            && Stream.of(struct.fields()).anyMatch(field -> Extractions.pathOf(field) != null);
  }

  /** By its key, or by a version of Spark that had no choice. */
  private static boolean isMarked(FileMetaData footer, String key, String firstWithChoice) {
    return footer.isSetKey_value_metadata()
        && footer.key_value_metadata.stream()
            .anyMatch(
                entry ->
                    entry.key.equals(key)
                        || entry.key.equals(VERSION)
                            && entry.isSetValue()
                            && entry.value.compareTo(firstWithChoice) < 0);
  }

  /** Outside Variants. */
  private static boolean hasStoredTime(DataType type) {
    if (type instanceof StructType struct) {
      return Stream.of(struct.fields())
          .anyMatch(field -> Extractions.pathOf(field) == null && hasStoredTime(field.dataType()));
    }
    return ArrowSchemas.stored(type).existsRecursively(Extractions::isTime);
  }

  /** Not by ParquetFileReader, which in Spark 4.0 fails on the VARIANT annotation. */
  private static FileMetaData footerOf(String path, boolean withRowGroups) {
    try (RandomAccessFile file = new RandomAccessFile(path, "r")) {
      long end = file.length() - TRAILER_BYTES;
      file.seek(end);
      int length = Integer.reverseBytes(file.readInt());
      if (file.readInt() != PARQUET_MARK) {
        return new FileMetaData();
      }
      file.seek(end - length);
      var bytes = new BufferedInputStream(Channels.newInputStream(file.getChannel()));
      return Util.readFileMetaData(bytes, !withRowGroups);
    } catch (IOException e) {
      // As it is, for ignoreMissingFiles.
      Platform.throwException(e);
      throw new UncheckedIOException(e);
    }
  }
}
