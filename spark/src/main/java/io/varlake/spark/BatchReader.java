package io.varlake.spark;

import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** The batches of a range of one split or file. Each lasts until the next is asked for. */
final class BatchReader implements PartitionReader<ColumnarBatch> {
  /** Native.readSplit() or Native.readFile(). */
  interface Source {
    long open(long wanted, byte[][] options);
  }

  private final ScanRequest request;
  private final LegacyCalendar legacy;
  private final Source source;
  private final ColumnVector[] constants;
  private Extractions extractions;
  private StructType type;
  private ArrowStream stream;
  private long rowsGiven;
  private long rowsToSkip;
  private ColumnarBatch batch;

  /**
   * @param file empty for a part of a table
   * @param constants follow the request's columns
   */
  BatchReader(ScanRequest request, String file, Source source, ColumnVector... constants) {
    legacy = LegacyCalendar.of(file, request.columns());
    // A filter could hide the rows to refuse.
    this.request = legacy != LegacyCalendar.NOWHERE ? request.unfiltered() : request;
    this.source = source;
    this.constants = constants;
    open(true);
  }

  private void open(boolean trustsStrings) {
    extractions = new Extractions(request.columns(), trustsStrings);
    type = extractions.request();
    stream =
        new ArrowStream(ArrowSchemas.lend(type, wanted -> source.open(wanted, request.options())));
    rowsToSkip = rowsGiven;
  }

  @Override
  public boolean next() {
    for (ArrowVector rows; (rows = stream.next(type)) != null; ) {
      int skipped = (int) Math.min(rowsToSkip, rows.length());
      rowsToSkip -= skipped;
      if (skipped == rows.length()) {
        continue;
      }
      rows = skipped == 0 ? rows : rows.withoutFirst(skipped);
      if (extractions.isInDoubt(rows)) {
        stream.close();
        open(false);
        continue;
      }
      if (legacy != LegacyCalendar.NOWHERE) {
        legacy.check(rows);
      }
      extractions.complete(rows);
      ColumnVector[] columns = new ColumnVector[type.size() + constants.length];
      System.arraycopy(rows.members(), 0, columns, 0, type.size());
      System.arraycopy(constants, 0, columns, type.size(), constants.length);
      batch = new ColumnarBatch(columns, rows.length());
      rowsGiven += rows.length();
      return true;
    }
    close();
    return false;
  }

  @Override
  public ColumnarBatch get() {
    return batch;
  }

  @Override
  public void close() {
    stream.close();
  }
}
