"""Finds what a call means, from what is called."""

import builtins
import functools
import operator
import random
import sys
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any, cast

from henad.compiler.bridge.callees import is_bridged
from henad.compiler.errors import Mismatch, NoSource, Refusal, WrongInPython
from henad.compiler.frontend import classes, control, foreign, functions, interpreter
from henad.compiler.frontend.arguments import Spread, with_first_apart
from henad.compiler.frontend.attributes import BoundMethod, attribute_of_one, by_class, special_method
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.constants import constant
from henad.compiler.frontend.primitives import PRIMITIVES
from henad.compiler.frontend.source import Definition, definition_of
from henad.compiler.frontend.values import Value, items_of
from henad.compiler.library import package_of, replacement
from henad.compiler.marks import is_interpreted
from henad.compiler.types import StaticType

Arguments = Sequence[Value]
Keywords = Mapping[str, Value]
_ORDERINGS = ("__lt__", "__le__", "__gt__", "__ge__")  # which `total_ordering` adds to a class


def call(code: Builder, callee: Value, arguments: Arguments, keywords: Keywords) -> Value:
    def of_one(one: Value) -> Value:
        cls = getattr(one.type, "cls", None)
        if isinstance(one.type, StaticType):
            return call_object(code, one.type.value, arguments, keywords)
        if cls is BoundMethod:
            function, receiver = items_of(one)
            return call(code, function, (receiver, *arguments), keywords)
        if isinstance(cls, Definition):
            return functions.call_definition(code, cls, one, arguments, keywords)
        if method := special_method(one, "__call__"):
            return call_object(code, method, (one, *arguments), keywords)
        raise Mismatch(f"this is {one.type}, which cannot be called" + "; leave out the brackets" * (not arguments))

    return control.split(code, callee, of_one)


def call_method(code: Builder, receiver: Value, name: str, arguments: Arguments, keywords: Keywords) -> Value:
    return by_class(
        code, receiver, name, lambda one: call(code, attribute_of_one(code, one, name), arguments, keywords)
    )


def call_object(code: Builder, callee: Any, arguments: Arguments, keywords: Keywords) -> Value:
    is_function = type(callee) is types.FunctionType
    if (is_function or isinstance(callee, type | types.BuiltinFunctionType)) and callee in PRIMITIVES:
        return PRIMITIVES[callee].translate(code, arguments, keywords)
    if is_interpreted(callee):
        return interpreter.call_marked(code, callee, arguments, keywords)
    if is_function and hasattr(callee, "stands_for"):
        return foreign.call_provided(code, callee, arguments, keywords)
    if substitute := replacement(callee):
        return call_object(code, substitute, arguments, keywords)
    if is_function and (package_of(callee) == "henad" or code.inference.is_authors(callee)) and not _is_wrapper(callee):
        return functions.call_definition(code, definition_of(callee), None, arguments, keywords)
    refuse_unseeded(callee)
    if isinstance(callee, type) and (made := classes.construct(code, callee, arguments, keywords)):
        return made
    return _call_wrapped(code, callee, arguments, keywords) or _call_foreign(code, callee, arguments, keywords)


def _is_wrapper(function: Any) -> bool:
    """Whether a library's decorator has made it look like its author's."""
    return hasattr(function, "__wrapped__") and function.__globals__.get("__name__", "").partition(".")[0] in (
        "functools",
        "contextlib",
    )


