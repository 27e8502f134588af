"""How a command names what it ran."""

from conformance.spec.shapes import show_size
from refhalide.ir.program import Request


def size_of(request: Request) -> list[int]:
    return list(request.size)


def title_of(spec: str, request: Request) -> str:
    return f"{spec} at {show_size(size_of(request))}" if size_of(request) else spec
