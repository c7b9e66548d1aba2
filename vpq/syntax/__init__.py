"""Scopes, statements and tokens of Python, C and CUDA, CMake and JSON, read from plain lines."""
