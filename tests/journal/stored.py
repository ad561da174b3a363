"""What someone who holds a journal can read in it."""

import re
from contextlib import suppress

import zstandard

ZSTD = b"\x28\xb5\x2f\xfd"


def all_bytes(journal):
    """Its files, and every compressed value unpacked: those in its tables, and deleted ones."""
    paths = journal.path.parent.glob(f"{journal.path.name}*")
    files = b"".join(path.read_bytes() for path in paths if path.is_file())
    parts = [files]
    for found in re.finditer(re.escape(ZSTD), files):
        with suppress(zstandard.ZstdError):  # it goes on in another page
            parts.append(zstandard.decompress(memoryview(files)[found.start() :]))
    for (table,) in journal.db.read("SELECT name FROM sqlite_master WHERE type = 'table'"):
        parts += unpacked_values(journal, table)
    return b"".join(parts)


def unpacked_blobs(dump):
    """The compressed values in a dump of a PostgreSQL database."""
    blobs = re.findall(rf"\\x({ZSTD.hex()}[0-9a-f]+)", dump)
    return b"".join(zstandard.decompress(bytes.fromhex(blob)) for blob in blobs)


def unpacked_values(journal, table):
    values = (value for row in journal.db.read(f"SELECT * FROM {table}") for value in row)
    blobs = (value if isinstance(value, bytes) else str(value).encode() for value in values)
    return [zstandard.decompress(blob) if blob.startswith(ZSTD) else blob for blob in blobs]
