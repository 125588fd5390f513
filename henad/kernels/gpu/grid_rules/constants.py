"""The constant lists and arrays, such as a map, that a rule reads at a place which differs between cells or ticks."""

import ctypes
from collections.abc import Sequence

import numpy as np

from henad.compiler import ir
from henad.compiler.gpu.host_formulas import HostFormulas
from henad.compiler.program import Program
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Graph, Node

_MOST_BYTES = 2**31
# On a way that the rule does not take, `byte` may be anything.
READ_CONSTANTS = """
fn constant(byte: u32) -> u32 { return constants[min(byte / 4u, arrayLength(&constants) - 1u)] >> (8u * (byte % 4u)); }
fn constant_64(byte: u32) -> u64 { return joined(vec2(constant(byte), constant(byte + 4u))); }
"""


class Constants:
    """Copies of the CPU's, one after another in the buffer `constants`."""

    def __init__(self, program: Program, graph: Graph) -> None:
        self._program, self._graph = program, graph
        self._starts: dict[Node, Node] = {}
        self._copied: dict[int, int] = {}
        self._bytes = bytearray()

    def words(self) -> np.ndarray:
        return np.frombuffer(self._bytes, np.uint32)

    def read(self, load: Node, operands: Sequence[Node]) -> Node:
        """In place of a `load` with these operands."""
        graph, start = self._graph, operands[0]
        while start.inputs and start.name == "add":
            start = start.operands[0]
        if start not in self._starts:
            self._starts[start] = graph.constant(self._copy(start))
        byte = self._moved(operands[0], start)
        if ir.BYTES[load.scalar] >= 4:
            return graph.op("call", load.scalar, byte, detail="constant")
        return graph.op("trunc", load.scalar, graph.op("call", "i32", byte, detail="constant"))

    def _moved(self, address: Node, start: Node) -> Node:
        if address is start:
            return self._starts[start]
        return self._graph("add", self._moved(address.operands[0], start), address.operands[1])

    def _copy(self, start: Node) -> int:
        """Gives where the address lies in the copy."""
        obstacle = Obstacle("it reads a list or an array that differs between cells, ticks or runs")
        try:
            (address,) = HostFormulas(self._program, self._graph, [], [start])((), {}).tolist()
        except Obstacle:
            raise obstacle from None
        first, size = self._program.constants.block_of(address) or (0, _MOST_BYTES)
        if first not in self._copied:
            if len(self._bytes) + size >= _MOST_BYTES:
                raise obstacle
            self._copied[first] = len(self._bytes)
            self._bytes += ctypes.string_at(first, size) + bytes(8 - size % 8)
        return int(self._copied[first] + address - first)
