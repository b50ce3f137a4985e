package qavren.recorder;

import java.io.IOException;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.HashMap;
import java.util.Map;

/** The agent's arguments, {@code name=value,...}, as {@code record --print-agent} writes them. */
final class Settings {
  final Path out;
  final Path asm;
  final long runs;
  final long sessions;
  final long every;
  final Budget tensorBytes;
  final Budget modelBytes;

  private final Map<String, String> given = new HashMap<>();

  Settings(String arguments) throws IOException {
    for (String pair : String.valueOf(arguments).split(",")) {
      String[] parts = pair.split("=", 2);
      given.put(parts[0], parts.length == 2 ? URLDecoder.decode(parts[1], "UTF-8") : "");
    }
    out = Paths.get(get("out")).toAbsolutePath();
    asm = Paths.get(get("asm"));
    runs = Long.parseLong(get("runs"));
    sessions = Long.parseLong(get("sessions"));
    every = Math.max(1, Long.parseLong(get("every")));
    tensorBytes = new Budget(Long.parseLong(get("tensor_bytes")));
    modelBytes = new Budget(Long.parseLong(get("model_bytes")));
  }

  private String get(String name) {
    if (!given.containsKey(name)) {
      throw new IllegalArgumentException("the agent's arguments lack " + name + "=");
    }
    return given.get(name);
  }
}
