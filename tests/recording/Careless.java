import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;

/** Applications with a fault, and healthy ones that look alike. Arguments: SCENARIO MODEL. */
public class Careless {
  private static final OrtEnvironment ENVIRONMENT = OrtEnvironment.getEnvironment();

  public static void main(String[] args) throws Exception {
    String model = args[1];
    switch (args[0]) {
      case "runs throw" -> runsThrow(model);
      case "loads throw" -> loadsThrow(model);
      case "leaks" -> leaks(model, false);
      case "leaks and is killed" -> leaks(model, true);
      case "shares a buffer" -> sharesABuffer(model);
      case "shares a weight" -> sharesAWeight(model);
      case "many rows" -> manyRows(model);
      case "long strings" -> longStrings(model);
      default -> throw new IllegalArgumentException(args[0]);
    }
  }

  private static OnnxTensor row(float first) throws OrtException {
    return OnnxTensor.createTensor(ENVIRONMENT, new float[][] {{first, 2, 3, 4}});
  }

  private static void attempt(Callable<?> work) {
    try {
      work.call();
    } catch (Exception problem) {
      System.out.println(problem.toString().lines().findFirst().orElseThrow());
    }
  }

  private static void runOnce(OrtSession session, String name, Object data) {
    attempt(
        () -> {
          try (OnnxTensor tensor = OnnxTensor.createTensor(ENVIRONMENT, data);
              OrtSession.RunOptions options = new OrtSession.RunOptions()) {
            options.setRunTag("to " + name);
            session.run(Map.of(name, tensor), options).close();
          }
          return null;
        });
  }

  private static void runsThrow(String model) throws OrtException {
    OrtSession session = ENVIRONMENT.createSession(model);
    runOnce(session, "x", new float[1][4]);
    runOnce(session, "pixels", new float[1][4]);
    runOnce(session, "x", new double[1][4]);
    runOnce(session, "x", new float[1][5]);
    runOnce(session, "x", new float[1][6]);
    attempt(() -> session.run(Map.of("x", row(1)), Set.of("absent")));
  }

  private static void loadsThrow(String model) throws OrtException {
    attempt(() -> ENVIRONMENT.createSession(model + ".absent"));
    attempt(() -> ENVIRONMENT.createSession("no model".getBytes()));
    ENVIRONMENT.createSession(model);
  }

  /** The first session leaks, and the others are healthy. */
  private static void leaks(String model, boolean killed) throws OrtException {
    OrtSession leaking = ENVIRONMENT.createSession(model);
    OrtSession reusing = ENVIRONMENT.createSession(model);
    OrtSession closingValues = ENVIRONMENT.createSession(model);
    OrtSession closingLate = ENVIRONMENT.createSession(model);
    List<OnnxTensor> pool = new ArrayList<>();
    List<OrtSession.Result> held = new ArrayList<>();
    for (int i = 0; i < 20; i++) {
      pool.add(row(i));
    }
    for (int i = 0; i < 50; i++) {
      leaking.run(Map.of("x", row(i)));
      reusing.run(Map.of("x", pool.get(i % pool.size()))).close();
      try (OnnxTensor x = row(i)) {
        closingValues.run(Map.of("x", x)).get(0).close();
        held.add(closingLate.run(Map.of("x", x)));
      }
    }
    held.forEach(OrtSession.Result::close);
    if (killed) {
      Runtime.getRuntime().halt(0); // like kill -9, it runs no shutdown hook
    }
  }

  private static void sharesABuffer(String model) throws OrtException {
    FloatBuffer shared =
        ByteBuffer.allocateDirect(4 << 18).order(ByteOrder.nativeOrder()).asFloatBuffer();
    Thread other =
        new Thread(
            () -> {
              for (int i = 0; !Thread.interrupted(); i++) {
                shared.put(i % 1000, i);
              }
            });
    OrtSession session = ENVIRONMENT.createSession(model);
    try (OnnxTensor x = OnnxTensor.createTensor(ENVIRONMENT, shared, new long[] {1 << 16, 4})) {
      other.start();
      for (int i = 0; i < 20; i++) {
        session.run(Map.of("x", x)).close();
      }
    } finally {
      other.interrupt();
    }
  }

  private static void sharesAWeight(String model) throws OrtException {
    OrtSession.SessionOptions options = new OrtSession.SessionOptions();
    for (String name : List.of("w", "folded", "of another model")) {
      options.addInitializer(name, OnnxTensor.createTensor(ENVIRONMENT, new float[] {5, 5, 5, 5}));
    }
    runOnce(ENVIRONMENT.createSession(model, options), "x", new float[][] {{1, 2, 3, 4}});
  }

  private static void manyRows(String model) throws OrtException {
    FloatBuffer rows = FloatBuffer.allocate(800_000);
    OnnxTensor x = OnnxTensor.createTensor(ENVIRONMENT, rows, new long[] {200_000, 4});
    ENVIRONMENT.createSession(model).run(Map.of("x", x)).close();
  }

  private static void longStrings(String model) throws OrtException {
    String[] texts = new String[500];
    Arrays.fill(texts, "a".repeat(100_000));
    runOnce(ENVIRONMENT.createSession(model), "x", texts);
  }
}
