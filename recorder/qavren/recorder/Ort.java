package qavren.recorder;

import java.lang.reflect.Method;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** ORT's objects by reflection, since its classes may be in any class loader, of any version. */
final class Ort {
  private static final ClassValue<Map<String, Method>> METHODS =
      new ClassValue<Map<String, Method>>() {
        @Override
        protected Map<String, Method> computeValue(Class<?> type) {
          return new ConcurrentHashMap<>();
        }
      };

  private Ort() {}

  static boolean is(Object value, String className) {
    return value != null && value.getClass().getName().equals("ai.onnxruntime.".concat(className));
  }

  /** Calls a method that takes no arguments, even a private one. */
  static Object call(Object target, String name) throws ReflectiveOperationException {
    Map<String, Method> known = METHODS.get(target.getClass());
    Method method = known.get(name);
    if (method == null) {
      method = find(target.getClass(), name);
      method.setAccessible(true);
      known.put(name, method);
    }
    return method.invoke(target);
  }

  /** Reads a public field. */
  static Object field(Object target, String name) throws ReflectiveOperationException {
    return target.getClass().getField(name).get(target);
  }

  /** Jars before 1.17 do not tell. */
  static boolean isClosed(Object value) throws ReflectiveOperationException {
    try {
      return (Boolean) call(value, "isClosed");
    } catch (NoSuchMethodException oldJar) {
      return false;
    }
  }

  private static Method find(Class<?> type, String name) throws NoSuchMethodException {
    try {
      return type.getMethod(name);
    } catch (NoSuchMethodException notPublic) {
      return type.getDeclaredMethod(name);
    }
  }
}
