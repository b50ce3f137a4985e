import ai.onnxruntime.*;
import java.lang.ref.WeakReference;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.Function;

/** Takes objects from guest.py in every way, and prints "check: outcome". Argument: MODEL. */
@SuppressWarnings("unchecked")
public class HandOver {
  private static final ExecutorService POOL = Executors.newFixedThreadPool(4);
  private static final OrtEnvironment ENVIRONMENT = OrtEnvironment.getEnvironment();
  private static OrtSession session;
  private static Python python;

  /** For Python to call. */
  public static class Receiver {
    public String take(OnnxTensor tensor) throws Exception {
      return read(tensor);
    }
  }

  public static void main(String[] args) throws Exception {
    try {
      session = ENVIRONMENT.createSession(args[0]);
      python = start();
      python.set("model", args[0]);
      values();
      functions();
      lifetimes();
    } finally {
      POOL.shutdown();
    }
  }

  private static void values() {
    // First, as nothing has shown Python the host's ONNX Runtime yet.
    check("get", () -> read(python.get("java.to_java(X)", OnnxTensor.class)));
    check("invoke", () -> read(python.invoke("score", session)));
    python.set("receiver", new Receiver());
    check("argument", () -> python.get("receiver.take(java.to_java(X))", String.class));
    check("map", () -> read(python.get("java.to_java({'y': X})", Map.class).get("y")));
    check("dict", () -> read(python.get("{'y': java.to_java(X)}", Map.class).get("y")));
    check("run", () -> read(session.run(python.get("java.to_java({'x': X})", Map.class)).get(0)));
    check("result", () -> read(((OrtSession.Result) python.invoke("result")).get("y").get()));
    check(
        "options", () -> ((OrtSession.SessionOptions) python.invoke("options")).getConfigEntries());
    check("session", () -> python.get("own_session(model)", OrtSession.class).getInputNames());
    check("python thread", () -> read(python.invoke("score_on_a_python_thread", session)));
    check(
        "to_numpy",
        () -> python.invoke("read", input(1), Map.of("x", input(2)), session.run(feed(3))));
    check("with", () -> python.get("closed_by_with()", OnnxTensor.class).isClosed());
    check("jpype", () -> python.get("mix_with_jpype(java_session)", String.class));
    check("wrong type", () -> python.get("refusal(receiver)", String.class));
    check("hint", () -> failureOf("qj.OrtSession(java_session)").contains("from_java(session)"));
    check("tensor in a run", () -> failureOf("run_on_a_tensor(java_session)").contains("to_numpy"));
    check("map of tensors", () -> read(python.get("java.to_java(tensors())", Map.class).get("y")));
  }

  private static String failureOf(String code) {
    try {
      python.exec(code);
      return "";
    } catch (Exception thrown) {
      return thrown.getMessage();
    }
  }

  private static void functions() {
    var step = function("borrowed(java_session).run");
    check("this thread", () -> call(step, 1));
    check("another thread", () -> elsewhere(() -> call(step, 1)));
    var twice = step.andThen(outputs -> Map.of("x", outputs.get("y"))).andThen(step);
    check("composed", () -> elsewhere(() -> call(twice, 1)));
    check("in a set", () -> new HashSet<>(List.of(step, step)).size());
    var usesTheBridge = function("lambda tensors: use_the_bridge(java_session, tensors)");
    check("bridge in a callback", () -> elsewhere(() -> call(usesTheBridge, 1)));
    var givesTensors = function("lambda _: tensors()");
    check("java's values", () -> elsewhere(() -> call(givesTensors, 1)));
    check("many threads", () -> wrongAnswersWhilePythonWorks(step));
    for (String name : List.of("fail", "hold", "leave", "throw", "forget_the_dict")) {
      var failing = function(name);
      check(name, () -> elsewhere(() -> thrownBy(() -> call(failing, 1))));
    }
    check("null", () -> thrownBy(() -> step.apply(null)));
    check("after failures", () -> call(step, 1));
  }

  private static void lifetimes() {
    check("kept objects", HandOver::keptObjects);
    check("kept function", HandOver::isFunctionKept);
    check("grown", HandOver::megabytesGrown);
    var properties = System.getProperties().values();
    check("properties", () -> properties.stream().allMatch(String.class::isInstance));
    check("interpreter elsewhere", () -> elsewhere(HandOver::scoreInANewInterpreter));
    if (System.getProperty("bridge").equals("pemja")) { // Jep allows only one for each thread
      check("interpreter beside", HandOver::scoreInANewInterpreter);
    }

    python.exec("factor = 3");
    var step = function("lambda tensors: {'y': tensors['x'] * factor}");
    var tensor = python.get("java.to_java(X)", OnnxTensor.class);
    python.close();
    System.gc();
    check("tensor after close", () -> read(tensor));
    check("function after close", () -> call(step, 1) + elsewhere(() -> call(step, 1)));
    check("interpreter after close", HandOver::scoreInANewInterpreter);
  }

