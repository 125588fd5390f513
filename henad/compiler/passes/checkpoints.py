"""Decides what each checkpoint has to do: look for a stop, collect garbage, both, or most often nothing.

A loop that allocates nothing never collects, and a short loop is never interrupted. Around each call that may collect,
the references that are still needed go in a frame where the collector finds them.
"""

from collections.abc import Iterable, Sequence

from henad.compiler import ir
from henad.compiler.passes.effects import CallGraph
from henad.compiler.runtime import layout as at

_ZERO = ir.word(0)


def place_checkpoints(entry: ir.Function, allocate: ir.Function, collect: ir.Function, must_stop: ir.Function) -> None:
    graph = CallGraph(ir.reachable([entry]))
    recursive = graph.recursive()
    allocating = graph.having(
        lambda each: getattr(each, "function", None) is allocate, lambda each: each.inlining != "cold"
    )
    looping = graph.having(lambda each: type(each) is ir.Loop) | graph.reaching(list(recursive))
    placer = _Placer(allocating | {allocate}, looping, collect, must_stop)
    unfinished = [function for function in graph.statements if not function.has_checkpoints]
    for function in unfinished:
        function.body, function.has_checkpoints = placer.rewritten(function.body, False, False), True
        if function in recursive:
            function.inlining, function.is_recursive = "auto", True
            function.body[:0] = [
                *_stack_check(),
                *placer.poll(None),
                *(placer.collection() if function in allocating else []),
            ]
    collecting = CallGraph(ir.reachable([entry])).having(lambda each: getattr(each, "function", None) is collect)
    for function in collecting.intersection(unfinished):
        _Roots(collecting | {collect}).add_to(function)


def _word(body: ir.Body, register: str, word: int) -> ir.Temp:
    return ir.emit(
        body,
        "load",
        "i64",
        ir.emit(body, register, "ptr"),
        _ZERO,
        detail=ir.Access(f"{register} {word}", 0, 8 * word, True),
    )


def _failure(error: int, place: ir.Place | None) -> ir.Body:
    body: ir.Body = []
    body.append(ir.Exit("fail", (ir.emit(body, "status", "i64", detail=(error, place)),)))
    return body


def _stack_check() -> ir.Body:
    body: ir.Body = []
    top = ir.emit(body, "address", "i64", ir.emit(body, "stack", "ptr"))
    body.append(
        ir.If(
            (ir.emit(body, "lt", "bool", top, _word(body, "context", at.STACK_LIMIT)),),
            _failure(at.TOO_DEEP, None),
            [],
            True,
        )
    )
    return body


class _Placer:
    def __init__(
        self, allocating: set[ir.Function], looping: set[ir.Function], collect: ir.Function, must_stop: ir.Function
    ) -> None:
        self._allocating, self._looping, self._collect, self._must_stop = allocating, looping, collect, must_stop

    def poll(self, place: ir.Place | None) -> ir.Body:
        body: ir.Body = []
        asked: ir.Body = [ir.Call(self._must_stop, (answer := ir.Temp("i64"),), ())]
        asked.append(ir.If((ir.emit(asked, "ne", "bool", answer, _ZERO),), _failure(at.INTERRUPTED, place), []))
        body.append(ir.If((ir.emit(body, "ne", "bool", _word(body, "state", at.INTERRUPT), _ZERO),), asked, [], True))
        return body

    def collection(self) -> ir.Body:
        body: ir.Body = []
        is_spent = ir.emit(body, "lt", "bool", _word(body, "context", at.BUDGET), _ZERO)
        body.append(ir.If((is_spent,), [ir.Call(self._collect, (), (_ZERO,))], [], True))
        return body

    def rewritten(self, body: ir.Body, must_poll: bool, must_collect: bool) -> ir.Body:
        """The two say what the enclosing loop still needs."""
        result: ir.Body = []
        for statement in body:
            if type(statement) is not ir.Op:
                needs = self._needs(statement) if type(statement) is ir.Loop else (must_poll, must_collect)
                for inner in ir.bodies(statement):
                    inner[:] = self.rewritten(inner, *needs)
            elif statement.name == "checkpoint":
                result += self.poll(statement.detail) if must_poll or statement.operands[0] != ir.FALSE else []
                result += self.collection() if must_collect else []
                must_poll = must_collect = False
                continue
            result.append(statement)
        return result

    def _needs(self, loop: ir.Loop) -> tuple[bool, bool]:
        inside = list(ir.walk(loop.body))
        called = {statement.function for statement in inside if type(statement) is ir.Call}
        has_loop = any(type(statement) is ir.Loop for statement in inside) or bool(called & self._looping)
        return has_loop, bool(called & self._allocating)


