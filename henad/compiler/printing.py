"""The IR as text for people."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from henad.compiler import ir


def program_text(entry: ir.Function) -> str:
    """`entry` and all that it calls."""
    functions = [function for function in ir.reachable([entry]) if not function.symbol]
    names = {function: f"{function.name}#{number}" for number, function in enumerate(functions)}
    return "\n\n".join("\n".join(_Printer(names).function(function)) for function in functions)


class _Printer:
    def __init__(self, functions: dict[ir.Function, str]) -> None:
        self._functions = functions
        self._numbers: dict[object, int] = {}

    def _number(self, thing: object) -> int:
        return self._numbers.setdefault(thing, len(self._numbers))

    def _operands(self, operands: Iterable[ir.Operand]) -> str:
        return ", ".join(map(self._operand, operands))

    def _operand(self, operand: ir.Operand) -> str:
        if isinstance(operand, ir.Data):
            value = operand.constant.value
            return repr(value) if isinstance(value, str) else f"<{type(value).__name__}>.{operand.part}"
        return repr(operand.value) if isinstance(operand, ir.Literal) else f"v{self._number(operand)}"

    def _declared(self, temps: Iterable[ir.Temp]) -> str:
        return ", ".join(f"{self._operand(temp)}: {temp.scalar}" for temp in temps)

    def function(self, function: ir.Function) -> Iterator[str]:
        parameters = self._declared(function.parameters)
        yield f"def {self._functions[function]}({parameters}) -> ({', '.join(function.results)}):"
        yield from self._body(function.body)

    def _body(self, body: ir.Body) -> Iterator[str]:
        return (f"    {line}" for statement in body for line in self._statement(statement))

    def _statement(self, statement: ir.Statement) -> Iterator[str]:
        results = self._declared(getattr(statement, "results", ()))
        assigned, operands = f"{results} = " * bool(results), self._operands(statement.operands)
        match statement:
            case ir.Op(name=name, detail=detail):
                yield f"{assigned}{name} {operands}{_detail(detail)}".rstrip()
            case ir.Call(function=function, status=status):
                yield f"{assigned}{self._functions.get(function, function.name)}({operands}){_detail(statement.place)}"
                if status:
                    yield f"on failure {self._operand(status)}:"
                    yield from self._body(statement.on_failure)
            case ir.If(then=then, otherwise=otherwise):
                yield f"if {operands}:"
                yield from self._body(then)
                if otherwise:
                    yield "else:"
                    yield from self._body(otherwise)
            case ir.Block(body=body):
                yield f"{assigned}block b{self._number(statement)}:"
                yield from self._body(body)
            case ir.Loop(body=body):
                yield f"loop b{self._number(statement)} {assigned}{operands}".rstrip() + ":"
                yield from self._body(body)
            case ir.Jump(target=target):
                verb = "repeat" if isinstance(target, ir.Loop) else "leave"
                yield f"{verb} b{self._number(target)} {operands}".rstrip()
            case ir.Exit(how=how):
                yield f"{how} {operands}".rstrip()


def _detail(detail: object) -> str:
    match detail:
        case None:
            return ""
        case ir.Place():
            return f"  # {Path(detail.file).name}:{detail.line}"
        case ir.RowSet():
            return f" of {detail.table}"
        case ir.Access():
            return f" [{detail.region}, *{detail.stride} +{detail.offset}]"
        case ir.ErrorSite():
            return f" {detail.error.__name__}{detail.arguments or ''}"
        case tuple() if hasattr(detail, "field"):
            return _detail(detail[0])
        case tuple():
            return "".join(map(_detail, detail))
    return f" {getattr(detail, '__name__', detail)}"
