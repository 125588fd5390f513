/* Flocking: sequential in shuffled order, bins of side >= vision that hold their birds' data contiguously.
 * Arguments: birds, side, steps. */
#include "common.h"

typedef struct {
    int n, cap, *id;
    double *x, *y, *vx, *vy;
} Bin;

static Bin *bins;
static int *bin_of, *slot, B;
static double L, per;

static inline void put(int i, double x, double y, double vx, double vy) {
    int k = (int)(y * per) % B * B + (int)(x * per) % B;
    Bin *b = bins + k;
    if (k != bin_of[i]) {
        if (bin_of[i] >= 0) {
            Bin *o = bins + bin_of[i];
            int s = slot[i], e = --o->n;
            o->x[s] = o->x[e];
            o->y[s] = o->y[e];
            o->vx[s] = o->vx[e];
            o->vy[s] = o->vy[e];
            slot[o->id[s] = o->id[e]] = s;
        }
        if (b->n == b->cap) {
            int c = b->cap = b->cap ? 2 * b->cap : 16;
            b->id = realloc(b->id, 4 * c);
            b->x = realloc(b->x, 8 * c);
            b->y = realloc(b->y, 8 * c);
            b->vx = realloc(b->vx, 8 * c);
            b->vy = realloc(b->vy, 8 * c);
        }
        bin_of[i] = k;
        b->id[slot[i] = b->n++] = i;
    }
    int s = slot[i];
    b->x[s] = x;
    b->y[s] = y;
    b->vx[s] = vx;
    b->vy[s] = vy;
}

int main(int argc, char **argv) {
    int N = argc > 1 ? atoi(argv[1]) : 400, steps = argc > 3 ? atoi(argv[3]) : 100;
    L = argc > 2 ? atof(argv[2]) : 150;
    const double R = 15;
    B = L / R;
    per = B / L;
    bins = calloc(B * B, sizeof *bins);
    bin_of = malloc(4 * N);
    slot = malloc(4 * N);
    int *order = malloc(4 * N);
    for (int i = 0; i < N; i++) {
        order[i] = i;
        bin_of[i] = -1;
        put(i, unit() * L, unit() * L, 2 * unit() - 1, 2 * unit() - 1);
    }
    double t0 = cpu();
    for (int t = 0; t < steps; t++) {
        for (int i = N - 1; i > 0; i--) {
            int j = below(i + 1), k = order[i];
            order[i] = order[j];
            order[j] = k;
        }
        for (int o = 0; o < N; o++) {
            int i = order[o], k = bin_of[i], s = slot[i], bx = k % B, by = k / B;
            Bin *me = bins + k;
            double x = me->x[s], y = me->y[s], vx = me->vx[s], vy = me->vy[s], cx = 0, cy = 0, sx = 0, sy = 0, mx = -vx,
                   my = -vy, n = -1;
            for (int v = by - 1; v <= by + 1; v++)
                for (int u = bx - 1; u <= bx + 1; u++) {
                    const Bin *b = bins + (v < 0 ? v + B : v >= B ? 0 : v) * B + (u < 0 ? u + B : u >= B ? 0 : u);
                    double px = x + (u < 0 ? L : u >= B ? -L : 0), py = y + (v < 0 ? L : v >= B ? -L : 0);
                    for (int j = 0; j < b->n; j++) {
                        double ex = b->x[j] - px, ey = b->y[j] - py, d = ex * ex + ey * ey, in = d <= R * R;
                        n += in;
                        cx += in * ex;
                        cy += in * ey;
                        mx += in * b->vx[j];
                        my += in * b->vy[j];
                        if (d < 1) {
                            sx -= ex;
                            sy -= ey;
                        }
                    }
                }
            n = n < 1 ? 1 : n;
            vx = (vx + (cx * 0.03 + sx * 0.015 + mx * 0.05) / n) / 2;
            vy = (vy + (cy * 0.03 + sy * 0.015 + my * 0.05) / n) / 2;
            double norm = sqrt(vx * vx + vy * vy);
            vx /= norm;
            vy /= norm;
            x += vx;
            y += vy;
            put(i, x < 0 ? x + L : x >= L ? x - L : x, y < 0 ? y + L : y >= L ? y - L : y, vx, vy);
        }
    }
    double t1 = cpu(), a = 0, b = 0;
    for (int i = 0; i < N; i++) {
        a += bins[bin_of[i]].vx[slot[i]];
        b += bins[bin_of[i]].vy[slot[i]];
    }
    printf("Order %f\n%.6f\n", hypot(a, b) / N, t1 - t0);
}
