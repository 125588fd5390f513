def count_lit(lamps, rate, rng):
    return int(rng.binomial(lamps, rate))
