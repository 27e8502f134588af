"""The file's Funcs and inputs, each made when it is first needed."""

from collections.abc import Iterable, Mapping
from typing import Any

from refhalide.interop.hlpipe import layout
from refhalide.interop.hlpipe.buffers import MOST_DIMENSIONS, buffer_in
from refhalide.interop.hlpipe.definitions import Written, define, written_in
from refhalide.interop.hlpipe.expressions import Translator
from refhalide.interop.hlpipe.externs import Extern
from refhalide.interop.hlpipe.scatters import define_with_scatters, packets
from refhalide.interop.hlpipe.schedules import Entry
from refhalide.interop.hlpipe.tables import Damaged, Table
from refhalide.interop.hlpipe.terms import Term, Terms, type_in, walk
from refhalide.lang.expressions.expr import Expr
from refhalide.lang.expressions.types import Type, public_type
from refhalide.lang.expressions.variables import Var
from refhalide.lang.functions.func import Func
from refhalide.lang.functions.image_param import ImageParam
from refhalide.lang.inputs.params import InputImage, OutputImageParam, Param
from refhalide.lang.schedules.wrappers import wrap_image
from refhalide.support.errors import HalideError, UnsupportedError
from refhalide.support.limits import MAX_FUNCS

# What copy_to_host and copy_to_device make of a Func that only reads another.
_COPY = "halide_buffer_copy"


