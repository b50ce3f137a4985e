"""What each side fed, as pictures."""

import base64
import math
import struct
import zlib
from dataclasses import dataclass

import numpy as np

from qavren_jvm._model import Array

LONGEST_SIDE = 320
"""In pixels. It keeps a finding's three pictures to about a megabyte at worst."""


@dataclass(frozen=True, eq=False)
class Pictures:
    """Each is height by width by RGB, in bytes."""

    java: Array
    python: Array

    def captioned(self) -> list[tuple[str, Array]]:
        """Both pictures and, if they have one size, their difference."""
        both = [("Java", self.java), ("Python", self.python)]
        if self.java.shape != self.python.shape:
            return both
        difference = np.abs(self.java.astype(np.int16) - self.python)
        if not (largest := int(difference.max())):
            return [*both, ("No difference but for layout and normalisation", self.java * 0)]
        amplified = (difference * (255 / largest)).round().astype(np.uint8)
        return [*both, (f"Difference, where the brightest is {largest} of 255", amplified)]


def as_data_url(pixels: Array) -> str:
    """The picture as a PNG, which is simple enough to spare every user an imaging library."""
    step = math.ceil(max(pixels.shape[:2]) / LONGEST_SIDE)
    pixels = pixels[::step, ::step]
    height, width, _ = pixels.shape
    lines = np.pad(pixels.reshape(height, -1), [(0, 0), (1, 0)])  # each starts with "no filter"
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),  # 8 bits each of RGB
        b"IDAT" + zlib.compress(lines.tobytes()),
        b"IEND",
    ]
    content = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
    return f"data:image/png;base64,{base64.b64encode(content).decode()}"
