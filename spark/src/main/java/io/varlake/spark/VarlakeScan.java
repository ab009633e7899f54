package io.varlake.spark;

import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** A partition for each split, or for each range of a large one. */
record VarlakeScan(SplitPlan plan, ScanRequest request) implements Batch, SupportsReportStatistics {
  private record Range(SplitPlan.Split split, long begin, long end) implements InputPartition {}

  private record Size(OptionalLong sizeInBytes, OptionalLong numRows) implements Statistics {}

  private record Readers(ScanRequest request) implements PartitionReaderFactory {
    @Override
    public boolean supportColumnarReads(InputPartition partition) {
      return true;
    }

    @Override
    public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition partition) {
      Range range = (Range) partition;
      return new BatchReader(
          request,
          range.split.file(),
          (wanted, options) ->
              Native.readSplit(range.split.message(), range.begin, range.end, wanted, options));
    }

    @Override
    public PartitionReader<InternalRow> createReader(InputPartition partition) {
      throw new UnsupportedOperationException("Varlake gives only columnar batches");
    }
  }

  @Override
  public StructType readSchema() {
    return request.columns();
  }

  @Override
  public String description() {
    return "VarlakeScan ReadSchema: %s, PushedFilters: [%s]"
        .formatted(request.columns().catalogString(), request.where());
  }

  @Override
  public Batch toBatch() {
    return this;
  }

  @Override
  public ColumnarSupportMode columnarSupportMode() {
    return ColumnarSupportMode.SUPPORTED;
  }

  @Override
  public Statistics estimateStatistics() {
    long bytes = (long) (totalBytes() * SQLConf.get().fileCompressionFactor());
    return new Size(OptionalLong.of(bytes), OptionalLong.empty());
  }

  /** By the settings of Spark's own file sources. */
  @Override
  public InputPartition[] planInputPartitions() {
    SQLConf conf = SQLConf.get();
    long perSlot = totalBytes() / SparkSession.active().sparkContext().defaultParallelism() + 1;
    long most =
        Math.min(conf.filesMaxPartitionBytes(), Math.max(conf.filesOpenCostInBytes(), perSlot));
    List<Range> ranges = new ArrayList<>();
    for (SplitPlan.Split split : plan.splits()) {
      long count = (split.bytes() + most - 1) / most;
      long each = (split.bytes() + count - 1) / count;
      for (long begin = 0; begin < split.bytes(); begin += each) {
        ranges.add(new Range(split, begin, begin + each));
      }
    }
    return ranges.toArray(InputPartition[]::new);
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    return new Readers(request.withStorage(plan.storage()));
  }

  private long totalBytes() {
    return plan.splits().stream().mapToLong(SplitPlan.Split::bytes).sum();
  }
}
