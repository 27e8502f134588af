"""The `compile_` methods that Func and Pipeline share. A target may be given, and changes nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

from refhalide.lang.documenting import synonym
from refhalide.lang.inputs.arguments import Argument, checked_arguments, inferred_arguments
from refhalide.lang.running.callable import Callable
from refhalide.lang.running.realizing import Runnable
from refhalide.lang.running.statement_files import OutputFileType, StmtOutputFormat, write_statements
from refhalide.lang.unsupported import NATIVE, refused
from refhalide.lower.lowering import lower


class Compilable(Runnable):
    def infer_arguments(self) -> list[Argument]:
        """The inputs that the pipeline uses: images and then scalars, each in order of name."""
        return inferred_arguments(self._freeze())

    def compile_jit(self, target: Any = None) -> None:
        """Lowers the pipeline, so that an illegal schedule is refused now."""
        lower(self._freeze())

    def compile_to_callable(self, arguments: Sequence[Any], target: Any = None) -> Callable:
        """Freezes the pipeline as a function of `arguments`, followed by the buffers to fill."""
        return Callable(self._freeze(), arguments)

    def compile_to(
        self, outputs: Mapping[OutputFileType, Any], arguments: Sequence[Any], fn_name: str, target: Any = None
    ) -> None:
        """Writes the statement outputs. If any other is asked for, it writes none."""
        program = self._freeze()
        checked_arguments(program, arguments)
        write_statements(program, outputs, fn_name)

    def compile_to_lowered_stmt(
        self, filename: Any, arguments: Sequence[Any], fmt: StmtOutputFormat = StmtOutputFormat.Text, target: Any = None
    ) -> None:
        """Writes refhalide's loop nest to a file, as text or HTML."""
        if not isinstance(fmt, StmtOutputFormat):
            raise TypeError(f"Expected hl.StmtOutputFormat.Text or HTML, and got {fmt!r}.")
        kind = OutputFileType.stmt_html if fmt is StmtOutputFormat.HTML else OutputFileType.stmt
        self.compile_to({kind: filename}, arguments, "")

    compile_to_conceptual_stmt = synonym(compile_to_lowered_stmt, "compile_to_conceptual_stmt")

    compile_to_assembly = refused("compile_to_assembly", NATIVE)
    compile_to_bitcode = refused("compile_to_bitcode", NATIVE)
    compile_to_c = refused("compile_to_c", NATIVE)
    compile_to_file = refused("compile_to_file", NATIVE)
    compile_to_header = refused("compile_to_header", NATIVE)
    compile_to_llvm_assembly = refused("compile_to_llvm_assembly", NATIVE)
    compile_to_module = refused("compile_to_module", NATIVE)
    compile_to_multitarget_object_files = refused("compile_to_multitarget_object_files", NATIVE)
    compile_to_multitarget_static_library = refused("compile_to_multitarget_static_library", NATIVE)
    compile_to_object = refused("compile_to_object", NATIVE)
    compile_to_static_library = refused("compile_to_static_library", NATIVE)
