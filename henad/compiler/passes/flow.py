"""Where a function's values come from, and which of them matter."""

from collections import defaultdict

from henad.compiler import ir

_WITHOUT_EFFECT = {
    *"""add sub mul and or xor shl lshr ashr smin smax ctpop ctlz select state load trunc zext sext bitcast fptrunc
    fpext fptosi sitofp uitofp fadd fsub fmul fdiv fneg fabs sqrt floor ceil roundeven copysign checked_add checked_sub
    checked_mul eq ne lt le gt ge ult ule ugt uge feq fne flt fle fgt fge rarely""".split()  # noqa: SIM905
}
_DIVISIONS = {"sdiv", "udiv", "srem", "urem"}


class Flow:
    """Attributes:
    following: The body and the place in it that come after each statement.
    needed: The values on which an effect, a branch or a result depends.
    """

    def __init__(self, function: ir.Function) -> None:
        self.made_by: dict[ir.Operand, ir.Op | ir.Call] = {}
        self.following: dict[ir.Statement, tuple[ir.Body, int]] = {}
        sources: dict[ir.Operand, list[ir.Operand]] = defaultdict(list)
        needed: list[ir.Operand] = []
        statements = list(ir.walk(function.body))
        for body in (function.body, *(inner for each in statements for inner in ir.bodies(each))):
            self.following.update({statement: (body, place + 1) for place, statement in enumerate(body)})
        for statement in statements:
            if isinstance(statement, ir.Op | ir.Call):
                self.made_by.update(dict.fromkeys(statement.results, statement))
            if isinstance(statement, ir.Jump | ir.Loop):
                target = statement.target if isinstance(statement, ir.Jump) else statement
                for operand, result in zip(statement.operands, target.results, strict=True):
                    sources[result].append(operand)
            elif isinstance(statement, ir.Op) and has_no_effect(statement):
                sources.update({result: list(statement.operands) for result in statement.results})
            else:
                needed += statement.operands
        self.needed = set(needed)
        for value in needed:  # which grows
            needed += (each for each in sources.get(value, ()) if each not in self.needed)
            self.needed.update(sources.get(value, ()))

    def operands_needed(self, statement: ir.Statement) -> list[ir.Operand]:
        if isinstance(statement, ir.Jump):
            pairs = zip(statement.operands, statement.target.results, strict=True)
            return [operand for operand, result in pairs if result in self.needed]
        return [operand for operand in statement.operands if operand in self.needed]


def has_no_effect(op: ir.Op) -> bool:
    if op.name in _DIVISIONS:
        return type(op.operands[1]) is ir.Literal and op.operands[1].value > 0
    return op.name in _WITHOUT_EFFECT and not (op.name == "load" and op.detail.is_volatile)
