package qavren.recorder;

import java.io.File;
import java.io.IOException;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.EnumSet;
import java.util.Set;

/** Files that only their owner can read, and that never replace another. */
final class Disk {
  private static final FileAttribute<?>[] FOLDER = ownerOnly("rwx------");
  private static final FileAttribute<?>[] FILE = ownerOnly("rw-------");
  private static final Set<StandardOpenOption> NEW =
      EnumSet.of(StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
  // Java copies a heap buffer into direct memory of the same size, and keeps that.
  private static final int CHUNK = 1 << 20;

  private Disk() {}

  static Path folders(Path path) throws IOException {
    return Files.isDirectory(path) ? path : Files.createDirectories(path, FOLDER);
  }

  static Path newFolder(Path path) throws IOException {
    return Files.createDirectory(path, FOLDER);
  }

  static FileChannel create(Path path) throws IOException {
    return FileChannel.open(path, NEW, FILE);
  }

  static void write(Path path, ByteBuffer... parts) throws IOException {
    try (FileChannel file = create(path)) {
      for (ByteBuffer part : parts) {
        writeAll(file, part.duplicate());
      }
    }
  }

  static void writeAll(FileChannel file, ByteBuffer content) throws IOException {
    boolean interrupted = Thread.interrupted(); // which would close the channel
    try {
      for (int end = content.limit(); content.position() < end; ) {
        ((Buffer) content).limit((int) Math.min(end, (long) content.position() + CHUNK));
        file.write(content);
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Removes a draft of ours, if it is still there. */
  static void discard(File draft) {
    File[] children = draft.listFiles();
    for (File child : children == null ? new File[0] : children) {
      discard(child);
    }
    draft.delete();
  }

  private static FileAttribute<?>[] ownerOnly(String permissions) {
    if (!FileSystems.getDefault().supportedFileAttributeViews().contains("posix")) {
      return new FileAttribute<?>[0];
    }
    return new FileAttribute<?>[] {
      PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(permissions))
    };
  }
}
