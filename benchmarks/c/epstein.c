/* Epstein's civil violence: sequential, shuffled, von Neumann vision 7 on a torus. One byte of occupancy for each cell.
 * Arguments: side, steps. */
#include "common.h"

enum { R = 7, NONE = 0, QUIET, ACTIVE, JAILED, COP };

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 100, steps = argc > 2 ? atoi(argv[2]) : 50, N = 0, K = 0, dx[256], dy[256],
        found[256];
    uint8_t *what = calloc(n * n, 1);
    int *who = malloc(4 * n * n), *at = malloc(4 * n * n), *term = calloc(n * n, 4), *order = malloc(4 * n * n),
        *wrap = (int *)malloc(4 * (n + 2 * R)) + R;
    double *grievance = malloc(8 * n * n), *risk = malloc(8 * n * n), arrest[256];
    for (int i = -R; i < n + R; i++)
        wrap[i] = (i + n) % n;
    for (int y = -R; y <= R; y++)
        for (int x = -R; x <= R; x++)
            if (abs(x) + abs(y) <= R && (x || y)) {
                dx[K] = x;
                dy[K++] = y;
            }
    for (int i = 0; i < 256; i++)
        arrest[i] = 1 - exp(-2.3 * i);
    for (int c = 0; c < n * n; c++) {
        double d = unit();
        if (d >= 0.74)
            continue;
        what[c] = d < 0.04 ? COP : QUIET;
        who[c] = N;
        at[N] = c;
        grievance[N] = unit() * (1 - 0.82);
        risk[N] = unit();
        order[N] = N;
        N++;
    }
    double t0 = cpu();
    long active = 0, jailed = 0;
    for (int t = 0; t < steps; t++) {
        for (int i = N - 1; i > 0; i--) {
            int j = below(i + 1), k = order[i];
            order[i] = order[j];
            order[j] = k;
        }
        for (int o = 0; o < N; o++) {
            int a = order[o], c = at[a], x = c % n, y = c / n, f = 0;
            if (term[a] > 0) {
                term[a]--;
                continue;
            }
            for (int k = 0; k < K; k++) {
                int q = wrap[y + dy[k]] * n + wrap[x + dx[k]];
                found[f] = q;
                f += what[q] == NONE;
            }
            if (f) {
                int q = found[below(f)];
                what[q] = what[c];
                what[c] = NONE;
                who[q] = a;
                at[a] = c = q;
                x = c % n;
                y = c / n;
            }
            if (what[c] == COP) {
                f = 0;
                for (int k = 0; k < K; k++) {
                    int q = wrap[y + dy[k]] * n + wrap[x + dx[k]];
                    found[f] = q;
                    f += what[q] == ACTIVE;
                }
                if (f) {
                    int q = found[below(f)];
                    what[q] = JAILED;
                    term[who[q]] = below(31);
                }
            } else {
                int cops = 0, actives = 1;
                for (int k = 0; k < K; k++) {
                    int w = what[wrap[y + dy[k]] * n + wrap[x + dx[k]]];
                    cops += w == COP;
                    actives += w == ACTIVE;
                }
                what[c] = grievance[a] - risk[a] * arrest[cops / actives] > 0.1 ? ACTIVE : QUIET;
            }
        }
    }
    double t1 = cpu();
    for (int c = 0; c < n * n; c++) {
        active += what[c] == ACTIVE;
        jailed += what[c] == JAILED;
    }
    printf("Agents %d Active %ld Jailed %ld\n%.6f\n", N, active, jailed, t1 - t0);
}
