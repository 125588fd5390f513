/* Zero-intelligence traders in a double auction of 100 rounds a day. Each side's book is a binary heap of orders.
 * Arguments: pairs, steps. */
#include "common.h"

enum { ROUNDS = 100, MAX_PRICE = 200 };

typedef struct {
    double rank;
    int serial, trader;
} Order;

typedef struct {
    int n;
    Order *orders;
} Book;

static inline int before(Order a, Order b) {
    return a.rank < b.rank || (a.rank == b.rank && a.serial < b.serial);
}

static inline void rise(Book *book, int i, Order order) {
    for (; i && before(order, book->orders[(i - 1) / 2]); i = (i - 1) / 2)
        book->orders[i] = book->orders[(i - 1) / 2];
    book->orders[i] = order;
}

static inline Order pop(Book *book) {
    Order *orders = book->orders, best = orders[0], last = orders[--book->n];
    int i = 0;
    for (int child; (child = 2 * i + 1) < book->n; i = child) {
        child += child + 1 < book->n && before(orders[child + 1], orders[child]);
        orders[i] = orders[child];
    }
    rise(book, i, last);
    return best;
}

int main(int argc, char **argv) {
    int pairs = atoi(argv[1]), steps = atoi(argv[2]), n = 2 * pairs, *order = malloc(4 * n),
        volume[MAX_PRICE + 1] = {0};
    double *limit = malloc(8 * n), *profit = malloc(8 * n), total = 0;
    char *traded = malloc(n);
    Book books[2] = {{0, malloc(pairs * ROUNDS * sizeof(Order))}, {0, malloc(pairs * ROUNDS * sizeof(Order))}};
    for (int i = 0; i < n; i++) {
        limit[i] = unit() * MAX_PRICE;
        order[i] = i;
    }
    double t0 = cpu();
    for (int t = 0; t < steps; t++) {
        int serial = books[0].n = books[1].n = 0;
        memset(traded, 0, n);
        memset(profit, 0, 8 * n);
        for (int r = 0; r < ROUNDS; r++) {
            for (int i = n - 1; i > 0; i--) {
                int j = below(i + 1), k = order[i];
                order[i] = order[j];
                order[j] = k;
            }
            for (int o = 0; o < n; o++) {
                int i = order[o], sells = i >= pairs;
                if (traded[i])
                    continue;
                double rank = sells ? limit[i] + unit() * (MAX_PRICE - limit[i]) : -unit() * limit[i];
                rise(books + sells, books[sells].n++, (Order){rank, ++serial, i});
                for (Book *book = books; book < books + 2; book++)
                    while (book->n && traded[book->orders[0].trader])
                        pop(book);
                if (books[0].n && books[1].n && -books[0].orders[0].rank >= books[1].orders[0].rank) {
                    Order bid = pop(books), ask = pop(books + 1);
                    double price = sells ? -bid.rank : ask.rank;
                    profit[bid.trader] = limit[bid.trader] - price;
                    profit[ask.trader] = price - limit[ask.trader];
                    traded[bid.trader] = traded[ask.trader] = 1;
                    volume[lrint(price)]++;
                }
            }
        }
    }
    double t1 = cpu();
    for (int i = 0; i < n; i++)
        total += profit[i];
    printf("Profit %f Volume at 100 %d\n%.6f\n", total, volume[100], t1 - t0);
}
