"""Which values can differ between lanes, and where lanes can part ways. It reads the form of `passes/inlining.py`."""

from typing import Any

from henad.compiler import ir

ACROSS_LANES = ("lane_min", "lane_max")


def targets_outside(body: ir.Body) -> list[Any]:
    statements = list(ir.walk(body))
    inside = {each for each in statements if type(each) in (ir.Block, ir.Loop)}
    return list({each.target: None for each in statements if type(each) is ir.Jump and each.target not in inside})


class Divergence:
    """Across lanes, it starts from the parameters. `over_time` asks instead what can differ between a lane's turns.

    Attributes:
        divergent: An `If` that only some lanes may enter. A `Block` or a `Loop` that lanes jump to at different times.
        left: What some jump leaves for an outer target.
        thinned: What some lanes may leave while others go on inside.
    """

    def __init__(self, function: ir.Function, *, over_time: bool = False) -> None:
        self._over_time = over_time
        self.varying: set[ir.Operand] = set() if over_time else set(function.parameters)
        self.divergent: set[ir.Statement] = set()
        self.left: set[ir.Statement] = set()
        self.thinned: set[ir.Statement] = set()
        before = None
        while before != (before := (len(self.varying), len(self.divergent))):
            self._visit(function.body, [])

    def _varies(self, operand: ir.Operand) -> bool:
        return type(operand) is ir.Temp and operand in self.varying

    def _pass(self, statement: ir.Jump | ir.Loop, target: ir.Block | ir.Loop) -> None:
        pairs = zip(statement.operands, target.results, strict=True)
        self.varying.update(result for operand, result in pairs if target in self.divergent or self._varies(operand))

    def _visit(self, body: ir.Body, enclosing: list[ir.Statement]) -> None:
        for statement in body:
            match statement:
                case ir.Op(name=name, operands=operands):
                    is_across = name in ACROSS_LANES
                    if name == "get" or (self._over_time if is_across else any(map(self._varies, operands))):
                        self.varying.update(statement.results)
                    continue
                case ir.If(operands=[condition]) if self._varies(condition):
                    self.divergent.add(statement)
                case ir.Loop():
                    self.varying.update(statement.results if self._over_time else ())
                    self._pass(statement, statement)
                case ir.Jump(target=target):
                    self._jump(target, enclosing[enclosing.index(target) + 1 :])
                    self._pass(statement, target)
            for inner in ir.bodies(statement):
                self._visit(inner, [*enclosing, statement])

    def _jump(self, target: ir.Block | ir.Loop, crossed: list[ir.Statement]) -> None:
        self.left.update(crossed)
        for depth, each in enumerate(crossed):
            if each in self.divergent:
                self.divergent.add(target)
                self.thinned.update(crossed[:depth])
