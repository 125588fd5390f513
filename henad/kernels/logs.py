"""Logs and tables of agents in a grid, agent or network model. Their rows wait in the world's columns.

In a parallel pass, each call of `work` gathers its rows on a tape of its own, which it files under its first row.
The tapes are joined in that order when the pass closes, so the rows are as one thread would have added them.
On a tape, each row is its table's number and then its words.
"""

import functools
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from henad.compiler.execution import CompiledState
from henad.compiler.library.primitives import (
    clear_items,
    current_mode,
    is_compiled,
    is_read_in,
    machine,
    map_tuple,
    peek,
    rarely,
    refuse,
)
from henad.compiler.library.tapes import Tape
from henad.compiler.marks import by_value, expanded, outlined, static
from henad.compiler.runtime import layout as at
from henad.compiler.state import SCALARS, Column
from henad.kernels.access import Access
from henad.kernels.log_values import LogColumn, columns_of, piece_of, require_all_named
from henad.kernels.members import items
from henad.kernels.table_piece import MISSING, TablePiece
from henad.model.base import Build, Model, declared_logs

if TYPE_CHECKING:
    from henad.compiler.program import Program

UNCHECKED = True
_FIRST_ROOM = 256
_FEW_LETTERS = 1024
_END_OF_TEXT = -1


class HeldRows:
    """The rows of one table that Python has not taken yet.

    Attributes:
        held: The world's count of the numbers that wait in all its tables.
    """

    length: Any  # compiled code indexes a column as it does a buffer
    room: Any
    codes: Any

    def __init__(self, key: str, number: int, columns: tuple[LogColumn, ...], held: Column) -> None:
        self.key, self.number, self.columns, self.held = key, number, columns, held
        self.ticks = Column(int, key)
        self.words = tuple(Column(int, key) for _ in columns)
        self.length, self.room = Column(int, SCALARS), Column(int, SCALARS)
        self.codes = Column(None, SCALARS) if any(column.is_text for column in columns) else None
        # The keys of `codes` again, which Python reads many times faster than it would the dict.
        self.letters, self.letters_key = Column(np.int32, f"{key} texts"), f"{key} texts"
        self.letter_count, self.letter_room = Column(int, SCALARS), Column(int, SCALARS)
        self.width = len(columns) + 1

    def state_columns(self) -> dict[str, Column]:
        named = {"length": self.length, "room": self.room, "codes": self.codes, "tick": self.ticks}
        named |= {"letters": self.letters, "letter count": self.letter_count, "letter room": self.letter_room}
        named |= {f"column {number}": column for number, column in enumerate(self.words)}
        return {f"{self.key} {role}": column for role, column in named.items() if column}

    @expanded
    def new_row(self, world: Any, tick: int) -> int:
        row: int = items(world, self.length)[0]
        if rarely(row == 0 or row == items(world, self.room)[0]):
            self.make_room(world, row)
        items(world, self.ticks)[row] = tick
        items(world, self.length)[0] = row + 1
        items(world, self.held)[0] += self.width
        return row

    @outlined
    def make_room(self, world: Any, row: int) -> None:
        if self.codes is not None and row == 0:
            items(world, self.codes)[0] = {}
            items(world, self.letter_count)[0] = 0
        if row == items(world, self.room)[0]:
            world.resize(self.key, 2 * row + _FIRST_ROOM)
            items(world, self.room)[0] = 2 * row + _FIRST_ROOM

    @outlined
    def new_code(self, world: Any, text: str) -> int:
        codes, place = items(world, self.codes)[0], items(world, self.letter_count)[0]
        end = items(world, self.letter_count)[0] = place + len(text) + 1
        if end > items(world, self.letter_room)[0]:
            world.resize(self.letters_key, 2 * end)
            items(world, self.letter_room)[0] = 2 * end
        for letter in text:
            items(world, self.letters)[place] = ord(letter)
            place += 1
        items(world, self.letters)[place] = _END_OF_TEXT
        items(world, self.held)[0] += len(text) + 1
        code = codes[text] = len(codes)
        return code

    @expanded
    def add(self, world: Any, tick: int, values: tuple[Any, ...]) -> None:
        row, texts = self.new_row(world, tick), _Texts(world, self)
        map_tuple(
            lambda words, column, value: _put(world, words, row, column.word(value, texts)),
            self.words,
            self.columns,
            values,
        )

    def add_from(self, world: Any, tape: Tape, place: int) -> None:
        """The row whose words begin at this place."""
        row, texts = self.new_row(world, world.tick), _Texts(world, self)
        for number, column in enumerate(self.columns):
            word = tape._words[place + number]
            if column.is_text and word != MISSING:
                word = texts.code_of(tape._texts[word])
            _put(world, self.words[number], row, word)

    def take(self, state: Any) -> TablePiece | None:
        count = state.array(self.length)
        if not (length := int(count[0])):
            return None
        count[0] = 0
        words = [state.array(column)[:length] for column in (self.ticks, *self.words)]
        return piece_of(self.columns, words, self._texts(state) if self.codes else [])

    def _texts(self, state: Any) -> list[str]:
        letters = state.array(self.letters)[: state.array(self.letter_count)[0]]
        return (_few_texts if len(letters) < _FEW_LETTERS else _decoded)(letters.tobytes())


def _decoded(content: bytes) -> list[str]:
    letters = np.frombuffer(content, np.int32)
    ends = np.flatnonzero(letters == _END_OF_TEXT).tolist()
    whole = np.maximum(letters, 0).astype("<i4").tobytes().decode("utf-32-le", "surrogatepass")
    return [whole[start + 1 : end] for start, end in itertools.pairwise([-1, *ends])]


_few_texts = functools.lru_cache(256)(_decoded)  # run after run has the same


