/* Gray-Scott in doubles, one array for each species, with a halo.
 * Arguments: side, steps. */
#include "common.h"

__attribute__((noinline)) static void row(const double *restrict u, const double *restrict v, double *restrict U,
                                          double *restrict V, int n, int s, double F, double k, double du, double dv) {
    for (int x = 0; x < n; x++) {
        double lu = u[x - s] + u[x - 1] + u[x + 1] + u[x + s] - 4 * u[x],
               lv = v[x - s] + v[x - 1] + v[x + 1] + v[x + s] - 4 * v[x], r = u[x] * (v[x] * v[x]);
        U[x] = u[x] + du * lu - r + F * (1 - u[x]);
        V[x] = v[x] + dv * lv + r - (F + k) * v[x];
    }
}

static void halo(double *a, int n, int s) {
    memcpy(a, a + n * s, 8 * s);
    memcpy(a + (n + 1) * s, a + s, 8 * s);
    for (int y = 1; y <= n; y++) {
        a[y * s] = a[y * s + n];
        a[y * s + n + 1] = a[y * s + 1];
    }
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 256, steps = argc > 2 ? atoi(argv[2]) : 2000, s = n + 2;
    double *u = calloc(s * s, 8), *v = calloc(s * s, 8), *U = calloc(s * s, 8), *V = calloc(s * s, 8), *k;
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            int in = abs(x - n / 2) < 10 && abs(y - n / 2) < 10, i = (y + 1) * s + x + 1;
            u[i] = in ? 0.49 + 0.02 * unit() : 1;
            v[i] = in ? 0.24 + 0.02 * unit() : 0;
            U[i] = V[i] = 0;
        }
    double t0 = cpu();
    for (int t = 0; t < steps; t++) {
        halo(u, n, s);
        halo(v, n, s);
        for (int y = 1; y <= n; y++) {
            int i = y * s + 1;
            row(u + i, v + i, U + i, V + i, n, s, 0.035, 0.065, 0.2, 0.1);
        }
        k = u;
        u = U;
        U = k;
        k = v;
        v = V;
        V = k;
    }
    double t1 = cpu(), su = 0, sv = 0;
    for (int y = 1; y <= n; y++)
        for (int x = 1; x <= n; x++) {
            su += u[y * s + x];
            sv += v[y * s + x];
        }
    printf("U %f V %f\n%.6f\n", su, sv, t1 - t0);
}
