"""`step --live`: a page on loopback that is drawn again whenever its files are saved.

The server has two things to give, the page and its version. It takes nothing from a request but its path and host.
"""

import linecache
import threading
import time
from collections.abc import Callable, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NoReturn

from refhalide.support.errors import HalideError, UsageError
from refhalide.view.html.page import Live, page
from refhalide.view.traces.events import TraceData

_POLL_SECONDS = 0.2


class _Server(ThreadingHTTPServer):
    # By path.
    documents: dict[str, tuple[str, str]]


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        # Another site can point its own name at loopback, and would then be let read the user's source.
        if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            return self.send_error(403)
        if not (found := self.server.documents.get(self.path)):
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", f"{found[0]}; charset=utf-8")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(found[1].encode())
        return None

    def log_message(self, *_: object) -> None:
        pass


def _saved(files: Sequence[Path]) -> list[object]:
    """A script's helpers are taken to lie beside it."""
    helpers = [each for file in files if file.suffix == ".py" for each in sorted(file.parent.glob("*.py"))]
    try:
        return [(each, each.stat().st_mtime_ns, each.stat().st_size) for each in [*files, *helpers]]
    except OSError:
        # Some editors remove a file as they save it.
        return []


def serve(
    record: Callable[[], Sequence[TraceData]], files: Sequence[Path], port: int, say: Callable[[str], None]
) -> NoReturn:
    """Until it is interrupted. After an error, the last good traces stay under its message."""
    try:
        server = _Server(("127.0.0.1", port), _Handler)
    except OSError as error:
        raise UsageError(f"Cannot serve on port {port}: {error.strerror}.") from error
    traces: Sequence[TraceData] = ()

    def draw() -> list[object]:
        nonlocal traces
        saved, live = _saved(files), Live(str(time.time_ns()))
        linecache.checkcache()
        try:
            traces = record()
        except HalideError as error:
            live = Live(live.version, str(error))
        server.documents = {"/": ("text/html", page(traces, live)), "/version": ("text/plain", live.version)}
        return saved

    with server:
        drawn = draw()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        say(f"Open http://127.0.0.1:{server.server_port}/ and save your file to redraw it. Ctrl-C stops.")
        while True:
            time.sleep(_POLL_SECONDS)
            if _saved(files) != drawn:
                drawn = draw()
