package qavren.recorder;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** A protobuf message under construction. One field may stay outside the heap, at the end. */
final class Message {
  private final ByteArrayOutputStream head = new ByteArrayOutputStream();
  private ByteBuffer tail = ByteBuffer.allocate(0);

  Message number(int field, long value) {
    varint((long) field << 3);
    varint(value);
    return this;
  }

  Message text(int field, String value) {
    return bytes(field, value.getBytes(StandardCharsets.UTF_8));
  }

  Message message(int field, Message inner) {
    ByteBuffer whole = ByteBuffer.allocate(Math.toIntExact(inner.size()));
    for (ByteBuffer part : inner.parts()) {
      whole.put(part);
    }
    return bytes(field, whole.array());
  }

  /** Adds the last field without copying it. */
  Message end(int field, ByteBuffer content) {
    header(field, content.remaining());
    tail = content;
    return this;
  }

  long size() {
    return (long) head.size() + tail.remaining();
  }

  ByteBuffer[] parts() {
    return new ByteBuffer[] {ByteBuffer.wrap(head.toByteArray()), tail.duplicate()};
  }

  private Message bytes(int field, byte[] content) {
    header(field, content.length);
    head.write(content, 0, content.length);
    return this;
  }

  private void header(int field, int length) {
    varint((long) field << 3 | 2);
    varint(length);
  }

  private void varint(long value) {
    for (; (value & ~0x7FL) != 0; value >>>= 7) {
      head.write((int) value & 0x7F | 0x80);
    }
    head.write((int) value);
  }
}
