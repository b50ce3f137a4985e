import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import java.util.Map;

/** Runs each argument after the model as one batch, written as "1,2;3,4". */
public class Feeder {
  public static void main(String[] args) throws Exception {
    OrtEnvironment environment = OrtEnvironment.getEnvironment();
    try (OrtSession session = environment.createSession(args[0])) {
      for (int run = 1; run < args.length; run++) {
        try (OnnxTensor x = OnnxTensor.createTensor(environment, batch(args[run]))) {
          session.run(Map.of("x", x)).close();
        }
      }
    }
  }

  private static float[][] batch(String text) {
    String[] rows = text.split(";");
    float[][] batch = new float[rows.length][];
    for (int row = 0; row < rows.length; row++) {
      String[] cells = rows[row].split(",");
      batch[row] = new float[cells.length];
      for (int cell = 0; cell < cells.length; cell++) {
        batch[row][cell] = Float.parseFloat(cells[cell]);
      }
    }
    return batch;
  }
}
