import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;

/** Lends a session to a script, and then serves until told to stop. Arguments: MODEL SCRIPT. */
public class Service {
  public static void main(String[] args) throws Exception {
    Runtime.getRuntime().addShutdownHook(new Thread(Service::shutDownSlowly));
    OrtSession session = OrtEnvironment.getEnvironment().createSession(args[0]);
    try (Python idle = Boolean.getBoolean("second") ? Python.open() : null;
        Python python = Python.open()) {
      python.set("java_session", session);
      String script = Files.readString(Path.of(args[1]));
      if (Boolean.getBoolean("elsewhere")) { // PemJa lets any thread use an interpreter
        CompletableFuture.runAsync(() -> python.exec(script)).get();
      } else {
        python.exec(script);
      }
    }
    System.out.println("Java still has its session, with inputs " + session.getInputNames());
    System.in.read();
  }

  private static void shutDownSlowly() {
    try {
      Thread.sleep(300);
      System.out.println("The shutdown hook finished");
    } catch (InterruptedException interrupted) {
      System.out.println("The shutdown hook was interrupted");
    }
  }
}
