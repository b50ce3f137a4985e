package qavren.recorder;

import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;

/** Copies a session's model and its external data into the recording. */
final class ModelFiles {
  // How protobuf writes the key of an external tensor's file, up to the length of its value.
  private static final byte[] LOCATION = "\n\blocation\u0012".getBytes(StandardCharsets.US_ASCII);
  private static final long MAPPING = Integer.MAX_VALUE;
  private static final Map<String, Path> COPIES = new ConcurrentHashMap<>();

  private final Map<String, ByteBuffer[]> contents = new LinkedHashMap<>();
  private final Map<String, String> digests = new LinkedHashMap<>();
  private final String name;

  /** {@code model} is a path, an array or a buffer, as the application gave it. */
  ModelFiles(Object model) throws IOException, NoSuchAlgorithmException {
    Path path = model instanceof String ? Paths.get((String) model).toAbsolutePath() : null;
    name = path == null ? "" : path.getFileName().toString();
    if (path != null && !(Files.isRegularFile(path) && Files.isReadable(path))) {
      return; // which is why the load failed
    }
    ByteBuffer[] content = path != null ? map(path) : new ByteBuffer[] {buffer(model)};
    add(name.endsWith(".ort") ? "model.ort" : "model.onnx", content);
    for (String location : path == null ? new TreeSet<String>() : externalLocations(content[0])) {
      Path file = path.resolveSibling(location);
      if (Files.isRegularFile(file) && !contents.containsKey(location)) {
        add(location, map(file));
      }
    }
  }

  /** Returns the manifest's entry. A model that is over the budget is recorded by its hash. */
  Map<String, Object> copyTo(Path folder, Budget budget) throws IOException {
    long size = 0;
    for (Map.Entry<String, ByteBuffer[]> file : contents.entrySet()) {
      for (ByteBuffer part : file.getValue()) {
        size += COPIES.containsKey(digests.get(file.getKey())) ? 0 : part.remaining();
      }
    }
    boolean fits = budget.spend(size);
    for (String relative : fits ? contents.keySet() : new TreeSet<String>()) {
      Path target = folder.resolve(relative);
      Disk.folders(target.getParent());
      if (!link(target, COPIES.get(digests.get(relative)))) {
        Disk.write(target, contents.get(relative));
      }
    }
    String digest = digests.isEmpty() ? "" : digests.values().iterator().next();
    return Json.object("name", name, "sha256", digest, "files", fits ? digests : Json.object());
  }

  /** Lets later sessions of the same model link to the files in {@code folder}. */
  void offerForLinking(Path folder) {
    digests.forEach(
        (relative, digest) -> {
          if (Files.exists(folder.resolve(relative)) && contents.size() == 1) {
            COPIES.put(digest, folder.resolve(relative)); // ORT refuses linked external data
          }
        });
  }

  private void add(String relative, ByteBuffer[] content) throws NoSuchAlgorithmException {
    MessageDigest digest = MessageDigest.getInstance("SHA-256");
    for (ByteBuffer part : content) {
      digest.update(part.duplicate());
    }
    contents.put(relative, content);
    digests.put(relative, String.format("%064x", new BigInteger(1, digest.digest())));
  }

  private static boolean link(Path target, Path earlier) {
    try {
      return earlier != null && Files.createLink(target, earlier) != null;
    } catch (IOException | UnsupportedOperationException noLinksHere) {
      return false;
    }
  }

  private static ByteBuffer buffer(Object model) {
    return model instanceof byte[] ? ByteBuffer.wrap((byte[]) model) : ((ByteBuffer) model).slice();
  }

  private static ByteBuffer[] map(Path path) throws IOException {
    try (FileChannel file = FileChannel.open(path)) {
      List<ByteBuffer> parts = new ArrayList<>();
      for (long start = 0; start == 0 || start < file.size(); start += MAPPING) {
        long size = Math.min(MAPPING, file.size() - start);
        parts.add(file.map(FileChannel.MapMode.READ_ONLY, start, size));
      }
      return parts.toArray(new ByteBuffer[0]);
    }
  }

  /** Found by their key, which spares parsing the model. Only names inside its folder count. */
  private static Set<String> externalLocations(ByteBuffer model) {
    Set<String> locations = new TreeSet<>();
    for (int at = 0, matched = 0; at < model.limit() - 2; at++) {
      byte next = model.get(at);
      matched = next == LOCATION[matched] ? matched + 1 : next == LOCATION[0] ? 1 : 0;
      if (matched == LOCATION.length) {
        matched = 0;
        String location = lengthPrefixed(model, at + 1);
        if (!location.matches("(?s)|[/\\\\].*|.*(\\.\\.[/\\\\]|:|\\p{Cntrl}).*")) {
          locations.add(location);
        }
      }
    }
    return locations;
  }

  private static String lengthPrefixed(ByteBuffer model, int at) {
    boolean twoBytes = model.get(at) < 0;
    int length = (model.get(at) & 0x7F) + (twoBytes ? (model.get(at + 1) & 0x7F) << 7 : 0);
    int start = at + (twoBytes ? 2 : 1);
    byte[] text = new byte[Math.min(length, model.limit() - start)];
    for (int i = 0; i < text.length; i++) {
      text[i] = model.get(start + i);
    }
    return new String(text, StandardCharsets.UTF_8);
  }
}
