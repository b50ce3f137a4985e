package qavren.recorder;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** ORT's values as ONNX's TensorProto, SequenceProto and MapProto. */
final class Values {
  private static final int FLOAT = 1, INT64 = 7, STRING = 8, DOUBLE = 11;
  private static final int DATA_TYPE = 2, STRING_DATA = 6, RAW_DATA = 9;
  private static final int NAME = 1, ELEM_TYPE = 2, TENSOR_VALUES = 3, MAP_VALUES = 6;
  private static final int KEY_TYPE = 2, KEYS = 3, STRING_KEYS = 4, VALUES = 5;
  private static final int OF_TENSORS = 1, OF_MAPS = 4;
  // The heap that Java takes for each, beyond its content.
  private static final int ITEM_BYTES = 256, ENTRY_BYTES = 256;

  private Values() {}

  /**
   * {@code textBytes} is the heap that the strings of the run's inputs take. For the strings of an
   * output, whose length nothing tells, that is the best guess.
   *
   * <p>For a tensor of numbers, returns the message, which goes on showing the tensor's memory. No
   * other value can change, as the engine has its own copy.
   */
  static Message write(ValueFile file, String name, Object value, long textBytes)
      throws ReflectiveOperationException, IOException, Limit.Reached {
    if (value == null || Ort.isClosed(value)) {
      throw new UnsupportedOperationException(name + " is null or closed");
    }
    if (Ort.is(value, "OnnxSequence")) {
      writeSequence(file, name, value, textBytes);
      return null;
    }
    if (!Ort.is(value, "OnnxTensor")) {
      file.append(whole(name, value, textBytes));
      return null;
    }
    Tensor tensor = new Tensor(name, value);
    if (tensor.isText()) {
      file.append(tensor.header());
      writeStrings(file, tensor, textBytes);
      return null;
    }
    Message message = tensor.numbers();
    file.append(message);
    return message;
  }

  private static void writeStrings(ValueFile file, Tensor tensor, long textBytes)
      throws ReflectiveOperationException, IOException, Limit.Reached {
    file.requireRoom(2 * tensor.elements);
    synchronized (Heap.TURN) {
      for (String text : tensor.strings(textBytes)) {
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
    Tensor tensor = new Tensor(name, value);
    if (!tensor.isText()) {
      return tensor.numbers();
    }
    Message message = tensor.header();
    for (String text : tensor.strings(2 * textBytes)) { // the message holds them a second time
      message.text(STRING_DATA, text);
    }
    return message;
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
