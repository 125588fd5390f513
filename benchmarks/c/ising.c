/* Checkerboard Metropolis Ising, int8 spins, tabulated acceptance, counter-hash draws.
 * Arguments: side, steps. */
#include "common.h"

static inline uint32_t hash(uint32_t x) {
    x ^= x >> 16;
    x *= 0x7feb352dU;
    x ^= x >> 15;
    x *= 0x846ca68bU;
    return x ^ x >> 16;
}

__attribute__((noinline)) static void row(const int8_t *restrict c, int8_t *restrict o, int n, int s, int odd,
                                          uint32_t key, uint32_t p4, uint32_t p8) {
    for (int x = 0; x < n; x++) {
        uint32_t r = hash(key + x * 0x9e3779b9U);
        int8_t e = c[x] * (int8_t)(c[x - 1] + c[x + 1] + c[x - s] + c[x + s]);
        int8_t flip = ((x & 1) == odd) & ((e <= 0) | ((e == 2) & (r < p4)) | (r < p8));
        o[x] = (c[x] ^ -flip) + flip;
    }
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 512, steps = argc > 2 ? atoi(argv[2]) : 200, s = n + 2;
    int8_t *a = malloc(s * s), *b = malloc(s * s);
    memset(a, 1, s * s);
    memset(b, 1, s * s);
    double T = 2.0, t0 = cpu();
    uint32_t p4 = exp(-4 / T) * 0x1p32, p8 = exp(-8 / T) * 0x1p32;
    for (int t = 0; t < steps; t++) {
        memcpy(a, a + n * s, s);
        memcpy(a + (n + 1) * s, a + s, s);
        for (int y = 1; y <= n; y++) {
            a[y * s] = a[y * s + n];
            a[y * s + n + 1] = a[y * s + 1];
        }
        for (int y = 1; y <= n; y++)
            row(a + y * s + 1, b + y * s + 1, n, s, (t + y - 1) & 1, bits(), p4, p8);
        int8_t *k = a;
        a = b;
        b = k;
    }
    double t1 = cpu();
    long m = 0;
    for (int y = 1; y <= n; y++)
        for (int x = 1; x <= n; x++)
            m += a[y * s + x];
    printf("Magnetisation %f\n%.6f\n", fabs((double)m) / n / n, t1 - t0);
}
