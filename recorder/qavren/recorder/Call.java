package qavren.recorder;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** One call on an options object, with its arguments as they were at the time. */
final class Call {
  private final String method;
  private final List<Object> arguments = new ArrayList<>();

  Call(String method, Object[] given) throws ReflectiveOperationException {
    this.method = method;
    for (Object argument : given) {
      boolean providerOptions =
          argument != null && argument.getClass().getName().endsWith("ProviderOptions");
      arguments.add(
          providerOptions
              ? parse((String) Ort.call(argument, "getOptionsString"))
              : map(argument, Call::snapshot));
    }
  }

  /** {@code tensors} gives what stands in the manifest for each tensor among the arguments. */
  static List<Object> describe(List<Call> calls, UnaryOperator<Object> tensors) {
    List<Object> described = new ArrayList<>();
    for (Call call : calls) {
      described.add(call.describe(tensors));
    }
    return described;
  }

  private Map<String, Object> describe(UnaryOperator<Object> tensors) {
    List<Object> described = new ArrayList<>();
    for (Object argument : arguments) {
      described.add(map(argument, each -> Ort.is(each, "OnnxTensor") ? tensors.apply(each) : each));
    }
    return Json.object("method", method, "arguments", described);
  }

  private static Object snapshot(Object value) {
    boolean plain = value instanceof Number || value instanceof Boolean || value instanceof String;
    if (plain || value == null || Ort.is(value, "OnnxTensor")) {
      return value;
    }
    return value instanceof Enum ? ((Enum<?>) value).name() : value.toString();
  }

  private static Object map(Object value, UnaryOperator<Object> change) {
    if (!(value instanceof Map)) {
      return change.apply(value);
    }
    Map<Object, Object> changed = new LinkedHashMap<>();
    ((Map<?, ?>) value).forEach((key, item) -> changed.put(key, change.apply(item)));
    return changed;
  }

  private static Map<String, String> parse(String options) {
    Map<String, String> parsed = new LinkedHashMap<>();
    for (String pair : options.split(";")) {
      String[] parts = pair.split("=", 2);
      if (parts.length == 2) {
        parsed.put(parts[0], parts[1]);
      }
    }
    return parsed;
  }
}
