import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.Arrays;

/** Runs a program in a class loader of its own, as Flink does. Arguments: CLASSPATH MAIN ARG... */
public class Plugin {
  public static void main(String[] args) throws Exception {
    String[] entries = args[0].split(File.pathSeparator);
    URL[] urls = new URL[entries.length];
    for (int i = 0; i < urls.length; i++) {
      urls[i] = new File(entries[i]).toURI().toURL();
    }
    ClassLoader loader = new URLClassLoader(urls);
    Thread.currentThread().setContextClassLoader(loader);
    Object arguments = Arrays.copyOfRange(args, 2, args.length);
    loader.loadClass(args[1]).getMethod("main", String[].class).invoke(null, arguments);
  }
}
