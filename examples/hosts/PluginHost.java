import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** An application that keeps ONNX Runtime in a class loader of its own, as plug-in systems do. */
public class PluginHost {
  /** Returns an ai.onnxruntime.OrtSession. */
  public static Object open(String ortJar, String model) throws Exception {
    ClassLoader plugin = new URLClassLoader(new URL[] {Path.of(ortJar).toUri().toURL()});
    Class<?> environments = plugin.loadClass("ai.onnxruntime.OrtEnvironment");
    Object environment = environments.getMethod("getEnvironment").invoke(null);
    return environments.getMethod("createSession", String.class).invoke(environment, model);
  }

  /** Calls a step of a pipeline on one of Java's own threads. */
  public static Map<String, ?> call(
      Function<Map<String, ?>, Map<String, ?>> step, Map<String, ?> tensors) {
    return CompletableFuture.supplyAsync(() -> step.apply(tensors)).join();
  }
}
