"""Records each call that a Python program makes to a pipeline. watching.py describes the folder that it writes to.

It runs inside that program, and imports nothing of refhalide. A failure of its own is recorded, and never raised.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import math
import os
import sys
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any


def install(hl: Any, capture: Any) -> None:
    """Wraps the methods of the module `halide` that run or compile a pipeline."""
    recorder = _Recorder(hl, capture)
    for kind in (hl.Func, hl.Pipeline):
        _wrap(kind, "realize", recorder.realize)
        _wrap(kind, "compile_jit", recorder.compile_jit)
        _wrap(kind, "compile_to_callable", recorder.compile_to_callable)
    _wrap(hl.Callable, "__call__", recorder.call)


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return wrapper(lambda: original(*args, **kwargs), *args, **kwargs)

    setattr(owner, name, wrapped)


class _Compiled:
    """What a Callable was made from. `names` are those of its inputs, and then of its outputs."""

    def __init__(self, hl: Any, capture: Any, pipeline: Any, inputs: list[str], target: Any) -> None:
        outputs = [each.name() for func in pipeline.outputs() for each in func.output_buffers()]
        self.name = pipeline.outputs()[0].name()
        self.serialised, parameters = hl.serialize_pipeline(pipeline, get_params=True)
        self.parameters = list(map(capture.declared, parameters.values()))
        self.names = [*inputs, *outputs]
        self.input_count = len(inputs)
        self.target = str(target)


class _Recorder:
    def __init__(self, hl: Any, capture: Any) -> None:
        self._hl = hl
        self._capture = capture
        self._folder = os.environ["REFHALIDE_AUDIT"]
        limits = map(int, os.environ["REFHALIDE_AUDIT_LIMITS"].split())
        self._most_calls, self._most_recordings, self._most_megabytes, self._most_in_all = limits
        self._calls: Counter[Any] = Counter()
        self._loose_targets: dict[str, str] = {}
        self._callables: Any = weakref.WeakKeyDictionary()
        self._pause = getattr(ctypes.CDLL(None), "refhalide_audit_pause", lambda step: None)
        self._libraries = (os.path.dirname(hl.__file__) + os.sep, __file__)

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        """The recorder for C++ would see the same call."""
        self._pause(1)
        try:
            yield
        finally:
            self._pause(-1)

    def compile_jit(self, run: Callable[[], Any], runnable: Any, target: Any = None) -> Any:
        with contextlib.suppress(Exception):
            self._target_of(self._first_output(runnable).name(), target)
        return run()

    def _first_output(self, runnable: Any) -> Any:
        return runnable if isinstance(runnable, self._hl.Func) else runnable.outputs()[0]

    def _target_of(self, name: str, given: Any) -> str:
        """With none given, Halide may keep what it last compiled. The looser of the two is taken."""
        if given is None or "unknown" in str(given):
            return self._loose_targets.get(name) or str(self._hl.get_jit_target_from_environment())
        if "strict_float" not in str(given):
            self._loose_targets[name] = str(given)
        return str(given)

    def realize(self, run: Callable[[], Any], runnable: Any, *args: Any, **kwargs: Any) -> Any:
        hl = self._hl
        try:
            given = args[0] if args else kwargs.get("dst", kwargs.get("sizes", []))
            name = self._first_output(runnable).name()
            target = self._target_of(name, args[1] if len(args) > 1 else kwargs.get("target"))
            items = [given] if isinstance(given, hl.Buffer) else list(given)
            buffers = items if items and isinstance(items[0], hl.Buffer) else None
            shape = str([each.number_of_elements() for each in buffers] if buffers else items)
            is_sound = runnable.defined()
        except Exception:
            is_sound = False
        if not is_sound:
            # Halide will say what is wrong with the call.
            with self._alone():
                return run()

        def pipeline() -> Any:
            return hl.Pipeline(runnable) if isinstance(runnable, hl.Func) else runnable

        def describe(section: Any) -> None:
            serialised, parameters = hl.serialize_pipeline(pipeline(), get_params=True)
            values = self._capture.values_of(hl, pipeline().outputs(), list(parameters.values()))
            section.pipeline(serialised, list(map(self._capture.declared, parameters.values())), values)
            if buffers:
                section.fields["outputs"] = list(map(section.buffer, buffers))
            else:
                element_bytes = sum(each.bytes() for func in pipeline().outputs() for each in func.types())
                section.make_room(math.prod(map(int, items)) * element_bytes)
                section.fields["sizes"] = list(map(int, items))

        def conclude(section: Any, returned: Any, call: Any) -> None:
            made = buffers or ([returned] if isinstance(returned, hl.Buffer) else list(returned))
            section.fields["results"] = list(map(section.buffer, made))
            # The bindings do not say which Buffers a pipeline reads. One that has changed shares an output's memory.
            if buffers and (again := hl.serialize_pipeline(pipeline())) != call.blobs[call.fields["pipeline"]]:
                section.fields["pipeline_after"] = section.blob(again)

        return self._recorded(run, name, shape, target, describe, conclude)

    def compile_to_callable(self, run: Callable[[], Any], runnable: Any, arguments: Any, target: Any = None) -> Any:
        with self._alone():
            made = run()
        pipeline = self._hl.Pipeline(runnable) if isinstance(runnable, self._hl.Func) else runnable
        self._remember(made, pipeline, [self._name_of(each) for each in arguments], target)
        return made

    @staticmethod
    def _name_of(argument: Any) -> str:
        return str(argument.name() if callable(argument.name) else argument.name)

    def _remember(self, made: Any, pipeline: Any, inputs: list[str], target: Any) -> None:
        try:
            target = self._hl.get_jit_target_from_environment() if target is None else target
            self._callables[made] = _Compiled(self._hl, self._capture, pipeline, inputs, target)
        except Exception as error:
            self._callables[made] = error

    def call(self, run: Callable[[], Any], called: Any, /, *args: Any, **kwargs: Any) -> Any:
        compiled = self._callables.get(called)
        if compiled is None:
            return run()
        outputs: list[Any] = []

        def describe(section: Any) -> None:
            if isinstance(compiled, Exception):
                raise compiled
            values = dict(zip(compiled.names, args))  # noqa: B905
            values.update({name: kwargs[name.partition("$")[0]] for name in compiled.names[len(args) :]})
            section.pipeline(compiled.serialised, compiled.parameters, values)
            outputs[:] = [values[name] for name in compiled.names[compiled.input_count :]]
            section.fields["outputs"] = list(map(section.buffer, outputs))

        def conclude(section: Any, returned: Any, call: Any) -> None:
            section.fields["results"] = list(map(section.buffer, outputs))

        shape = str([getattr(each, "shape", None) for each in (*args, *kwargs.values())])
        name, target = getattr(compiled, "name", ""), getattr(compiled, "target", "")
        return self._recorded(run, name, shape, target, describe, conclude)

    def _recorded(
        self, run: Callable[[], Any], name: str, shape: str, target: str, describe: Any, conclude: Any
    ) -> Any:
        place = self._place()
        call = self._capture.Section(self._hl, self._most_megabytes << 20)
        call.fields.update(place=place, name=name, target=target)
        path = None
        # The folder is gone if the program outlives the audit.
        with contextlib.suppress(OSError):
            path = self._begun(call, (name, shape, *place.values()), describe)
        result = self._capture.Section(self._hl)
        try:
            with self._alone():
                returned = run()
        except BaseException as error:
            result.fields["error"] = str(error).strip() or type(error).__name__
            raise
        else:
            if path and "problem" not in call.fields:
                self._attempt(result, lambda: conclude(result, returned, call))
            return returned
        finally:
            if path:
                with contextlib.suppress(OSError), open(path, "ab") as file:
                    result.write(file)

    def _begun(self, call: Any, key: Any, describe: Any) -> str | None:
        """The call is written before it runs, in case it never returns."""
        self._calls[key] += 1
        count = self._calls[key]
        if count > self._most_calls and count & (count - 1):
            self._counted("repeats", 1)
            return None
        if (
            self._counted("recordings", 0) >= self._most_recordings
            or self._counted("megabytes", 0) >= self._most_in_all
        ):
            self._counted("past_the_limit", 1)
            return None
        try:
            self._attempt(call, lambda: describe(call))
        except self._capture.TooLarge:
            self._counted("too_large", 1)
            return None
        inputs = [each.get("buffer", True) for each in call.fields.get("parameters", ())]
        if None in [*inputs, *call.fields.get("outputs", ())]:
            # It is a bounds query, which computes nothing.
            return None
        self._counted("megabytes", call.size >> 20)
        path = os.path.join(self._folder, f"{self._counted('recordings', 1):06}.hlrec")
        with open(path, "wb") as file:
            file.write(self._capture.MARK)
            call.write(file)
        return path

    def _attempt(self, section: Any, fill: Callable[[], None]) -> None:
        try:
            fill()
        except self._capture.TooLarge:
            raise
        except Exception as error:
            section.fields["problem"] = f"{type(error).__name__}: {error}".strip()

    def _counted(self, name: str, step: int) -> int:
        """A count that all processes share is the length of a file. Returns it, with the step added."""
        with open(os.path.join(self._folder, name), "ab", buffering=0) as file:
            file.write(b"." * step)
            return file.tell()

    def _place(self) -> dict[str, Any]:
        frame: Any = sys._getframe(1)
        while frame.f_back and frame.f_code.co_filename.startswith(self._libraries):
            frame = frame.f_back
        test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
        return {"file": os.path.abspath(frame.f_code.co_filename), "line": frame.f_lineno, "test": test}
