package qavren.recorder;

import java.util.ArrayList;
import java.util.Collections;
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
  private static volatile Settings settings;

  private Hooks() {}

  /** False if the agent was given twice. */
  static synchronized boolean install(Settings chosen) {
    boolean first = settings == null;
    if (first) {
      settings = chosen;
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

  public static void opened(Object session, Object model, Object options) {
    try {
      long number = SESSIONS.getAndIncrement();
      if (number < settings.sessions) {
        RECORDINGS.put(session, new Recording(settings, number, session, model, callsOn(options)));
      }
    } catch (Throwable problem) {
      complain(problem);
    }
  }

  public static void ran(Object result, Object session, Object inputs, Object runOptions) {
    try {
      Recording recording = RECORDINGS.get(session);
      if (recording != null && recording.wantsThisRun()) {
        recording.write((Map<?, ?>) inputs, (Iterable<?>) result, callsOn(runOptions));
      }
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

  private static List<Call> callsOn(Object options) {
    synchronized (CALLS) {
      return new ArrayList<>(CALLS.getOrDefault(options, Collections.emptyList()));
    }
  }
}
