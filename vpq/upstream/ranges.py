"""Reading members of a remote wheel with a few merged range requests."""

import io
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import remotezip

from vpq.paths import is_off_limits
from vpq.text import digest
from vpq.tree.record import Record
from vpq.upstream.http import Client, T, Transient, Unreachable, retrying
from vpq.upstream.members import LOCAL_HEADER, Member, RangesUnusable, mode_of

# Fetching a gap this small is cheaper than another request.
_MERGE_GAP = 16 << 10
_LONGEST_RANGE = 4 << 20
_CONNECTIONS = 8
# Enough for the whole directory of most releases, which then takes one request.
_TAIL = 256 << 10


class RemoteWheel:
    def __init__(self, client: Client, url: str, size: int | None) -> None:
        self._client = client
        self._url = url
        self._size = size

    def members(self, folder: str) -> dict[str, Member]:
        """The members under a folder, checked against RECORD, which also gives their hashes."""
        spans = self._directory()
        record_name = next((n for n in spans if re.fullmatch(r"[^/]+\.dist-info/RECORD", n)), None)
        if record_name is None:
            raise RangesUnusable
        [(_, record)] = self._read_run([spans[record_name]])
        digests = Record(record).digests
        package = {name for name in (*spans, *digests) if name.startswith(folder)}
        if not all(n in spans and digests.get(n) and not is_off_limits(n) for n in package):
            raise RangesUnusable
        return {name: spans[name]._replace(sha256=digests[name] or "") for name in sorted(package)}

    def read(
        self, members: Iterable[Member], advance: Callable[[int], None]
    ) -> Iterator[tuple[Member, bytes]]:
        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            for run in pool.map(self._read_run, _merged(members)):
                advance(sum(member.end - member.start for member, _ in run))
                yield from run

    def fetch(self, span: tuple[int, int | None], stream: bool = False) -> remotezip.PartialBuffer:
        """What remotezip asks of a fetcher. A negative start counts from the end."""
        start, last = span
        if start < 0 and self._size:
            start, last = max(self._size + start, 0), self._size - 1
        start, data = self._guarded(lambda: self._range(start, last))
        return remotezip.PartialBuffer(io.BytesIO(data), start, len(data), False)

    def _directory(self) -> dict[str, Member]:
        try:
            with remotezip.RemoteZip(self._url, _TAIL, fetcher=lambda *_, **__: self) as archive:
                infos = sorted(archive.infolist(), key=lambda info: info.header_offset)
                ends = [*(info.header_offset for info in infos[1:]), archive.start_dir]
        except (zipfile.BadZipFile, remotezip.RemoteZipError, ValueError, NotImplementedError):
            raise RangesUnusable from None
        return {
            info.filename: Member("", mode_of(info), info.header_offset, end, info.CRC)
            for info, end in zip(infos, ends, strict=False)
            if not info.is_dir()
        }

    def _read_run(self, run: list[Member]) -> list[tuple[Member, bytes]]:
        def attempt() -> list[tuple[Member, bytes]]:
            start, data = self._range(run[0].start, run[-1].end - 1)
            return [(m, _inflated(m, data[m.start - start : m.end - start])) for m in run]

        return self._guarded(attempt)

    def _guarded(self, attempt: Callable[[], T]) -> T:
        try:
            return retrying(self._url, attempt)
        except Unreachable as error:
            # 206 is the status of bytes that kept arriving damaged.
            if error.status in (206, 400, 405, 416, 501):
                raise RangesUnusable from None
            raise

    def _range(self, start: int, last: int | None) -> tuple[int, bytes]:
        wanted = f"{start}" if start < 0 else f"{start}-{last}"
        headers = {"Range": f"bytes={wanted}", "Accept-Encoding": "identity"}
        with self._client.get(self._url, headers) as response:
            given = re.match(r"bytes (\d+)-(\d+)", response.headers.get("Content-Range", ""))
            if response.status_code != 206 or not given or (start >= 0 and int(given[1]) != start):
                raise RangesUnusable
            data = response.content
        if len(data) != int(given[2]) - int(given[1]) + 1:
            raise Transient("the answer was cut short", 206)
        return int(given[1]), data


def _merged(members: Iterable[Member]) -> list[list[Member]]:
    runs: list[list[Member]] = []
    for member in sorted(members, key=lambda each: each.start):
        is_near = runs and member.start - runs[-1][-1].end <= _MERGE_GAP
        if is_near and member.end - runs[-1][0].start <= _LONGEST_RANGE:
            runs[-1].append(member)
        else:
            runs.append([member])
    return runs


def _inflated(member: Member, raw: bytes) -> bytes:
    try:
        _, _, _, method, _, _, _, _, size, name_length, extra_length = LOCAL_HEADER.unpack_from(raw)
        body = raw[LOCAL_HEADER.size + name_length + extra_length :]
        if method == zipfile.ZIP_STORED:
            data = body[:size]
        else:
            data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(body, 1 << 31)
    except (struct.error, zlib.error):
        raise Transient("its bytes arrive damaged", 206) from None
    if zlib.crc32(data) != member.crc or member.sha256 not in ("", digest(data)):
        raise Transient("its bytes arrive damaged", 206)
    return data
