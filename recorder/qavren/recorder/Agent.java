package qavren.recorder;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.net.URL;
import java.net.URLClassLoader;

/** The entry point for {@code -javaagent}. Nothing that goes wrong here reaches the application. */
public final class Agent {
  private static final String WEAVER = "qavren.recorder.Weaver";

  private Agent() {}

  public static void premain(String arguments, Instrumentation instrumentation) {
    try {
      Settings settings = new Settings(arguments);
      if (Hooks.install(settings)) {
        Class<?> weaver = new WeaverLoader(settings.asm.toUri().toURL()).loadClass(WEAVER);
        instrumentation.addTransformer(
            (ClassFileTransformer) weaver.getConstructor().newInstance());
      }
    } catch (Throwable problem) {
      Hooks.complain(problem);
    }
  }

  /** Holds the weaver and our copy of ASM, where no application's own copy can meet them. */
  private static final class WeaverLoader extends URLClassLoader {
    WeaverLoader(URL asm) {
      super(new URL[] {asm}, null);
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve)
        throws ClassNotFoundException {
      if (!name.startsWith(WEAVER)) {
        boolean ours = name.startsWith("qavren.recorder.");
        return ours ? Class.forName(name) : super.loadClass(name, resolve);
      }
      Class<?> loaded = findLoadedClass(name);
      if (loaded != null) {
        return loaded;
      }
      try (InputStream in = getSystemResourceAsStream(name.replace('.', '/') + ".class")) {
        ByteArrayOutputStream code = new ByteArrayOutputStream();
        for (int next = in.read(); next >= 0; next = in.read()) {
          code.write(next);
        }
        return defineClass(name, code.toByteArray(), 0, code.size());
      } catch (IOException problem) {
        throw new ClassNotFoundException(name, problem);
      }
    }
  }
}
