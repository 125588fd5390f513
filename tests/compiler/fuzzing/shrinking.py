"""Makes a faulty program as short as it can be while it has the same fault."""

import ast
import re

from tests.compiler.fuzzing.isolation import verdicts
from tests.compiler.fuzzing.mutants import places
from tests.compiler.fuzzing.programs import is_python


def symptom(verdict):
    """What the faults of one cause are likely to share."""
    if verdict.detail.startswith("differs"):
        return " ".join(["differs", *re.findall(r"\w+(?= at \[)", verdict.detail)])
    return re.sub(r"<program.*?>|\d+", "", verdict.detail.partition("\n")[0])[:60]


def _smaller(node):
    if isinstance(node, ast.stmt):
        blocks = (getattr(node, name, None) for name in ("body", "orelse", "finalbody"))
        return [[], *filter(None, blocks)]
    if isinstance(node, ast.expr) and not isinstance(node, ast.Name | ast.Constant):
        inside = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
        return [ast.Constant(1), *inside]
    return []


def _candidates(text, start):
    tree = ast.parse(text)
    for number, (node, put) in list(enumerate(places(tree)))[start:]:
        for other in _smaller(node) if getattr(node, "name", "") != "main" else ():
            put(other)
            for each in (other,) if other != [] else (other, ast.Pass()):
                put(each)
                try:
                    candidate = ast.unparse(tree) + "\n"
                except (ValueError, AttributeError):
                    continue
                if len(candidate) < len(text):
                    yield number, candidate
        put(node)


def shrunk(text, verdict, judge):
    wanted, start, text = symptom(verdict), 0, ast.unparse(ast.parse(text)) + "\n"

    def attempt(case):
        return judge(case[1]) if is_python(case[1]) else verdict._replace(kind="same")

    while True:
        tried = verdicts(attempt, list(_candidates(text, start)))
        found = next((each for each in tried if each[1].kind == "fault" and symptom(each[1]) == wanted), None)
        tried.close()
        if not found:
            return text, verdict
        (start, text), verdict = found
