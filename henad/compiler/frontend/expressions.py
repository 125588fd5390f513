"""One function for each kind of expression."""

import ast
from collections.abc import Callable, Iterable
from typing import Any

from henad.compiler import ir
from henad.compiler.errors import Mismatch, Refusal
from henad.compiler.frontend import attributes, calls, conditions, control, functions, masks, operators
from henad.compiler.frontend.arguments import Spread, gathered
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.constants import constant
from henad.compiler.frontend.generators import MOST_UNROLLED
from henad.compiler.frontend.numbers import NAME_OF
from henad.compiler.frontend.scopes import scope_of
from henad.compiler.frontend.source import nested_definition
from henad.compiler.frontend.values import (
    NONE_VALUE,
    REFUSED,
    UNBOUND,
    UNKNOWN,
    Value,
    boolean,
    fields_of,
    integer,
    is_tuple,
    items_of,
    known,
    record,
    static,
    tuple_of,
)
from henad.compiler.frontend.variables import assign_variable, read_variable
from henad.compiler.library import builtins, lists, lookups, package_of, text, tuples
from henad.compiler.unify import join_all

EXPRESSIONS: dict[type, Callable[[Builder, Any], Value]] = {}
_MOST_AXES = 6  # a tuple this short may be an array's index or shape, whose length decides a type


def _translates(*kinds: type) -> Callable[[Any], Any]:
    return lambda function: EXPRESSIONS.update(dict.fromkeys(kinds, function)) or function


@_translates(ast.Constant)
def _constant(code: Builder, node: ast.Constant) -> Value:
    return constant(code.inference, node.value)


@_translates(ast.Name)
def _name(code: Builder, node: ast.Name) -> Value:
    return read_variable(code, node.id)


@_translates(ast.NamedExpr)
def _named(code: Builder, node: ast.NamedExpr) -> Value:
    value = code.with_state(code.evaluate(node.value))
    assign_variable(code, node.target.id, value)
    return value


@_translates(ast.Attribute)
def _attribute(code: Builder, node: ast.Attribute) -> Value:
    return attributes.attribute(code, owner_of(code, node), node.attr)


def owner_of(code: Builder, node: ast.Attribute, *, is_called: bool = False) -> Value:
    owner = only_looked_up(code, node.value) if is_called and node.attr == "get" else code.evaluate(node.value)
    if code.frame.is_authors and node.attr.startswith("_"):
        attributes.refuse_private(owner, node.attr)
    return owner


@_translates(ast.Subscript)
def _subscript(code: Builder, node: ast.Subscript) -> Value:
    return operators.subscript(code, only_looked_up(code, node.value), code.evaluate(node.slice))


@_translates(ast.Slice)
def _slice(code: Builder, node: ast.Slice) -> Value:
    bounds = [code.evaluate(part) if part else NONE_VALUE for part in (node.lower, node.upper, node.step)]
    return record(builtins.Slice, bounds, ("start", "stop", "step"))


@_translates(ast.BinOp)
def _binary(code: Builder, node: ast.BinOp) -> Value:
    reduced = masks.reduced(code, node) if isinstance(node.op, ast.BitAnd | ast.Mod) else None
    return reduced or operators.binary(
        code, NAME_OF[type(node.op)], code.evaluate(node.left), code.evaluate(node.right)
    )


