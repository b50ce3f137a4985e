package qavren.recorder;

import java.io.IOException;
import java.math.BigDecimal;
import java.nio.channels.ClosedByInterruptException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * One run's folder. The inputs are written before the engine starts, and the rest before the run
 * returns, so that a run that finished survives any kill.
 */
final class Run {
  private final Recording recording;
  private final Path folder;
  private final Path draft;
  private final Map<String, Object> checksums = Json.object();
  private final Map<String, Object> containers = Json.object();
  private final Map<String, Object> facts =
      Json.object("crc32", checksums, "containers", containers);
  private final Map<Object, Object> inputs = new LinkedHashMap<>();
  private final List<Written> written = new ArrayList<>();
  private long textBytes;
  private long spent;
  private long clock;

  /** A tensor of numbers, and the checksum that it had when it was written. */
  private static final class Written {
    final String name;
    final Object tensor;
    final Message message;
    final long checksum;

    Written(String name, Object tensor, Message message, long checksum) {
      this.name = name;
      this.tensor = tensor;
      this.message = message;
      this.checksum = checksum;
    }

    boolean hasChanged() throws ReflectiveOperationException {
      return !Ort.isClosed(tensor) && message.checksum() != checksum;
    }
  }

  Run(Recording recording, String name) {
    this.recording = recording;
    folder = recording.folder.resolve(name);
    draft = recording.folder.resolve(".draft-" + name);
  }

  /** False if the run cannot be recorded. */
  boolean start(Map<?, ?> fed, Object runOptions, List<Call> calls) {
    try {
      inputs.putAll(fed);
      for (Object input : inputs.values()) {
        textBytes += Heap.textBytes(input);
      }
      Disk.newFolder(draft);
      write("input", recording.inputNames, inputs);
      facts.put("calls", Call.describe(calls, String::valueOf));
      facts.put("thread", Thread.currentThread().getName());
      facts.put("tag", tagOf(runOptions));
      facts.put("started", BigDecimal.valueOf(System.currentTimeMillis(), 3));
      clock = System.nanoTime();
      return true;
    } catch (Throwable problem) {
      discard(problem);
      return false;
    }
  }

  void finish(Map<?, ?> outputs, Throwable error) {
    try {
      facts.put("seconds", BigDecimal.valueOf(System.nanoTime() - clock, 9));
      facts.put("error", error == null ? null : error.toString());
      facts.put("changed_inputs", changedInputs(outputs)); // while only inputs are written
      write("output", recording.outputNames, outputs);
      Disk.write(draft.resolve("run.json"), Json.encode(facts));
      Files.move(draft, folder, StandardCopyOption.ATOMIC_MOVE);
    } catch (Throwable problem) {
      discard(problem);
    }
  }

  /** An input that is also pinned as an output is meant to change. */
  private List<Object> changedInputs(Map<?, ?> outputs) throws ReflectiveOperationException {
    List<Object> changed = new ArrayList<>();
    for (Written input : written) {
      if (input.hasChanged() && !outputs.containsValue(input.tensor)) {
        changed.add(input.name);
      }
    }
    return changed;
  }

  /** Names that the model lacks come after its own. */
  private void write(String role, List<?> known, Map<?, ?> values)
      throws IOException, Limit.Reached {
    List<Object> unrecorded = new ArrayList<>();
    int spare = known.size();
    for (Map.Entry<?, ?> entry : values.entrySet()) {
      String name = String.valueOf(entry.getKey());
      int position = known.indexOf(name);
      String fileName = role + "_" + (position < 0 ? spare++ : position) + ".pb";
      if (!writeValue(fileName, name, entry.getValue())) {
        unrecorded.add(name);
      }
    }
    if (!unrecorded.isEmpty()) {
      facts.put("unrecorded_" + role + "s", unrecorded);
    }
  }

  /** False if the run is kept without this value. */
  private boolean writeValue(String fileName, String name, Object value)
      throws IOException, Limit.Reached {
    try (ValueFile file = new ValueFile(draft.resolve(fileName), recording.settings.tensorBytes)) {
      Message message = Values.write(file, name, value, textBytes);
      long checksum = file.finish();
      checksums.put(fileName, checksum);
      if (message != null) {
        written.add(new Written(name, value, message, checksum));
      }
      spent += file.size();
    } catch (Limit.Reached reached) {
      if (reached.limit != Limit.HEAP) {
        throw reached;
      }
      Limit.HEAP.markIn(recording.folder);
      Hooks.complain(name + ", as reading it would take too much of the heap");
      return false;
    } catch (ReflectiveOperationException | UnsupportedOperationException unreadable) {
      Hooks.complain(unreadable.getCause() == null ? unreadable : unreadable.getCause());
      return false;
    }
    if (!Ort.is(value, "OnnxTensor")) {
      containers.put(fileName, Ort.is(value, "OnnxMap") ? "map" : "sequence");
    }
    return true;
  }

  private void discard(Throwable problem) {
    recording.settings.tensorBytes.refund(spent);
    Disk.discard(draft.toFile());
    if (problem instanceof Limit.Reached) {
      Hooks.complain("further runs, as they would pass the limit on bytes");
      recording.stopAt(Limit.TENSOR_BYTES);
      return;
    }
    Hooks.complain(problem);
    if (problem instanceof IOException && !(problem instanceof ClosedByInterruptException)) {
      recording.stopAt(Limit.DISK); // a full disk should not be tried again on every run
    }
  }

  private static Object tagOf(Object runOptions) {
    try {
      Object tag = runOptions == null ? null : Ort.call(runOptions, "getRunTag");
      return "".equals(tag) ? null : tag;
    } catch (ReflectiveOperationException closed) {
      return null;
    }
  }
}