def _call_wrapped(code: Builder, callee: Any, arguments: Arguments, keywords: Keywords) -> Value | None:
    """A callable that only stands for another."""
    known = functools.partial(constant, code.inference)
    if isinstance(callee, functools.partial):
        given = {name: known(value) for name, value in callee.keywords.items()}
        return call_object(code, callee.func, (*map(known, callee.args), *arguments), {**given, **keywords})
    if isinstance(callee, operator.attrgetter | operator.itemgetter | operator.methodcaller):
        make, settings = cast(Any, callee.__reduce__())
        return call(code, call_object(code, make, list(map(known, settings)), {}), arguments, keywords)
    if type(callee) is types.FunctionType and callee.__module__ == "functools" and callee.__name__ in _ORDERINGS:
        return functions.call_definition(code, definition_of(callee), None, arguments, keywords)
    if isinstance(callee, types.MethodType):
        return call_object(code, callee.__func__, (known(callee.__self__), *arguments), keywords)
    if isinstance(callee, types.MethodDescriptorType | types.WrapperDescriptorType) and arguments:
        if isinstance(arguments[0], Spread):
            arguments = with_first_apart(code, arguments)
        return call_method(code, arguments[0], callee.__name__, arguments[1:], keywords)
    owner = getattr(callee, "__self__", None)
    if (
        isinstance(callee, types.BuiltinMethodType)
        and not isinstance(owner, types.ModuleType | type | None)
        and known(owner).parts
    ):
        return call_method(code, known(owner), callee.__name__, arguments, keywords)
    if isinstance(callee, staticmethod):
        return call_object(code, callee.__func__, arguments, keywords)
    if package_of(type(callee)) == "numba" and hasattr(callee, "py_func"):
        return call_object(code, callee.py_func, arguments, keywords)
    if package_of(type(callee)) == "numba" and hasattr(type(callee), "ctypes"):  # a `cfunc`
        return call_object(code, callee.__wrapped__, arguments, keywords)
    if package_of(type(callee)) == "numba" and hasattr(callee, "ufunc") and not keywords:
        from henad.compiler.library.arrays.vectorized import call_ufunc  # which loads all of the arrays' library

        return call_object(code, call_ufunc, (known(callee), known(callee.__wrapped__), *arguments), {})
    if isinstance(callee, types.GenericAlias):
        return call_object(code, callee.__origin__, arguments, keywords)
    if typing.is_typeddict(callee):
        return call_object(code, dict, arguments, keywords)
    return None


def _call_foreign(code: Builder, callee: Any, arguments: Arguments, keywords: Keywords) -> Value:
    if not callable(callee):
        raise Mismatch(f"this is {constant(code.inference, callee).type}, which cannot be called")
    if is_bridged(callee):
        return foreign.call_bridged(code, callee, arguments, keywords)
    name, package = getattr(callee, "__name__", type(callee).__name__), package_of(callee)
    if hasattr(callee, "cache_info"):
        raise Refusal(
            f"compiled code keeps no cache for {name}; remove its decorator, keep the results in a field, "
            "or mark it @henad.python"
        )
    if isinstance(callee, type) and code.inference.is_authors(callee):
        base = next(each for each in callee.__mro__ if not code.inference.is_authors(each))
        raise Refusal(f"compiled code cannot make a subclass of {base.__name__}; give {name} one as an attribute")
    if type(callee) is types.FunctionType and package not in _NEVER_COMPILED:
        try:  # a small library of plain functions may well compile
            return functions.call_definition(code, definition_of(callee), None, arguments, keywords)
        except (Refusal, NoSource):
            pass
    is_plain = getattr(builtins, name, None) is callee or code.inference.is_authors(getattr(callee, "__wrapped__", len))
    shown = name if is_plain else f"{package}.{name}"
    raise Refusal(
        f"compiled code cannot call {shown}; call it in a helper marked @henad.python, with the result's type"
    )


_NEVER_COMPILED = {*sys.stdlib_module_names, "numpy", "scipy", "pandas", "networkx"}


def refuse_unseeded(callee: Any) -> None:
    owner = getattr(callee, "__self__", None)
    modules = [str(getattr(each, "__module__", "")) for each in (callee, type(callee), type(owner))]
    if isinstance(owner, random.Random) or any(
        each in ("random", "secrets") or each.startswith("numpy.random") for each in modules
    ):
        name = getattr(callee, "__name__", type(callee).__name__)
        raise WrongInPython(f"{name} ignores the run's seed; draw from the rule's own rng, as in rng.random()")