class Funcs:
    """`given` has inputs that the caller wants used, by name."""

    def __init__(self, root: Table, terms: Terms, given: Mapping[str, Any]) -> None:
        tables = root.tables("funcs", "Func")
        if len(tables) > MAX_FUNCS:
            raise HalideError(f"It has more than the limit of {MAX_FUNCS:,} Funcs.")
        listed = [_entry(table, terms) for table in tables]
        self.entries = {entry.name: entry for entry in listed}
        self._output_names = root.texts("outputs")
        if len(self.entries) < len(tables) or not self._output_names or set(self._output_names) - set(self.entries):
            raise Damaged("its Funcs and outputs do not match")
        self._given = given
        self._terms = terms
        self._listed = listed
        self.externs: list[Extern] = []
        self._declared = {each.text("name"): each for each in root.tables("inputs", "Input")}
        self.buffers = {
            each.text("name"): buffer_in(each) for each in root.tables("buffers", "Buffer") if each.flag("defined")
        }
        self.inputs: dict[str, Any] = {}
        self.output_buffers: dict[str, OutputImageParam] = {}
        self._wrapped: dict[str, tuple[Entry, list[str]]] = {}
        self._begun: set[str] = set()
        self._complete: set[str] = set()
        self._results = 0
        for entry in listed:
            wrappers = [(each, each.text("consumer")) for each in entry.schedule.tables("wrappers", "Wrapper")]
            if entry.table.has("global_wrapper"):
                wrappers.append((entry.table.table("global_wrapper", "Wrapper"), ""))
            for each, consumer in wrappers:
                if not 0 <= (position := each.number("func")) < len(listed):
                    raise Damaged(f"a wrapper of {entry.name} is missing")
                self._wrapped.setdefault(listed[position].name, (entry, []))[1].append(consumer)

    def outputs(self) -> list[Func]:
        """Defines them, what they call, and the wrappers of all that."""
        entries = [self.entries[name] for name in self._output_names]
        for entry in entries:
            self.output_buffers |= zip(entry.table.texts("buffers"), self._handle(entry).output_buffers(), strict=False)
        outputs = [self._defined(entry) for entry in entries]
        while waiting := [name for name in self._wrapped if name not in self._begun and self._is_in_use(name)]:
            for name in waiting:
                self._defined(self.entries[name])
        return outputs

    def targets(self) -> dict[str, Any]:
        """The Funcs and images that have been made."""
        images = {name: each for name, each in self.inputs.items() if isinstance(each, InputImage)}
        found = {name: entry.func or images.get(self._image_behind(entry)) for name, entry in self.entries.items()}
        return {**images, **found}

    def resolve(self, term: Term, args: list[Expr]) -> Any:
        if term.kind == "variable":
            return self._variable(term)
        if term.kind == "func":
            entry = self._called(term.name)
            if image := self._image_behind(entry):
                return self._input(image)[args]
            is_itself = entry.func is not None and entry.func.defined() and entry.name in self._begun
            values = list((entry.func if entry.func and is_itself else self._defined(entry))[args])
            if not 0 <= term.detail < len(values):
                raise Damaged(f"{entry.name} has no element {term.detail}")
            return values[term.detail]
        source = self._input(term.name) if term.kind == "input" else self.buffers.get(term.name)
        if source is None:
            raise Damaged(f"the buffer {term.name} is missing")
        return source[args]

    def _called(self, name: str) -> Entry:
        if name not in self.entries:
            raise Damaged(f"it calls {name}, which it does not hold")
        return self.entries[name]

    def _image_behind(self, entry: Entry) -> str:
        """Halide reads each ImageParam through a Func. Unless that has a schedule, the image stands for it."""
        if not _passes_through(entry, "input"):
            return ""
        written = entry.stages[0][1]
        if entry.name != f"{written.values[0].name}_im":
            return ""
        is_placed = any(entry.schedule.table(each, "Level").text("var") for each in ("compute", "store"))
        return "" if is_placed or entry.name in self._output_names else written.values[0].name

    def _input(self, name: str) -> Any:
        if name not in self.inputs:
            table = self._declared.get(name)
            if table is None or not 0 <= table.number("rank") <= MOST_DIMENSIONS:
                raise Damaged(f"the input {name} is not declared")
            type_ = _public(table.table("type", "Type"), name)
            rank = table.number("rank")
            made = ImageParam(type_, rank, name) if table.flag("is_buffer") else Param(type_, name)
            chosen = self.inputs[name] = self._given.get(name, made)
            if _form(chosen) != _form(made):
                raise HalideError(f"Its input {name} is {_form(made)}, and the one given is {_form(chosen)}.")
        return self.inputs[name]

    def _variable(self, term: Term) -> Any:
        if term.detail == "input" and term.name in self._declared:
            return self._input(term.name)
        owner, field, dimension = (*term.name.rsplit(".", 2), "", "")[:3]
        # In a buffer's own constraints, its fields are bare names.
        is_owned = term.detail is not None or owner in self.output_buffers
        if not is_owned or field not in ("min", "extent", "stride") or not dimension.isdecimal():
            raise Damaged(f"nothing defines the variable {term.name}")
        image: Any = self.output_buffers.get(owner) or self.buffers.get(owner) or self._input(owner)
        if isinstance(image, Param) or int(dimension) >= image.dimensions():
            raise Damaged(f"{owner} has no dimension {dimension}")
        return getattr(image.dim(int(dimension)), field)()

    def _handle(self, entry: Entry) -> Func:
        if entry.func is None and entry.name in self._wrapped:
            return self._defined(entry)
        if entry.func is None:
            types = [_public(each, entry.name) for each in entry.table.tables("types", "Type")]
            entry.func = Func(types, len(entry.args), entry.name)
        return entry.func

    def _defined(self, entry: Entry) -> Func:
        if entry.name not in self._begun:
            self._begun.add(entry.name)
            if entry.name in self._wrapped:
                entry.func = self._wrapper(entry)
            elif entry.table.text("extern_name"):
                self._extern_stage(entry)
            else:
                # Each callee first, so that a call back to a Func that is being defined can only be its own.
                for callee in self._callees(entry):
                    self._defined(callee)
                self._define(entry, [written for _, written in entry.stages])
            self._complete.add(entry.name)
        if entry.func is None or entry.name not in self._complete:
            raise Damaged(f"{entry.name} is defined in terms of itself")
        return entry.func

    def _define(self, entry: Entry, stages: list[Written]) -> None:
        if any(packets(root for written in stages for root in written.roots)):
            define_with_scatters(self._handle(entry), entry.name, entry.args, stages, self)
            entry.keeps_its_loops = False
            return
        for written in stages:
            define(self._handle(entry), entry.args, written, self)

    def _extern_stage(self, entry: Entry) -> None:
        entry.keeps_its_loops = False
        func, name, point = self._handle(entry), entry.table.text("extern_name"), list(map(Var, entry.args))
        if name == _COPY:
            func[point] = self._argument(entry.table.tables("extern_args", "ExternArgument")[0])[point]
            return
        results = [self._result_of(name, type_, len(point)) for type_ in func.types()]
        func[point] = tuple(each[point] for each in results)
        try:
            arguments = [self._argument(each) for each in entry.table.tables("extern_args", "ExternArgument")]
            self.externs.append(Extern(name, True, results, arguments))
        except UnsupportedError as error:
            self.externs.append(Extern(name, True, results, obstacle=error.message))

    def _argument(self, table: Table) -> Any:
        kind = table.choice("kind", layout.EXTERN_ARGUMENTS)
        if kind == "func" and 0 <= table.number("func") < len(self._listed):
            entry = self._listed[table.number("func")]
            return self._input(image) if (image := self._image_behind(entry)) else self._defined(entry)
        if kind == "buffer" and table.text("buffer") in self.buffers:
            return self.buffers[table.text("buffer")]
        if kind == "input":
            return self._input(table.text("input"))
        return Translator(self)(self._terms.one(table, "value"))

    def extern_call(self, term: Term, variables: Mapping[str, Any]) -> Expr:
        assert term.type
        used = [each.name for each in walk(term.args) if each.kind == "variable" and each.name in variables]
        own = {name: Var(f"v{position}") for position, name in enumerate(dict.fromkeys(used))}
        result = self._result_of(term.name, public_type(term.type), len(own))
        arguments, obstacle = [], ""
        try:
            if any(self._called(each.name).name in self._begun - self._complete for each in _calls(term.args)):
                raise UnsupportedError("It is given values of the Func that it updates.")
            for position, value in enumerate(map(Translator(self, own), term.args)):
                arguments.append(Func(f"argument_{position}"))
                arguments[-1][list(own.values())] = value
        except UnsupportedError as error:
            obstacle = error.message
        self.externs.append(Extern(term.name, False, [result], arguments, obstacle))
        return result[[variables[name] for name in own]]

    def _result_of(self, name: str, type_: Type, rank: int) -> ImageParam:
        self._results += 1
        return ImageParam._uncounted(type_, rank, f"{name}_result_{self._results}")

    def _callees(self, entry: Entry) -> list[Entry]:
        calls = _calls(root for _, written in entry.stages for root in written.roots)
        called = [self._called(name) for name in dict.fromkeys(term.name for term in calls)]
        return [each for each in called if each is not entry and not self._image_behind(each)]

    def _is_in_use(self, wrapper: str) -> bool:
        original, consumers = self._wrapped[wrapper]
        has_original = original.func is not None or self._image_behind(original) in self.inputs
        return has_original and any(not name or name in self._begun for name in consumers)

    def _wrapper(self, entry: Entry) -> Func:
        original, names = self._wrapped[entry.name]
        consumers = [self._handle(self.entries[name]) for name in names if name in self.entries]
        image = self._image_behind(original)
        wrapped = self._input(image) if image else self._defined(original)
        made: Func
        if entry.table.text("extern_name") == _COPY:
            entry.keeps_its_loops = False
            made = _in(wrapped, None if "" in names else consumers)
        elif entry.table.text("extern_name"):
            raise UnsupportedError(f"The wrapper {entry.name} is an extern stage, which is not supported.")
        elif _passes_through(entry, "func") and {each.name for each in entry.stages[0][1].values} == {original.name}:
            made = _in(wrapped, None if "" in names else consumers)
        elif image and entry.stages[0][1] == original.stages[0][1]:
            made = _in(wrapped, consumers)
        elif not image and self._is_copy(entry, original):
            made = wrapped.clone_in(consumers)
        else:
            raise UnsupportedError(f"{entry.name} or its original was changed after clone_in, which is not supported.")
        return made

    def _is_copy(self, clone: Entry, original: Entry) -> bool:
        ours, theirs = ([root for _, written in each.stages for root in written.roots] for each in (clone, original))
        pending = [(Term("", args=tuple(ours)), Term("", args=tuple(theirs)))]
        seen = set()
        while pending:
            a, b = pending.pop()
            if a is not b and (a, b) not in seen:
                seen.add((a, b))
                name = original.name if (a.kind, a.name) == ("func", clone.name) else a.name
                if (a.kind, name, a.type, a.detail, len(a.args)) != (b.kind, b.name, b.type, b.detail, len(b.args)):
                    return False
                pending += zip(a.args, b.args, strict=True)
        return True


