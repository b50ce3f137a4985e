"""Ways in which a file of the cache goes bad."""

import os
import time


def cut(file):
    os.truncate(file, file.stat().st_size // 2)


def altered(file):
    """Its size stays."""
    with file.open("rb+") as stream:
        stream.seek(middle := file.stat().st_size // 2)
        inverted = bytes(255 - byte for byte in stream.read(min(middle // 2 + 1, 100_000)))
        stream.seek(middle)
        stream.write(inverted)


def altered_under_its_old_date(file):
    before = file.stat()
    time.sleep(0.02)  # a file system's clock ticks coarsely
    altered(file)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def turned_into_a_folder(file):
    file.unlink()
    file.mkdir()


DAMAGES = [cut, altered, altered_under_its_old_date, turned_into_a_folder]
