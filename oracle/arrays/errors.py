"""Why the oracle could not finish. None is the user's mistake, and none says anything about a backend."""

from refhalide.support.errors import UnsupportedError


class Unfinished(UnsupportedError):
    pass


class OutOfMemory(Unfinished):
    pass


class FormsDisagree(Unfinished):
    def __init__(self, detail: str, *_: object) -> None:
        super().__init__(f"The oracle's two forms disagree, which is a fault of refhalide: {detail}.")
