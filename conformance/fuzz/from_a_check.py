"""`check --out`: a reproducer for each backend that fails."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from conformance.backends.protocol import compiles
from conformance.backends.registry import find_backend
from conformance.fuzz.reproducers import evidence, reproducer
from conformance.fuzz.shrinking import Failing, shrunk
from conformance.fuzz.trials import FAILURES
from conformance.recipes.building import request_of
from conformance.recipes.recording import recipe_of
from conformance.support import progress
from conformance.support.settings import Settings
from conformance.verdict.blame import blame
from conformance.verdict.judging import is_sound, judge
from conformance.verdict.reference import reference_for
from conformance.verdict.report import Report
from refhalide.support.files import make_folder, write_text


def write_reproducers(report: Report, settings: Settings, folder: Path) -> Iterator[str]:
    """Yields a note for each failure, which is shrunk from the data that it was found on."""
    settings = replace(settings, keep=None)
    failed = {each.backend: each.request for each in report.results if each.status in FAILURES and each.request}
    for name, request in failed.items():
        backend = find_backend(name)
        reference = reference_for(request, settings)
        result = judge(name, backend, request, reference, settings)
        if result.status not in FAILURES:
            yield f"Nothing was shrunk for {name}: given the recorded calls, it does not fail."
        elif compiles(backend) and not is_sound(request, reference, backend):
            yield f"Nothing was shrunk for {name}: the replay does not get this schedule right either."
        else:
            with progress.waiting(f"shrinking for {name}"), progress.hidden():
                least = shrunk(Failing(recipe_of(request), result, reference), backend, settings)
            script = reproducer(least, backend, settings)
            family = re.sub(r"\W+", "_", name.partition(":")[0])
            path = folder / f"{family}_{result.status}_{zlib.crc32(script.encode()):08x}.py"
            make_folder(folder)
            small = request_of(least.recipe)
            found = blame(least.result, backend, small, reference_for(small, settings), settings, None)
            write_text(path, script + evidence(found))
            yield f"Wrote {path}, a shrunk program of {len(script.splitlines())} lines that still fails on {name}."
