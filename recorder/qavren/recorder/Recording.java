package qavren.recorder;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** One session's folder. It and each run in it are written as drafts, and renamed when whole. */
final class Recording {
  private static final int FORMAT_VERSION = 1;
  private static final String JVM =
      Instant.now().toString().replaceAll("[-:]|\\.\\d+", "")
          + String.format("-%08x", ThreadLocalRandom.current().nextInt());

  private final Settings settings;
  private final Path folder;
  private final List<?> inputNames;
  private final List<?> outputNames;
  private final AtomicLong seen = new AtomicLong();
  private final AtomicLong started = new AtomicLong();
  private volatile boolean stopped;

  Recording(Settings settings, long number, Object session, Object model, List<Call> calls)
      throws Exception {
    this.settings = settings;
    inputNames = new ArrayList<>((Collection<?>) Ort.call(session, "getInputNames"));
    outputNames = new ArrayList<>((Collection<?>) Ort.call(session, "getOutputNames"));
    folder = Disk.folders(settings.out).resolve("session-" + JVM + "-" + number);
    Path draft = Disk.newFolder(folder.resolveSibling(".draft-" + folder.getFileName()));
    try {
      ModelFiles files = new ModelFiles(model);
      Map<String, Object> manifest =
          Json.object("format", "qavren-recording", "version", FORMAT_VERSION);
      manifest.put("ort_version", Ort.version(session));
      manifest.put("java_version", System.getProperty("java.version"));
      manifest.put("os", System.getProperty("os.name"));
      manifest.put("cpu", processor());
      manifest.put("every", settings.every);
      manifest.put("model", files.copyTo(draft, settings.modelBytes));
      AtomicLong saved = new AtomicLong();
      manifest.put("calls", describe(calls, tensor -> saveInitializer(draft, saved, tensor)));
      Disk.write(draft.resolve("manifest.json"), Json.encode(manifest));
      Files.move(draft, folder);
      files.offerForLinking(folder);
    } finally {
      Disk.discard(draft.toFile());
    }
  }

  boolean wantsThisRun() {
    return !stopped && seen.getAndIncrement() % settings.every == 0;
  }

  /** Writes before the run returns, so that a run that finished survives any kill. */
  void write(Map<?, ?> inputs, Iterable<?> result, List<Call> calls) throws Exception {
    long number = started.getAndIncrement();
    if (number >= settings.runs) {
      stopped = true;
      return;
    }
    Map<String, Message> files = new LinkedHashMap<>();
    for (Map.Entry<?, ?> input : inputs.entrySet()) {
      add(files, "input_", inputNames, input);
    }
    for (Object output : result) {
      try {
        add(files, "output_", outputNames, (Map.Entry<?, ?>) output);
      } catch (ReflectiveOperationException | UnsupportedOperationException unreadable) {
        Hooks.complain(unreadable.getCause() == null ? unreadable : unreadable.getCause());
      }
    }
    long size = 0;
    for (Message message : files.values()) {
      size += message.size();
    }
    if (!settings.tensorBytes.spend(size)) {
      stopped = true;
      Hooks.complain("further runs, as they would pass the limit on bytes");
      return;
    }
    writeRun("test_data_set_" + number, files, calls);
  }

  private void writeRun(String name, Map<String, Message> files, List<Call> calls)
      throws IOException {
    Path draft = folder.resolve(".draft-" + name);
    try {
      Disk.newFolder(draft);
      Map<String, Object> checksums = Json.object();
      for (Map.Entry<String, Message> file : files.entrySet()) {
        Path path = draft.resolve(file.getKey());
        checksums.put(file.getKey(), Disk.write(path, file.getValue().parts()));
      }
      Object run = Json.object("crc32", checksums, "calls", describe(calls, String::valueOf));
      Disk.write(draft.resolve("run.json"), Json.encode(run));
      Files.move(draft, folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException problem) {
      stopped = true; // a full disk should not be tried again on every run
      Disk.discard(draft.toFile());
      throw problem;
    }
  }

  private static void add(
      Map<String, Message> files, String prefix, List<?> names, Map.Entry<?, ?> value)
      throws ReflectiveOperationException {
    Message message = Values.encode((String) value.getKey(), value.getValue());
    files.put(prefix + names.indexOf(value.getKey()) + ".pb", message);
  }

  private Object saveInitializer(Path draft, AtomicLong saved, Object tensor) {
    try {
      Message message = Values.encode("", tensor);
      if (settings.modelBytes.spend(message.size())) {
        String name = "initializer_" + saved.getAndIncrement() + ".pb";
        long checksum = Disk.write(draft.resolve(name), message.parts());
        return Json.object("tensor", name, "crc32", checksum);
      }
    } catch (IOException | ReflectiveOperationException problem) {
      Hooks.complain(problem);
    }
    return "a tensor that was not recorded";
  }

  private static List<Object> describe(List<Call> calls, UnaryOperator<Object> tensors) {
    List<Object> described = new ArrayList<>();
    for (Call call : calls) {
      described.add(call.describe(tensors));
    }
    return described;
  }

  private static String processor() {
    String architecture = System.getProperty("os.arch");
    try (Stream<String> lines = Files.lines(Paths.get("/proc/cpuinfo"), StandardCharsets.UTF_8)) {
      return lines
          .filter(line -> line.startsWith("model name"))
          .map(line -> line.substring(line.indexOf(':') + 1).trim() + ", " + architecture)
          .findFirst()
          .orElse(architecture);
    } catch (IOException notLinux) {
      return architecture;
    }
  }
}