  private static int wrongAnswersWhilePythonWorks(
      Function<Map<String, OnnxTensor>, Map<String, OnnxTensor>> step) throws Exception {
    List<Future<Boolean>> answers = new ArrayList<>();
    for (int i = 0; i < 400; i++) {
      float x = i;
      answers.add(POOL.submit(() -> call(step, x).startsWith("[[" + 2 * x + ",")));
    }
    int wrong = 0;
    for (var answer : answers) {
      ((OnnxTensor) python.invoke("score", session)).close();
      wrong += answer.get() ? 0 : 1;
    }
    return wrong;
  }

  private static long keptObjects() throws Exception {
    var references = List.of(
        new WeakReference<>(python.invoke("score", session)),
        new WeakReference<>(python.get("java.to_java({'x': X})", Map.class)),
        new WeakReference<>(function("fail")),
        lent());
    soon(() -> references.stream().allMatch(each -> each.get() == null));
    return references.stream().filter(each -> each.get() != null).count();
  }

  private static WeakReference<Object> lent() throws Exception {
    try (OnnxTensor tensor = input(1)) {
      python.set("lent", tensor);
      python.exec("java.to_numpy(lent); del lent");
      return new WeakReference<>(tensor);
    }
  }

  private static boolean isFunctionKept() throws Exception {
    call(function("watched_function()"), 1);
    return !soon(() -> python.get("not watched", Boolean.class));
  }

  private static long megabytesGrown() throws Exception {
    var step = function("lambda _: {'y': LARGE}");
    long before = 0;
    for (int i = 0; i < 60; i++) {
      before = i == 10 ? python.get("resident_mb()", Number.class).longValue() : before;
      python.get("java.to_java(LARGE)", OnnxTensor.class).close();
      ((OnnxTensor) python.get("java.to_java({'y': LARGE})", Map.class).get("y")).close();
      elsewhere(() -> step.apply(Map.of())).get("y").close();
    }
    return python.get("resident_mb()", Number.class).longValue() - before;
  }

  private static String scoreInANewInterpreter() throws Exception {
    try (Python another = start()) {
      String made = read(another.invoke("score", session));
      return made + another.get("mix_with_jpype(java_session)", String.class);
    }
  }

  private static Python start() {
    Python started = Python.open();
    started.exec("import guest; from guest import *");
    started.set("java_session", session);
    return started;
  }

  private static Function<Map<String, OnnxTensor>, Map<String, OnnxTensor>> function(
      String expression) {
    return python.get("java.as_java_function(" + expression + ")", Function.class);
  }

  private static String call(
      Function<Map<String, OnnxTensor>, Map<String, OnnxTensor>> step, float x) throws Exception {
    try (OnnxTensor tensor = input(x)) {
      return read(step.apply(Map.of("x", tensor)).get("y"));
    }
  }

  private static OnnxTensor input(float x) throws OrtException {
    return OnnxTensor.createTensor(ENVIRONMENT, new float[][] {{x, 2, 3, 4}});
  }

  private static Map<String, OnnxTensor> feed(float x) throws OrtException {
    return Map.of("x", input(x));
  }

  /** Reads and closes a tensor on a new thread. */
  private static String read(Object value) throws Exception {
    var reading = new FutureTask<>(() -> {
      try (OnnxTensor tensor = (OnnxTensor) value) {
        return Arrays.deepToString((float[][]) tensor.getValue());
      }
    });
    new Thread(reading).start();
    return reading.get();
  }

  private static <T> T elsewhere(Callable<T> work) throws Exception {
    return POOL.submit(work).get();
  }

  private static boolean soon(Callable<Boolean> condition) throws Exception {
    for (int i = 0; i < 50 && !condition.call(); i++) {
      System.gc();
      Thread.sleep(50);
    }
    return condition.call();
  }

  private static String thrownBy(Callable<?> work) {
    try {
      return "returned " + work.call();
    } catch (Exception thrown) {
      StackTraceElement top = thrown.getStackTrace()[0];
      return thrown + " | " + top.getMethodName() + " | " + thrown.getCause();
    }
  }

  private static void check(String name, Callable<?> work) {
    try {
      System.out.println(name + ": " + work.call());
    } catch (Exception thrown) {
      thrown.printStackTrace();
      System.out.println(name + ": threw " + thrown);
    }
  }
}
