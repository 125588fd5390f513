"""What each function may do, through its own statements or those of the functions that it calls."""

from collections.abc import Callable, Sequence

from henad.compiler import ir


class CallGraph:
    def __init__(self, functions: Sequence[ir.Function]) -> None:
        self.statements = {
            function: [each for each in ir.walk(function.body) if type(each) is not ir.Op] for function in functions
        }
        self._callers: dict[ir.Function, dict[ir.Function, None]] = {function: {} for function in functions}
        for function, statements in self.statements.items():
            for statement in statements:
                if type(statement) is ir.Call:
                    self._callers[statement.function][function] = None

    def reaching(
        self, functions: Sequence[ir.Function], through: Callable[[ir.Function], bool] = bool
    ) -> set[ir.Function]:
        """These functions, and all that may call one of them."""
        found, pending = set(functions), list(functions)
        while pending:
            callers = [each for each in self._callers[pending.pop()] if each not in found and through(each)]
            found.update(callers)
            pending += callers
        return found

    def having(
        self, test: Callable[[ir.Statement], bool], through: Callable[[ir.Function], bool] = bool
    ) -> set[ir.Function]:
        """The functions that may run a statement which passes the test."""
        found = [each for each, statements in self.statements.items() if through(each) and any(map(test, statements))]
        return self.reaching(found, through)

    def recursive(self) -> set[ir.Function]:
        return {each for each, callers in self._callers.items() if each in self.reaching(list(callers))}

    def failing(self) -> set[ir.Function]:
        return self.having(lambda statement: type(statement) is ir.Exit and statement.how == "fail")