@expanded
def _put(world: Any, column: Column, row: int, word: int) -> None:
    items(world, column)[row] = word


@by_value
@dataclass(eq=False)
class _Texts:
    """Numbers a table's texts in the order in which they first come."""

    _world: Any
    _rows: Any

    def code_of(self, text: str) -> int:
        code: int = items(self._world, self._rows.codes)[0].get(text, -1)
        if rarely(code < 0):
            code = self._rows.new_code(self._world, text)
        return code


class Recorder:
    """The tables that one build records.

    Attributes:
        tapes: By the table whose rows a parallel pass goes over. A thread's collector looks only into that.
    """

    def __init__(
        self,
        model: type[Model],
        build: Build,
        parallel_tables: tuple[str, ...],
        agent_columns: Mapping[str, tuple[LogColumn, ...]] = {},
    ) -> None:
        self.held: Any = Column(int, SCALARS)
        declared = {name: columns_of(name, log) for name, log in declared_logs(model).items()}
        rows = {
            table.key: HeldRows(
                table.key, number, (declared if table.kind == "logs" else agent_columns)[table.name], self.held
            )
            for number, table in enumerate(build.tables)
        }
        self.tables = tuple(rows.values())
        self.log_tables = tuple(rows[table.key] for table in build.tables if table.kind == "logs")
        self.tapes = {table: Column(None, table) for table in parallel_tables if self.log_tables}
        self.has_tape = {table: Column(bool, table) for table in self.tapes}
        self.members = {
            name: _LogMember(name, columns, rows.get(f"logs.{name}"), self) for name, columns in declared.items()
        }

    def state_columns(self) -> dict[str, Column]:
        """A build that records nothing has none."""
        columns = {name: column for rows in self.tables for name, column in rows.state_columns().items()}
        columns |= {f"{table} tape": column for table, column in self.tapes.items()}
        columns |= {f"{table} has tape": column for table, column in self.has_tape.items()}
        return columns | ({"numbers in tables": self.held} if self.tables else {})

    def declare_types(self, program: "Program") -> None:
        for rows in self.tables:
            if rows.codes:
                program.declare_column(rows.codes, dict[str, int], rows.key)

    @expanded
    def reset(self, world: Any) -> None:
        for rows in self.tables:
            items(world, rows.length)[0] = items(world, self.held)[0] = 0

    @static
    def tapes_of(self, access: Access) -> Any:
        return self.tapes[access.snapshot_of]

    @static
    def flags_of(self, access: Access) -> Any:
        return self.has_tape[access.snapshot_of]

    @expanded
    def adds_in(self, access: Access) -> bool:
        return is_compiled() and len(self.log_tables) > 0 and is_read_in(self.flags_of(access), access)

    @expanded
    def open_pass(self, access: Access, rows: int, rows_per_job: int) -> None:
        """A pass that failed has left its tapes."""
        if self.adds_in(access):
            for first in range(0, rows, rows_per_job):
                self.flags_of(access)[first] = False

    @expanded
    def close_pass(self, world: Any, access: Access, rows: int, rows_per_job: int) -> None:
        if self.adds_in(access):
            for first in range(0, rows, rows_per_job):
                if self.flags_of(access)[first]:
                    self.join(world, self.tapes_of(access)[first])
                    clear_items(self.tapes_of(access), first, 1)

    @outlined
    def join(self, world: Any, tape: Tape) -> None:
        place = 0
        while place < tape._length:
            number = tape._words[place]
            for rows in self.log_tables:
                if rows.number == number:
                    rows.add_from(world, tape, place + 1)
                    place += rows.width

    def own_tape(self) -> Any:
        tapes, has_tape = self.tapes_of(current_mode()), self.flags_of(current_mode())
        first = peek(machine("context"), at.FIRST_ROW)
        if not has_tape[first]:
            tapes[first], has_tape[first] = Tape(), True
        return tapes[first]

    def take(self, state: Any) -> dict[int, TablePiece]:
        if self.tables:
            state.array(self.held)[0] = 0
        return {rows.number: piece for rows in self.tables if (piece := rows.take(state)) is not None}


class _LogMember:
    """Stands for a `Log` in the class that rules see. `rows` is None unless it is asked for."""

    def __init__(self, name: str, columns: tuple[LogColumn, ...], rows: HeldRows | None, recorder: Recorder) -> None:
        self.name, self.columns, self.rows, self.recorder = name, columns, rows, recorder

    @expanded
    def __get__(self, model: Any, cls: type | None = None) -> Any:
        return self if model is None else _BoundLog(model._world_, self)

    def __set__(self, model: Any, value: Any) -> None:
        refuse(f"'{self.name}' is a log, which cannot be assigned; write self.{self.name}.add(...)")


@by_value
@dataclass(eq=False)
class _BoundLog:
    _name_ = "log"
    _world: Any
    _log: Any

    @expanded
    def add(self, /, *unnamed: Any, **named: Any) -> None:
        world, log, access = self._world, self._log, current_mode()
        if access.limit and not access.snapshot_of:
            refuse(f"'{log.name}' cannot be added to here: {access.limit}")
        if not is_compiled() and isinstance(world.state, CompiledState):
            refuse(f"a function marked @henad.python cannot add to '{log.name}'; return the values to the rule")
        require_all_named(log.name, log.columns, unnamed, named)
        for each in log.columns:
            each.check(named[each.name])
        if log.rows is None:
            return
        values = map_tuple(lambda column: named[column.name], log.columns)
        if is_compiled() and access.snapshot_of:
            tape = log.recorder.own_tape()
            tape.reserve(log.rows.width)
            tape.push(log.rows.number)
            map_tuple(lambda column, value: tape.push(column.word(value, tape)), log.columns, values)
        else:
            log.rows.add(world, world.tick, values)
