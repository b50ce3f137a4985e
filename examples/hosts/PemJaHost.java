import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import pemja.core.PythonInterpreter;
import pemja.core.PythonInterpreterConfig;

/** A service that lends its model to Python, through PemJa. Argument: MODEL. */
public class PemJaHost {
  @SuppressWarnings("unchecked")
  public static void main(String[] args) throws Exception {
    var config = PythonInterpreterConfig.newBuilder().setPythonExec("python").build();
    try (OrtSession session = OrtEnvironment.getEnvironment().createSession(args[0]);
        PythonInterpreter python = new PythonInterpreter(config)) {
      python.exec("import scoring");
      var step =
          (Function<Map<String, OnnxTensor>, Map<String, OnnxTensor>>)
              python.invoke("scoring.make_step", session);
      try (OnnxTensor y = (OnnxTensor) python.invoke("scoring.score", session);
          OnnxTensor z =
              CompletableFuture.supplyAsync(() -> step.apply(Map.of("x", y))).get().get("y")) {
        System.out.println("Python scored " + Arrays.deepToString((float[][]) y.getValue()));
        System.out.println("Its step gave " + Arrays.deepToString((float[][]) z.getValue()));
      }
    }
  }
}
