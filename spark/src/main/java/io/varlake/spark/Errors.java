package io.varlake.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.QueryContext;
import org.apache.spark.SparkRuntimeException;
import scala.jdk.javaapi.CollectionConverters;

/** Turns the library's errors into those that Spark would throw. */
final class Errors {
  // Of VarlakeStatus.
  private static final int USAGE = 1;
  private static final int NOT_FOUND = 3;
  private static final int STORAGE = 4;
  private static final int UNSUPPORTED = 5;
  private static final int OUT_OF_MEMORY = 6;

  /** Its pattern has a group for each of Spark's parameters. */
  private record ErrorClass(String name, Pattern pattern, List<String> parameters) {
    ErrorClass(String name, String rest, String... parameters) {
      this(name, Pattern.compile("\\[" + name + "\\] " + rest), List.of(parameters));
    }
  }

  // The first quotes data, in which another's name could stand.
  private static final List<ErrorClass> CLASSES =
      List.of(
          new ErrorClass(
              "INVALID_VARIANT_CAST",
              "the value '(.*)'.* cannot be cast to ([^;]*)",
              "value",
              "dataType"),
          new ErrorClass("MALFORMED_VARIANT", ""),
          new ErrorClass("UNKNOWN_PRIMITIVE_TYPE_IN_VARIANT", "\\D*(\\d*)", "id"),
          new ErrorClass("INVALID_VARIANT_SHREDDING_SCHEMA", "(.*)", "schema"));

  private Errors() {}

  /** Called by the library. */
  static Throwable of(int status, byte[] utf8) {
    String message = new String(utf8, UTF_8);
    for (ErrorClass errorClass : CLASSES) {
      Matcher found = errorClass.pattern.matcher(message);
      if (found.find()) {
        Map<String, String> parameters = new HashMap<>();
        for (int i = 0; i < errorClass.parameters.size(); i++) {
          parameters.put(errorClass.parameters.get(i), found.group(i + 1));
        }
        return new VariantException(errorClass.name, parameters, message);
      }
    }
    return switch (status) {
      case USAGE -> new IllegalArgumentException(message);
      case NOT_FOUND -> new FileNotFoundException(message);
      case STORAGE -> new IOException(message);
      case UNSUPPORTED -> new UnsupportedOperationException(message);
      // As an exception, ignoreCorruptFiles would take it for a fault of the file.
      case OUT_OF_MEMORY -> new OutOfMemoryError(message);
      default -> new IllegalStateException(message);
    };
  }

  /** Spark's error class, with the library's message, which names the file, row and path. */
  private static final class VariantException extends SparkRuntimeException {
    private static final long serialVersionUID = 1;
    private final String message;

    VariantException(String errorClass, Map<String, String> parameters, String message) {
      super(
          errorClass,
          scala.collection.immutable.Map.from(CollectionConverters.asScala(parameters)),
          null,
          new QueryContext[0],
          "");
      String label = "[" + errorClass + "] ";
      this.message = label + message.replaceFirst(Pattern.quote(label), "");
    }

    @Override
    public String getMessage() {
      return message;
    }
  }
}
