package io.varlake.spark;

import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import scala.runtime.BoxedUnit;

/** For {@code spark.sql.extensions}: Varlake reads the Parquet files that have Variants. */
public final class ParquetExtension implements SparkSessionExtensionsProvider {
  public ParquetExtension() {}

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    extensions.injectPreCBORule(session -> new ParquetRule());
    return BoxedUnit.UNIT;
  }
}