class _Roots:
    """Works backwards through a function, with the references that are live."""

    def __init__(self, collecting: set[ir.Function]) -> None:
        self._collecting = collecting
        self._at_target: dict[ir.Block | ir.Loop, dict[ir.Temp, None]] = {}
        self._across: dict[ir.Call, dict[ir.Temp, None]] = {}

    def add_to(self, function: ir.Function) -> None:
        before = None
        while before != (before := {target: len(live) for target, live in self._at_target.items()}):
            self._live_before(function.body, {})
        function.body = self._with_frames(function.body)

    def _live_before(self, body: ir.Body, live: dict[ir.Temp, None]) -> dict[ir.Temp, None]:
        for statement in reversed(body):
            live = _without(live, getattr(statement, "results", ()))
            match statement:
                case ir.Call():
                    live = live | self._live_before(statement.on_failure, {})
                    self._across[statement] = live
                case ir.If():
                    live = self._live_before(statement.then, live) | self._live_before(statement.otherwise, live)
                case ir.Block():
                    self._at_target[statement] = live
                    live = self._live_before(statement.body, {})
                case ir.Loop():
                    live = self._at_target[statement] = _without(
                        self._live_before(statement.body, {}), statement.results
                    )
                case ir.Jump():
                    live = self._at_target.get(statement.target, {})
                case ir.Exit():
                    live = {}
            if used := [each for each in statement.operands if type(each) is ir.Temp and each.scalar == "ref"]:
                live = live | dict.fromkeys(used)
        return live

    def _with_frames(self, body: ir.Body) -> ir.Body:
        result: ir.Body = []
        for statement in body:
            for inner in ir.bodies(statement):
                inner[:] = self._with_frames(inner)
            if type(statement) is ir.Call and statement.function in self._collecting:
                result += _framed(statement, list(self._across[statement]))
            else:
                result.append(statement)
        return result


def _without(live: dict[ir.Temp, None], results: Iterable[ir.Temp]) -> dict[ir.Temp, None]:
    return {each: None for each in live if each not in results} if any(each in live for each in results) else live


def _framed(call: ir.Call, references: Sequence[ir.Temp]) -> ir.Body:
    """A frame holds the one before it, the number of its references, and those."""
    if not references and not call.status:
        return [call]
    body: ir.Body = []
    context, roots = ir.emit(body, "context", "ptr"), ir.Access("roots", 0, 8 * at.ROOTS)
    frame, previous = (
        ir.emit(body, "scratch", "ptr", detail=16 + 8 * len(references)),
        ir.emit(body, "load", "ptr", context, _ZERO, detail=roots),
    )
    words: list[ir.Operand] = [previous, ir.word(len(references)), *references]
    for index, word in enumerate(words):
        body.append(ir.Op("store", (), (frame, _ZERO, word), ir.Access("frame", 0, 8 * index)))
    restore = ir.Op("store", (), (context, _ZERO, previous), roots)
    call.on_failure[:0] = [restore] * bool(call.status)
    return [*body, ir.Op("store", (), (context, _ZERO, frame), roots), call, restore]
