import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.Arrays;

/** Runs Subject in a class loader that has no parent. Arguments: CLASSES ORT_JAR ARGUMENTS... */
public class Isolated {
  public static void main(String[] args) throws Exception {
    URL[] path = {Path.of(args[0]).toUri().toURL(), Path.of(args[1]).toUri().toURL()};
    Object rest = Arrays.copyOfRange(args, 2, args.length);
    new URLClassLoader(path, null)
        .loadClass("Subject")
        .getMethod("main", String[].class)
        .invoke(null, rest);
  }
}
