"""Generator: the base of the user's classes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar

from refhalide.lang.context import misuse, written_at
from refhalide.lang.expressions.types import Type
from refhalide.lang.functions.pipeline import Pipeline
from refhalide.lang.generator.context import AutoschedulerParams, GeneratorContext, active_generator_context
from refhalide.lang.generator.declarations import Declaration, GeneratorParam, Input, OutputBuffer, Port, check_name
from refhalide.lang.inputs.arguments import match_arguments
from refhalide.lang.running.callable import Callable
from refhalide.lang.targets.target import Target


class Generator(ABC):
    """`generate` defines the outputs. By then each declared name is a plain value, an ImageParam, a Param or a Func."""

    _registered_name: ClassVar[str] = ""
    _alias_settings: ClassVar[Mapping[str, Any]] = MappingProxyType({})

    def __init__(self, generator_params: Mapping[str, Any] | None = None) -> None:
        # The user's class shares this namespace, so all the state is kept under one name.
        self._builder = _Builder(self, active_generator_context(), _as_settings(generator_params))

    def __setattr__(self, name: str, value: Any) -> None:
        if "_builder" in vars(self) and name in self._builder.names(Declaration):
            raise AttributeError(f"{name} is declared by the Generator, so it cannot be assigned to.")
        super().__setattr__(name, value)

    @abstractmethod
    def generate(self) -> None:
        """Defines and schedules the outputs."""

    def configure(self) -> None:  # noqa: B027
        """May be overridden to call `add_input` and `add_output`."""

    def allow_out_of_order_inputs_and_outputs(self) -> bool:
        """Inputs always come before outputs in a call, in whatever order they were declared."""
        return False

    def context(self) -> GeneratorContext:
        """The target and the autoscheduler that it is built for, together."""
        return GeneratorContext(self.target(), self.autoscheduler())

    def target(self) -> Target:
        """The target that it is built for."""
        return self._builder.target

    def autoscheduler(self) -> AutoschedulerParams:
        """The name and the settings of the autoscheduler that was asked for."""
        return self._builder.autoscheduler

    def using_autoscheduler(self) -> bool:
        """Whether an autoscheduler was asked for, so that `generate` should give no schedule."""
        return bool(self.autoscheduler().name)

    def natural_vector_size(self, type: Type) -> int:
        """How many values of `type` fill a vector register of its target."""
        return self.target().natural_vector_size(type)

    def add_input(self, name: str, io: Input) -> None:
        """Declares another input. Only `configure` may call it."""
        self._builder.add("add_input", name, io, Input)

    def add_output(self, name: str, io: OutputBuffer) -> None:
        """Declares another output. Only `configure` may call it."""
        self._builder.add("add_output", name, io, OutputBuffer)

    def add_requirement(self, condition: Any, *args: Any) -> None:
        """Makes a run fail, and show `args`, unless `condition` holds."""
        self._builder.pipeline.add_requirement(condition, *args)

    @classmethod
    def call(cls, /, *args: Any, generator_params: Mapping[str, Any] | None = None, **kwargs: Any) -> Any:
        """Builds the pipeline on the given inputs, and returns its output Func, or a tuple of them."""
        builder = cls()._builder
        builder.take(_as_settings(generator_params))
        outputs = builder.build((args, kwargs)).outputs()
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def compile_to_callable(self) -> Callable:
        """Builds the pipeline as a function of its inputs, followed by the buffers to fill."""
        pipeline = self._builder.build()
        return pipeline.compile_to_callable([vars(self)[name] for name in self._builder.names(Input)], self.target())


class _Builder:
    """Builds the Pipeline of one Generator."""

    def __init__(self, generator: Generator, context: GeneratorContext, settings: Mapping[str, Any]) -> None:
        self.target = context.target()
        self.autoscheduler = context.autoscheduler_params()
        self.pipeline = Pipeline()
        self._generator = generator
        self._title = f"The Generator {generator._registered_name or type(generator).__name__}"
        self._declared = _declarations(type(generator))
        self._settings: dict[str, Any] = {}
        self._configuring = self._started = False
        self.take({**generator._alias_settings, **settings})

    def take(self, settings: Mapping[str, Any]) -> None:
        for key, value in settings.items():
            if key == "autoscheduler":
                self.autoscheduler.name = value
            elif key.startswith("autoscheduler."):
                self.autoscheduler.extra[key.partition(".")[2]] = value
            else:
                self._settings[key] = value
        for name, declared in self._declared.items():
            if isinstance(declared, GeneratorParam):
                vars(self._generator)[name] = declared._value(name, self._settings)

    def names(self, kind: type) -> list[str]:
        return [name for name, declared in self._declared.items() if isinstance(declared, kind)]

    def add(self, method: str, name: str, port: Any, kind: type[Port]) -> None:
        if not self._configuring:
            raise misuse(f"{method} can be called only from configure().")
        if not isinstance(port, kind):
            raise misuse(f"{method} takes an {kind.__name__.removesuffix('Buffer')}Buffer or Scalar, not {port!r}.")
        check_name(name)
        if name in self._declared or hasattr(self._generator, name):
            raise misuse(f"{self._title} already has something called {name}.")
        self._declared[name] = port

    def build(self, arguments: tuple[tuple[Any, ...], dict[str, Any]] | None = None) -> Pipeline:
        if self._started:
            raise misuse(f"{self._title} has been built already. Make another instance.")
        self._started = self._configuring = True
        members = vars(self._generator)
        self._make_handles()
        self._generator.configure()
        self._configuring = False
        self._make_handles()
        self._refuse_unknown_settings()
        given = match_arguments(self._title, self.names(Input), *arguments) if arguments else {}
        for name, declared in self._declared.items():
            if isinstance(declared, Input):
                members[name] = declared._bound(members[name], given[name]) if given else declared._kept(members[name])
        if not self.names(OutputBuffer):
            raise misuse(f"{self._title} declares no output.")
        with self._generator.context():
            self._generator.generate()
        for name in self.names(OutputBuffer):
            if not members[name].defined():
                raise misuse(f"{self._title} gives its output {name} no definition.", self._declared[name]._source)
        self.pipeline._outputs = [members[name] for name in self.names(OutputBuffer)]
        return self.pipeline

    def _make_handles(self) -> None:
        members = vars(self._generator)
        for name, declared in self._declared.items():
            if isinstance(declared, Port) and name not in members:
                with written_at(declared._source):
                    members[name] = declared._handle(name, self._settings)

    def _refuse_unknown_settings(self) -> None:
        known = _setting_names(self._declared)
        for key in sorted(self._settings.keys() - known):
            port, _, part = key.partition(".")
            if port in self.names(Port) and part in ("type", "dim"):
                raise misuse(f"{key} cannot be set, because the declaration fixes it.", self._declared[port]._source)
            raise misuse(f"{self._title} has no GeneratorParam {key}. It has {', '.join(sorted(known)) or 'none'}.")


def _as_settings(given: Any) -> Mapping[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise misuse(f"generator_params must be a dict, and is {type(given).__name__}.")
    return given or {}


def _declarations(generator_class: type) -> dict[str, Declaration]:
    """In the order written, those of base classes first."""
    members = {name: member for base in generator_class.__mro__[::-1] for name, member in vars(base).items()}
    declared = {name: member for name, member in members.items() if isinstance(member, Declaration)}
    for name, declaration in declared.items():
        check_name(name, declaration._source)
    return declared


def _setting_names(declared: Mapping[str, Declaration]) -> set[str]:
    return {
        key
        for name, each in declared.items()
        for key in (each._open_settings(name) if isinstance(each, Port) else [name])
    }


def parameter_names(generator_class: type[Generator]) -> set[str]:
    """The GeneratorParams, with `NAME.type` and `NAME.dim` where a declaration leaves them open."""
    return _setting_names(_declarations(generator_class))


def params_for_halide(generator_class: type[Generator], params: Mapping[str, str]) -> dict[str, str | bool]:
    """`params` as real Halide must be given them to mean the same: it takes any text for true, even "false"."""
    declared = _declarations(generator_class)
    read = {name: each._value(name, params) for name, each in declared.items() if isinstance(each, GeneratorParam)}
    return {name: read[name] if isinstance(read.get(name), bool) else text for name, text in params.items()}


def pipeline_of(
    generator_class: type[Generator], target: Target, params: Mapping[str, str], *, autoscheduler: str = ""
) -> Pipeline:
    """Builds the Generator, with an ImageParam or a Param of the declared name for each input."""
    with GeneratorContext(target, AutoschedulerParams(autoscheduler)):
        builder = generator_class()._builder
    builder.take(params)
    return builder.build()
