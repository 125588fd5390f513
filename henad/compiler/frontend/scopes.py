"""What a function does with its variables: which are its own, which closures share, and where each is still needed."""

import ast
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
FUNCTIONS = (ast.FunctionDef, ast.Lambda, *COMPREHENSIONS)
LOOPS = (ast.For, ast.While)
OUTER_ITERABLE = ".0"
# These finish with a closure or a generator before they return, so it can take its variables by value.
_CONSUMERS = frozenset(
    "sum any all min max next sorted list set frozenset dict tuple join extend update sort Counter deque "  # noqa: SIM905
    "fsum prod mean fmean median nsmallest nlargest fromiter".split()
)
_TAKE_A_KEY = frozenset(("min", "max", "sorted", "sort", "nsmallest", "nlargest"))
_NOTHING: frozenset[str] = frozenset()


class Uses(NamedTuple):
    reads: frozenset[str]
    writes: frozenset[str]
    yields: bool = False
    definitions: tuple[Any, ...] = ()  # the functions in it, and its `nonlocal` statements


@functools.cache
def _children(node: Any) -> Sequence[Any]:
    """The parts that are evaluated in the scope that `node` is in."""
    kind = type(node)
    if kind in COMPREHENSIONS:
        return [node.generators[0].iter]
    if kind in FUNCTIONS:
        return [*filter(None, (*node.args.defaults, *node.args.kw_defaults, *getattr(node, "decorator_list", ())))]
    if kind is ast.AnnAssign:
        return [node.target, node.value] if node.value else []
    if kind is ast.Attribute:  # the most common, for speed
        return [node.value]
    if kind is ast.Constant:
        return ()
    if kind is ast.Call:
        return [node.func, *node.args, *node.keywords]
    if kind is ast.BinOp:
        return [node.left, node.right]
    return [child for child in ast.iter_child_nodes(node) if child._fields]


def _bound_name(node: ast.AST) -> str | None:
    """The variable that a node other than a name assigns."""
    if type(node) is ast.alias:
        return (node.asname or node.name).partition(".")[0]
    return getattr(node, "name", None) or getattr(node, "rest", None)


@functools.cache
def uses(node: ast.AST) -> Uses:
    reads, writes, yields, pending = set[str](), set[str](), False, [node]
    definitions: list[Any] = []
    while pending:
        part = pending.pop()
        if type(part) is ast.Name:
            (reads if type(part.ctx) is ast.Load else writes).add(part.id)
            if type(part.ctx) is ast.Del:  # which fails if it has no value
                reads.add(part.id)
            continue
        if part is not node and isinstance(part, ast.stmt):
            inner = uses(part)
            reads, writes, yields = reads | inner.reads, writes | inner.writes, yields or inner.yields
            definitions += inner.definitions
            continue
        pending += _children(part)
        yields |= type(part) in (ast.Yield, ast.YieldFrom)
        if name := _bound_name(part):
            writes.add(name)
        if isinstance(part, ast.AugAssign) and isinstance(part.target, ast.Name):
            reads.add(part.target.id)
        elif type(part) is ast.Nonlocal:
            definitions.append(part)
        elif isinstance(part, FUNCTIONS):
            definitions.append(part)
            reads |= scope_of(part).free
            writes |= scope_of(part).nonlocals if isinstance(part, COMPREHENSIONS) else _NOTHING
    return Uses(frozenset(reads), frozenset(writes), yields, tuple(definitions))


def _as_generator(node: Any) -> list[ast.stmt]:
    """A comprehension is the generator function that Python makes of it."""
    item = ast.copy_location(ast.Tuple([node.key, node.value], ast.Load()), node) if hasattr(node, "key") else node.elt
    inner: Any = ast.copy_location(ast.Expr(ast.copy_location(ast.Yield(item), item)), item)
    for clause in reversed(node.generators):
        for test in reversed(clause.ifs):
            inner = ast.copy_location(ast.If(test, [inner], []), test)
        is_first = clause is node.generators[0]
        source = ast.copy_location(ast.Name(OUTER_ITERABLE, ast.Load()), clause.iter) if is_first else clause.iter
        inner = ast.copy_location(ast.For(clause.target, source, [inner], []), clause.iter)
    return [inner]


