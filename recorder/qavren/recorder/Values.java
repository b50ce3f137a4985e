package qavren.recorder;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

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

  private Values() {}

  /** The message points into the value's own memory, so write it while the value is open. */
  static Message encode(String name, Object value) throws ReflectiveOperationException {
    if (Ort.is(value, "OnnxTensor")) {
      return tensor(name, value);
    }
    if (Ort.is(value, "OnnxSequence")) {
      return sequence(name, value);
    }
    if (Ort.is(value, "OnnxMap")) {
      return map(name, (Map<?, ?>) Ort.call(value, "getValue"));
    }
    throw new UnsupportedOperationException(name + " is a " + value.getClass().getSimpleName());
  }

  private static Message tensor(String name, Object tensor) throws ReflectiveOperationException {
    Object info = Ort.call(tensor, "getInfo");
    String javaName = ((Enum<?>) info.getClass().getField("onnxType").get(info)).name();
    int type = TYPES.indexOf(javaName.substring(javaName.lastIndexOf('_') + 1));
    if (type <= 0) {
      throw new UnsupportedOperationException(name + " has a type that Java cannot read");
    }
    Message message = new Message();
    long elements = 1;
    for (long size : (long[]) Ort.call(info, "getShape")) {
      message.number(DIMS, size);
      elements *= size;
    }
    message.number(DATA_TYPE, type).text(TENSOR_NAME, name);
    if (elements == 0) {
      return message;
    }
    if (type == STRING) {
      return strings(message, Ort.call(tensor, "getValue"));
    }
    // The engine's own bytes, whatever byte order the application meant them to have.
    ByteBuffer content = (ByteBuffer) Ort.call(tensor, "getBuffer");
    if (content.remaining() < elements) {
      throw new UnsupportedOperationException(name + " is over 2 GiB");
    }
    return message.end(RAW_DATA, content);
  }

  private static Message strings(Message message, Object nested) {
    if (nested instanceof String) {
      return message.text(STRING_DATA, (String) nested);
    }
    for (Object item : (Object[]) nested) {
      strings(message, item);
    }
    return message;
  }

  private static Message sequence(String name, Object sequence)
      throws ReflectiveOperationException {
    Object info = Ort.call(sequence, "getInfo");
    boolean ofMaps = (Boolean) Ort.call(info, "isSequenceOfMaps");
    Message message = new Message().text(NAME, name);
    message.number(ELEM_TYPE, ofMaps ? OF_MAPS : OF_TENSORS);
    if (info.getClass().getField("length").getInt(info) == 0) {
      return message;
    }
    List<?> items = (List<?>) Ort.call(sequence, "getValue");
    try {
      for (Object item : items) {
        message.message(ofMaps ? MAP_VALUES : TENSOR_VALUES, encode("", item));
      }
    } finally {
      for (Object item : items) {
        Ort.call(item, "close"); // copies that were made for us
      }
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
      values.message(TENSOR_VALUES, scalar(entry.getValue()));
    }
    return message.number(KEY_TYPE, keyType).message(VALUES, values);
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
