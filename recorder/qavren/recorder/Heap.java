package qavren.recorder;

import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;

/**
 * Whether the application's heap can spare the room to read a value. Java gives strings and the
 * items of a sequence only all at once, and an OutOfMemoryError may end the JVM even if caught.
 */
final class Heap {
  /** Held while such a value is in the heap, so that there is one at a time. */
  static final Object TURN = new Object();

  private static final int SHARE_OF_FREE = 4;
  private static final Map<Object, Long> TEXT_BYTES =
      Collections.synchronizedMap(new WeakHashMap<>());

  private Heap() {}

  static void require(long bytes) throws Limit.Reached {
    Runtime runtime = Runtime.getRuntime();
    long free = runtime.maxMemory() - runtime.totalMemory() + runtime.freeMemory();
    if (bytes > free / SHARE_OF_FREE) {
      throw new Limit.Reached(Limit.HEAP);
    }
  }

  /** A tensor does not tell how long its strings are, so that is noted when it is made. */
  static void noteText(Object tensor, Object data) {
    Class<?> element = data.getClass();
    while (element.isArray()) {
      element = element.getComponentType();
    }
    if (element == String.class) {
      TEXT_BYTES.put(tensor, 2 * characters(data));
    }
  }

  /** The heap that a tensor's characters take, or 0 if that is not known. */
  static long textBytes(Object tensor) {
    return TEXT_BYTES.getOrDefault(tensor, 0L);
  }

  private static long characters(Object nested) {
    if (nested instanceof String) {
      return ((String) nested).length();
    }
    long count = 0;
    for (Object item : (Object[]) nested) {
      count += characters(item);
    }
    return count;
  }
}
