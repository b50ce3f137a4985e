package qavren.recorder;

import java.io.Closeable;
import java.io.IOException;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.zip.CRC32;

/**
 * Streams one value to disk through a small buffer. The checksum is of that buffer, so it is right
 * even if another thread changes the value meanwhile.
 */
final class ValueFile implements Closeable {
  private static final int BUFFER_BYTES = 64 << 10;
  // As many as threads have ever written at once. A new one would cost more than a small file.
  private static final Queue<ByteBuffer> SPARE_BUFFERS = new ConcurrentLinkedQueue<>();

  private final ByteBuffer buffer;
  private final CRC32 checksum = new CRC32();
  private final Path path;
  private final Budget budget;
  private FileChannel channel;
  private long size;
  private boolean finished;

  ValueFile(Path path, Budget budget) {
    this.path = path;
    this.budget = budget;
    ByteBuffer spare = SPARE_BUFFERS.poll();
    buffer = spare == null ? ByteBuffer.allocateDirect(BUFFER_BYTES) : spare;
  }

  /** Asked before a part of at least this size is built. */
  void requireRoom(long bytes) throws Limit.Reached {
    if (!budget.has(bytes)) {
      throw new Limit.Reached(Limit.TENSOR_BYTES);
    }
  }

  /** Protobuf joins messages that follow each other into one. */
  void append(Message message) throws IOException, Limit.Reached {
    if (!budget.spend(message.size())) {
      throw new Limit.Reached(Limit.TENSOR_BYTES);
    }
    size += message.size();
    for (ByteBuffer part : message.parts()) {
      for (int end = part.limit(); part.position() < end; ) {
        if (!buffer.hasRemaining()) {
          flush();
        }
        ((Buffer) part).limit((int) Math.min(end, (long) part.position() + buffer.remaining()));
        buffer.put(part);
      }
    }
  }

  long size() {
    return size;
  }

  /** Returns the CRC-32 of the content. */
  long finish() throws IOException {
    flush();
    finished = true;
    return checksum.getValue();
  }

  /** Removes a file that was not finished. */
  @Override
  public void close() throws IOException {
    ((Buffer) buffer).clear();
    SPARE_BUFFERS.add(buffer);
    if (channel != null) {
      channel.close();
    }
    if (!finished) {
      budget.refund(size);
      Disk.discard(path.toFile());
    }
  }

  private void flush() throws IOException {
    if (channel == null) {
      channel = Disk.create(path);
    }
    ((Buffer) buffer).flip();
    checksum.update(buffer);
    ((Buffer) buffer).rewind();
    Disk.writeAll(channel, buffer);
    ((Buffer) buffer).clear();
  }
}
