import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import java.awt.image.BufferedImage;
import java.awt.image.DataBufferByte;
import java.io.File;
import java.nio.FloatBuffer;
import java.util.Map;
import javax.imageio.ImageIO;

/** Names the main colour of images, wrongly: its preprocessing has a planted mistake. */
public class ImageApp {
  private static final String[] COLOURS = {"red", "green", "blue"};

  public static void main(String[] args) throws Exception {
    OrtEnvironment environment = OrtEnvironment.getEnvironment();
    try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
      options.setIntraOpNumThreads(1);
      options.setSymbolicDimensionValue("batch", 1);
      try (OrtSession session = environment.createSession(args[0], options)) {
        for (int i = 1; i < args.length; i++) {
          try (OnnxTensor pixels = preprocess(environment, ImageIO.read(new File(args[i])));
              OrtSession.Result result = session.run(Map.of("pixels", pixels))) {
            long colour = ((long[]) result.get("colour").get().getValue())[0];
            System.out.println(args[i] + " is mostly " + COLOURS[(int) colour]);
          }
        }
      }
    }
  }

  private static OnnxTensor preprocess(OrtEnvironment environment, BufferedImage image)
      throws Exception {
    byte[] bytes = ((DataBufferByte) image.getRaster().getDataBuffer()).getData();
    int area = image.getWidth() * image.getHeight();
    FloatBuffer planes = FloatBuffer.allocate(3 * area);
    for (int pixel = 0; pixel < area; pixel++) {
      for (int channel = 0; channel < 3; channel++) {
        planes.put(channel * area + pixel, (bytes[3 * pixel + channel] & 0xFF) / 255f);
      }
    }
    long[] shape = {1, 3, image.getHeight(), image.getWidth()};
    return OnnxTensor.createTensor(environment, planes, shape);
  }
}
