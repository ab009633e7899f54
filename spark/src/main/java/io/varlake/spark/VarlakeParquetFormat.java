package io.varlake.spark;

import java.io.Serializable;
import java.net.URI;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.execution.vectorized.ColumnVectorUtils;
import org.apache.spark.sql.execution.vectorized.ConstantColumnVector;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.util.TaskCompletionListener;
import scala.Function1;
import scala.Option;
import scala.collection.immutable.Map;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Spark's Parquet source with Varlake's reader. Listing, partitions, bucketing and the pushing of
 * {@code variant_get} stay Spark's, which knows this format as its own by its superclass.
 */
final class VarlakeParquetFormat extends ParquetFileFormat {
  private static final long serialVersionUID = 1;

  /** Only the driver needs them. */
  private final transient List<Condition> conditions;

  VarlakeParquetFormat(List<Condition> conditions) {
    this.conditions = conditions;
  }

  @Override
  public String shortName() {
    return "varlake";
  }

  @Override
  public String toString() {
    return "Varlake";
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof VarlakeParquetFormat format
        && Objects.equals(conditions, format.conditions);
  }

  @Override
  public int hashCode() {
    return Objects.hashCode(conditions);
  }

  @Override
  public boolean supportBatch(SparkSession session, StructType schema) {
    return true;
  }

  @Override
  public Option<Seq<String>> vectorTypes(StructType read, StructType partitions, SQLConf conf) {
    return Option.empty();
  }

  @Override
  public Function1<PartitionedFile, scala.collection.Iterator<InternalRow>>
      buildReaderWithPartitionValues(
          SparkSession session,
          StructType stored,
          StructType partitions,
          StructType read,
          Seq<Filter> filters,
          Map<String, String> options,
          Configuration hadoop) {
    boolean inBatches = options.get("returning_batch").contains("true");
    return new FileReader(ScanRequest.of(read, conditions), partitions, inBatches);
  }

  private record FileReader(ScanRequest request, StructType partitions, boolean inBatches)
      implements Function1<PartitionedFile, scala.collection.Iterator<InternalRow>>, Serializable {
    @Override
    @SuppressWarnings("unchecked") // That is how Spark's readers give batches.
    public scala.collection.Iterator<InternalRow> apply(PartitionedFile file) {
      URI location = file.toPath().toUri();
      if (!"file".equals(location.getScheme())) {
        throw new UnsupportedOperationException(
            "%s is not in the local file system; set %s to false"
                .formatted(location, ParquetRule.ENABLED));
      }
      String path = location.getPath();
      ConstantColumnVector[] constants = new ConstantColumnVector[partitions.size()];
      for (int i = 0; i < constants.length; i++) {
        constants[i] = new ConstantColumnVector(1, partitions.apply(i).dataType());
        ColumnVectorUtils.populate(constants[i], file.partitionValues(), i);
      }
      long end = file.start() + file.length();
      BatchReader reader =
          new BatchReader(
              request,
              path,
              (wanted, options) ->
                  Native.readFile(
                      Native.utf8(path), file.fileSize(), file.start(), end, wanted, options),
              constants);
      TaskContext.get().addTaskCompletionListener((TaskCompletionListener) task -> reader.close());
      scala.collection.Iterator<ColumnarBatch> batches =
          CollectionConverters.asScala(batches(reader));
      if (inBatches) {
        return (scala.collection.Iterator<InternalRow>) (Object) batches;
      }
      StructField[] all =
          Stream.of(request.columns(), partitions)
              .flatMap(struct -> Stream.of(struct.fields()))
              .toArray(StructField[]::new);
      UnsafeProjection toUnsafe = UnsafeProjection.create(new StructType(all));
      return batches
          .flatMap(batch -> CollectionConverters.asScala(batch.rowIterator()))
          .map(row -> toUnsafe.apply(row));
    }

    private static Iterator<ColumnarBatch> batches(BatchReader reader) {
      return new Iterator<>() {
        private boolean isReady;

        @Override
        public boolean hasNext() {
          isReady = isReady || reader.next();
          return isReady;
        }

        @Override
        public ColumnarBatch next() {
          if (!hasNext()) {
            throw new NoSuchElementException();
          }
          isReady = false;
          return reader.get();
        }
      };
    }
  }
}
