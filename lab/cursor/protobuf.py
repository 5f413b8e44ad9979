"""Just enough of the protobuf wire format to write Cursor's graph."""


def varint(value: int) -> bytes:
    high, low = divmod(value, 128)
    return bytes([low | 128]) + varint(high) if high else bytes([low])


def message(*fields: tuple[int, int | str | bytes]) -> bytes:
    """An int becomes a varint; text and bytes are length-delimited."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | 2) + varint(len(data)) + data
    return encoded


def fixed(number: int, size: int) -> bytes:
    """A zero of four or eight bytes."""
    return varint(number << 3 | {4: 5, 8: 1}[size]) + bytes(size)
