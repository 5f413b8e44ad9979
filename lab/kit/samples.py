"""Small files for a conversation to look at."""

import struct
import zlib


def pixel_png() -> bytes:
    """One green pixel."""

    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(header)
        + chunk(b"IDAT" + zlib.compress(b"\0\0\x80\0"))
        + chunk(b"IEND")
    )
