"""The binary as a child process, which never outlives its `with` block."""

import contextlib
import functools
import importlib.metadata
import os
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, Self, cast

# The version of the package and of the binary, which refuses a package of any other version.
VERSION = "0.2.0"
CHUNK_SIZE = 1 << 20
PREFIX = "linemill: "
# The status of `first` and `lookup` when they find nothing.
NOT_FOUND = 1
# A job that has not failed says its status in a last line, since `wait` gives 0 for every job
# in a program that ignores SIGCHLD.
ENDINGS = {f"linemill ended with {status}\n": status for status in (0, NOT_FOUND)}
# The seconds that a terminated job gets to remove its unfinished output before it is killed.
GRACE = 5


class Error(Exception):
    """A job failed. The message is that of the command: the action, the cause and the remedy."""

    __module__ = "linemill"


class Notice(UserWarning):
    """A message from a job that is not an error, such as how many records had no key."""

    __module__ = "linemill"


@functools.cache
def installed_binary() -> Path:
    """Returns the binary that was installed with this package, whether or not it is on PATH."""
    site = Path(__file__).parent.parent
    # `pip install --target` puts the binary here, and records a wrong path for it.
    places = [site / "bin" / "linemill"]
    for package in importlib.metadata.distributions(name="linemill", path=[str(site)]):
        places += [site / file for file in package.files or () if file.name == "linemill"]
    return next((place for place in places if place.is_file()), places[-1])


def show(text: str) -> None:
    """Writes to standard error if possible. A failed write must not stall or fail a job."""
    if text and sys.stderr is not None:
        with contextlib.suppress(OSError, ValueError):
            sys.stderr.write(text)


class Child:
    """A process that runs `step` of the command `words`.

    With `is_fed`, its standard input is a pipe for `feed`. Otherwise it inherits this process's.
    """

    def __init__(
        self,
        step: Sequence[str],
        words: Sequence[str],
        *,
        is_fed: bool = False,
        directory: str | None = None,
        descriptors: Sequence[int] = (),
    ) -> None:
        binary = os.environ.get("LINEMILL_BINARY") or installed_binary()
        try:
            self._process = subprocess.Popen(
                [binary, "internal", VERSION, *step, "--", *words],
                stdin=subprocess.PIPE if is_fed else None,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=directory,
                pass_fds=descriptors,
            )
        except OSError as cause:
            if directory is not None and cause.filename == directory:
                action, remedy = f"enter {directory!r}", "name the inputs by absolute paths"
            else:
                action = f"run the linemill binary {os.fspath(binary)!r}"
                remedy = "install the package with pip, or set LINEMILL_BINARY"
            raise Error(f"cannot {action}: {cause.strerror}; {remedy}") from None
        self.stdout = cast(Any, self._process.stdout)
        self._may_find_nothing = words[0] in ("first", "lookup")
        self._shows_progress = "--progress=always" in words
        self._said: list[str] = []
        self._said_status: int | None = None
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # The child is stopped first, since it would take a closed pipe for the end of its input.
        self._process.terminate()
        try:
            self._process.wait(GRACE)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._close_input()
        self.stdout.close()

    def _listen(self) -> None:
        with cast(IO[bytes], self._process.stderr) as stderr:
            for line in stderr:
                text = line.decode(errors="backslashreplace")
                if text in ENDINGS:
                    self._said_status = ENDINGS[text]
                    continue
                self._said.append(text)
                if self._shows_progress:
                    show(text)

    def feed(self, pieces: Iterable[bytes]) -> None:
        """Writes the child's whole input.

        No step writes before it has read all of its input, so the two processes cannot deadlock.
        """
        for piece in pieces:
            try:
                cast(IO[bytes], self._process.stdin).write(piece)
            except BrokenPipeError:
                # The child has failed, and `finish` reports why.
                break
        self._close_input()

    def _close_input(self) -> None:
        if self._process.stdin:
            with contextlib.suppress(BrokenPipeError):
                self._process.stdin.close()

    def chunks(self, *, is_prompt: bool = False) -> Iterator[bytes]:
        """Yields the child's output. Unless `is_prompt`, the last chunk waits for its success."""
        if is_prompt:
            yield from iter(lambda: self.stdout.read1(CHUNK_SIZE), b"")
        while len(chunk := self.stdout.read(CHUNK_SIZE)) == CHUNK_SIZE:
            yield chunk
        self.finish()
        yield chunk

    def finish(self) -> None:
        """Waits for the child to end, and raises its error or passes on its notices."""
        status: int | None = self._process.wait()
        self._listener.join()
        messages = [line[len(PREFIX) :].rstrip() for line in self._said if line.startswith(PREFIX)]
        other_text = "".join(line for line in self._said if not line.startswith(PREFIX))
        if status and status < 0:
            raise Error(f"the job was ended by a signal: {signal.strsignal(-status)}")
        status = status or self._said_status
        if status != 0 and not (status == NOT_FOUND and self._may_find_nothing):
            # The first paragraph of a complaint about options is its cause, and the rest is usage.
            complaint = other_text.removeprefix("error: ").partition("\n\n")[0].strip()
            cause = f"the job exited with {status}" if status else "the job ended before its answer"
            raise Error(messages[-1] if messages else complaint or cause)
        if not self._shows_progress:
            show(other_text)
            for message in messages:
                warnings.warn(message, Notice, stacklevel=1)
