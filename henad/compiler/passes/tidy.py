"""Removes the blocks that the front end opened and did not need."""

from collections import Counter

from henad.compiler import ir


def tidy(body: ir.Body) -> ir.Body:
    jumps = Counter(statement.target for statement in ir.walk(body) if type(statement) is ir.Jump)
    return _flattened(body, jumps, [])


def _flattened(body: ir.Body, jumps: Counter[ir.Block | ir.Loop], flat: ir.Body) -> ir.Body:
    for statement in body:
        if type(statement) is ir.Op:
            flat.append(statement)
        elif type(statement) is ir.Block and not jumps[statement]:
            _flattened(statement.body, jumps, flat)
        else:
            for inner in ir.bodies(statement):
                inner[:] = _flattened(inner, jumps, [])
            flat += ir.bodies(statement)[0][:-1] if _only_runs_off_its_end(statement, jumps) else [statement]
    return flat


def _only_runs_off_its_end(statement: ir.Statement, jumps: Counter[ir.Block | ir.Loop]) -> bool:
    is_plain = type(statement) is ir.Block and jumps[statement] == 1 and not statement.results
    return is_plain and getattr(ir.bodies(statement)[0][-1], "target", None) is statement
