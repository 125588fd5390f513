"""A lane for each agent: the searches of a parallel method run ahead of it, for several neighbouring agents at once.

A search is a loop over the agents nearby, which the world marks with `in_lanes()`. Three functions are made from the
method. One runs it in vector lanes as far as its last search. That changes nothing, but records how each search ended
for each agent. Another is the method itself, which takes a search's outcome from the record if there is one. The third
gives the size of a record. So lanes that meet a failure can simply stop: the method then meets it too, in turn.
"""

from dataclasses import dataclass, field

from henad.compiler import ir
from henad.compiler.state import Column


@dataclass(eq=False)
class LookAhead:
    """The functions for one method of a row. They get their bodies once all types are known.

    Attributes:
        records: A column of int64, which starts with `record_size` zeros for each row.
        may_be_slower: Gives 1 if lanes make calls or loads one by one. Their gain then depends on the crowd.
        record: Takes the rows in the column `rows` between two indices, which are at most `lanes` apart.
    """

    method: ir.Function
    lanes: int
    records: Column
    rows: Column
    table: str = "agents"
    record_size: ir.Function = field(default_factory=lambda: ir.Function("record size", (), ("i64",)))
    may_be_slower: ir.Function = field(default_factory=lambda: ir.Function("may be slower", (), ("i64",)))
    record: ir.Function = field(default_factory=lambda: ir.Function("record", (ir.Temp("i64"), ir.Temp("i64"))))
    replay: ir.Function = field(default_factory=lambda: ir.Function("replay", (ir.Temp("i64"),)))
