import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OnnxValue;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.OrtSession.SessionOptions;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** An application to record. Arguments: SCENARIO MODEL [RUNS]. */
public class Subject {
  private static final OrtEnvironment ENVIRONMENT = OrtEnvironment.getEnvironment();

  public static void main(String[] args) throws Exception {
    switch (args[0]) {
      case "values" -> values(args[1]);
      case "options" -> options(args[1]);
      default -> repeat(args[0], ENVIRONMENT.createSession(args[1]), Integer.parseInt(args[2]));
    }
  }

  private static OnnxTensor row(float first) throws Exception {
    return OnnxTensor.createTensor(ENVIRONMENT, new float[][] {{first, 2, 3, 4}});
  }

  private static void repeat(String scenario, OrtSession session, int runs) {
    IntStream numbers = IntStream.range(0, runs);
    (scenario.equals("threads") ? numbers.parallel() : numbers)
        .forEach(
            number -> {
              Thread.currentThread().interrupt(); // must survive, and must not stop the recorder
              try (OnnxTensor x = row(number);
                  OrtSession.Result result = session.run(Map.of("x", x))) {
                float y = ((float[][]) result.get(0).getValue())[0][0];
                System.out.println(y + " " + Thread.interrupted());
              } catch (Exception problem) {
                throw new IllegalStateException(problem);
              }
            });
    System.exit(7);
  }

  private static void values(String model) throws Exception {
    OrtSession session = ENVIRONMENT.createSession(Files.readAllBytes(Path.of(model)));
    OnnxTensor text = OnnxTensor.createTensor(ENVIRONMENT, new String[][] {{"é\"\n", "😀"}});
    Map<String, OnnxTensor> inputs = Map.of("text", text, "x", row(200));
    try (OrtSession.Result result = session.run(inputs)) {
      for (Map.Entry<String, OnnxValue> output : result) {
        System.out.println(Arrays.deepToString(new Object[] {output.getValue().getValue()}));
      }
    }
    session.run(inputs, Set.of("bytes")).close();
  }

  private static void options(String model) throws Exception {
    SessionOptions options = new SessionOptions();
    options.setOptimizationLevel(SessionOptions.OptLevel.NO_OPT);
    options.setOptimizationLevel(SessionOptions.OptLevel.BASIC_OPT);
    options.setExecutionMode(SessionOptions.ExecutionMode.PARALLEL);
    options.setIntraOpNumThreads(2);
    options.setMemoryPatternOptimization(false);
    options.setSymbolicDimensionValue("batch", 1);
    options.addConfigEntry("note", "\"\"\"\nraise SystemExit(9) # é");
    options.setOptimizedModelFilePath(model + ".optimised");
    options.addInitializer("w", OnnxTensor.createTensor(ENVIRONMENT, new float[] {5, 5, 5, 5}));
    options.addCPU(true);
    OrtSession session = ENVIRONMENT.createSession(model, options);
    options.setIntraOpNumThreads(3); // too late to count
    OrtSession.RunOptions run = new OrtSession.RunOptions();
    run.addRunConfigEntry("disable_synchronize_execution_providers", "0");
    session.run(Map.of("x", row(1)), run).close();
  }
}
