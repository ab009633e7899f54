package io.varlake.spark;

import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.types.Metadata;

/** Spark's options. Those that the connector does not take for itself go to the library. */
final class Options {
  /** Spark has one value for each name, so these have theirs separated by semicolons. */
  private static final Set<String> LISTS = Set.of("shredding", "pin", "variant");

  private final Map<String, String> values = new TreeMap<>();

  Options(Map<String, String> given) {
    given.forEach((name, value) -> values.put(name.toLowerCase(Locale.ROOT), value));
  }

  /** As the library names it. A path without a scheme is in the local file system. */
  static String location(String path) {
    if (path.startsWith("file:")) {
      return new Path(path).toUri().getPath();
    }
    return path.contains("://")
        ? path.replaceFirst("^s3a:", "s3:")
        : Paths.get(path).toAbsolutePath().toString();
  }

  /** Null if it is not given. */
  String get(String name) {
    return values.get(name);
  }

  String take(String name) {
    return values.remove(name);
  }

  void put(String name, String value) {
    values.put(name, value);
  }

  Options copy() {
    return new Options(values);
  }

  boolean takeSwitch(String name) {
    String value = take(name);
    if (value != null && !value.equals("true") && !value.equals("false")) {
      throw new IllegalArgumentException(name + " must be true or false, not '" + value + "'");
    }
    return "true".equals(value);
  }

  /** Of an option that Spark has made a JSON array. */
  List<String> takeArray(String name) {
    String json = take(name);
    return json == null
        ? List.of()
        : List.of(Metadata.fromJson("{\"it\": " + json + "}").getStringArray("it"));
  }

  List<String> takePaths() {
    List<String> paths = new ArrayList<>(takeArray("paths"));
    if (get("path") != null) {
      paths.add(take("path"));
    }
    if (paths.isEmpty()) {
      throw new IllegalArgumentException("give the path of a table, or of files");
    }
    return paths.stream().map(Options::location).toList();
  }

  /** Names and values in turn, of the options that say how to reach S3. */
  List<String> storage() {
    return values.entrySet().stream()
        .filter(option -> option.getKey().startsWith("storage_options."))
        .flatMap(option -> Stream.of(option.getKey(), option.getValue()))
        .toList();
  }

  byte[][] forLibrary() {
    List<String> words = new ArrayList<>();
    values.forEach(
        (name, value) -> {
          for (String part : LISTS.contains(name) ? value.split(";") : new String[] {value}) {
            words.add(name);
            words.add(LISTS.contains(name) ? part.strip() : part);
          }
        });
    return Native.utf8(words);
  }
}
