"""One function for each kind of statement."""

import ast
from collections.abc import Callable
from typing import Any

from henad.compiler import ir
from henad.compiler.errors import Mismatch, Refusal
from henad.compiler.frontend import attributes, conditions, control, exceptions, expressions, masks, operators, patterns
from henad.compiler.frontend.arguments import unpacked
from henad.compiler.frontend.builder import Builder, Key
from henad.compiler.frontend.constants import constant
from henad.compiler.frontend.control import Merge
from henad.compiler.frontend.numbers import NAME_OF
from henad.compiler.frontend.scopes import uses
from henad.compiler.frontend.values import NONE_VALUE, UNBOUND, Value, is_tuple, items_of, known, tuple_of
from henad.compiler.frontend.variables import assign_variable, read_variable
from henad.compiler.library import tuples
from henad.compiler.marks import treatment_of
from henad.compiler.types import INT, NONE, WIDE, NumberType

STATEMENTS: dict[type, Callable[[Builder, Any], Any]] = {
    ast.Pass: lambda code, node: None,
    ast.Nonlocal: lambda code, node: None,
    ast.Raise: exceptions.raise_statement,
    ast.Try: exceptions.try_statement,
    ast.Assert: exceptions.assert_statement,
    ast.Match: patterns.match_statement,
}


def _translates(*kinds: type) -> Callable[[Any], Any]:
    return lambda function: STATEMENTS.update(dict.fromkeys(kinds, function)) or function


@_translates(ast.Expr)
def _expression(code: Builder, node: ast.Expr) -> None:
    frame, value = code.frame, node.value
    if isinstance(value, ast.Yield):
        _yield(code, code.evaluate(value.value) if value.value else NONE_VALUE)
    elif isinstance(value, ast.YieldFrom):
        assert frame.on_yield
        code.iterate(code.evaluate(value.value), frame.on_yield, frame.carried)
    elif not isinstance(value, ast.Constant):
        code.evaluate(value)


def _yield(code: Builder, item: Value) -> None:
    assert code.frame.on_yield
    code.frame.on_yield(item)


@_translates(ast.Assign, ast.AnnAssign)
def _assignment(code: Builder, node: Any) -> None:
    if node.value:
        targets, scope = getattr(node, "targets", None) or [node.target], code.frame.definition.scope
        is_lookup = type(node.value) is ast.Dict and all(
            scope.is_only_looked_up(getattr(each, "id", "")) for each in targets
        )
        value = expressions.only_looked_up(code, node.value) if is_lookup else code.evaluate(node.value)
        value = code.with_state(value) if len(targets) > 1 else value
        for target in targets:
            assign(code, target, value)


def assign(code: Builder, target: ast.expr, value: Value) -> None:
    match target:
        case ast.Name(id=name):
            assign_variable(code, name, value)
        case ast.Attribute(attr=name):
            attributes.assign_attribute(code, expressions.owner_of(code, target), name, value)
        case ast.Subscript(value=container, slice=key):
            operators.assign_item(code, code.evaluate(container), code.evaluate(key), value)
        case ast.Tuple(elts=parts) | ast.List(elts=parts):
            star = next((index for index, part in enumerate(parts) if isinstance(part, ast.Starred)), None)
            items = control.split(code, value, lambda one: tuple_of(unpack(code, one, len(parts), star)))
            for part, item in zip(parts, items_of(items), strict=True):
                assign(code, part.value if isinstance(part, ast.Starred) else part, item)


def unpack(code: Builder, value: Value, count: int, star: int | None) -> list[Value]:
    if isinstance(value.type, NumberType) or value.type is NONE:
        advice = "; for a dict's pairs, loop over its .items()" * (count == 2 and value.type is not NONE)
        raise Mismatch(f"this is {value.type}, which cannot be unpacked{advice}")
    if star is not None and is_tuple(value) and len(items := items_of(value)) >= count - 1:
        stop = len(items) - (count - 1 - star)
        return [*items[:star], code.call(list, tuple_of(items[star:stop])), *items[stop:]]
    if star is not None:
        ends = code.call(
            tuples.around_star,
            code.call(list, value),
            *(constant(code.inference, tuple(each)) for each in (range(star), range(star + 1 - count, 0))),
        )
        before, rest, after = items_of(ends)
        return [*items_of(before), rest, *items_of(after)]
    if not is_tuple(value):
        return unpacked(code, value, count)
    if len(value.type.items) != count:
        raise Mismatch(f"this has {len(value.type.items)} items, which cannot be unpacked into {count}", ValueError)
    return items_of(value)


@_translates(ast.AugAssign)
def _update(code: Builder, node: ast.AugAssign) -> None:
    def updated(old: Value) -> Value:
        return operators.binary(code, NAME_OF[type(node.op)], old, code.evaluate(node.value), in_place=True)

    match node.target:
        case ast.Name(id=name):
            assign_variable(code, name, updated(read_variable(code, name)))
        case ast.Attribute(attr=name):
            owner = expressions.owner_of(code, node.target)
            attributes.assign_attribute(code, owner, name, updated(attributes.attribute(code, owner, name)))
        case ast.Subscript(value=container_node, slice=key_node):
            container, key = code.evaluate(container_node), code.evaluate(key_node)
            operators.assign_item(code, container, key, updated(operators.subscript(code, container, key)))


