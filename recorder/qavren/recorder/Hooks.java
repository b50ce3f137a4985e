package qavren.recorder;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** What the woven code calls. Each hook catches everything, and keeps no session alive. */
public final class Hooks {
  private static final int MAX_CALLS = 10_000;
  private static final int MAX_COMPLAINTS = 10;
  private static final Map<Object, List<Call>> CALLS = new WeakHashMap<>();
  private static final Map<Object, Recording> RECORDINGS =
      Collections.synchronizedMap(new WeakHashMap<>());
  private static final Set<String> COMPLAINTS = ConcurrentHashMap.newKeySet();
  private static final AtomicLong SESSIONS = new AtomicLong();
  private static final ThreadLocal<InFlight> IN_FLIGHT = new ThreadLocal<>();
  private static volatile Settings settings;
  private static volatile Path lastSession;

  /** What the hook before a run leaves for the one after it. */
  private static final class InFlight {
    OpenValues.OfRun values;
    Run run;
  }

  private Hooks() {}

  /** False if the agent was given twice. */
  static synchronized boolean install(Settings chosen) {
    boolean first = settings == null;
    if (first) {
      settings = chosen;
      Runtime.getRuntime().addShutdownHook(new Thread(Hooks::exiting, "qavren-recorder"));
    }
    return first;
  }

  public static void called(Object method, Object arguments, Object options) {
    try {
      Call call = new Call((String) method, (Object[]) arguments);
      synchronized (CALLS) {
        List<Call> calls = CALLS.computeIfAbsent(options, key -> new ArrayList<>());
        if (calls.size() < MAX_CALLS) {
          calls.add(call);
        }
      }
    } catch (Throwable problem) {
      complain(problem);
    }
  }

  public static void opened(Object session, Object environment, Object model, Object options) {
    try {
      Recording recording = begin(environment, model, options, null);
      if (recording != null) {
        recording.readNames(session);
        RECORDINGS.put(session, recording);
      }
    } catch (Throwable problem) {
      complain(problem);
    }
  }

  public static void notOpened(Object error, Object environment, Object model, Object options) {
    try {
      begin(environment, model, options, (Throwable) error);
    } catch (Throwable problem) {
      complain(problem);
    }
  }

  public static void running(Object session, Object inputs, Object runOptions) {
    try {
      Recording recording = RECORDINGS.get(session);
      if (recording == null || inputs == null) {
        return;
      }
      InFlight flight = new InFlight();
      flight.values = recording.openValues.new OfRun();
      flight.values.add(((Map<?, ?>) inputs).values(), false);
      Run run = recording.nextRun();
      if (run != null && run.start((Map<?, ?>) inputs, runOptions, callsOn(runOptions))) {
        flight.run = run;
      }
      IN_FLIGHT.set(flight);
    } catch (Throwable problem) {
      complain(problem);
    }
  }

  public static void ran(Object result) {
    ended((Iterable<?>) result, null);
  }

  public static void threw(Object error) {
    ended(Collections.emptyList(), (Throwable) error);
  }

  public static void created(Object tensor, Object data) {
    try {
      Heap.noteText(tensor, data);
    } catch (Throwable problem) {
      complain(problem);
    }
  }

  public static void closing(Object value) {
    try {
      OpenValues.closed(value);
    } catch (Throwable problem) {
      complain(problem);
    }
  }

  public static void complain(Object problem) {
    try {
      if (COMPLAINTS.size() < MAX_COMPLAINTS && COMPLAINTS.add(problem.toString())) {
        System.err.println("qavren-recorder: not recorded: " + problem);
      }
    } catch (Throwable outOfMemory) {
      // Even the complaint must not reach the application.
    }
  }

  /** Null if this JVM has had all the sessions that it may record. */
  private static Recording begin(Object environment, Object model, Object options, Throwable error)
      throws Exception {
    long number = SESSIONS.getAndIncrement();
    if (number >= settings.sessions) {
      if (lastSession != null) {
        Limit.SESSIONS.markIn(lastSession);
      }
      return null;
    }
    Recording recording = new Recording(settings, number);
    recording.writeManifest(environment, model, callsOn(options), error);
    lastSession = recording.folder;
    return recording;
  }

  private static void ended(Iterable<?> result, Throwable error) {
    try {
      InFlight flight = IN_FLIGHT.get();
      if (flight == null) {
        return;
      }
      IN_FLIGHT.set(null);
      Map<Object, Object> outputs = new LinkedHashMap<>();
      for (Object output : result) {
        outputs.put(((Map.Entry<?, ?>) output).getKey(), ((Map.Entry<?, ?>) output).getValue());
      }
      if (flight.run != null) {
        flight.run.finish(outputs, error);
      }
      flight.values.add(outputs.values(), true);
    } catch (Throwable problem) {
      complain(problem);
    }
  }

  private static void exiting() {
    try {
      OpenValues.saveAllAtExit();
    } catch (Throwable problem) {
      complain(problem);
    }
  }

  private static List<Call> callsOn(Object options) {
    synchronized (CALLS) {
      return new ArrayList<>(CALLS.getOrDefault(options, Collections.emptyList()));
    }
  }
}
