package qavren.recorder;

import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Path;
import java.util.Locale;

/** What can make the recorder leave something out. */
enum Limit {
  RUNS,
  SESSIONS,
  TENSOR_BYTES,
  HEAP,
  DISK;

  /** Tells the session's readers, with an empty file, which even a full disk may take. */
  void markIn(Path session) {
    try {
      Disk.create(session.resolve("reached-" + name().toLowerCase(Locale.ROOT))).close();
    } catch (FileAlreadyExistsException marked) {
      // Once is enough.
    } catch (IOException problem) {
      Hooks.complain(problem);
    }
  }

  /** A value does not fit. */
  static final class Reached extends Exception {
    private static final long serialVersionUID = 1;
    final Limit limit;

    Reached(Limit limit) {
      this.limit = limit;
    }
  }
}