@_translates(masks.MaskedUpdate)
def _masked_update(code: Builder, node: masks.MaskedUpdate) -> None:
    for statement in [node.as_one] if read_variable(code, node.name).type in (INT, WIDE) else node.apart:
        code.execute([statement])


@_translates(ast.Delete)
def _delete(code: Builder, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Name):
            read_variable(code, target.id)
            assign_variable(code, target.id, UNBOUND)
        elif isinstance(target, ast.Subscript):
            operators.delete_item(code, code.evaluate(target.value), code.evaluate(target.slice))
        else:
            raise Refusal("compiled code can delete only an item or a variable; assign None instead")


@_translates(ast.Return)
def _return(code: Builder, node: ast.Return) -> None:
    value = code.evaluate(node.value) if node.value else NONE_VALUE
    assert code.frame.on_return
    code.frame.on_return.arrive(value)


@_translates(ast.Break, ast.Continue)
def _break(code: Builder, node: ast.Break | ast.Continue) -> None:
    target = code.frame.on_break if isinstance(node, ast.Break) else code.frame.on_continue
    assert target
    target.arrive()


@_translates(ast.If)
def _if(code: Builder, node: ast.If) -> None:
    after = Merge(code, code.frame.definition.scope.liveness.after[node])

    def side(body: list[ast.stmt]) -> None:
        code.execute(body)
        after.arrive()

    conditions.choose(code, node.test, lambda: side(node.body), lambda: side(node.orelse))
    after.close()


def _carried(code: Builder, loop: ast.For | ast.While) -> list[Key]:
    """The variables that one turn can change for the next. Those that have no value yet are marked so."""
    frame = code.frame
    keys = [(frame.path, name) for name in sorted(uses(loop).writes & frame.definition.scope.liveness.head[loop])]
    for key in keys:
        code.variables.setdefault(key, UNBOUND)
    return keys + frame.carried * uses(loop).yields


def _turn(code: Builder, loop: ast.For | ast.While, after: Merge, begin: Callable[[], None]) -> None:
    """One turn of a loop's body."""
    frame, live = code.frame, code.frame.definition.scope.liveness.head[loop]
    outer, end = (frame.on_break, frame.on_continue), Merge(code, live)
    frame.on_break, frame.on_continue = after, end
    try:
        control.run(code, begin)
        code.execute(loop.body)
    finally:
        frame.on_break, frame.on_continue = outer
    end.arrive()
    end.close()
    code.variables = {key: value for key, value in code.variables.items() if key[0] != frame.path or key[1] in live}


@_translates(ast.While)
def _while(code: Builder, node: ast.While) -> None:
    liveness, carried = code.frame.definition.scope.liveness, _carried(code, node)
    after, finished = (
        Merge(code, liveness.after[node], ends_loop=True),
        Merge(code, liveness.head[node], ends_loop=bool(node.orelse)),
    )

    def begin() -> None:
        if code.frame.is_authors:
            code.effect("checkpoint", ir.TRUE, detail=code.frame.place)
        conditions.jump_if(code, node.test, False, finished)

    control.loop(code, carried, lambda: _turn(code, node, after, begin))
    if finished.close():
        code.execute(node.orelse)
        after.arrive()
    after.close()


@_translates(ast.For)
def _for(code: Builder, node: ast.For) -> None:
    frame, depth, iterable = code.frame, code.open_loops, expressions.read_only(code, node.iter)
    carried, place = _carried(code, node), frame.place
    after = Merge(code, frame.definition.scope.liveness.after[node], ends_loop=True)

    def consume(item: Value) -> None:
        def begin() -> None:
            if frame.is_authors and code.open_loops > depth:
                code.effect("checkpoint", ir.FALSE, detail=place)
            assign(code, node.target, item)

        producer, code.frame, context = code.frame, frame, (frame.node, frame.place)
        frame.node, frame.place = node.target, place
        try:
            _turn(code, node, after, begin)
        finally:
            code.frame, (frame.node, frame.place) = producer, context

    control.run(code, lambda: code.iterate(iterable, consume, carried))
    code.execute(node.orelse)
    after.arrive()
    after.close()


@_translates(ast.FunctionDef)
def _function(code: Builder, node: ast.FunctionDef) -> None:
    decorators = [code.evaluate(each) for each in node.decorator_list]
    if any(treatment_of(known(each)) == "top level" for each in decorators):
        raise Refusal(f"with this decorator, define {node.name} at the top of the file or in a class")
    function = expressions.closure(code, node)
    for decorator in reversed(decorators):
        function = code.call(decorator, function)
    assign_variable(code, node.name, function)


@_translates(ast.Import, ast.ImportFrom)
def _import(code: Builder, node: Any) -> None:
    """It happens once, while compiling."""
    function = code.frame.definition.function
    code.inference.note_read(function.__globals__, "import")  # which no key has, unless it is the library's
    names = {"__builtins__": function.__builtins__, "__package__": function.__globals__.get("__package__")}
    try:
        exec(compile(ast.Module([node], []), code.frame.definition.file, "exec"), names)
    except ImportError as error:
        raise Refusal(str(error)) from None
    for name in sorted(uses(node).writes):
        assign_variable(code, name, constant(code.inference, names[name]))
