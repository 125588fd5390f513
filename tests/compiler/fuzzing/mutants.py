"""Programs with a slip in them, most often one of type."""

import ast
import copy
import random

from tests.compiler.fuzzing.programs import is_python, program

_STRANGERS = """
    None; 1.5; 'a'; True; 0; -1; (); (1, 'a'); []; [a]; [[a]]; {}; {a: b}; {1}; range(a); len; int; math; Mood;
    Mood.CALM; Point; Point(1); Order(1); Account(1); main; lambda: 0; lambda x: x; (x for x in DAYS); DAYS; RATES;
    ROWS; LONG; undefined; ...; b'a'; 1j; 2**70; 2**200; ValueError; ValueError(a); slice(a); NotImplemented;
    a if b else None; a if b else 'a'; [a] if b else a; print; object(); iter([]);
    RATES.items()
"""
_STATEMENTS = """
    del a; del a, b; a = None; a = [a]; b = (b, b); a, b = b; global DAYS; return; yield a; raise; raise a; a.x = 1;
    a[0] = 1; import os; from math import *; with a: pass; class Inner: pass; a += 'a'; a(); main(a, b);
    DAYS.append(a); x: int; Mood.CALM = 1; math.pi = 3; del DAYS[0]; a = yield; for a in a: pass; a, *b = a;
    assert a, a; del a.x; async def f(): pass
"""
_ATTRIBUTES = (
    "x price balance value name append pop items get add sort real count upper missing __class__ _items __len__"
)
_OPERATORS = (
    ast.Add,
    ast.Sub,
    ast.Mult,
    ast.Div,
    ast.FloorDiv,
    ast.Mod,
    ast.BitAnd,
    ast.BitOr,
    ast.RShift,
    ast.MatMult,
)
_COMPARISONS = (ast.Eq, ast.Lt, ast.GtE, ast.In, ast.NotIn)
# A slip could show a set's order, or the last bits of a float.
_WITHOUT = r"set\[|PRIMES|rough"


def places(tree):
    """Each node, with a function that puts another where it is."""
    for parent in ast.walk(tree):
        for name, value in ast.iter_fields(parent):
            if isinstance(value, ast.AST):
                yield value, lambda new, parent=parent, name=name: setattr(parent, name, new)
            for index, item in enumerate(value if isinstance(value, list) else ()):
                yield item, lambda new, items=value, index=index: items.__setitem__(index, new)


def _is_read(node):
    return isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)


def _slip(tree, choose):
    found = [(node, put) for node, put in places(tree) if isinstance(node, ast.stmt | ast.expr)]
    node, put = choose([(node, put) for node, put in found if node not in tree.body])

    def stranger():
        if choose((True, False)):
            return ast.parse(choose(_STRANGERS.split(";")).strip(), mode="eval").body
        return copy.deepcopy(choose([each for each, _ in found if _is_read(each)]))

    match node, choose((True, False)):
        case ast.stmt(), True:
            put(ast.parse(choose(_STATEMENTS.split(";")).strip()).body[0])
        case ast.BinOp() | ast.AugAssign(), _:
            node.op = choose(_OPERATORS)()
        case ast.stmt(), False:
            put(ast.Pass())
        case ast.Compare(), True:
            node.ops[0] = choose(_COMPARISONS)()
        case ast.Attribute(), True:
            node.attr = choose(_ATTRIBUTES.split())
        case ast.Call(args=items) | ast.Tuple(elts=items), True:
            items[:] = choose((items[1:], items[:-1], items[::-1], [*items, stranger()], [ast.Starred(stranger())]))
        case ast.Name(ctx=ast.Store()), _:
            node.id = choose([each.id for each, _ in found if isinstance(each, ast.Name)])
        case _:
            put(stranger())


def mutant(seed, longest):
    original, generator = program(seed, longest, _WITHOUT), random.Random(seed)
    while True:
        tree = ast.parse(original)
        for _ in range(generator.choice((1, 1, 2))):
            _slip(tree, generator.choice)
        try:
            text = ast.unparse(tree) + "\n"
        except (ValueError, AttributeError):  # an f-string cannot hold everything
            continue
        if is_python(text):
            return text
