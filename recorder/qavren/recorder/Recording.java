package qavren.recorder;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** One session's folder. It is written as a draft, and renamed when whole. */
final class Recording {
  private static final int FORMAT_VERSION = 2;
  private static final String PROCESS =
      Instant.now().toString().replaceAll("[-:]|\\.\\d+", "")
          + String.format("-%08x", ThreadLocalRandom.current().nextInt());

  final Settings settings;
  final Path folder;
  final OpenValues openValues;
  final List<Object> inputNames = new ArrayList<>();
  final List<Object> outputNames = new ArrayList<>();

  private final AtomicLong seen = new AtomicLong();
  private final AtomicLong started = new AtomicLong();
  private volatile boolean stopped;

  Recording(Settings settings, long number) {
    this.settings = settings;
    folder = settings.out.resolve("session-" + PROCESS + "-" + number);
    openValues = new OpenValues(folder);
  }

  void readNames(Object session) throws ReflectiveOperationException {
    inputNames.addAll((Collection<?>) Ort.call(session, "getInputNames"));
    outputNames.addAll((Collection<?>) Ort.call(session, "getOutputNames"));
  }

  /** {@code error} is what the load threw, or null. */
  void writeManifest(Object environment, Object model, List<Call> calls, Throwable error)
      throws Exception {
    Path draft =
        Disk.newFolder(Disk.folders(settings.out).resolve(".draft-" + folder.getFileName()));
    try {
      ModelFiles files = new ModelFiles(model);
      Map<String, Object> manifest =
          Json.object("format", "qavren-recording", "version", FORMAT_VERSION);
      manifest.put("language", "java");
      manifest.put("process", PROCESS);
      manifest.put("ort_version", Ort.call(environment, "getVersion"));
      manifest.put("java_version", System.getProperty("java.version"));
      manifest.put("os", System.getProperty("os.name"));
      manifest.put("cpu", processor());
      manifest.put("every", settings.every);
      manifest.put("error", error == null ? null : error.toString());
      manifest.put("model", files.copyTo(draft, settings.modelBytes));
      AtomicLong saved = new AtomicLong();
      manifest.put("calls", Call.describe(calls, tensor -> saveInitializer(draft, saved, tensor)));
      Disk.write(draft.resolve("manifest.json"), Json.encode(manifest));
      Files.move(draft, folder);
      files.offerForLinking(folder);
    } finally {
      Disk.discard(draft.toFile());
    }
  }

  /** Null if the run that is about to start is not to be recorded. */
  Run nextRun() {
    if (stopped || seen.getAndIncrement() % settings.every != 0) {
      return null;
    }
    long number = started.getAndIncrement();
    if (number >= settings.runs) {
      stopAt(Limit.RUNS);
      return null;
    }
    return new Run(this, "test_data_set_" + number);
  }

  void stopAt(Limit limit) {
    stopped = true;
    limit.markIn(folder);
  }

  private Object saveInitializer(Path draft, AtomicLong saved, Object tensor) {
    String name = "initializer_" + saved.getAndIncrement() + ".pb";
    try (ValueFile file = new ValueFile(draft.resolve(name), settings.modelBytes)) {
      Values.write(file, "", tensor, Heap.textBytes(tensor));
      return Json.object("tensor", name, "crc32", file.finish());
    } catch (Limit.Reached reached) {
      Hooks.complain("an initializer, as it would pass the limit on models");
    } catch (IOException | ReflectiveOperationException | UnsupportedOperationException problem) {
      Hooks.complain(problem);
    }
    return "a tensor that was not recorded";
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
