import ai.onnxruntime.*;
import java.nio.file.*;
import java.text.Normalizer;
import java.util.*;

/** Pipelines around a model that gives a vector for each character. */
public class App {
  private final OrtEnvironment env = OrtEnvironment.getEnvironment();
  private final OrtSession session = env.createSession("model.onnx");

  public App() throws OrtException {
    tokens("a warm-up");
  }

  private float[][] tokens(String text) throws OrtException {
    long[][] ids = {text.chars().asLongStream().toArray()};
    long[][] mask = {text.chars().mapToLong(each -> 1).toArray()};
    try (var x = OnnxTensor.createTensor(env, ids);
        var m = OnnxTensor.createTensor(env, mask);
        var result = session.run(Map.of("input_ids", x, "attention_mask", m))) {
      return ((float[][][]) result.get(0).getValue())[0];
    }
  }

  public float[] embed(String text) throws OrtException {
    if (text.equals("boom")) throw new IllegalStateException("no such text");
    float[][] tokens = tokens(text);
    float[] mean = new float[4];
    for (float[] token : tokens) for (int i = 0; i < 4; i++) mean[i] += token[i] / tokens.length;
    return mean;
  }

  public float[] embed(Path file) throws Exception {
    return embed(Files.readString(file));
  }

  public float[] turkish(String text) throws OrtException {
    return embed(Normalizer.normalize(text, Normalizer.Form.NFC).toLowerCase(new Locale("tr")));
  }

  record Verdict(String topLabel, double oddScore) {}

  public static Verdict classify(float[] row) throws OrtException {
    var env = OrtEnvironment.getEnvironment();
    try (var session = env.createSession("doubler.onnx");
        var x = OnnxTensor.createTensor(env, new float[][] {row});
        var result = session.run(Map.of("x", x))) {
      float[] y = ((float[][]) result.get(0).getValue())[0];
      return new Verdict(y[0] > 0 ? "yes" : "no", 3 * y[1] + y[2]);
    }
  }

  /** For conversions alone. */
  public static class Echo {
    public enum Colour { RED }

    public static class Bean {
      private final float topScore = 0.25f;
      private final Colour colour = Colour.RED;
      private final List<Integer> boxIds = List.of(1, 2);

      public float getTopScore() { return topScore; }
      public Colour getColour() { return colour; }
      public List<Integer> getBoxIds() { return boxIds; }
      public int getCount() { return boxIds.size(); }
    }

    public record Query(String userName, long[] itemIds) {}

    public static String kind(int value) { return "int"; }
    public static String kind(long value) { return "long"; }
    public static String kind(float value) { return "float"; }
    public static String kind(byte[] value) { return "bytes " + value[0]; }
    public static String kind(java.io.File value) { return "file"; }
    public static String kind(float[][] value) { return "matrix " + value[1][0]; }
    public static String kind(List<String> value) { return "list " + value.get(0); }
    public static String kind(Map<String, Float> value) { return "map " + (value.get("a") + 1); }
    public static String kind(Query value) { return value.userName() + value.itemIds()[0]; }
    public static Object same(Object value) { return value; }
    public static Object bean(String ignored) { return Optional.of(Map.of(7, new Bean())); }
    public static int tied(CharSequence value) { return 0; }
    public static int tied(Comparable<String> value) { return 1; }
    public static int two(int first, int second) { return 0; }
  }
}
