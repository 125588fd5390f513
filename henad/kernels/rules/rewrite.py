"""Rewrites the Python that numba refuses or gets wrong: generator expressions, `key=`, `super()`, `**` and more."""

import ast
import dis
import types
from typing import Any

from henad.kernels.rules.guards import HAS_VALUE, VALUE
from henad.kernels.rules.operations import power, sorted_by
from henad.kernels.rules.syntax import compiled_module, definition_of, empty_function, inner_code, parsed
from henad.loading.references import closure_values

# Each reduction as the code before its loop, inside it and after it. `ITEM` is the item, and `KEY` its key.
_EXTREME = (
    "_found = False",
    "_item = ITEM\n_key = KEY\nif not _found: _best = _item; _best_key = _key; _found = True\n"
    "elif _key {} _best_key: _best = _item; _best_key = _key",
    "if not _found: EMPTY\nreturn _best",
)
_REDUCTIONS = {
    "sum": ("_total = _start", "_total = _total + ITEM", "return _total"),
    "any": ("", "if ITEM: return True", "return False"),
    "all": ("", "if not ITEM: return False", "return True"),
    "next": ("", "return ITEM", "EMPTY"),
    "min": (_EXTREME[0], _EXTREME[1].format("<"), _EXTREME[2]),
    "max": (_EXTREME[0], _EXTREME[1].format(">"), _EXTREME[2]),
    "sorted": (
        "_values = []; _keys = []",
        "_item = ITEM; _values.append(_item); _keys.append(KEY)",
        "return _sorted_by(_values, _keys, _reverse)",
    ),
}
_OPTIONAL = {"sum": {"start"}, "min": {"key", "default"}, "max": {"key", "default"}, "sorted": {"key", "reverse"}}
_OPTIONAL["next"] = {"default"}
_SECOND_ARGUMENT = {"sum": "start", "next": "default"}
_POWER = next(
    (each.opcode, each.arg or 0) for each in dis.get_instructions(lambda a, b: a**b) if each.opname == "BINARY_OP"
)


def rewritten(function: Any) -> Any:
    """`function`, or a copy that means the same and can be compiled."""
    code = function.__code__
    if code.co_name.startswith(_Rewriter.PREFIX):
        return function
    if not _needs_rewriting(code) or (node := definition_of(function)) is None:
        return function
    names = {**function.__globals__, **closure_values(function), "_power": power, "_sorted_by": sorted_by}
    rewriter = _Rewriter(node, names)
    for inner in inner_code(compiled_module([rewriter.visit(node), *rewriter.lifted], code)):
        if inner.co_name.startswith(_Rewriter.PREFIX):
            names[inner.co_name] = types.FunctionType(inner, names)
        else:
            result = types.FunctionType(inner, names, function.__name__, function.__defaults__)
    result.__kwdefaults__ = function.__kwdefaults__
    return result


def _needs_rewriting(code: types.CodeType) -> bool:
    # Keyword arguments and `in ("Calm", "West")` both leave a constant that holds strings.
    groups = (value for value in code.co_consts if isinstance(value, tuple | frozenset))
    return (
        code.co_name == "<genexpr>"
        or _POWER in zip(code.co_code[::2], code.co_code[1::2], strict=True)
        or bool({"any", "all", "super", "array"} & set(code.co_names))
        or any({"key", "default"} & set(group) or (group and _tests_membership(code, group)) for group in groups)
        or any(_needs_rewriting(inner) for inner in inner_code(code))
    )


def _tests_membership(code: types.CodeType, group: Any) -> bool:
    return all(isinstance(item, str) for item in group) and dis.opmap["CONTAINS_OP"] in code.co_code[::2]


def _bound_names(node: ast.AST) -> set[str]:
    nodes = list(ast.walk(node))
    stored = {name.id for name in nodes if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store)}
    return stored | {argument.arg for argument in nodes if isinstance(argument, ast.arg)}


def _is_flat_comprehension(node: ast.expr) -> bool:
    match node:
        case ast.ListComp(ast.ListComp()) | ast.ListComp(_, [ast.comprehension(iter=ast.Call(ast.Name("range")))]):
            return False
    return isinstance(node, ast.ListComp)


