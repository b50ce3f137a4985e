package qavren.recorder;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Reads an {@code OnnxTensor} as the parts of a TensorProto. */
final class Tensor {
  // Each at its number in TensorProto.DataType. Java numbers them otherwise.
  private static final List<String> TYPES =
      Arrays.asList(
          ("UNDEFINED FLOAT UINT8 INT8 UINT16 INT16 INT32 INT64 STRING BOOL FLOAT16 DOUBLE UINT32"
                  + " UINT64 COMPLEX64 COMPLEX128 BFLOAT16 FLOAT8E4M3FN FLOAT8E4M3FNUZ FLOAT8E5M2"
                  + " FLOAT8E5M2FNUZ")
              .split(" "));
  private static final int STRING = 8;
  private static final int DIMS = 1, DATA_TYPE = 2, NAME = 8, RAW_DATA = 9;
  // The heap that Java takes for a string, beyond its characters.
  private static final int STRING_BYTES = 80;

  final long elements;

  private final String name;
  private final Object tensor;
  private final long[] shape;
  private final int type;

  Tensor(String name, Object tensor) throws ReflectiveOperationException {
    this.name = name;
    this.tensor = tensor;
    Object info = Ort.call(tensor, "getInfo");
    String javaName = ((Enum<?>) Ort.field(info, "onnxType")).name();
    type = TYPES.indexOf(javaName.substring(javaName.lastIndexOf('_') + 1));
    if (type <= 0) {
      throw new UnsupportedOperationException(name + " has a type that Java cannot read");
    }
    shape = (long[]) Ort.call(info, "getShape");
    long product = 1;
    for (long size : shape) {
      product *= size;
    }
    elements = product;
  }

  boolean isText() {
    return type == STRING;
  }

  Message header() {
    Message message = new Message();
    for (long size : shape) {
      message.number(DIMS, size);
    }
    return message.number(DATA_TYPE, type).text(NAME, name);
  }

  /** The whole message. It points into the tensor's own memory, so use it while that is open. */
  Message numbers() throws ReflectiveOperationException {
    if (elements == 0) {
      return header();
    }
    // The engine's own bytes, whatever byte order the application meant them to have.
    ByteBuffer content = (ByteBuffer) Ort.call(tensor, "getBuffer");
    if (content.remaining() < elements) {
      throw new UnsupportedOperationException(name + " is over 2 GiB");
    }
    return header().end(RAW_DATA, content);
  }

  /** {@code textBytes} is the heap that their characters are expected to take. */
  List<String> strings(long textBytes) throws ReflectiveOperationException, Limit.Reached {
    List<String> flat = new ArrayList<>();
    if (elements > 0) {
      Heap.require(elements * STRING_BYTES + textBytes);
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
}
