"""Takes recordings apart and makes them up, going by doc/reference/experiment-format.md alone."""

import struct
import subprocess
from collections import namedtuple
from pathlib import Path

HEADER_SIZE = 64
META, SAMPLES, PACKED, TRACE, COLUMNS = range(1, 6)
# For a compressed chunk, `kind` is the kind of the chunks inside it.
Chunk = namedtuple("Chunk", "start end kind")


def chunks_of(data):
    at, = struct.unpack_from("<Q", data, 16)
    while at < len(data):
        magic, size, kind, image = struct.unpack_from("<4sIII", data, at)
        assert magic == b"chnk"
        yield Chunk(at, at + size, image if kind == PACKED else kind)
        at += size


def records_of(data, kind):
    """The records of one kind of chunk, in a finished recording."""
    for packed_chunk in (each for each in chunks_of(data) if each.kind == kind):
        size, = struct.unpack_from("<I", data, packed_chunk.start + 16)
        plain = subprocess.run(["zstd", "-d"], input=data[packed_chunk.start + 24:][:size],
                               stdout=subprocess.PIPE, check=True).stdout
        for inner in chunks_of(header() + plain):
            at = inner.start - HEADER_SIZE + 16
            while at < inner.end - HEADER_SIZE:
                size, = struct.unpack_from("<I", plain, at)
                record = plain[at + 4:][:size]
                if record:
                    yield record
                at += 4 + len(padded(record))


def varints(*numbers):
    out = bytearray()
    for number in numbers:
        while number >= 0x80:
            out.append(number & 0x7f | 0x80)
            number >>= 7
        out.append(number)
    return bytes(out)


def counted(data):
    return varints(len(data)) + data


def padded(data):
    return data + bytes(-len(data) % 4)


def chunk(kind, records, image=0):
    body = b"".join(struct.pack("<I", len(record)) + padded(record) for record in records)
    return struct.pack("<4sIII", b"chnk", 16 + len(body), kind, image) + body


def packed(kind, plain, claimed_size=None):
    frame = subprocess.run(["zstd", "-1"], input=plain, stdout=subprocess.PIPE, check=True).stdout
    return struct.pack("<4s5I", b"chnk", 24 + len(padded(frame)), PACKED, kind, len(frame),
                       claimed_size or len(plain)) + padded(frame)


def header():
    return struct.pack("<8sHHIQ40x", b"erprofRC", 1, 1, 0, HEADER_SIZE)


def image(pid=1, path=b"/app", machine=62):
    return varints(2, 1, pid, 0, 0, machine, 0) + counted(path + b"\0")


def mapping(path, start=0x10000, size=1 << 20):
    return varints(3, 1, start, size, 0, 0) + counted(path + b"\0")


def sample(pcs=(0x10000,), new_thread=False, stack_words=None):
    """Encodes a sample of one millisecond of user time.

    It belongs to the same thread as the sample before, unless `new_thread` is set.
    """
    steps = [pc - before for before, pc in zip((0, *pcs), pcs)]
    segments = (0,) if stack_words is None else (1, stack_words << 1 | 1, 1 << 40, 0)
    return varints(1, 2, 2 * new_thread, 0, 0, 1, 0, 10**6, len(pcs),
                   *(2 * step if step >= 0 else -2 * step - 1 for step in steps), *segments, 0, 0)


def experiment(name, *chunks, manifest=b""):
    path = Path(name)
    path.mkdir()
    (path / "manifest").write_bytes(b"erprof-experiment: 1.1\ndescriptor: p:1000;\n" + manifest)
    (path / "1.0.rec").write_bytes(header() + b"".join(chunks))
    return path
