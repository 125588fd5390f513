"""The `match` statement."""

import ast
import collections.abc
from typing import Any

from henad.compiler import ir
from henad.compiler.errors import Mismatch, Refusal
from henad.compiler.frontend import attributes, conditions, control, narrowing, operators
from henad.compiler.frontend.builder import Builder, Unreachable
from henad.compiler.frontend.constants import constant
from henad.compiler.frontend.control import Merge
from henad.compiler.frontend.values import NONE_VALUE, Value, integer, record
from henad.compiler.frontend.variables import assign_variable
from henad.compiler.library import builtins

_MATCH_THEMSELVES = (bool, int, float, str, list, tuple, dict, set, frozenset)


def match_statement(code: Builder, node: ast.Match) -> None:
    subject = code.evaluate(node.subject)
    after = Merge(code, code.frame.definition.scope.liveness.after[node])

    def attempt(case: ast.match_case, otherwise: Merge) -> None:
        _match(code, case.pattern, subject, otherwise)
        if case.guard:
            conditions.jump_if(code, case.guard, False, otherwise)
        code.execute(case.body)
        after.arrive()

    for case in node.cases:
        otherwise = Merge(code)
        control.run(code, lambda: attempt(case, otherwise))  # noqa: B023
        if not otherwise.close():
            break
    after.arrive()
    after.close()


def _require(code: Builder, holds: ir.Operand, otherwise: Merge) -> None:
    if holds == ir.FALSE:
        otherwise.arrive()
        raise Unreachable
    if holds != ir.TRUE:
        with control.only_if(code, control.negated(code, holds)):
            otherwise.arrive()


def _instance(code: Builder, subject: Value, test: narrowing.Filter, otherwise: Merge) -> Value:
    _require(code, narrowing.passes(code, subject, test), otherwise)
    return narrowing.narrowed(code, subject, test)


def _match(code: Builder, pattern: ast.pattern, subject: Value, otherwise: Merge) -> None:
    """Goes on where the subject matches, with the pattern's names assigned."""
    match pattern:
        case ast.MatchValue(value=value):
            _require(
                code, operators.truth(code, operators.binary(code, "eq", subject, code.evaluate(value))), otherwise
            )
        case ast.MatchSingleton(value=value):
            _require(code, operators.identical(code, subject, constant(code.inference, value)), otherwise)
        case ast.MatchAs(pattern=inner, name=name):
            if inner:
                _match(code, inner, subject, otherwise)
            if name:
                assign_variable(code, name, subject)
        case ast.MatchOr(patterns=options):
            _match_any(code, options, subject, otherwise)
        case ast.MatchClass():
            _match_class(code, pattern, subject, otherwise)
        case ast.MatchSequence(patterns=parts):
            subject = _instance(
                code,
                _instance(code, subject, narrowing.instances_of(collections.abc.Sequence), otherwise),
                narrowing.instances_of(str, False),
                otherwise,
            )
            control.split(code, subject, lambda one: _match_sequence(code, parts, one, otherwise))
        case ast.MatchMapping(keys=keys, patterns=parts, rest=None):
            subject = _instance(code, subject, narrowing.instances_of(dict), otherwise)
            for key, part in zip(map(code.evaluate, keys), parts, strict=True):
                _require(code, operators.contains(code, subject, key).operand, otherwise)
                _match(code, part, operators.subscript(code, subject, key), otherwise)
        case _:
            raise Refusal("compiled code cannot match the rest of a dict; name the keys that it needs")


def _match_any(code: Builder, options: list[ast.pattern], subject: Value, otherwise: Merge) -> None:
    matched = Merge(code)
    for option in options:
        following = Merge(code)
        control.run(code, lambda: _match(code, option, subject, following))  # noqa: B023
        matched.arrive()
        if not following.close():
            break
    otherwise.arrive()
    matched.result()


def _match_class(code: Builder, pattern: ast.MatchClass, subject: Value, otherwise: Merge) -> None:
    cls = narrowing.classes_in(code.evaluate(pattern.cls))
    subject = _instance(code, subject, narrowing.instances_of(cls), otherwise)
    if cls in _MATCH_THEMSELVES and len(pattern.patterns) == 1:
        return _match(code, pattern.patterns[0], subject, otherwise)
    names = getattr(cls, "__match_args__", ())[: len(pattern.patterns)]
    if len(names) < len(pattern.patterns):
        raise Mismatch(f"a pattern of {cls.__name__} takes at most {len(names)} items without names")
    for name, part in zip([*names, *pattern.kwd_attrs], [*pattern.patterns, *pattern.kwd_patterns], strict=True):
        _match(code, part, attributes.attribute(code, subject, name), otherwise)
    return None


def _match_sequence(code: Builder, parts: list[Any], subject: Value, otherwise: Merge) -> Value:
    star = next((index for index, part in enumerate(parts) if isinstance(part, ast.MatchStar)), len(parts))
    test, least = ("eq", len(parts)) if star == len(parts) else ("ge", len(parts) - 1)
    _require(code, operators.binary(code, test, code.call(len, subject), integer(least)).operand, otherwise)
    for index, part in enumerate(parts):
        if index != star:
            _match(
                code, part, operators.subscript(code, subject, integer(index - len(parts) * (index > star))), otherwise
            )
        elif part.name:
            stop = integer(star + 1 - len(parts)) if star + 1 < len(parts) else NONE_VALUE
            rest = record(builtins.Slice, [integer(star), stop, NONE_VALUE], ("start", "stop", "step"))
            assign_variable(code, part.name, operators.subscript(code, code.call(list, subject), rest))
    return NONE_VALUE
