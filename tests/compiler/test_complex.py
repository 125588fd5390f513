"""Complex numbers and `cmath`, against Python's own and numpy's."""
# ruff: noqa: E501

from tests.compiler.numeric import assert_lines_agree

COMPLEX = """
z = complex(n, 2.5); z + 1, 2 - z, z * z, z / (1 + 1j), 3 / z, -z, +z, abs(z), z.conjugate(), z.real, z == n, z != z, bool(z * n)
z = complex(n, -1); z**2, z**-3, z**0.5, 2**z, z**z, complex(z, z), complex("1+2j"), complex(), sum([z, 1]), f"{z:.1f}", str(z)
1j / n
(0j) ** (n - 1)
z = np.complex128(n + 1j); z * 2, z / n, 1j * z, np.float64(2) * 1j, 1j * np.float64(2), 1j * np.int64(2), abs(z), z.real, z.item(), z**2
seen = {1j: 1, 2: 2}; seen[complex(n, 0)] = 5; seen[complex(0, n)] = 6; (list(seen.items()), [z * n for z in (1j, 2, 2.5)])
z = complex(n - 1.5, n - 1); cmath.exp(z), cmath.sqrt(z), cmath.sqrt(-n), cmath.log(z), cmath.log(z, 2), cmath.polar(z), cmath.rect(n, 1), cmath.phase(-n)
cmath.log(n), cmath.isnan(n), cmath.isinf(cmath.infj * n), cmath.isfinite(1j), cmath.pi
cmath.exp(300 * n)
z = np.exp(1j * v * n); z, z.mean(), abs(z.mean()), np.angle(z), z.real, z.conj() * z, z @ z, z.std(), np.linalg.norm(z), z == z[0]
z = np.zeros(3, complex); z[0] = n; z[1:] = v[:2] * 1j; z += 1; z.real[0] = 9; z.imag *= 2; (z, np.array([1j, n]), z.tolist(), np.sort(z), WAVES * n)
z = np.complex64(n + 0.1j); z * 2, z / 3, 1j * z, z + np.float64(1), z * np.int8(2), z - np.int64(2), abs(z), z.real, z**2, z**0.5, z.item(), 1j * np.float32(n), complex(z, z), {z: 1}[z], z == n + 0.1j, z != n, np.complex128(n) != n
z = (v * 1j + n).astype(np.complex64); z[0] = 2j; z.imag *= 2; (z, z.mean(), z.sum(), np.exp(z), abs(z), z.real, z.conj() * z, z * v, z @ z, np.sort(z), z.round(1), z.std(), z.itemsize, np.sqrt(z))
"""


def test_agrees_with_python():
    assert_lines_agree(COMPLEX)
