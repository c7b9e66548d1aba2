"""Sources for tests of the pure layers."""

from pathlib import Path

from vpq.package.vllm import VLLM
from vpq.source import Source
from vpq.text import File, encode


class MemorySource(Source):
    def __init__(self, files):
        super().__init__(VLLM)
        self.files = {
            path: File(encode(data) if isinstance(data, str) else data)
            for path, data in files.items()
        }

    def read(self, path):
        return self.files.get(path)

    def paths(self):
        return list(self.files)

    def covers(self, path):
        return True


class FolderSource(Source):
    def __init__(self, root):
        super().__init__(VLLM)
        self.root = Path(root)

    def read(self, path):
        file = self.root / path
        return File(file.read_bytes()) if file.is_file() else None

    def paths(self):
        files = (file for file in self.root.glob("vllm/**/*") if file.is_file())
        return [file.relative_to(self.root).as_posix() for file in files]
