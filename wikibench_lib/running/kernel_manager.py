"""The process of a kernel, which outlives a notebook."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync


class Manager(AsyncKernelManager):
    """Ignores the kernel named in the notebook, and talks over private sockets: there is no port to race for."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._sockets = tempfile.TemporaryDirectory(prefix="wb", dir="/tmp")  # a socket's path must be short
        self._client: AsyncKernelClient | None = None
        super().__init__(transport="ipc", ip=f"{self._sockets.name}/k", connection_file=f"{self._sockets.name}/c")

    @property
    def kernel_spec(self) -> KernelSpec:
        launch = [sys.executable, "-P", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        options = ["--IPKernelApp.capture_fd_output=False", "--HistoryManager.enabled=False"]
        return KernelSpec(argv=launch + options, language="python", env={"WIKIBENCH_PAPERMILL": "1"})

    def begin(self) -> None:
        run_sync(self.start_kernel)(cwd=str(self._folder), stdout=sys.__stderr__)

    def client(self, **options: Any) -> AsyncKernelClient:  # type: ignore[override]
        """papermill connects once for each notebook, and leaves it to us to disconnect."""
        self._client = super().client(**options)
        return self._client

    async def clear(self, notebook: object) -> None:
        """Forget an earlier notebook's variables, count of cells and working folder."""
        assert self._client
        code = f"get_ipython().reset(); __import__('os').chdir({str(self._folder)!r})"
        await self._client.execute_interactive(code, silent=True, timeout=300, output_hook=lambda message: None)

    def disconnect(self) -> None:
        if self._client:
            self._client.stop_channels()
            self._client = None

    def end(self) -> None:
        """At once: records are flushed as written, and a graceful exit takes seconds."""
        with self._sockets:
            if self.has_kernel:
                run_sync(self.shutdown_kernel)(now=True)
