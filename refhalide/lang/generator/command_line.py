"""`hl.main()`: the command line of a file of Generators."""

import os

from refhalide.lang.context import misuse
from refhalide.lang.generator.context import GeneratorContext
from refhalide.lang.generator.registry import instance_of, registered_names
from refhalide.lang.running.statement_files import SUFFIXES, OutputFileType, check_file_types, write_statements
from refhalide.lang.targets.target import Target
from refhalide.lang.unsupported import AUTOSCHEDULER, NATIVE, refuse


def main() -> None:
    """`-g NAME -o DIR -e stmt,stmt_html target=host [PARAM=VALUE]...` writes the loop nest. The rest is native code."""
    import argparse

    parser = argparse.ArgumentParser(description="Writes the loop nest of a Generator, as refhalide lowers it.")
    parser.add_argument("-g", metavar="NAME", help=f"one of: {', '.join(registered_names())}".replace("%", "%%"))
    parser.add_argument("-o", metavar="DIR", help="where to write")
    parser.add_argument("-e", metavar="KINDS", help=f"any of {','.join(kind.name for kind in SUFFIXES)}")
    parser.add_argument("-f", metavar="FUNCTION", help="the pipeline's name; by default the Generator's")
    parser.add_argument("-n", metavar="FILE", help="the files' name; by default the pipeline's")
    parser.add_argument("-p", help=argparse.SUPPRESS)
    parser.add_argument("-r", help=argparse.SUPPRESS)
    parser.add_argument("settings", nargs="*", metavar="PARAM=VALUE", help="target=TARGET, and the GeneratorParams")
    options = parser.parse_intermixed_args()
    if options.p:
        refuse("A plugin (-p)", AUTOSCHEDULER)
    if options.r or not options.e:
        refuse("Building a library with hl.main(), as it does without `-e stmt`,", NATIVE)
    kinds = [_file_type(word) for word in options.e.split(",")]
    check_file_types(kinds)
    settings = dict(setting.partition("=")[::2] for setting in options.settings)
    if not (options.g and options.o and "target" in settings) or not all("=" in each for each in options.settings):
        parser.error("give -g NAME, -o DIR and target=TARGET, and write each GeneratorParam as PARAM=VALUE")
    context = GeneratorContext(Target(settings.pop("target")))
    program = instance_of(options.g, context, settings)._builder.build()._freeze()
    name = options.f or options.g
    stem = os.path.join(options.o, options.n or name.rpartition("::")[2])
    write_statements(program, {kind: stem + SUFFIXES[kind] for kind in kinds}, name)


def _file_type(word: str) -> OutputFileType:
    name = {"h": "c_header", "o": "object", "cpp": "c_source", "html": "stmt_html"}.get(word, word)
    if name not in OutputFileType.__members__:
        raise misuse(f"-e names {word!r}, which is not a kind of output.")
    return OutputFileType[name]
