import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.TensorInfo;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/**
 * A Java program as tutorials write it, with nested arrays. Arguments: MODEL THREADS. For each line
 * "ROWS COLUMNS,COLUMNS,... REPEATS" it runs each of those shapes that often, and prints a line.
 */
public class PlainJava {
  public static void main(String[] args) throws Exception {
    OrtEnvironment environment = OrtEnvironment.getEnvironment();
    OrtSession.SessionOptions options = new OrtSession.SessionOptions();
    options.setIntraOpNumThreads(Integer.parseInt(args[1]));
    OrtSession session = environment.createSession(args[0], options);
    TensorInfo first = (TensorInfo) session.getInputInfo().values().iterator().next().getInfo();
    BufferedReader orders = new BufferedReader(new InputStreamReader(System.in));
    Map<String, Object> arrays = new HashMap<>();
    for (String order = orders.readLine(); order != null; order = orders.readLine()) {
      String[] fields = order.split(" ");
      for (String columns : fields[1].split(",")) {
        Object data =
            arrays.computeIfAbsent(columns, key -> filled(first.type, fields[0], columns));
        for (int repeat = Integer.parseInt(fields[2]); repeat > 0; repeat--) {
          run(environment, session, data);
        }
      }
      System.out.println();
    }
  }

  private static Object filled(OnnxJavaType type, String rows, String columns) {
    int height = Integer.parseInt(rows), width = Integer.parseInt(columns);
    if (type == OnnxJavaType.FLOAT) {
      return new float[height][width];
    }
    long[][] tokens = new long[height][width];
    Arrays.stream(tokens).forEach(row -> Arrays.fill(row, 1));
    return tokens;
  }

  private static void run(OrtEnvironment environment, OrtSession session, Object data)
      throws Exception {
    Map<String, OnnxTensor> inputs = new HashMap<>();
    for (String name : session.getInputNames()) {
      inputs.put(name, OnnxTensor.createTensor(environment, data));
    }
    try (OrtSession.Result result = session.run(inputs)) {
      result.get(0).getValue();
    }
    inputs.values().forEach(OnnxTensor::close);
  }
}
