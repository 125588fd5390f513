// For a device without doubles, on which one is the `u64` of its bits. These take the place of the functions in
// numbers.wgsl, and round as IEEE 754 says. None has a loop, since a software driver counts the turns of all.

const INFINITY64 = 0x7FF0000000000000lu;
const QUIET64 = 0x0008000000000000lu;  // which makes a NaN of an infinity
const ONE64 = 0x3FF0000000000000lu;

fn size_of(x: u64) -> u64 { return x & ~SIGN64; }
fn bit_if(condition: bool) -> u64 { return u64(u32(condition)); }

// A finite size is `digits * 2**exponent`.
struct Digits { digits: u64, exponent: i32 }

fn digits_of(size: u64) -> Digits {
    let biased = max(high(size) >> 20u, 1u);
    return Digits(size - (u64(biased - 1u) << 52u), i32(biased) - 1075);
}

// Unless it is zero, the highest of the digits is bit 52.
fn normalised(size: u64) -> Digits {
    let given = digits_of(size);
    let spare = u32(ctlz_i64(given.digits)) - 11u;
    return Digits(given.digits << spare, given.exponent - i32(spare));
}

// The bits of the nearest float with so many `places` after the point, and that `bias`. Ties go to even.
// `digits` is below 2**63. If it is not exact, its lowest bit is set, and it has at least two more than are kept.
fn nearest(digits: u64, exponent: i32, places: u32, bias: i32) -> u64 {
    let spare = u32(ctlz_i64(digits)) - 1u;
    let leading = digits << spare;
    let biased = exponent - i32(spare) + 62 + bias;
    let excess = 62u - places + u32(max(1 - biased, 0));
    let dropped = min(excess, 63u);
    let kept = (leading + (1lu << (dropped - 1u)) - 1lu + ((leading >> dropped) & 1lu)) >> dropped;
    let size = min(kept + (u64(clamp(biased - 1, 0, 2 * bias)) << places), u64(2 * bias + 1) << places);
    return select(size, 0lu, (digits == 0lu) | (excess > 63u));
}

fn nearest_double(digits: u64, exponent: i32) -> u64 { return nearest(digits, exponent, 52u, 1023); }

fn fadd_f64(x: u64, y: u64) -> u64 {
    let larger = max(size_of(x), size_of(y));
    let smaller = min(size_of(x), size_of(y));
    let a = digits_of(larger);
    let b = digits_of(smaller);
    let gap = u32(min(a.exponent - b.exponent, 63));
    let shifted = (b.digits << 9u) >> gap;
    let term = shifted | bit_if(shifted << gap != b.digits << 9u);
    let subtracts = (x ^ y) >= SIGN64;
    let digits = (a.digits << 9u) + select(term, 0lu - term, subtracts);
    let sign = select(select(y, x, size_of(x) == larger), x & y, digits == 0lu) & SIGN64;
    let endless = larger | select(0lu, QUIET64, subtracts & (smaller == INFINITY64));
    return sign | select(nearest_double(digits, a.exponent - 9), endless, larger >= INFINITY64);
}

fn fsub_f64(x: u64, y: u64) -> u64 { return fadd_f64(x, y ^ SIGN64); }

fn fmul_f64(x: u64, y: u64) -> u64 {
    let larger = max(size_of(x), size_of(y));
    let a = normalised(size_of(x));
    let b = normalised(size_of(y));
    let product = mul_i128(zext_i128(a.digits << 10u), zext_i128(b.digits << 11u));
    let size = nearest_double(product.y | bit_if(product.x != 0lu), a.exponent + b.exponent + 43);
    let endless = larger | select(0lu, QUIET64, min(size_of(x), size_of(y)) == 0lu);
    return ((x ^ y) & SIGN64) | select(size, endless, larger >= INFINITY64);
}

// A card is slow to divide 64 bits, so a quotient and a root get their digits from an estimate in singles. This factor
// keeps that below the truth, if the device is within 5 units of the last place. Vulkan promises 2.5.
const CAUTION = 0.99999904632568359375f;

// `rest` is below twice the divisor, before and after. Its products overflow, but their difference does not.
fn with_18_more_digits(so_far: Wide, divisor: u64, reciprocal: u32) -> Wide {
    let rest = so_far.y;
    let more = u64(high(u64(u32(rest >> 22u)) * u64(reciprocal)) >> 11u);
    return vec2((so_far.x << 18u) + more, (rest << 18u) - more * divisor);
}

fn fdiv_f64(x: u64, y: u64) -> u64 {
    let a = normalised(size_of(x));
    let b = normalised(size_of(y));
    let lift = u32(a.digits < b.digits);
    let reciprocal = u32(0x1p62f * CAUTION / f32(u32(b.digits >> 21u) | SIGN32));
    let first = with_18_more_digits(vec2(0lu, a.digits << lift), b.digits, reciprocal);
    let found = with_18_more_digits(with_18_more_digits(first, b.digits, reciprocal), b.digits, reciprocal);
    let has_rest = (found.y != 0lu) & (found.y != b.digits);
    let quotient = (found.x + bit_if(found.y >= b.digits)) | bit_if(has_rest);
    let size = nearest_double(quotient, a.exponent - b.exponent - i32(lift) - 54);
    let is_endless = (size_of(x) == INFINITY64) | (size_of(y) == 0lu);
    let is_zero = (size_of(x) == 0lu) | (size_of(y) == INFINITY64);
    let extreme = select(0lu, INFINITY64 | select(0lu, QUIET64, is_zero), is_endless);
    let larger = max(size_of(x), size_of(y));
    return ((x ^ y) & SIGN64) | select(select(size, extreme, is_endless | is_zero), larger, larger > INFINITY64);
}

