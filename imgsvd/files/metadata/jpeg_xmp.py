"""XMP in a JPEG, whose segments hold 64 kB. The rest of a long packet follows in parts, as "extended XMP"."""

import struct

from imgsvd.files.metadata.policy import parse_xmp

PREFIX, EXTENSION_PREFIX = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"

_PART = struct.Struct(">32sII")  # the extension's MD5 digest, by which the packet names it; its length; the offset
_ROOM = 65_000  # with some to spare, for the prefixes and that name


def joined(packet: bytes, parts: list[bytes]) -> bytes:
    """The extension that a packet names, from segments without their prefix."""
    return b"".join(part[_PART.size :] for part in sorted(parts) if part[:32] in packet)


def segments(packet: bytes) -> bytes:
    """Whole APP1 segments that hold a packet. There are none if it is too long and cannot be split."""
    if len(packet) <= _ROOM:
        return _segment(PREFIX + packet)
    from hashlib import md5

    xmp = parse_xmp(packet)
    if not xmp or not (moved := xmp.split(_ROOM)):
        return b""
    extension = moved.to_bytes() or b""
    digest = md5(extension, usedforsecurity=False).hexdigest().upper()
    xmp.join(xmp.of({"xmpNote:HasExtendedXMP": [digest]}))
    parts = [
        EXTENSION_PREFIX + _PART.pack(digest.encode(), len(extension), start) + extension[start : start + _ROOM]
        for start in range(0, len(extension), _ROOM)
    ]
    return b"".join(map(_segment, [PREFIX + (xmp.to_bytes() or b""), *parts]))


def _segment(data: bytes) -> bytes:
    return b"\xff\xe1" + struct.pack(">H", len(data) + 2) + data
