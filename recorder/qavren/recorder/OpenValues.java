package qavren.recorder;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;

/**
 * Counts the tensors and results of one session's runs that nothing has closed, in every run,
 * recorded or not. A tensor that comes to a second run is kept on purpose, and no longer counts.
 */
final class OpenValues {
  // A healthy thread holds the values of the run that it is at, and perhaps of the one before.
  private static final int RUNS_IN_USE_BY_A_THREAD = 2;
  private static final Object LOCK = new Object();
  private static final Map<Object, Claim> CLAIMS = new WeakHashMap<>();
  private static final List<OpenValues> ALL = new ArrayList<>();

  private final Set<Thread> threads = Collections.newSetFromMap(new WeakHashMap<>());
  private final Path file;
  private long tensors;
  private long results;
  private long runs;
  private long runsWhenChecked;
  private boolean savedAsLeak;

  OpenValues(Path session) {
    file = session.resolve("left-open.json");
    synchronized (LOCK) {
      ALL.add(this);
    }
  }

  /** The values of one run. A result is open while any value in it is. */
  final class OfRun {
    private int inputs;
    private int outputs;

    void add(Collection<?> values, boolean areOutputs) {
      synchronized (LOCK) {
        threads.add(Thread.currentThread());
        for (Object value : values) {
          Claim earlier = CLAIMS.get(value);
          if (earlier == null && value != null) {
            CLAIMS.put(value, new Claim(this, areOutputs));
            change(areOutputs, 1);
          } else if (earlier != null && earlier.isReuse(OpenValues.this, areOutputs)) {
            earlier.release();
          }
        }
        saveIfFarOff();
      }
    }

    private OpenValues session() {
      return OpenValues.this;
    }

    private void change(boolean isOutput, int by) {
      runs -= Integer.signum(inputs + outputs);
      results -= Integer.signum(outputs);
      if (isOutput) {
        outputs += by;
      } else {
        inputs += by;
        tensors += by;
      }
      runs += Integer.signum(inputs + outputs);
      results += Integer.signum(outputs);
    }
  }

  /** Why a value counts. It does not hold the value, which Java may collect unclosed. */
  private static final class Claim {
    private final OfRun run;
    private final boolean isOutput;
    private boolean released;

    Claim(OfRun run, boolean isOutput) {
      this.run = run;
      this.isOutput = isOutput;
    }

    /** Passing a value on, to another session or from a result to a run, is no reuse. */
    boolean isReuse(OpenValues session, boolean asOutput) {
      return run.session() == session && isOutput == asOutput;
    }

    void release() {
      if (!released) {
        released = true;
        run.change(isOutput, -1);
        run.session().saveIfFarOff();
      }
    }
  }

  static void closed(Object value) {
    synchronized (LOCK) {
      Claim claim = CLAIMS.remove(value);
      if (claim != null) {
        claim.release();
      }
    }
  }

  static void saveAllAtExit() {
    synchronized (LOCK) {
      for (OpenValues each : ALL) {
        if (each.runs > 0 || Files.exists(each.file)) {
          each.save(each.isLeak(), true);
        }
      }
    }
  }

  /** A JVM may be killed, so the file follows a leak each time it has doubled or halved. */
  private void saveIfFarOff() {
    if (runs >= 2 * runsWhenChecked || 2 * runs <= runsWhenChecked) {
      runsWhenChecked = runs;
      boolean isLeak = isLeak();
      if (isLeak || savedAsLeak) {
        save(isLeak, false);
      }
    }
  }

  private boolean isLeak() {
    if (runs <= RUNS_IN_USE_BY_A_THREAD) {
      return false;
    }
    threads.removeIf(thread -> !thread.isAlive());
    return runs > RUNS_IN_USE_BY_A_THREAD * (threads.size() + 1L);
  }

  private void save(boolean isLeak, boolean isExact) {
    savedAsLeak = isLeak;
    Path draft = file.resolveSibling(".draft-" + file.getFileName());
    Object counts =
        Json.object("tensors", tensors, "results", results, "leak", isLeak, "exact", isExact);
    try {
      Disk.write(draft, Json.encode(counts));
      Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException problem) {
      Disk.discard(draft.toFile());
      Hooks.complain(problem);
    }
  }
}
