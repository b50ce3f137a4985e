package qavren.recorder;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.CRC32;

/** ORT's values as ONNX's TensorProto, SequenceProto and MapProto. */
final class Values {
  // Each at its number in TensorProto.DataType. Java numbers them otherwise.
  private static final List<String> TYPES =
      Arrays.asList(
          ("UNDEFINED FLOAT UINT8 INT8 UINT16 INT16 INT32 INT64 STRING BOOL FLOAT16 DOUBLE UINT32"
                  + " UINT64 COMPLEX64 COMPLEX128 BFLOAT16 FLOAT8E4M3FN FLOAT8E4M3FNUZ FLOAT8E5M2"
                  + " FLOAT8E5M2FNUZ")
              .split(" "));
  private static final int FLOAT = 1, INT64 = 7, STRING = 8, DOUBLE = 11;
  private static final int DIMS = 1, DATA_TYPE = 2, STRING_DATA = 6, TENSOR_NAME = 8, RAW_DATA = 9;
  private static final int NAME = 1, ELEM_TYPE = 2, TENSOR_VALUES = 3, MAP_VALUES = 6;
  private static final int KEY_TYPE = 2, KEYS = 3, STRING_KEYS = 4, VALUES = 5;
  private static final int OF_TENSORS = 1, OF_MAPS = 4;
  // The heap that Java takes for each, beyond its content.
  private static final int STRING_BYTES = 80, ITEM_BYTES = 256, ENTRY_BYTES = 256;

  private Values() {}

  /**
   * {@code textBytes} is the heap that the strings of the run's inputs take. For the strings of an
   * output, whose length nothing tells, that is the best guess.
   */
  static void write(ValueFile file, String name, Object value, long textBytes)
      throws ReflectiveOperationException, IOException, Limit.Reached {
    if (value == null || Ort.isClosed(value)) {
      throw new UnsupportedOperationException(name + " is null or closed");
    } else if (Ort.is(value, "OnnxSequence")) {
      writeSequence(file, name, value, textBytes);
    } else if (Ort.is(value, "OnnxTensor") && typeOf(name, value) == STRING) {
      file.append(header(name, value));
      writeStrings(file, value, textBytes);
    } else {
      file.append(whole(name, value, textBytes));
    }
  }

  /** Whether an input now differs from its file. Strings cannot: the engine has its own copy. */
  static boolean hasChanged(String name, Object tensor, long checksum)
      throws ReflectiveOperationException {
    if (Ort.isClosed(tensor) || typeOf(name, tensor) == STRING) {
      return false;
    }
    CRC32 now = new CRC32();
    for (ByteBuffer part : numbers(name, tensor).parts()) {
      now.update(part);
    }
    return now.getValue() != checksum;
  }

  private static void writeStrings(ValueFile file, Object tensor, long textBytes)
      throws ReflectiveOperationException, IOException, Limit.Reached {
    file.requireRoom(2 * elementsOf(tensor));
    synchronized (Heap.TURN) {
      for (String text : strings(tensor, textBytes)) {
        ByteBuffer content = ByteBuffer.wrap(text.getBytes(StandardCharsets.UTF_8));
        file.append(new Message().end(STRING_DATA, content));
      }
    }
  }

  private static void writeSequence(ValueFile file, String name, Object sequence, long textBytes)
      throws ReflectiveOperationException, IOException, Limit.Reached {
    Object info = Ort.call(sequence, "getInfo");
    boolean ofMaps = (Boolean) Ort.call(info, "isSequenceOfMaps");
    long length = (Integer) Ort.field(info, "length");
    file.append(new Message().text(NAME, name).number(ELEM_TYPE, ofMaps ? OF_MAPS : OF_TENSORS));
    if (length == 0) {
      return;
    }
    file.requireRoom(2 * length);
    synchronized (Heap.TURN) {
      Heap.require(length * ITEM_BYTES);
      List<?> items = (List<?>) Ort.call(sequence, "getValue");
      try {
        for (Object item : items) {
          Message inner = whole("", item, textBytes);
          file.append(new Message().end(ofMaps ? MAP_VALUES : TENSOR_VALUES, inner));
        }
      } finally {
        for (Object item : items) {
          Ort.call(item, "close"); // copies that were made for us
        }
      }
    }
  }

