import ctypes
import subprocess
import sys

import pytest

from henad.compiler.backends import native
from tests.support import ROOT

PROGRAM = '''
import ctypes, mmap
from henad.compiler.backends import native

code = native.emitted(native.optimised("""
@total = global double 1.0
declare double @exp(double)
define double @entry(double %x) nounwind {
  %a = fadd double %x, -1.25
  %b = call double @exp(double %a)
  %c = load double, ptr @total
  %d = fadd double %b, %c
  ret double %d
}"""))
kept = [native.LoadedCode(code)]

def page():
    kept.append(made := mmap.mmap(-1, mmap.PAGESIZE))
    return made, ctypes.addressof(ctypes.c_char.from_buffer(made))

for free_pages in range(1, 6):
    near = [page() for _ in range(free_pages)]
    kept.append(mmap.mmap(-1, 5 << 30, flags=mmap.MAP_PRIVATE, prot=0))
    while abs(page()[1] - near[0][1]) < 4 << 30:
        pass
    for each, _ in near:
        each.close()
    kept.append(loaded := native.LoadedCode(code))
    print(ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(loaded.address("entry"))(1.25))
'''


@pytest.mark.skipif(sys.platform != "linux", reason="it relies on where Linux maps memory")
def test_code_reaches_its_data_when_the_free_pages_lie_gigabytes_apart():
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], text=True).split() == ["2.0"] * 5


@pytest.mark.parametrize("data_bytes", [0, *range(4000, 4100, 16)])
def test_there_is_room_for_the_addresses_of_the_functions_called_however_full_a_page_is(data_bytes):
    names = ["sin", "tan", "asin", "atan", "sinh", "tanh", "asinh", "atanh", "expm1", "log1p", "erf", "cbrt"]
    text = [f"@data = global [{data_bytes} x i8] zeroinitializer"] * bool(data_bytes)
    text += [f"declare double @{name}(double)" for name in names]
    calls = (f"%x{place + 1} = call double @{name}(double %x{place})" for place, name in enumerate(names))
    text += ["define double @entry(double %x0) nounwind {", *calls, f"ret double %x{len(names)}", "}"]
    code = native.LoadedCode(native.emitted(native.optimised("\n".join(text))))
    entry = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(code.address("entry"))
    assert entry(1e-9) == pytest.approx(1.128379e-9 ** (1 / 3))


@pytest.mark.slow
def test_rules_compile_for_a_mac_and_call_only_what_it_has():
    """Bit planes, a grid's lanes, a plane's lanes and a network's. LLVM would abort on what is x86's alone."""
    models = ["game_of_life", "examples/forest_fire.py", "boids", "virus_network"]
    called = subprocess.check_output([sys.executable, "-m", "tests.compiler.for_a_mac", *models], cwd=ROOT, text=True)
    posix = "bzero calloc clock_gettime free memcpy memmove memset pthread_self realloc sched_yield usleep"
    maths = "cos cosf exp fmod fmodf hypot hypotf log pow sin sinf"
    apples = "__floattidf __floatuntidf __sincos_stret __sincosf_stret memset_pattern16"
    assert {"calloc"} < set(called.split()) <= set(f"{posix} {maths} {apples}".split())
