"""The C library's functions of doubles, in the Python that the compiler takes, for a device that has no C library.

They need only IEEE arithmetic that is neither fused nor reassociated, and 64-bit integers. They allocate nothing and
never raise: an error gives C's infinity or NaN. They run only when compiled.
"""

from collections.abc import Callable

from henad.compiler.libm import angles, circular, erf, exact, exponentials, gamma, hyperbolic, logarithms, powers

# Within one ulp of the true value. Only lgamma is not, beside its zeros below -2, where its error is absolute.
ROUNDED: dict[str, Callable[..., float]] = {
    function.__name__: function
    for function in (
        *(exponentials.exp, exponentials.exp2, exponentials.expm1),
        *(logarithms.log, logarithms.log2, logarithms.log10, logarithms.log1p),
        *(powers.pow, powers.cbrt, powers.hypot),
        *(circular.sin, circular.cos, circular.tan),
        *(angles.asin, angles.acos, angles.atan, angles.atan2),
        *(hyperbolic.sinh, hyperbolic.cosh, hyperbolic.tanh, hyperbolic.asinh, hyperbolic.acosh, hyperbolic.atanh),
        *(erf.erf, erf.erfc, gamma.tgamma, gamma.lgamma),
    )
}
# With C's very bits, but for those of a NaN.
EXACT: dict[str, Callable[..., float]] = {"fmod": exact.fmod, "nextafter": exact.nextafter, "fma": exact.fma}
