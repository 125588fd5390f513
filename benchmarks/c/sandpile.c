/* The sandpile, with a queue of sites to look at. A site keeps the last tick at which it toppled.
 * Arguments: side, steps. */
#include "common.h"

enum { RING = 1 << 16 };

int main(int argc, char **argv) {
    int n = atoi(argv[1]), steps = atoi(argv[2]);
    int *grains = malloc(4 * n * n), *toppled_at = calloc(n * n, 4), *queue = malloc(4 * RING);
    for (int c = 0; c < n * n; c++)
        grains[c] = below(4);
    double t0 = cpu();
    long topplings = 0, area = 0;
    for (int t = 1; t <= steps; t++) {
        unsigned head = 0, tail = 0;
        grains[queue[tail++] = below(n * n)]++;
        while (head != tail) {
            int c = queue[head++ % RING];
            while (grains[c] >= 4) {
                int x = c % n, y = c / n;
                grains[c] -= 4;
                topplings++;
                area += toppled_at[c] != t;
                toppled_at[c] = t;
                if (y > 0)
                    grains[queue[tail++ % RING] = c - n]++;
                if (x > 0)
                    grains[queue[tail++ % RING] = c - 1]++;
                if (x < n - 1)
                    grains[queue[tail++ % RING] = c + 1]++;
                if (y < n - 1)
                    grains[queue[tail++ % RING] = c + n]++;
            }
        }
    }
    printf("Topplings %ld Area %ld\n%.6f\n", topplings, area, cpu() - t0);
}
