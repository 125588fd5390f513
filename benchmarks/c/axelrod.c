/* Axelrod's culture: 5 features of 10 traits, on a bounded grid with four neighbours.
 * Arguments: side, steps. */
#include "common.h"

enum { FEATURES = 5, TRAITS = 10 };

int main(int argc, char **argv) {
    int n = atoi(argv[1]), steps = atoi(argv[2]);
    int (*culture)[FEATURES] = malloc(n * n * sizeof *culture);
    for (int c = 0; c < n * n; c++)
        for (int f = 0; f < FEATURES; f++)
            culture[c][f] = below(TRAITS);
    double t0 = cpu();
    long copied = 0;
    for (long turn = 0; turn < (long)steps * n * n; turn++) {
        int c = below(n * n), x = c % n, y = c / n, near[4], count = 0, differing[FEATURES], d = 0;
        if (y > 0)
            near[count++] = c - n;
        if (x > 0)
            near[count++] = c - 1;
        if (x < n - 1)
            near[count++] = c + 1;
        if (y < n - 1)
            near[count++] = c + n;
        int other = near[below(count)];
        for (int f = 0; f < FEATURES; f++) {
            differing[d] = f;
            d += culture[c][f] != culture[other][f];
        }
        if (d && unit() < 1 - (double)d / FEATURES) {
            int f = differing[below(d)];
            culture[c][f] = culture[other][f];
            copied++;
        }
    }
    printf("Copied %ld\n%.6f\n", copied, cpu() - t0);
}
