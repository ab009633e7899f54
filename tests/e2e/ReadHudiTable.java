import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.avro.generic.IndexedRecord;
import org.apache.hadoop.conf.Configuration;
import org.apache.hudi.avro.HoodieAvroReaderContext;
import org.apache.hudi.common.config.TypedProperties;
import org.apache.hudi.common.engine.HoodieLocalEngineContext;
import org.apache.hudi.common.model.FileSlice;
import org.apache.hudi.common.schema.HoodieSchema;
import org.apache.hudi.common.table.HoodieTableMetaClient;
import org.apache.hudi.common.table.TableSchemaResolver;
import org.apache.hudi.common.table.read.HoodieFileGroupReader;
import org.apache.hudi.common.table.view.HoodieTableFileSystemView;
import org.apache.hudi.common.util.Option;
import org.apache.hudi.metadata.FileSystemBackedTableMetadata;
import org.apache.hudi.storage.hadoop.HadoopStorageConfiguration;

/**
 * Usage: ReadHudiTable [TABLE OUTPUT]... Reads the latest snapshot with Hudi's own timeline, file
 * view and file-group reader. Prints each column's type, and writes the rows to OUTPUT as JSON
 * Lines in which a byte is the character of the same number. A failure goes to OUTPUT.error.
 */
public final class ReadHudiTable {
  public static void main(String[] args) throws Exception {
    for (int i = 0; i < args.length; i += 2) {
      try {
        copyTable(args[i], Path.of(args[i + 1]));
      } catch (RuntimeException error) {
        try (var report = new PrintWriter(args[i + 1] + ".error", UTF_8)) {
          error.printStackTrace(report);
        }
      }
    }
  }

  private static void copyTable(String path, Path outputFile) throws Exception {
    var conf = new HadoopStorageConfiguration(new Configuration());
    var table = HoodieTableMetaClient.builder().setConf(conf).setBasePath(path).build();
    var schema = new TableSchemaResolver(table).getTableSchema();
    for (var field : schema.getFields()) {
      System.out.println(field.name() + " " + field.schema().getNonNullType().getType());
    }

    var engine = new HoodieLocalEngineContext(conf);
    var commits = table.getCommitsTimeline().filterCompletedInstants();
    var latest = commits.lastInstant().get().requestedTime();
    try (var view =
            HoodieTableFileSystemView.fileListingBasedFileSystemView(engine, table, commits);
        var listing = new FileSystemBackedTableMetadata(engine, table.getStorage(), path);
        var output = Files.newBufferedWriter(outputFile, UTF_8)) {
      for (var partition : listing.getAllPartitionPaths()) {
        for (var slice : view.getLatestMergedFileSlicesBeforeOrOn(partition, latest).toList()) {
          copyRows(table, schema, latest, slice, output);
        }
      }
    }
  }

  private static void copyRows(
      HoodieTableMetaClient table, HoodieSchema schema, String latest, FileSlice slice, Writer output)
      throws Exception {
    var context =
        new HoodieAvroReaderContext(
            table.getStorageConf(), table.getTableConfig(), Option.empty(), Option.empty());
    var reader =
        HoodieFileGroupReader.<IndexedRecord>newBuilder()
            .withReaderContext(context)
            .withHoodieTableMetaClient(table)
            .withLatestCommitTime(latest)
            .withFileSlice(slice)
            .withDataSchema(schema)
            .withRequestedSchema(schema)
            .withProps(TypedProperties.copy(table.getTableConfig().getProps()))
            .build();
    try (var rows = reader.getClosableIterator()) {
      while (rows.hasNext()) {
        output.write(rows.next() + "\n");
      }
    }
  }
}