@_translates(ast.UnaryOp)
def _unary(code: Builder, node: ast.UnaryOp) -> Value:
    value = code.evaluate(node.operand)
    if isinstance(node.op, ast.Not):
        return boolean(control.negated(code, operators.truth(code, value)))
    return operators.unary(code, {ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"}[type(node.op)], value)


@_translates(ast.BoolOp)
def _short_circuit(code: Builder, node: ast.BoolOp) -> Value:
    result, stops_if = control.Merge(code), isinstance(node.op, ast.Or)

    def translate() -> None:
        for operand in node.values[:-1]:
            conditions.leave_if(code, operand, stops_if, result)
            if code.body is None:
                return
        result.arrive(code.evaluate(node.values[-1]))

    control.run(code, translate)
    return result.result()


@_translates(ast.IfExp)
def _conditional(code: Builder, node: ast.IfExp) -> Value:
    result = control.Merge(code)
    conditions.choose(
        code,
        node.test,
        lambda: result.arrive(code.evaluate(node.body)),
        lambda: result.arrive(code.evaluate(node.orelse)),
    )
    return result.result()


@_translates(ast.Compare)
def _compare(code: Builder, node: ast.Compare) -> Value:
    left = code.evaluate(node.left)
    if len(node.ops) == 1:
        return _comparison(code, node.ops[0], left, node.comparators[0])[0]
    result = control.Merge(code)

    def translate(left: Value) -> None:
        for operator, operand in zip(node.ops[:-1], node.comparators, strict=False):
            outcome, left = _comparison(code, operator, left, operand)
            holds = operators.truth(code, outcome)
            if holds == ir.FALSE:
                return result.arrive(outcome)
            with control.only_if(code, control.negated(code, holds)):
                result.arrive(boolean(False) if outcome.type.python is bool else outcome)
        return result.arrive(_comparison(code, node.ops[-1], left, node.comparators[-1])[0])

    control.run(code, lambda: translate(left))
    return result.result()


def _comparison(code: Builder, operator: ast.cmpop, left: Value, operand: ast.expr) -> tuple[Value, Value]:
    """The outcome, and the right side's value."""
    if isinstance(operator, ast.In | ast.NotIn):
        right = read_only(code, operand)
        holds = operators.contains(code, right, left).operand
    elif isinstance(operator, ast.Is | ast.IsNot):
        right = code.evaluate(operand)
        if code.frame.is_authors:
            operators.refuse_identity_across_tables(left, right)
        holds = operators.identical(code, left, right)
    else:
        right = code.evaluate(operand)
        return operators.binary(code, NAME_OF[type(operator)], left, right), right
    return boolean(control.negated(code, holds) if isinstance(operator, ast.NotIn | ast.IsNot) else holds), right


def read_only(code: Builder, node: ast.expr) -> Value:
    """For what is only looked through. A list that is written out there need not be built."""
    if isinstance(node, ast.List) and not any(isinstance(item, ast.Starred) for item in node.elts):
        return tuple_of([code.evaluate(item) for item in node.elts])
    return code.evaluate(node)


def only_looked_up(code: Builder, node: ast.expr) -> Value:
    """For what is only asked for keys. A short dict that is written out with constant keys need not be built."""
    if not isinstance(node, ast.Dict) or not code.inference.uses_strategies:
        return code.evaluate(node)
    if not 0 < len(node.keys) <= MOST_UNROLLED or None in node.keys:
        return code.evaluate(node)
    mark, pairs = code.mark(), zip(filter(None, node.keys), node.values, strict=True)
    given = [(known(code.evaluate(key)), code.with_state(code.evaluate(value))) for key, value in pairs]
    keys, values = zip(*given, strict=True)
    if not lookups.is_plain_key(keys):
        code.go_back(mark)
        return code.evaluate(node)
    code.inference.lookups[code.frame.place] = None
    type = join_all(value.type for value in values)
    items = (
        static(code.at_site(lambda: lookups.ConstantKeys(keys), (node, keys))),
        tuple_of(code.convert(value, type) for value in values),
    )
    return record(lookups.Lookup, items, ("_keys", "_values"))


def _items(code: Builder, nodes: Iterable[ast.expr], *, for_numpy: bool = False) -> list[Value]:
    items = []
    for node in nodes:
        if for_numpy and isinstance(node, ast.List) and not any(isinstance(item, ast.Starred) for item in node.elts):
            items.append(tuple_of(_items(code, node.elts, for_numpy=True)))  # which is the same to numpy, and is free
            continue
        value = code.evaluate(node.value if isinstance(node, ast.Starred) else node)
        if not isinstance(node, ast.Starred):
            items.append(value)
        elif is_tuple(value):
            items += items_of(value)
        elif getattr(value.type, "constants", ()):
            items += items_of(code.call_method(value, "_as_tuple"))
        else:  # taken now, since a later item may change it
            items.append(_spread(code, node, value))
    return items


def _spread(code: Builder, node: ast.Starred, value: Value) -> Spread:
    outer, code.frame.node = code.frame.node, node
    copy = code.call(list, value)
    code.frame.node = outer
    return Spread(copy.type, copy.parts)


def _new_list(code: Builder, items: list[Value]) -> Value:
    if not items or any(isinstance(item, Spread) for item in items):
        return gathered(code, items)
    return code.call(lists.fill, code.call(list), tuple_of(items))


@_translates(ast.Tuple)
def _tuple(code: Builder, node: ast.Tuple) -> Value:
    items = _items(code, node.elts)
    return (
        code.call(tuple, _new_list(code, items)) if any(isinstance(item, Spread) for item in items) else tuple_of(items)
    )


@_translates(ast.List)
def _list(code: Builder, node: ast.List) -> Value:
    if not any(isinstance(item, ast.Starred) for item in node.elts):
        return _new_list(code, _items(code, node.elts))
    made = code.call(list)
    for item in node.elts:
        if isinstance(item, ast.Starred):
            code.call_method(made, "_extend", code.evaluate(item.value))
        else:
            code.call_method(made, "_append", code.evaluate(item))
    return made


@_translates(ast.Set)
def _set(code: Builder, node: ast.Set) -> Value:
    return code.call(set, _tuple(code, node))


@_translates(ast.Dict)
def _dict(code: Builder, node: ast.Dict) -> Value:
    made = code.call(dict)
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            code.call_method(made, "update", code.call_method(code.evaluate(value), "items"))
        else:
            operators.assign_item(code, made, code.evaluate(key), code.evaluate(value))
    return made


@_translates(ast.Lambda)
def closure(code: Builder, node: Any) -> Value:
    """It holds the variables that it reads by value, or their boxes if they can change."""
    frame, scope = code.frame, scope_of(node)
    outer = frame.definition.scope
    names = [name for name in sorted(scope.free) if name in outer.locals or (frame.path, name) in code.variables]
    held = {name: code.variables.get((frame.path, name), UNBOUND) for name in names}
    if any(value is REFUSED for value in held.values()):
        read_variable(code, next(name for name, value in held.items() if value is REFUSED))
    positional = [*scope.arguments.posonlyargs, *scope.arguments.args]
    defaults = [
        *zip(positional[len(positional) - len(scope.arguments.defaults) :], scope.arguments.defaults, strict=True),
        *zip(scope.arguments.kwonlyargs, scope.arguments.kw_defaults, strict=True),
    ]
    held |= {
        functions.default_name(each.arg): code.with_state(code.evaluate(value)) for each, value in defaults if value
    }
    return record(nested_definition(frame.definition.function, scope), list(held.values()), list(held))


@_translates(ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)
def _comprehension(code: Builder, node: Any) -> Value:
    generator = _items_made_by(code, node)
    collect = {ast.ListComp: list, ast.SetComp: set, ast.DictComp: dict}.get(type(node))
    return code.call(collect, generator) if collect else generator


def _items_made_by(code: Builder, node: Any) -> Value:
    source = read_only(code, node.generators[0].iter)
    return code.call(closure(code, node), source)


def _without_its_list(callee: Any, node: ast.Call) -> Any:
    """For `len([...])` and `sum([...])`, what gives the same from the items as they come."""
    if len(node.args) != 1 or node.keywords or not isinstance(listed := node.args[0], ast.ListComp):
        return None
    # A sum that fails does so sooner, which a call could notice.
    repeated = (listed.elt, *listed.generators[0].ifs, *listed.generators[1:])
    has_calls = any(isinstance(each, ast.Call | ast.NamedExpr) for part in repeated for each in ast.walk(part))
    return builtins.count_items if callee is len else sum if callee is sum and not has_calls else None


@_translates(ast.Call)
def _call(code: Builder, node: Any) -> Value:
    is_method = isinstance(node.func, ast.Attribute)
    callee = owner_of(code, node.func, is_called=True) if is_method else code.evaluate(node.func)
    if is_method and len(getattr(callee.type, "classes", ())) < 2 and not hasattr(callee.type, "members"):
        callee, is_method = attributes.attribute_of_one(code, callee, node.func.attr), False
    if consumer := _without_its_list(known(callee), node):
        return code.call(consumer, _items_made_by(code, node.args[0]))
    arguments = _items(code, node.args, for_numpy=package_of(known(callee)) == "numpy")
    keywords = _keywords(code, node.keywords)
    if is_method:
        return calls.call_method(code, callee, node.func.attr, arguments, keywords)
    result = calls.call(code, callee, arguments, keywords)
    if known(callee) is tuple and node.args and (count := _known_length(node.args[0], arguments[0])):
        return code.call_method(result, "_fixed", tuple_of(map(integer, range(count))))
    return result


def _known_length(node: ast.expr, generator: Value) -> int:
    """Of a generator expression that gives an item for each of a few. Else 0."""
    if not isinstance(node, ast.GeneratorExp) or len(node.generators) > 1 or node.generators[0].ifs:
        return 0
    source = items_of(generator)[0]
    return len(source.type.items) if is_tuple(source) and len(source.type.items) <= _MOST_AXES else 0


def _keywords(code: Builder, nodes: list[ast.keyword]) -> dict[str, Value]:
    keywords: dict[str, Value] = {}
    for node in nodes:
        given = {node.arg: code.evaluate(node.value)} if node.arg else _named_items(code, node.value)
        if repeated := keywords.keys() & given.keys():
            raise Mismatch(f"this call is given '{min(repeated)}' twice")
        keywords |= given
    return keywords


def _is_builtin_dict(code: Builder, node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and known(code.evaluate(node)) is dict


def _named_items(code: Builder, node: ast.expr) -> dict[str, Value]:
    """What `**` gives."""
    if isinstance(node, ast.Dict):
        found: dict[Any, Value] = {}
        for key, item in zip(node.keys, node.values, strict=True):
            found |= {known(code.evaluate(key)): code.evaluate(item)} if key else _named_items(code, item)
        if all(isinstance(name, str) for name in found):
            return found
    elif isinstance(node, ast.Call) and not node.args and _is_builtin_dict(code, node.func):
        return _keywords(code, node.keywords)
    elif getattr((value := code.evaluate(node)).type, "cls", None) is tuples.Keywords:
        return fields_of(value)
    elif isinstance(given := known(value), dict):
        return {name: constant(code.inference, item) for name, item in given.items()}
    raise Refusal("the names after ** have to be known while compiling; write the keywords out")


@_translates(ast.JoinedStr)
def _formatted(code: Builder, node: ast.JoinedStr) -> Value:
    pieces = [code.call(text.formatted, *piece) if len(piece) > 1 else piece[0] for piece in _pieces(code, node)]
    if all(isinstance(known(piece), str) for piece in pieces):
        return constant(code.inference, "".join(map(known, pieces)))
    return pieces[0] if len(pieces) == 1 else code.call(text.concatenated, tuple_of(pieces))


def _pieces(code: Builder, node: ast.JoinedStr) -> Iterable[tuple[Value, ...]]:
    """Each is a text, or a value with its conversion and its format."""
    for part in node.values:
        if isinstance(part, ast.FormattedValue):
            value, spec = (
                code.evaluate(part.value),
                code.evaluate(part.format_spec or ast.copy_location(ast.Constant(""), node)),
            )
            conversion = {-1: None, ord("r"): repr, ord("s"): str, ord("a"): ascii}[part.conversion]
            if isinstance(known(value), int | float | str) and known(spec) is not UNKNOWN:
                yield (constant(code.inference, _formatted_now(known(value), conversion, known(spec))),)
            else:
                yield value, static(conversion), spec
        else:
            yield (code.evaluate(part),)


def _formatted_now(value: Any, conversion: Any, spec: str) -> str:
    try:
        return text.format_in_python(value, conversion, spec)
    except ValueError as error:
        raise Mismatch(str(error), ValueError) from None


def message(code: Builder, node: ast.expr) -> Value:
    """An exception's argument. If it is an f-string, Python formats it once the exception is reported."""
    if not isinstance(node, ast.JoinedStr):
        return code.evaluate(node)
    pieces = list(_pieces(code, node))
    if all(len(piece) == 1 for piece in pieces):
        return constant(code.inference, "".join(known(piece[0]) for piece in pieces))
    return record(text.Template, [tuple_of(map(tuple_of, pieces))], ("pieces",))