class Scope:
    """Of one function, lambda or comprehension."""

    def __init__(self, node: Any) -> None:
        self.node, self.is_comprehension = node, isinstance(node, COMPREHENSIONS)
        self.body: list[ast.stmt]
        if self.is_comprehension:
            self.arguments = ast.arguments([], [ast.arg(OUTER_ITERABLE)], None, [], [], None, [])
            self.body = _as_generator(node)
            declared = {each.target.id for each in ast.walk(node) if isinstance(each, ast.NamedExpr)}
        else:
            self.arguments, is_lambda = node.args, isinstance(node, ast.Lambda)
            self.body = [ast.copy_location(ast.Return(node.body), node.body)] if is_lambda else node.body
            declared = set()
        body = [uses(statement) for statement in self.body]
        definitions = [part for each in body for part in each.definitions]
        self._nested = [part for part in definitions if isinstance(part, FUNCTIONS)]
        declared.update(name for part in definitions if isinstance(part, ast.Nonlocal) for name in part.names)
        arguments = self.arguments
        listed = (*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg)
        self.parameters = [each.arg for each in listed if each]
        self.is_generator = any(each.yields for each in body)
        self.locals = frozenset(self.parameters).union(*(each.writes for each in body)) - declared
        self.free = frozenset(declared).union(*(each.reads for each in body)) - self.locals
        self.nonlocals: frozenset[str] = (
            frozenset(declared).union(*(scope_of(each).nonlocals for each in self._nested)) - self.locals
        )

    def _parts(self) -> Iterator[tuple[Any, tuple[Any, ...]]]:
        """Each node of this scope, with those that it lies in."""
        pending: list[Any] = [(statement, ()) for statement in self.body]
        while pending:
            part, around = pending.pop()
            yield part, around
            if type(part) is not ast.Name:
                inside = (*around, part)
                pending += [(child, inside) for child in _children(part)]

    @functools.cached_property
    def _assignments(self) -> dict[str, list[tuple[Any, ...]]]:
        """For each variable, what lies around each assignment to it."""
        found: dict[str, list[tuple[Any, ...]]] = {}
        for part, around in self._parts():
            if name := part.id if isinstance(part, ast.Name) and type(part.ctx) is not ast.Load else _bound_name(part):
                found.setdefault(name, []).append((*around, part))
        return found

    @functools.cached_property
    def boxed(self) -> list[str]:
        """The variables that live on the heap, since they can change while a closure holds them."""
        boxed: set[str] = set()
        for part, around in self._parts() if self._nested else ():
            if isinstance(part, FUNCTIONS):
                inner = scope_of(part)
                boxed |= inner.nonlocals & self.locals
                boxed |= {name for name in inner.free & self.locals if self._changes_while_held(name, part, around)}
        return sorted(boxed)

    def _changes_while_held(self, name: str, closure: Any, around: tuple[Any, ...]) -> bool:
        if isinstance(closure, ast.ListComp | ast.SetComp | ast.DictComp) and not scope_of(closure)._nested:
            return False
        if not isinstance(closure, ast.FunctionDef) and _is_consumed(closure, around):
            return False
        paths = self._assignments.get(name, ())
        if around and isinstance(around[-1], ast.For) and around[-1].iter is closure:
            return any(around[-1] in path for path in paths)
        loops = [each for each in around if isinstance(each, LOOPS)]
        for path in paths:
            statement = next(each for each in reversed(path) if isinstance(each, ast.stmt))
            is_later = (statement.end_lineno, statement.end_col_offset) > (closure.lineno, closure.col_offset)
            if any(loop in path for loop in loops) or (
                is_later and not (isinstance(statement, ast.For) and statement in around)
            ):
                return True
        return False

    @functools.cache  # noqa: B019 (scopes are kept anyway)
    def is_read_once(self, name: str) -> bool:
        """Whether each value of the variable is used at most once, so that a generator in it needs no state."""
        reads = []
        for part, around in self._parts():
            if isinstance(part, FUNCTIONS) and name in scope_of(part).free:
                return False
            if isinstance(part, ast.Name) and part.id == name and type(part.ctx) is ast.Load:
                reads.append(_repeating((*around, part)))
        writes = [_repeating(path) for path in self._assignments.get(name, ())] + [[]] * (name in self.parameters)
        return len(reads) == len(writes) == 1 and reads == writes

    def is_only_looked_up(self, name: str) -> bool:
        """Whether the variable is assigned once, and its value is only asked for keys, here and in closures."""
        is_plain = name in self.locals and name not in (*self.parameters, *self.boxed)
        return is_plain and len(self._assignments[name]) == 1 and self._only_looks_up(name)

    def _only_looks_up(self, name: str) -> bool:
        for part, around in self._parts():
            if isinstance(part, FUNCTIONS) and name in scope_of(part).free and not scope_of(part)._only_looks_up(name):
                return False
            is_read = isinstance(part, ast.Name) and part.id == name and type(part.ctx) is ast.Load
            if is_read and not _is_looked_up(part, around):
                return False
        return True

    @functools.cached_property
    def liveness(self) -> "Liveness":
        return Liveness(self.body, frozenset(self.boxed) | self.free)


