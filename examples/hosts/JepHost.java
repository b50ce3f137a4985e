import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import jep.SharedInterpreter;

/** A Java service that owns a model, and lets embedded Python use it. Arguments: MODEL SCRIPT. */
public class JepHost {
  public static void main(String[] args) throws Exception {
    Runtime.getRuntime().addShutdownHook(new Thread(JepHost::shutDownSlowly));
    OrtSession session = OrtEnvironment.getEnvironment().createSession(args[0]);
    try (SharedInterpreter python = new SharedInterpreter()) {
      python.set("java_session", session);
      python.runScript(args[1]);
    }
    System.out.println("Java still has its session, with inputs " + session.getInputNames());
    System.in.read(); // serve until told to stop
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