def _entry(table: Table, terms: Terms) -> Entry:
    name = table.text("name")
    args = table.texts("args")
    if len(args) > MOST_DIMENSIONS or not all([name, *args, table.tables("types", "Type")]):
        raise Damaged("a Func has no name, no type, or too many dimensions")
    if table.text("extern_name"):
        return Entry(table, name, args, [], table.table("schedule", "FuncSchedule"))
    definitions = [table.table("pure", "Definition"), *table.tables("updates", "Definition")]
    stages = [(each, written_in(each, terms)) for each in definitions]
    return Entry(table, name, args, stages, table.table("schedule", "FuncSchedule"))


def _passes_through(entry: Entry, kind: str) -> bool:
    """Whether its one definition only reads something of this kind at the same point."""
    if len(entry.stages) != 1:
        return False
    written = entry.stages[0][1]
    reads = [each for each in written.values if each.kind == kind and each.args == written.args]
    is_in_order = kind != "func" or [each.detail for each in reads] == list(range(len(reads)))
    return 0 < len(reads) == len(written.values) and is_in_order


def _calls(roots: Iterable[Term]) -> list[Term]:
    return [term for term in walk(roots) if term.kind == "func"]


def _in(wrapped: Func | InputImage, consumers: list[Func] | None) -> Func:
    if isinstance(wrapped, InputImage):
        return Func._of(wrap_image(wrapped, consumers))
    return wrapped.in_() if consumers is None else wrapped.in_(consumers)


def _public(table: Table, name: str) -> Type:
    if (type_ := type_in(table)) is None:
        raise UnsupportedError(f"{name} is a pointer, which is not supported.")
    return public_type(type_)


def _form(handle: Any) -> str:
    if isinstance(handle, InputImage):
        return f"a {handle.dimensions()}-dimensional image of {handle.type()}"
    return f"a Param of {handle.type()}" if isinstance(handle, Param) else f"a {type(handle).__name__}"
