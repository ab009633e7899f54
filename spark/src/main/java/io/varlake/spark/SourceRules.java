package io.varlake.spark;

import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import scala.runtime.BoxedUnit;

/** Spark finds this by itself. It changes only the plans that have a scan of Varlake's. */
public final class SourceRules implements SparkSessionExtensionsProvider {
  public SourceRules() {}

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    extensions.injectPreCBORule(session -> new PathRule());
    if (VarlakeTable.IN_SPARK_4_0) {
      extensions.injectPreCBORule(session -> new FilterRule());
    }
    return BoxedUnit.UNIT;
  }
}
