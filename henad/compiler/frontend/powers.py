"""Which powers become a product, a quotient or a root. Those can differ from `pow` in the last bit.

The source alone decides, so that every back end and strategy agrees: the exponent is a literal, or is passed one.
"""

import math
from collections.abc import Sequence

from henad.compiler import ir

POWERS = ("pow", "powf")


def without_call(power: ir.Op) -> ir.Body | None:
    (base, exponent), scalar, body = power.operands, power.results[0].scalar, ir.Body()
    if type(exponent) is not ir.Literal:
        return None
    if exponent.value == 0.5:
        root = ir.emit(body, "fabs", scalar, ir.emit(body, "sqrt", scalar, base))
        is_lowest = ir.emit(body, "feq", "bool", base, ir.Literal(scalar, -math.inf))
        return [*body, ir.Op("select", power.results, (is_lowest, ir.Literal(scalar, math.inf), root))]
    one = ir.Literal(scalar, 1.0)
    forms = {0.0: ("fmul", one, one), 1.0: ("fmul", base, one), 2.0: ("fmul", base, base), -1.0: ("fdiv", one, base)}
    if form := forms.get(exponent.value):
        return [ir.Op(form[0], power.results, form[1:])]
    return None


def parameters_behind(operands: Sequence[ir.Operand], function: ir.Function) -> list[int]:
    """The places of the parameters from which any of `operands` is worked out, without memory or a loop."""
    wanted = {each for each in operands if type(each) is ir.Temp}
    for statement in reversed(list(ir.walk(function.body))) if wanted else ():
        if type(statement) is ir.Op and statement.name != "load" and wanted.intersection(statement.results):
            wanted.update(each for each in statement.operands if type(each) is ir.Temp)
    return [place for place, parameter in enumerate(function.parameters) if parameter in wanted]
