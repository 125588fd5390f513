"""The base of executors that change what goes into another, or what comes out."""

from typing import Any

from henad.engine.executor import Executor


class ExecutorAround(Executor):
    def __init__(self, inner: Executor) -> None:
        self._inner, self.layout, self.gpu_use = inner, inner.layout, inner.gpu_use

    def device(self) -> dict[str, Any]:
        return self._inner.device()

    def close(self) -> None:
        self._inner.close()
