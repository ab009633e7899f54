package io.varlake.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** Loads the libraries that the jar carries. */
final class NativeLibrary {
  private NativeLibrary() {}

  static void load() {
    String machine = System.getProperty("os.arch").replace("amd64", "x86_64");
    String platform = System.getProperty("os.name").toLowerCase(Locale.ROOT) + "-" + machine;
    try (InputStream index = open(platform, "index")) {
      // The first needs the others, and finds them beside itself.
      List<String> names = new String(index.readAllBytes(), UTF_8).lines().toList();
      Path folder = Files.createTempDirectory("varlake-");
      try {
        for (String name : names) {
          try (InputStream library = open(platform, name)) {
            Files.copy(library, folder.resolve(name));
          }
        }
        System.load(folder.resolve(names.get(0)).toString());
      } finally {
        // They stay mapped, and a process that is killed leaves nothing.
        for (String name : names) {
          Files.deleteIfExists(folder.resolve(name));
        }
        Files.delete(folder);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("cannot unpack Varlake's libraries into java.io.tmpdir", e);
    }
  }

  private static InputStream open(String platform, String name) {
    InputStream resource = NativeLibrary.class.getResourceAsStream(platform + "/" + name);
    if (resource == null) {
      throw new UnsatisfiedLinkError("this jar of Varlake was not built for " + platform);
    }
    return resource;
  }
}
