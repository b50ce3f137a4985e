import java.awt.Color;
import java.awt.Graphics2D;
import java.awt.RenderingHints;
import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import javax.imageio.ImageIO;

/** Turns pictures into tensors as applications do. Each line of the given file is one recipe. */
public final class Preprocess {
  private final Map<String, String> recipe = new HashMap<>();

  private Preprocess(String line) {
    for (String setting : line.split("\t")) {
      String[] parts = setting.split("=", 2);
      recipe.put(parts[0], parts[1]);
    }
  }

  public static void main(String[] args) throws IOException {
    ImageIO.setUseCache(false);
    for (String line : Files.readAllLines(Path.of(args[0]))) {
      new Preprocess(line).run();
    }
  }

  private void run() throws IOException {
    BufferedImage image = fitted(ImageIO.read(new File(recipe.get("source"))));
    int width = image.getWidth(), height = image.getHeight(), depth = is("grey", "") ? 3 : 1;
    if (is("grey", "raster") || is("grey", "getRGB")) {
      BufferedImage grey = new BufferedImage(width, height, BufferedImage.TYPE_BYTE_GRAY);
      grey.createGraphics().drawImage(image, 0, 0, null);
      image = grey;
    }
    double[] mean = numbers("mean"), std = numbers("std");
    ByteBuffer tensor = ByteBuffer.allocate(4 * depth * height * width);
    for (int c = 0; c < depth; c++) {
      for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
          int level = is("signed", "True") ? (byte) level(image, x, y, c) : level(image, x, y, c);
          int index =
              switch (recipe.get("order")) {
                case "HWC" -> (y * width + x) * depth + c;
                case "CWH" -> (c * width + x) * height + y;
                default -> (c * height + y) * width + x;
              };
          tensor.putFloat(4 * index, (float) ((level - mean[c]) / std[c]));
        }
      }
    }
    Files.write(Path.of(recipe.get("target")), tensor.array());
  }

  private BufferedImage fitted(BufferedImage source) {
    int width = (int) numbers("width")[0], height = (int) numbers("height")[0];
    BufferedImage image = new BufferedImage(width, height, BufferedImage.TYPE_INT_RGB);
    Graphics2D graphics = image.createGraphics();
    int pad = (int) numbers("pad")[0];
    graphics.setColor(new Color(pad, pad, pad));
    graphics.fillRect(0, 0, width, height);
    graphics.setRenderingHint(
        RenderingHints.KEY_INTERPOLATION,
        switch (recipe.get("filter")) {
          case "bilinear" -> RenderingHints.VALUE_INTERPOLATION_BILINEAR;
          case "bicubic" -> RenderingHints.VALUE_INTERPOLATION_BICUBIC;
          default -> RenderingHints.VALUE_INTERPOLATION_NEAREST_NEIGHBOR;
        });
    int w = width, h = height;
    if (!is("fit", "stretch")) {
      double across = (double) width / source.getWidth(), down = (double) height / source.getHeight();
      double scale = is("fit", "letterbox") ? Math.min(across, down) : Math.max(across, down);
      scale *= is("fit", "margin") ? 256.0 / 224 : 1;
      w = (int) Math.rint(source.getWidth() * scale);
      h = (int) Math.rint(source.getHeight() * scale);
    }
    graphics.drawImage(source, (width - w) / 2, (height - h) / 2, w, h, null);
    return image;
  }

  private int level(BufferedImage image, int x, int y, int channel) {
    if (is("grey", "raster")) {
      return image.getRaster().getSample(x, y, 0);
    }
    int rgb = image.getRGB(x, y), r = rgb >> 16 & 255, g = rgb >> 8 & 255, b = rgb & 255;
    return switch (recipe.get("grey")) {
      case "average" -> (r + g + b) / 3;
      case "bt709" -> (int) Math.round(0.2126 * r + 0.7152 * g + 0.0722 * b);
      default -> rgb >> 8 * (is("bgr", "True") ? channel : 2 - channel) & 255;
    };
  }

  private boolean is(String key, String value) {
    return recipe.get(key).equals(value);
  }

  private double[] numbers(String key) {
    return Arrays.stream(recipe.get(key).split(",")).mapToDouble(Double::parseDouble).toArray();
  }
}