def _is_looked_up(node: ast.expr, around: tuple[Any, ...]) -> bool:
    match around[-2:]:
        case [*_, ast.Subscript(value=container, ctx=ast.Load())]:
            return container is node
        case [*_, ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[container])]:
            return container is node
        case [ast.Call(func=called), ast.Attribute(attr="get") as method]:
            return called is method
    return False


def _repeating(path: tuple[Any, ...]) -> list[Any]:
    """The loops that repeat the last node of `path`."""
    pairs = zip(path, path[1:], strict=False)  # noqa: RUF007
    return [outer for outer, inner in pairs if isinstance(outer, LOOPS) and inner is not getattr(outer, "iter", None)]


def _is_consumed(closure: Any, around: tuple[Any, ...]) -> bool:
    """Whether it is done with by the end of the expression that it is written in."""
    parts = scope_of(closure)._parts() if isinstance(closure, FUNCTIONS) else ()
    if not all(_is_consumed(part, inside) for part, inside in parts if isinstance(part, FUNCTIONS)):
        return False
    if isinstance(closure, ast.ListComp | ast.SetComp | ast.DictComp):
        return True
    parent = around[-1]
    if isinstance(parent, ast.keyword):
        return parent.arg == "key" and _called(around[-2]) in _TAKE_A_KEY
    if isinstance(parent, ast.Call) and _called(parent) in _CONSUMERS:
        return closure in parent.args[:1] and not isinstance(closure, ast.Lambda)
    if isinstance(parent, ast.Call):
        return _called(parent) in ("map", "filter", "zip", "enumerate") and _is_consumed(parent, around[:-1])
    return isinstance(parent, ast.Starred | ast.ListComp | ast.SetComp | ast.DictComp)


def _called(call: ast.Call) -> str | None:
    return getattr(call.func, "id", None) or getattr(call.func, "attr", None)


scope_of = functools.cache(Scope)


class Liveness:
    """The variables whose values may still be read: `after` each statement, and at the `head` of each loop."""

    def __init__(self, body: Sequence[ast.stmt], always: frozenset[str]) -> None:
        self.after: dict[ast.stmt, frozenset[str]] = {}
        self.head: dict[ast.stmt, frozenset[str]] = {}
        self._always, self._on_break, self._on_continue = always, _NOTHING, _NOTHING
        self._body(body, _NOTHING)

    def _body(self, body: Sequence[ast.stmt], live: frozenset[str]) -> frozenset[str]:
        for statement in reversed(body):
            live = self.after[statement] = live | self._always
            live = self._before(statement, live)
        return live

    def _before(self, statement: ast.stmt, live: frozenset[str]) -> frozenset[str]:
        match statement:
            case ast.If(test=test, body=body, orelse=orelse):
                return uses(test).reads | self._body(body, live) | self._body(orelse, live)
            case ast.For() | ast.While():
                return self._loop(statement, live)
            case ast.Match(cases=cases):
                return uses(statement).reads.union(live, *(self._body(case.body, live) for case in cases))
            case ast.Try(handlers=handlers):
                always, self._always = self._always, self._always | live | uses(statement).reads
                self._always |= self._on_break | self._on_continue
                for body in (statement.body, statement.orelse, statement.finalbody, *(each.body for each in handlers)):
                    self._body(body, live)
                live, self._always = self._always, always
                return live
            case ast.Break() | ast.Continue():
                return self._on_break if isinstance(statement, ast.Break) else self._on_continue
            case ast.Return() | ast.Raise():
                return uses(statement).reads | self._always
            case ast.Assign(targets=targets):
                live = live.difference(*(uses(target).writes for target in targets))
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr()) | ast.FunctionDef(name=name):
                live -= {name}
        return live | uses(statement).reads

    def _loop(self, loop: ast.For | ast.While, live: frozenset[str]) -> frozenset[str]:
        head = self._body(loop.orelse, live) | (uses(loop.test).reads if isinstance(loop, ast.While) else _NOTHING)
        target = uses(loop.target) if isinstance(loop, ast.For) else Uses(_NOTHING, _NOTHING)
        outer = self._on_break, self._on_continue
        while True:
            self._on_break, self._on_continue = live, head
            needed = (self._body(loop.body, head) - target.writes) | target.reads
            if needed <= head:
                break
            head |= needed
        self._on_break, self._on_continue = outer
        self.head[loop] = head
        return head | (uses(loop.iter).reads if isinstance(loop, ast.For) else _NOTHING)
