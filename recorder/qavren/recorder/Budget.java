package qavren.recorder;

/** Bytes that may still be written. */
final class Budget {
  private long left;

  Budget(long bytes) {
    left = bytes;
  }

  synchronized boolean has(long bytes) {
    return bytes <= left;
  }

  synchronized boolean spend(long bytes) {
    if (bytes > left) {
      return false;
    }
    left -= bytes;
    return true;
  }

  synchronized void refund(long bytes) {
    left += bytes;
  }
}
