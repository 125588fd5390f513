"""Writes a well-typed program for each seed. Its `main` takes two small ints, `a` and `b`, and a large one, `c`."""

import ast
import functools
import itertools
import random
import re
import textwrap
import warnings
from dataclasses import dataclass, replace

from tests.compiler.fuzzing import grammar

_HOLE = re.compile(r"`([^`]+)`")
_VARIABLES = ("T", "U", "K", "O")


@functools.cache
def parsed(text):
    """`dict[K,int]` gives `("dict", "K", ("int",))`."""

    def of_node(node):
        if isinstance(node, ast.Name):
            return node.id if node.id in _VARIABLES else (node.id,)
        return node.value.id, *map(of_node, getattr(node.slice, "elts", [node.slice]))

    return of_node(ast.parse(text, mode="eval").body)


def _templates(text):
    return re.split(r"\s{2,}|\n", text.strip())


def _rules(table):
    return [(parsed(type), template) for type, text in table.items() for template in _templates(text)]


_LEAVES, _EXPRESSIONS, _DECLARATIONS = map(_rules, (grammar.LEAVES, grammar.EXPRESSIONS, grammar.DECLARATIONS))
_STATEMENTS, _COMPOUND_STATEMENTS = _templates(grammar.STATEMENTS), grammar.COMPOUND_STATEMENTS.strip().split("\n\n")
_KEYS, _ORDERED = ([*map(parsed, names)] for names in (grammar.KEYS, grammar.ORDERED))
_VALUES = {*(parsed(name)[0] for name in (*grammar.SIMPLE, *grammar.COMPOUND, *grammar.RARE, *grammar.KEYS))}


def _matches(pattern, type, bound):
    if pattern in _VARIABLES:
        fits = type in _KEYS if pattern == "K" else type in _ORDERED if pattern == "O" else type[0] in _VALUES
        return fits and bound.setdefault(pattern, type) == type
    return pattern[0] == type[0] and all(_matches(*pair, bound) for pair in zip(pattern[1:], type[1:], strict=True))


@functools.cache
def _rules_for(type, is_leaf):
    """Those for this type in particular, and those for any."""
    rules = [rule for rule in (_LEAVES if is_leaf else _EXPRESSIONS) if _matches(rule[0], type, {})]
    return [rule for rule in rules if rule[0] not in _VARIABLES], [rule for rule in rules if rule[0] in _VARIABLES]


class _NoVariable(Exception):
    """The template needs a variable of a type that none has."""


@dataclass(frozen=True)
class _Scope:
    variables: tuple = ()  # each is a name and a type
    own: frozenset = frozenset()
    calls: tuple = ()  # rules for the program's own functions
    result: tuple | None = None
    is_in_loop: bool = False

    def with_variables(self, variables, *, own):
        return replace(
            self, variables=self.variables + variables, own=self.own | {name for name, _ in variables if own}
        )


