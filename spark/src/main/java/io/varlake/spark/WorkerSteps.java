package io.varlake.spark;

import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Iterator;
import java.util.stream.Stream;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.TaskCompletionListener;
import scala.Tuple2;

/** What executors do for a write. */
record WorkerSteps(byte[] table, byte[][] options) implements Serializable {
  private static final StructType ROW = StructType.fromDDL("task int, message binary");

  /** A key is a task, a part of the input, and a number within that. */
  static final int TASK_SHIFT = 44;

  private static final int PART_SHIFT = 24;
  static final int MOST_PARTS = 1 << (TASK_SHIFT - PART_SHIFT);

  /** A part that was computed again is not the one that the driver has routed. */
  static final class InputChanged extends RuntimeException {
    private static final long serialVersionUID = 1;

    InputChanged() {
      super("a partition's rows are not those that it had before");
    }
  }

  /** Gives a checksum of the rows, the report, and then the pieces. */
  Iterator<byte[]> stage(InputFile input, Iterator<InternalRow> rows) {
    try {
      // By way of a file, as the library may read on any thread but Spark's rows need the task's.
      Path file = Files.createTempFile("varlake-", "");
      try {
        long checksum = input.write(rows, file);
        long staged =
            Native.stage(
                table, options, Native.utf8(file.toString()), TaskContext.getPartitionId());
        byte[] first = ByteBuffer.allocate(Long.BYTES).putLong(checksum).array();
        return Stream.concat(Stream.of(first), rowsOf(staged).map(Tuple2::_2)).iterator();
      } finally {
        Files.delete(file);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
  }

  /** The keys keep a task's pieces in the order of the input. */
  static Iterator<Tuple2<Long, byte[]>> deal(
      byte[] checksum, byte[] route, Iterator<byte[]> staged) {
    if (!Arrays.equals(checksum, staged.next())) {
      throw new InputChanged();
    }
    staged.next();
    long part = (long) TaskContext.getPartitionId() << PART_SHIFT;
    int[] count = {0};
    return rowsOf(Native.deal(route, messagesOf(staged)))
        .map(
            dealt -> {
              long number = count[0]++ & ((1 << PART_SHIFT) - 1);
              return new Tuple2<>((long) dealt._1() << TASK_SHIFT | part | number, dealt._2());
            })
        .iterator();
  }

  Iterator<byte[]> run(byte[] task, Iterator<byte[]> pieces) {
    return rowsOf(Native.runTask(table, options, task, messagesOf(pieces)))
        .map(Tuple2::_2)
        .iterator();
  }

  private static Native.Messages messagesOf(Iterator<byte[]> messages) {
    return () -> messages.hasNext() ? messages.next() : null;
  }

  /** Each batch is one row. */
  private static Stream<Tuple2<Integer, byte[]>> rowsOf(long handle) {
    ArrowStream stream = new ArrowStream(handle);
    TaskContext.get().addTaskCompletionListener((TaskCompletionListener) task -> stream.close());
    return Stream.iterate(stream.next(ROW), row -> row != null, row -> stream.next(ROW))
        .map(row -> new Tuple2<>(row.getChild(0).getInt(0), row.getChild(1).getBinary(0)));
  }
}