// Two of Newton's steps add 14 digits each. They stay below the root, and end less than 2 from it.
fn sqrt_f64(x: u64) -> u64 {
    let a = normalised(size_of(x));
    let odd = a.exponent & 1;
    let square = a.digits << u32(odd);
    let top = max(u32(square >> 22u), 1u << 30u);
    let reciprocal = u64(u32(inverseSqrt(f32(top)) * (0x1p47f * CAUTION)));
    let first = (u64(top) * reciprocal) >> 36u;
    let second = (first << 14u) + ((((square - first * first) >> 5u) * reciprocal) >> 40u);
    let third = (second << 14u) + (((((square << 28u) - second * second) >> 14u) * reciprocal) >> 45u);
    let rest = (square << 56u) - third * third;
    let root = (third + bit_if(rest > 2lu * third)) | bit_if((rest != 0lu) & (rest != 2lu * third + 1lu));
    let size = nearest_double(root, ((a.exponent - odd) >> 1u) - 28);
    return select(select(size, x, (size_of(x) == 0lu) | (x >= INFINITY64)), INFINITY64 | QUIET64, x > SIGN64);
}

fn floor_f64(x: u64) -> u64 {
    let fraction = 0xFFFFFFFFFFFFFlu >> min((high(size_of(x)) >> 20u) - 1023u, 63u);
    let small = (x & SIGN64) | select(0lu, ONE64, x > SIGN64);
    return select((x + (fraction & sign_bits(x))) & ~fraction, small, size_of(x) < ONE64);
}

fn ceil_f64(x: u64) -> u64 { return floor_f64(x ^ SIGN64) ^ SIGN64; }

// Comparisons

fn are_numbers(x: u64, y: u64) -> bool { return max(size_of(x), size_of(y)) <= INFINITY64; }
fn with_sign_of(x: u64, size: u64) -> u64 { return (size ^ sign_bits(x)) - sign_bits(x); }
fn ordinal(x: u64) -> i64 { return signed(with_sign_of(x, size_of(x))); }
fn feq_f64(x: u64, y: u64) -> bool { return are_numbers(x, y) & (ordinal(x) == ordinal(y)); }
fn flt_f64(x: u64, y: u64) -> bool { return are_numbers(x, y) & (ordinal(x) < ordinal(y)); }
fn fle_f64(x: u64, y: u64) -> bool { return are_numbers(x, y) & (ordinal(x) <= ordinal(y)); }
fn fgt_f64(x: u64, y: u64) -> bool { return flt_f64(y, x); }
fn fge_f64(x: u64, y: u64) -> bool { return fle_f64(y, x); }

// Conversions

fn f64_of_u32(x: u32) -> u64 {
    let spare = countLeadingZeros(x);
    return select((u64(x) << (21u + spare)) + (u64(1053u - spare) << 52u), 0lu, x == 0u);
}

fn f64_of_i32(x: i32) -> u64 { return f64_of_u32(bitcast<u32>(abs(x))) | (sext_i64(x) & SIGN64); }
fn f64_of_u64(x: u64) -> u64 { return nearest_double(select(x, (x >> 1u) | (x & 1lu), x >= SIGN64), i32(x >= SIGN64)); }
fn f64_of_i64(x: i64) -> u64 { return f64_of_u64(bitcast<u64>(abs(x))) | (bitcast<u64>(x) & SIGN64); }

fn u64_of_f64(x: u64) -> u64 {
    let a = digits_of(size_of(x));
    return (a.digits << u32(clamp(a.exponent, 0, 63))) >> u32(clamp(-a.exponent, 0, 63));
}

fn i64_of_f64(x: u64) -> u64 { return with_sign_of(x, u64_of_f64(x)); }

fn fpext(x: f32) -> u64 {
    let size = bitcast<u32>(x) & ~SIGN32;
    let biased = max(size >> 23u, 1u);
    let digits = size - ((biased - 1u) << 23u);
    let spare = countLeadingZeros(digits) - 8u;
    let exponent = select(biased - spare + 895u, 2046u, size >= EXPONENT32);
    let wide = select((u64(digits << spare) << 29u) + (u64(exponent) << 52u), 0lu, size == 0u);
    return wide | (u64(bitcast<u32>(x) & SIGN32) << 32u);
}

fn fptrunc(x: u64) -> f32 {
    let a = digits_of(size_of(x));
    let nan = 0x7FC00000u | (u32(x >> 29u) & ~SIGN32);
    let size = select(u32(nearest(a.digits, a.exponent, 23u, 127)), nan, size_of(x) > INFINITY64);
    return float32((high(x) & SIGN32) | size);
}