class _Writer:
    def __init__(self, generator, without):
        self._random, self._numbers = generator, itertools.count()
        self._choose, self._is_plain = self._random.choice, self._chance(0.5)
        self._without = re.compile("|".join([without or "^$", *[grammar.NOT_PLAIN] * self._is_plain]))
        # A program has few types, so that its values meet.
        self._key = self._choose(_KEYS)
        self._types = [parsed(self._choose(grammar.PLAIN if self._is_plain else grammar.SIMPLE))]
        compounds = [each for each in grammar.COMPOUND * 2 + grammar.RARE if not self._without.search(each)]
        for _ in range(0 if self._is_plain else self._choose((0, 1, 1, 1, 2))):
            self._types.append(self._filled(parsed(self._choose(compounds)), {}))

    def _allowed(self, templates):
        return self._choose([each for each in templates if not self._without.search(each)])

    def _chance(self, share):
        return self._random.random() < share

    def _name(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def _filled(self, pattern, bound):
        if pattern not in _VARIABLES:
            return pattern[0], *(self._filled(part, bound) for part in pattern[1:])
        if pattern not in bound:
            ordered = [each for each in self._types if each in _ORDERED] or _ORDERED
            bound[pattern] = self._key if pattern == "K" else self._choose(ordered if pattern == "O" else self._types)
        return bound[pattern]

    def _variable(self, pattern, scope, bound, *, own):
        found = [
            (name, type)
            for name, type in scope.variables
            if (name in scope.own or not own) and _matches(pattern, type, dict(bound))
        ]
        if not found:
            raise _NoVariable
        name, type = self._choose(found)
        _matches(pattern, type, bound)
        return name

    def _expand(self, template, scope, depth, bound):
        names, texts = {}, []
        template = re.sub(r"\$\w", lambda found: names.setdefault(found[0], self._name(found[0][1])), template)

        def fill(hole):
            text, _, given = hole[1].partition(" with ")
            if text == "=":
                return texts[0]
            pairs = (each.split(":") for each in given.split())
            inner = scope.with_variables(
                tuple((name, self._filled(parsed(of), bound)) for name, of in pairs), own=False
            )
            if text in ("block", "turn"):
                indent = " " * (hole.start() - template.rfind("\n", 0, hole.start()) - 1)
                block = self._block(replace(inner, is_in_loop=scope.is_in_loop or text == "turn"), depth - 1)
                return textwrap.indent(block, indent).lstrip()
            pattern = parsed(text)
            if pattern[0] in ("var", "own"):
                texts.append(self._variable(pattern[1], inner, bound, own=pattern[0] == "own"))
                return texts[-1]
            inner = replace(inner, own=frozenset()) if "lambda" in template else inner
            return self._expression(self._filled(pattern, bound), inner, min(depth, 2 - self._is_plain))

        return _HOLE.sub(fill, template)

    def _expression(self, type, scope, depth):
        variables = [name for name, each in scope.variables if each == type]
        is_leaf = depth <= 0 or self._chance(0.25)
        if is_leaf and variables and self._chance(0.75):
            return self._choose(variables)
        while True:
            particular, general = _rules_for(type, is_leaf)
            calls = [rule for rule in scope.calls if rule[0] == type and depth >= 0]
            rules = calls if calls and self._chance(0.4) else general if self._chance(0.25) else particular
            rules = [rule for rule in rules or particular if is_leaf or not self._without.search(rule[1])]
            pattern, template = self._choose(rules or _rules_for(type, True)[0])
            _matches(pattern, type, bound := {})
            try:
                text = self._expand(template, scope, (min(depth, 0) if is_leaf else depth) - 1, bound)
            except _NoVariable:
                continue
            return text if text.isidentifier() or type == ("slice",) else f"({text})"

    def _declaration(self, scope):
        pattern, template = self._choose([rule for rule in _DECLARATIONS if not self._without.search(_text(rule[0]))])
        name, type = self._name("v"), self._filled(pattern, bound := {})
        text = self._expand(template.replace("$v", name), scope, self._choose((0, 1, 1, 2)), bound)
        return text, scope.with_variables(((name, type),), own=True)

    def _function(self, scope, depth, *, is_nested):
        """Its first parameter counts down, in case it calls itself."""
        name, level, parameter, option = map(self._name, "fnpq")
        result, given = self._filled(parsed(self._choose(("T", "T", "gen[T]"))), bound := {}), self._filled("U", bound)
        taken = self._filled(parsed(self._choose(("U", "U", "U", "gen[U]", "fn[U]"))), bound)
        shared = sorted(each for each in scope.own if self._chance(0.5))
        inner = replace(scope, own=frozenset(shared), result=result, is_in_loop=False)
        inner = inner.with_variables(((level, ("int",)),), own=False)
        inner = inner.with_variables(((parameter, taken), (option, given)), own=True)
        arguments, given_by_name = "" if is_nested else "a, b, c, ", f", {option}=`{_text(given)}`"

        def call(count, ending=""):
            return result, f"{name}({arguments}{count}, `{_text(taken)}`{ending})"

        lines = [f"nonlocal {', '.join(shared)}"] * bool(shared)
        if self._chance(0.3):
            ending = "return" if result[0] == "gen" else f"return {self._expression(result, inner, 0)}"
            lines.append(f"if {level} <= 0:\n    {ending}")
            inner = replace(inner, calls=(*inner.calls, call(f"{level} - 1", given_by_name)))
        lines += [self._block(inner, depth), self._leaving(inner, "yield")]
        default = self._expression(given, scope, 0) if is_nested else None
        last = f"{option}={default}" if default else option
        calls = call("`small`", given_by_name), call("`small`", "" if default else given_by_name)
        heading = f"def {name}({arguments}{level}, {parameter}, {last}):\n"
        return heading + textwrap.indent("\n".join(lines), "    "), replace(scope, calls=scope.calls + calls)

    def _leaving(self, scope, how):
        if scope.result[0] != "gen":
            return f"return {self._expression(scope.result, scope, 2)}"
        item = scope.result[1]
        if how == "return":
            return how
        if self._chance(0.3):
            return f"yield from {self._expression(('iter', item), scope, 1)}"
        return f"yield {self._expression(item, scope, 1)}"

    def _statement(self, scope, depth):
        kind = self._random.random()
        if kind < 0.1:
            return self._declaration(scope)
        if kind < 0.22 and depth > 0:
            return self._function(scope, depth - 1, is_nested=True)
        if kind < 0.5 and depth > 0:
            # A `yield` under `finally` is refused.
            templates = [each for each in _COMPOUND_STATEMENTS if scope.result[0] != "gen" or "finally" not in each]
            return self._expand(self._allowed(templates), scope, depth, {}), scope
        if kind > 0.7 and scope.result[0] == "gen":
            return self._leaving(scope, "yield"), scope
        if 0.5 < kind < (0.65 if scope.is_in_loop else 0.54):
            way = self._choose(["break", "continue"] * 2 * scope.is_in_loop + [self._leaving(scope, "return")])
            return f"if {self._expression(('test',), scope, 0)}:\n    {way}", scope
        if scope.calls and self._chance(0.25):
            type, call = self._choose(scope.calls)
            return self._expand(f"note(list({call}))" if type[0] == "gen" else f"note({call})", scope, 1, {}), scope
        while True:
            try:
                return self._expand(self._allowed(_STATEMENTS), scope, self._choose((1, 1, 2)), {}), scope
            except _NoVariable:
                continue

    def _statements(self, scope, depth, writers):
        lines = []
        for write in writers:
            while True:
                try:
                    text, scope = write(scope, depth)
                    break
                except _NoVariable:
                    continue
            lines.append(text)
        return "\n".join(lines), scope

    def _block(self, scope, depth):
        return self._statements(scope, depth, [self._statement] * self._choose((1, 1, 2)))[0]

    def program(self):
        scope, helper = _Scope(), ""
        if self._chance(0.4 if self._is_plain else 0.1):
            helper, scope = self._function(scope, 1, is_nested=False)
        declarations = [lambda scope, depth: self._declaration(scope)] * self._choose((1, 2, 2))
        writers = declarations + [self._statement] * self._choose((1, 2, 2))
        body, scope = self._statements(
            replace(scope, result=self._types[0]), 2 if self._is_plain else self._choose((0, 1)), writers
        )
        shown = (f"list({name})" if type[0] == "gen" else name for name, type in scope.variables if type[0] != "fn")
        body += f"\nreturn ({', '.join(shown)})"
        return f"{helper}\ndef main(a, b, c):\n{textwrap.indent(body, '    ')}\n".lstrip()


def _text(type):
    if type in _VARIABLES:
        return type
    return f"{type[0]}[{','.join(map(_text, type[1:]))}]" if type[1:] else type[0]


def is_python(text):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(text, "", "exec")
        except SyntaxError:
            return False
    return True


def program(seed, longest, without=""):
    """It has at most `longest` characters. No template is used in which the pattern `without` is found."""
    generator = random.Random(seed)
    while True:
        text = _Writer(generator, without).program()
        if len(text) <= longest and is_python(text):  # `:=`, for one, cannot stand everywhere
            return text