  /** The message may point into the value's own memory, so write it while the value is open. */
  private static Message whole(String name, Object value, long textBytes)
      throws ReflectiveOperationException, Limit.Reached {
    if (Ort.is(value, "OnnxMap")) {
      Heap.require((long) ENTRY_BYTES * (Integer) Ort.call(value, "size"));
      return map(name, (Map<?, ?>) Ort.call(value, "getValue"));
    }
    if (!Ort.is(value, "OnnxTensor")) {
      throw new UnsupportedOperationException(name + " is a " + value.getClass().getSimpleName());
    }
    if (typeOf(name, value) != STRING) {
      return numbers(name, value);
    }
    Message message = header(name, value);
    for (String text : strings(value, 2 * textBytes)) { // the message holds them a second time
      message.text(STRING_DATA, text);
    }
    return message;
  }

  private static Message numbers(String name, Object tensor) throws ReflectiveOperationException {
    long elements = elementsOf(tensor);
    if (elements == 0) {
      return header(name, tensor);
    }
    // The engine's own bytes, whatever byte order the application meant them to have.
    ByteBuffer content = (ByteBuffer) Ort.call(tensor, "getBuffer");
    if (content.remaining() < elements) {
      throw new UnsupportedOperationException(name + " is over 2 GiB");
    }
    return header(name, tensor).end(RAW_DATA, content);
  }

  private static List<String> strings(Object tensor, long textBytes)
      throws ReflectiveOperationException, Limit.Reached {
    List<String> flat = new ArrayList<>();
    if (elementsOf(tensor) > 0) {
      Heap.require(elementsOf(tensor) * STRING_BYTES + textBytes);
      flatten(Ort.call(tensor, "getValue"), flat);
    }
    return flat;
  }

  private static void flatten(Object nested, List<String> flat) {
    if (nested instanceof String) {
      flat.add((String) nested);
      return;
    }
    for (Object item : (Object[]) nested) {
      flatten(item, flat);
    }
  }

  private static Message header(String name, Object tensor) throws ReflectiveOperationException {
    Message message = new Message();
    for (long size : shapeOf(tensor)) {
      message.number(DIMS, size);
    }
    return message.number(DATA_TYPE, typeOf(name, tensor)).text(TENSOR_NAME, name);
  }

  private static int typeOf(String name, Object tensor) throws ReflectiveOperationException {
    String javaName = ((Enum<?>) Ort.field(Ort.call(tensor, "getInfo"), "onnxType")).name();
    int type = TYPES.indexOf(javaName.substring(javaName.lastIndexOf('_') + 1));
    if (type <= 0) {
      throw new UnsupportedOperationException(name + " has a type that Java cannot read");
    }
    return type;
  }

  private static long[] shapeOf(Object tensor) throws ReflectiveOperationException {
    return (long[]) Ort.call(Ort.call(tensor, "getInfo"), "getShape");
  }

  private static long elementsOf(Object tensor) throws ReflectiveOperationException {
    long elements = 1;
    for (long size : shapeOf(tensor)) {
      elements *= size;
    }
    return elements;
  }

  private static Message map(String name, Map<?, ?> map) {
    Message message = new Message().text(NAME, name);
    Message values = new Message().number(ELEM_TYPE, OF_TENSORS);
    int keyType = INT64;
    for (Map.Entry<?, ?> entry : new TreeMap<Object, Object>(map).entrySet()) {
      if (entry.getKey() instanceof String) {
        keyType = STRING;
        message.text(STRING_KEYS, (String) entry.getKey());
      } else {
        message.number(KEYS, (Long) entry.getKey());
      }
      values.copy(TENSOR_VALUES, scalar(entry.getValue()));
    }
    return message.number(KEY_TYPE, keyType).end(VALUES, values);
  }

  private static Message scalar(Object value) {
    Message message = new Message();
    if (value instanceof String) {
      return message.number(DATA_TYPE, STRING).text(STRING_DATA, (String) value);
    }
    ByteBuffer content = ByteBuffer.allocate(value instanceof Float ? 4 : 8);
    content.order(ByteOrder.LITTLE_ENDIAN);
    if (value instanceof Float) {
      return message.number(DATA_TYPE, FLOAT).end(RAW_DATA, content.putFloat(0, (Float) value));
    }
    if (value instanceof Double) {
      return message.number(DATA_TYPE, DOUBLE).end(RAW_DATA, content.putDouble(0, (Double) value));
    }
    return message.number(DATA_TYPE, INT64).end(RAW_DATA, content.putLong(0, (Long) value));
  }
}
