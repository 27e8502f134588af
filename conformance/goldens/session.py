"""The end of a run of pytest: the report, and which goldens were written or never used."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from conformance.goldens.fingerprints import BESIDE
from conformance.goldens.fixture import stem_for, unpacked
from conformance.goldens.manifest import input_files
from conformance.goldens.report import write_report
from conformance.goldens.store import stem_of
from conformance.goldens.summary import write_summary
from refhalide.support.errors import UsageError
from refhalide.support.files import make_folder


def conclude(
    config: pytest.Config, folder: Path, records: Sequence[dict[str, Any]], unfinished: Collection[str] | None
) -> list[str]:
    """`unfinished` has the tests that were skipped or failed. It is None if the run left other tests out."""
    lines = [f"written: {stem}" for stem in sorted(each["stem"] for each in records if each["written"])]
    if unfinished is not None:
        for unused in list(_unused(config, folder, {each["stem"] for each in records}, unfinished)):
            if config.getoption("golden_prune"):
                unused.unlink()
                (folder / f"{stem_of(unused, folder)}{BESIDE}").unlink(missing_ok=True)
            lines.append(f"{'removed' if config.getoption('golden_prune') else 'unused'}: {unused}")
    elif config.getoption("golden_prune"):
        lines.append("Nothing was removed, since the run left tests out.")
    entries = [unpacked(each["entry"]) for each in records]
    path: Path | None = config.getoption("golden_report")
    if path is None and any(entry.status != "match" for entry in entries) and hasattr(config, "cache"):
        path = config.cache.mkdir("golden") / "report.html"
    wanted = [("report", path, write_report), ("summary", config.getoption("golden_summary"), write_summary)]
    for kind, given, write in [(kind, given, write) for kind, given, write in wanted if given]:
        path = config.invocation_params.dir / given
        try:
            make_folder(path.parent)
            write(path, entries)
            lines.append(f"{kind}: {path}")
        except UsageError as error:
            lines.append(error.message)
    return lines


def _unused(config: pytest.Config, folder: Path, used: Collection[str], unfinished: Collection[str]) -> Iterator[Path]:
    """Only among the goldens of the folders and files that were run. Those at the top belong to the manifest."""
    scopes = []
    for given in [each for each in config.args if "::" not in each]:
        path = (config.invocation_params.dir / given).resolve()
        if path.is_relative_to(config.rootpath.resolve()):
            inside = path.relative_to(config.rootpath.resolve()).as_posix()
            scopes.append("" if inside == "." else stem_for(inside) + "/")
    spared = tuple(stem_for(each) + ending for each in unfinished for ending in "/@#.[")
    inputs = input_files(folder)
    for path in sorted(folder.glob("*/**/*")):
        stem = stem_of(path, folder)
        is_spared = f"{stem}/".startswith(spared) or path.resolve() in inputs
        if stem and stem.startswith(tuple(scopes)) and stem not in used and not is_spared:
            yield path
