package qavren.recorder;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.zip.CRC32;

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
    byte[] content = value.getBytes(StandardCharsets.UTF_8);
    header(field, content.length);
    head.write(content, 0, content.length);
    return this;
  }

  /** Adds the last field without copying it. */
  Message end(int field, ByteBuffer content) {
    header(field, content.remaining());
    tail = content;
    return this;
  }

  /** Adds a message as the last field, without copying that message's own last field. */
  Message end(int field, Message inner) {
    header(field, inner.size());
    head.write(inner.head.toByteArray(), 0, inner.head.size());
    tail = inner.tail;
    return this;
  }

  /** Adds a small message, after which more fields may follow. */
  Message copy(int field, Message inner) {
    end(field, inner);
    for (ByteBuffer rest = tail.duplicate(); rest.hasRemaining(); ) {
      head.write(rest.get());
    }
    tail = ByteBuffer.allocate(0);
    return this;
  }

  long size() {
    return (long) head.size() + tail.remaining();
  }

  /** The CRC-32 of the content as it is now. */
  long checksum() {
    CRC32 checksum = new CRC32();
    checksum.update(head.toByteArray());
    checksum.update(tail.duplicate());
    return checksum.getValue();
  }

  ByteBuffer[] parts() {
    return new ByteBuffer[] {ByteBuffer.wrap(head.toByteArray()), tail.duplicate()};
  }

  private void header(int field, long length) {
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
