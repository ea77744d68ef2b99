"""Runs notebooks through papermill, in a kernel of this very environment."""

import logging
import os
import signal
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from wikibench_lib.running.parameters import declared_parameters
from wikibench_lib.runs.places import without_folders
from wikibench_lib.util.errors import InputError, Stopped
from wikibench_lib.util.files import Json, write_atomic
from wikibench_lib.util.secrets import one_line

if TYPE_CHECKING:
    from wikibench_lib.running.kernel_manager import Manager

_OURS = {"InputError": InputError, "Stopped": Stopped}
_running: set["Manager"] = set()
interrupted = threading.Event()


class Kernel:
    """Runs the notebooks of one folder in turn. Each starts with no variables, but need not import everything again,
    which takes some seconds a notebook. After one that fails, the next gets a new process.
    """

    def __init__(self) -> None:
        self._manager: Manager | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if manager := self._manager:
            self._manager = None
            _running.discard(manager)
            manager.end()

    def execute(self, notebook: Path, executed: Path, parameters: Json) -> None:
        """Raises what the notebook raised, and also if it ended without reaching its last cell."""
        if unknown := set(parameters) - declared_parameters(notebook):
            raise InputError(f"{notebook.name} has no parameter {min(unknown)}")
        if interrupted.is_set():
            raise Stopped("interrupted")
        executed.parent.mkdir(parents=True, exist_ok=True)
        try:
            _through_papermill(self._started(executed.parent), notebook, executed, parameters)
        except BaseException:
            self.close()
            raise

    def _started(self, folder: Path) -> "Manager":
        from wikibench_lib.running.kernel_manager import Manager  # here, as `score` runs no notebook

        if self._manager is None:
            self._manager = Manager(folder)
            self._manager.begin()
            _running.add(self._manager)
        return self._manager


def execute(notebook: Path, executed: Path, parameters: Json) -> None:
    """One notebook in a kernel of its own."""
    with Kernel() as kernel:
        kernel.execute(notebook, executed, parameters)


def _through_papermill(manager: "Manager", notebook: Path, executed: Path, parameters: Json) -> None:
    import papermill  # takes two seconds, in which the kernel starts

    logging.getLogger("papermill").setLevel(logging.ERROR)  # its warnings of parameters are wrong where ours are right
    try:
        done = papermill.execute_notebook(
            notebook,
            executed,
            parameters,
            km=manager,
            on_notebook_start=manager.clear,
            progress_bar=False,
            request_save_on_cell_execute=False,
            start_timeout=300,
        )
    except papermill.PapermillExecutionError as error:
        if error.ename in _OURS:
            raise _OURS[error.ename](error.evalue) from None
        raise Stopped(f"{notebook.name} failed ({error.ename}: {one_line(error.evalue)}); see {executed}") from None
    except (RuntimeError, TimeoutError) as error:
        raise Stopped(f"the kernel of {notebook.name} died: {one_line(error)}") from None
    finally:
        manager.disconnect()
    if any(cell.cell_type == "code" and cell.metadata.papermill.status != "completed" for cell in done.cells):
        raise Stopped(f"{notebook.name} ended before its last cell; see {executed}")


def remove_paths(executed: Path, run_folder: Path) -> None:
    """An executed notebook names this machine's folders in its parameters, its metadata and any traceback."""
    if executed.exists():
        own = {run_folder: os.path.relpath(run_folder, executed.parent)}
        write_atomic(executed, without_folders(executed.read_text(encoding="utf-8"), own))


def interrupt() -> None:
    """Kernels have their own sessions, so Ctrl-C does not reach them by itself."""
    interrupted.set()
    for kernel in set(_running):
        with suppress(AttributeError, ProcessLookupError):
            os.kill(kernel.provisioner.pid, signal.SIGINT)  # type: ignore[union-attr]
