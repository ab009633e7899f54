package io.varlake.spark;

import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;

/** Owns an ArrowArrayStream of the library. */
final class ArrowStream implements AutoCloseable {
  private long handle;

  ArrowStream(long handle) {
    this.handle = handle;
  }

  /** Of a plan. */
  StructType columns() {
    return ArrowSchemas.read(Native.columns(handle));
  }

  /** The next batch as a struct, which lasts until the next call. Null at the end. */
  synchronized ArrowVector next(DataType type) {
    long array = handle == 0 ? 0 : Native.next(handle);
    return array == 0 ? null : new ArrowVector(type, array, 0);
  }

  @Override
  public synchronized void close() {
    if (handle != 0) {
      Native.close(handle);
    }
    handle = 0;
  }
}