class _Rewriter(ast.NodeTransformer):
    """Lifts each reduction into a function of its own, which is passed the local variables that it reads."""

    PREFIX = "_lifted_"

    def __init__(self, function: ast.FunctionDef, names: dict[str, Any]) -> None:
        self._function, self._names, self._locals = function, names, _bound_names(function)
        self._parameters = _bound_names(function.args)
        self.lifted: list[ast.FunctionDef] = []

    def _is_builtin(self, node: ast.expr, names: Any) -> bool:
        return isinstance(node, ast.Name) and node.id in names and node.id not in {*self._names, *self._locals}

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> Any:
        self.generic_visit(node)
        return ast.copy_location(ast.ListComp(node.elt, node.generators), node)

    def visit_Expr(self, node: ast.Expr) -> Any:
        match node.value:
            case ast.Call(ast.Attribute(ast.Name(items), "sort"), [], [_, *_] as keywords):
                if any(keyword.arg == "key" for keyword in keywords):
                    assignment = parsed(f"{items}[:] = sorted({items})", node)[0]
                    assignment.value.keywords = keywords
                    return self.visit(assignment)
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        self.generic_visit(node)
        if not isinstance(node.op, ast.Pow):
            return node
        match node.right:
            case ast.Constant(2):  # the same either way, and quicker as it is
                return node
            case ast.UnaryOp(ast.USub()):
                return parsed("_power(1.0 * BASE, EXPONENT)", node, BASE=node.left, EXPONENT=node.right)[0].value
        return parsed("_power(BASE, EXPONENT)", node, BASE=node.left, EXPONENT=node.right)[0].value

    def visit_Compare(self, node: ast.Compare) -> Any:
        """A test against several strings becomes one against each, which for a `Choice` is checked and free."""
        self.generic_visit(node)
        match node:
            case ast.Compare(ast.Attribute() | ast.Name(), [ast.In() | ast.NotIn() as test], [group]):
                items = getattr(group, "elts", ())
                if items and all(isinstance(item, ast.Constant) and isinstance(item.value, str) for item in items):
                    either = " or ".join(f"VALUE == {item.value!r}" for item in items)
                    text = either if isinstance(test, ast.In) else f"not ({either})"
                    return parsed(text, node, VALUE=node.left)[0].value
        return node

    def visit_Call(self, node: ast.Call) -> Any:
        over_generator = bool(node.args) and isinstance(node.args[0], ast.GeneratorExp)
        self.generic_visit(node)
        match node.func:
            case ast.Attribute(ast.Call(callee, []), method) if self._is_builtin(callee, ["super"]):
                owner = self._names["__class__"]
                self._names[f"_super_{method}"] = getattr(super(owner, owner), method, None)
                node.func = parsed(f"_super_{method}", node)[0].value
                node.args.insert(0, parsed(self._function.args.args[0].arg, node)[0].value)
            case ast.Attribute(_, "array") if node.args and _is_flat_comprehension(node.args[0]):
                # numba would fill the array in the loop, which needs the length of what is looped over.
                node.args[0] = parsed("list(ITEMS)", node, ITEMS=node.args[0])[0].value
            case ast.Name(name) if self._is_builtin(node.func, _REDUCTIONS):
                options = {str(keyword.arg): keyword.value for keyword in node.keywords}
                if name in _SECOND_ARGUMENT and len(node.args) == 2:
                    options[_SECOND_ARGUMENT[name]] = node.args[1]
                elif len(node.args) != 1:
                    return node
                if name == "next" and not over_generator:  # it would not move the iterator on
                    return node
                if set(options) <= _OPTIONAL.get(name, set()) and (over_generator or options or name in ("any", "all")):
                    return self._lift(name, node, options, over_generator)
        return node

    def _lift(self, name: str, call: ast.Call, options: dict[str, Any], over_generator: bool) -> Any:
        items: Any = call.args[0]
        if not over_generator:
            items = parsed("[_each for _each in ITEMS]", call, ITEMS=items)[0].value
        passed = {"_items": items.generators[0].iter}
        items.generators[0].iter = parsed("_items", call)[0].value
        before, inside, after = _REDUCTIONS[name]
        if name == "sum":
            passed["_start"] = options.get("start", ast.Constant(0))
        if name == "sorted":
            passed["_reverse"] = options.get("reverse", ast.Constant(False))
        if "default" in options:
            passed["_default"] = options["default"]
        empty = "return _default" if "default" in options else f"raise ValueError('{name}() of an empty sequence')"
        key = parsed("KEY(_item)" if "key" in options else "_item", call, KEY=options.get("key", call))[0].value

        body = parsed(inside, call, ITEM=items.elt, KEY=key)
        for clause in reversed(items.generators):
            for condition in reversed(clause.ifs):
                body = [ast.copy_location(ast.If(condition, body, []), condition)]
            body = [ast.copy_location(ast.For(clause.target, clause.iter, body, []), call)]
        read = {node.id for node in ast.walk(body[0]) if isinstance(node, ast.Name)}
        captured = sorted(read & self._locals - _bound_names(body[0]))

        arguments = {each: each for each in passed}
        for each in captured:
            if each in self._parameters:
                arguments[each] = each
            else:  # it may have no value, which is an error only if the loop comes to read it
                arguments |= {HAS_VALUE + each: "True", VALUE + each: each}
                before += f"\nif {HAS_VALUE}{each}: {each} = {VALUE}{each}"

        lifted = empty_function(f"{self.PREFIX}{name}_{len(self.lifted)}", list(arguments), call)
        lifted.body = [*parsed(before, call), *body, *parsed(after.replace("EMPTY", empty), call)]
        self.lifted.append(lifted)
        listed = ", ".join(f"{each}={value}" for each, value in arguments.items())
        return parsed(f"{lifted.name}({listed})", call, **passed)[0].value
