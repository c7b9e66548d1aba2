"""A vLLM platform that needs no kernels, for the parts of the engine that run no model."""

import vllm.platforms
from vllm.platforms.interface import UnspecifiedPlatform


class NoDevicePlatform(UnspecifiedPlatform):
    device_type = "cpu"

    @classmethod
    def import_kernels(cls):
        pass


def select():
    vllm.platforms._current_platform = NoDevicePlatform()
