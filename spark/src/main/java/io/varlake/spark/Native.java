package io.varlake.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileNotFoundException;
import java.util.List;

/**
 * The functions of varlake/c_spread.h. Text crosses as UTF-8 bytes, since JNI's own strings spell
 * some characters otherwise. A {@code long} result is a handle for {@link ArrowStream}.
 */
final class Native {
  static {
    NativeLibrary.load();
  }

  private Native() {}

  /** VarlakeMessages. */
  interface Messages {
    /** Null at the end. */
    byte[] next();
  }

  /** VarlakeWorkers, whose messages are the reports. */
  interface Workers extends Messages {
    /** Null stands for a failure, which the implementation remembers. */
    byte[][] run(byte[][] routes, byte[][] tasks);
  }

  static byte[] utf8(String text) {
    if (text.indexOf('\0') >= 0) {
      throw new IllegalArgumentException("a path, name or option has a zero character");
    }
    return text.getBytes(UTF_8);
  }

  static byte[][] utf8(List<String> texts) {
    return texts.stream().map(Native::utf8).toArray(byte[][]::new);
  }

  static native long planScan(byte[][] sources, byte[][] options);

  static native long planChanges(byte[] table, byte[][] options);

  static native long readSplit(byte[] split, long begin, long end, long wanted, byte[][] options);

  static native long readFile(
      byte[] path, long bytes, long begin, long end, long wanted, byte[][] options);

  static native long history(byte[] table, byte[][] options) throws FileNotFoundException;

  /** Gives the warnings, a line each. */
  static native byte[] coordinateWrite(
      byte[] table, byte[][] options, byte[] noRows, int slots, Workers workers);

  static native byte[] coordinateCompaction(
      byte[] table, byte[][] options, int slots, Workers workers);

  static native long stage(byte[] table, byte[][] options, byte[] file, int part);

  /** The stream must be read and closed on this thread. */
  static native long deal(byte[] route, Messages pieces);

  static native long runTask(byte[] table, byte[][] options, byte[] task, Messages pieces);

  /** The address of a plan's ArrowSchema. */
  static native long columns(long stream);

  /** Releases the last ArrowArray, and gives the address of the next, or 0 at the end. */
  static native long next(long stream);

  static native void close(long stream);

  /** The address of a release callback for an ArrowSchema whose memory the caller frees. */
  static native long borrowedSchemaRelease();
}
