"""The logs of a plain model."""

import array
from typing import Any

import numpy as np

from henad.kernels.log_values import LogColumn, columns_of, piece_of, require_all_named
from henad.kernels.table_piece import TablePiece
from henad.model.base import Build, Model, declared_logs


class PlainLog:
    """Stands for a `Log` in one run's instance. It holds its own rows, so a copy of the instance has them too.

    Attributes:
        tick: That of new rows, or None while a stat is read.
    """

    def __init__(self, name: str, columns: tuple[LogColumn, ...], is_recorded: bool) -> None:
        self._name, self._columns, self._is_recorded = name, columns, is_recorded
        self._names = {column.name for column in columns}
        self.tick: int | None = 0
        self.words, self._codes = array.array("q"), dict[str, int]()

    def add(self, /, *unnamed: Any, **values: Any) -> None:
        if unnamed or values.keys() != self._names:
            require_all_named(self._name, self._columns, unnamed, values)
        if self.tick is None:
            raise TypeError(f"'{self._name}' cannot be added to here: a stat must leave the run as it is")
        for column in self._columns:
            column.check(values[column.name])
        if self._is_recorded:
            self.words.extend([self.tick, *(column.word(values[column.name], self) for column in self._columns)])

    def code_of(self, text: str) -> int:
        return self._codes.setdefault(text, len(self._codes))

    def take(self) -> TablePiece:
        words = np.frombuffer(self.words, np.int64).reshape(-1, len(self._columns) + 1).T
        piece = piece_of(self._columns, list(words), list(self._codes))
        self.words, self._codes = array.array("q"), {}
        return piece


class PlainLogs:
    """The logs of one model. Each method takes a run's instance."""

    def __init__(self, model: type[Model], build: Build) -> None:
        self._columns = {name: columns_of(name, log) for name, log in declared_logs(model).items()}
        self.recorded = [table.name for table in build.tables]

    def begin(self, instance: Any) -> None:
        for name, columns in self._columns.items():
            setattr(instance, name, PlainLog(name, columns, name in self.recorded))

    def set_tick(self, instance: Any, tick: int | None) -> None:
        for name in self._columns:
            self._log(instance, name).tick = tick

    def held_cells(self, instance: Any) -> int:
        return sum(len(self._log(instance, name).words) for name in self.recorded)

    def take(self, instance: Any) -> dict[int, TablePiece]:
        logs = (self._log(instance, name) for name in self.recorded)
        return {number: log.take() for number, log in enumerate(logs) if log.words}

    @staticmethod
    def _log(instance: Any, name: str) -> PlainLog:
        if not isinstance(log := getattr(instance, name), PlainLog):
            raise TypeError(f"'{name}' is a log, which cannot be assigned; write self.{name}.add(...)")
        return log
