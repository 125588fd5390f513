"""Copies of code, for a rewrite that must not reach the original's other users."""

from dataclasses import replace
from typing import Any

from henad.compiler import ir


def copy_of(function: ir.Function) -> ir.Function:
    """It calls the same functions as the original."""
    parameters = [ir.Temp(each.scalar) for each in function.parameters]
    body = copied(function.body, dict(zip(function.parameters, parameters, strict=True)))
    return replace(function, parameters=parameters, body=body)


def copied(body: ir.Body, copies: dict[Any, Any]) -> ir.Body:
    """`copies` says what stands for a value, a block or a loop from outside, and learns of those inside."""
    made: ir.Body = []
    for statement in body:
        copy: Any = replace(statement, operands=[copies.get(each, each) for each in statement.operands])
        copies[statement] = copy
        made.append(copy)
        if hasattr(copy, "results"):
            copy.results = [copies.setdefault(each, ir.Temp(each.scalar)) for each in copy.results]
        if type(copy) is ir.Call:
            copy.status = copy.status and copies.setdefault(copy.status, ir.Temp("i64"))
            copy.on_failure = copied(copy.on_failure, copies)
        elif type(copy) is ir.If:
            copy.then, copy.otherwise = copied(copy.then, copies), copied(copy.otherwise, copies)
        elif type(copy) is ir.Jump:
            copy.target = copies.get(copy.target, copy.target)
        elif type(copy) in (ir.Block, ir.Loop):
            copy.body = copied(copy.body, copies)
    return made
