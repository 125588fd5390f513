"""Programs that the WGSL back end once got wrong."""

import textwrap

import pytest

from tests.compiler.fuzzing.devices import compared
from tests.compiler.fuzzing.oracle import CALLS, Verdict

pytestmark = pytest.mark.usefixtures("adapter")
PROGRAMS = {
    "a loop that begins with nothing but another": """
        def f(q):
            return total(*Countdown(3))
        def main(a, b, c):
            return list(map(lambda x, y: f(y), range(1), (2, 0)))
    """,
    "a narrow integer that is compared with a constant": """
        def main(a, b, c):
            return ord("ab"[-1])
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_gives_what_it_does_on_the_cpu(name):
    assert compared(textwrap.dedent(PROGRAMS[name])) == Verdict("same", calls=len(CALLS))
