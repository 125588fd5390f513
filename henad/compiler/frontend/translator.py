"""Walks a function's tree: finds the translation of each node, and keeps track of the author's line."""

import ast
import builtins
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from henad.compiler import ir
from henad.compiler.errors import Refusal
from henad.compiler.frontend import calls, control, generators, masks, variables
from henad.compiler.frontend.builder import NO_KEYWORDS, Builder, Key, Unreachable
from henad.compiler.frontend.convert import convert
from henad.compiler.frontend.expressions import EXPRESSIONS
from henad.compiler.frontend.scopes import uses
from henad.compiler.frontend.statements import STATEMENTS
from henad.compiler.frontend.values import REFUSED, Value
from henad.compiler.types import Type

_ADVICE = {
    ast.Global: "a compiled rule cannot assign a module's variable; keep what changes in a field",
    ast.With: "compiled code has no `with`; do this in a helper marked @henad.python",
    ast.ClassDef: "define this class at the top of the file",
    ast.Yield: "in compiled code `yield` stands on a line of its own, and gives nothing back",
    ast.YieldFrom: "in compiled code `yield from` stands on a line of its own, and gives nothing back",
}


class Translator(Builder):
    def _enter(self, node: Any) -> tuple[Any, ir.Place | None]:
        frame = self.frame
        outer, frame.node = (frame.node, frame.place), node
        if frame.is_authors:
            end = node.end_col_offset if node.end_lineno == node.lineno else 1000
            frame.place = ir.Place(frame.definition.file, node.lineno, node.col_offset, end)
        return outer

    def evaluate(self, node: ast.expr) -> Value:
        frame, outer = self.frame, self._enter(node)
        try:
            return EXPRESSIONS.get(type(node), _unsupported)(self, node)
        except Refusal as refusal:
            refusal.place = refusal.place or frame.place
            raise
        finally:
            frame.node, frame.place = outer if frame.is_authors else (outer[0], frame.place)

    def execute(self, body: Sequence[ast.stmt]) -> None:
        frame = self.frame
        for statement in masks.joined_with_masks(body) if frame.is_authors else body:
            if self.body is None:
                return
            mark, outer = frame.is_authors and self.mark(), self._enter(statement)
            try:
                STATEMENTS.get(type(statement), _unsupported)(self, statement)
            except Unreachable:
                self.body, self.frame = None, frame
            except Refusal as refusal:
                refusal.place = refusal.place or frame.place
                if not mark:
                    raise
                self.go_back(mark)
                self._pass_over(statement, refusal)
            finally:
                frame.node, frame.place = outer if frame.is_authors else (outer[0], frame.place)

    def _pass_over(self, statement: ast.stmt, refusal: Refusal) -> None:
        """Note the refusal and go on, so that one attempt finds all of a file's errors."""
        self.function.refusals.append(refusal)
        refusal.loses_a_field = any(
            isinstance(node, ast.keyword) or (isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store))
            for node in ast.walk(statement)
        )
        self.variables.update({(self.frame.path, name): REFUSED for name in uses(statement).writes})
        if isinstance(statement, ast.Return | ast.Raise) or isinstance(getattr(statement, "value", None), ast.Yield):
            self.exit("unreachable")
        elif isinstance(statement, ast.If | ast.For | ast.While):
            for body in (statement.body, statement.orelse):
                self._look_into(body)

    def _look_into(self, body: Sequence[ast.stmt]) -> None:
        frame, mark, nowhere = self.frame, self.mark(), control.Merge(self)
        outer, frame.on_break, frame.on_continue = (frame.on_break, frame.on_continue), nowhere, nowhere
        self.execute(body)
        frame.on_break, frame.on_continue = outer
        found = self.function.refusals[mark.refusals :]
        self.go_back(mark)
        self.function.refusals += found

    def call(self, callee: Any, *arguments: Value, keywords: Mapping[str, Value] = NO_KEYWORDS) -> Value:
        if isinstance(callee, Value):
            return calls.call(self, callee, arguments, keywords)
        return calls.call_object(self, callee, arguments, keywords)

    def call_method(self, receiver: Value, name: str, *arguments: Value) -> Value:
        return calls.call_method(self, receiver, name, arguments, NO_KEYWORDS)

    def iterate(self, iterable: Value, consume: Callable[[Value], None], carried: list[Key]) -> None:
        generators.iterate(self, iterable, consume, carried)

    def convert(self, value: Value, type: Type) -> Value:
        return convert(self, value, type)

    def variable(self, name: str) -> Value:
        return variables.read_variable(self, name)

    def assigned(self, value: Value, error: builtins.type[Exception], message: str) -> Value:
        return variables.assigned(self, value, error, message)

    def with_state(self, value: Value) -> Value:
        return generators.with_state(self, value)


def _unsupported(code: Builder, node: ast.AST) -> Value:
    raise Refusal(_ADVICE.get(type(node), "compiled code cannot have this; do it in a helper marked @henad.python"))
