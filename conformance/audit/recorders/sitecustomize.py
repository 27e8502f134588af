"""Python imports this as it starts, since `refhalide audit` puts its folder on PYTHONPATH.

It waits for `import halide`, and then has the recorder wrap that. It needs only the standard library.
"""

import contextlib
import importlib.machinery
import os
import sys
from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))


class _Waiting:
    """A finder that hands on what the others find, with a step added to its loading."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "halide":
            return None
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            spec.loader = _Loader(spec.loader.name, spec.loader.path)
        return spec


class _Loader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: Any) -> None:
        super().exec_module(module)
        if hasattr(module, "serialize_pipeline") and "halide.halide_" in sys.modules:
            _load("python_recorder", os.path.join(_HERE, "python_recorder.py")).install(module, _capture())


def _capture() -> Any:
    return _load("capture", os.path.join(_HERE, "..", "..", "..", "refhalide", "interop", "recordings", "capture.py"))


def _load(name: str, path: str) -> Any:
    import importlib.util

    spec = importlib.util.spec_from_file_location(f"_refhalide_audit_{name}", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _give_way() -> None:
    """To the sitecustomize that this one hid, if there is one."""
    sys.path[:] = [each for each in sys.path if os.path.abspath(each) != _HERE]
    ours = sys.modules.pop("sitecustomize")
    with contextlib.suppress(ModuleNotFoundError):
        __import__("sitecustomize")
    sys.modules.setdefault("sitecustomize", ours)


if __name__ == "sitecustomize":
    if os.environ.get("REFHALIDE_AUDIT"):
        sys.meta_path.insert(0, _Waiting())
    _give_way()
