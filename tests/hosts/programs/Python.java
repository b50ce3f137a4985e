import jep.SharedInterpreter;
import jep.SubInterpreter;
import pemja.core.PythonInterpreter;
import pemja.core.PythonInterpreterConfig;
import pemja.core.PythonInterpreterConfig.ExecType;

/** An interpreter of the bridge that the property "bridge" names. */
interface Python extends AutoCloseable {
  void exec(String code);

  void set(String name, Object value);

  <T> T get(String expression, Class<T> type);

  /** Calls a function of guest.py. */
  Object invoke(String function, Object... arguments);

  @Override
  void close();

  static Python open() {
    boolean sub = Boolean.getBoolean("subinterpreter");
    return System.getProperty("bridge").equals("jep") ? new Jep(sub) : new PemJa(sub);
  }

  final class Jep implements Python {
    private final jep.Interpreter python;

    Jep(boolean sub) {
      python = sub ? new SubInterpreter() : new SharedInterpreter();
    }

    public void exec(String code) {
      python.exec(code);
    }

    public void set(String name, Object value) {
      python.set(name, value);
    }

    public <T> T get(String expression, Class<T> type) {
      return python.getValue(expression, type);
    }

    public Object invoke(String function, Object... arguments) {
      return python.invoke("guest." + function, arguments);
    }

    public void close() {
      python.close();
    }
  }

  final class PemJa implements Python {
    private final PythonInterpreter python;

    PemJa(boolean sub) {
      python =
          new PythonInterpreter(
              PythonInterpreterConfig.newBuilder()
                  .setPythonExec(System.getProperty("python"))
                  .setExcType(sub ? ExecType.SUB_INTERPRETER : ExecType.MULTI_THREAD)
                  .build());
    }

    public void exec(String code) {
      python.exec(code);
    }

    public void set(String name, Object value) {
      python.set(name, value);
    }

    public <T> T get(String expression, Class<T> type) {
      python.exec("value = " + expression);
      try {
        return python.get("value", type);
      } finally {
        python.exec("del value");
      }
    }

    public Object invoke(String function, Object... arguments) {
      return python.invoke("guest." + function, arguments);
    }

    public void close() {
      python.close();
    }
  }
}
