// For a device without doubles: these take the place of the functions in numbers.wgsl that go through one.

const NAN32 = 0x7FC00000u;

fn size_bits(x: f32) -> u32 { return bitcast<u32>(x) & ~SIGN32; }
fn sign_of_product(x: f32, y: f32) -> u32 { return (bitcast<u32>(x) ^ bitcast<u32>(y)) & SIGN32; }

// A finite size is `digits * 2**exponent`. Unless it is zero, the highest of the digits is bit 23.
struct Single { digits: u64, exponent: i32 }

fn single_of(size: u32) -> Single {
    let digits = (size & 0x7FFFFFu) | select(0x800000u, 0u, size < 0x800000u);
    let spare = countLeadingZeros(digits) - 8u;
    return Single(u64(digits << spare), i32(max(size >> 23u, 1u)) - 150 - i32(spare));
}

// Ties go to even. `digits` is below 2**63. If it is not exact, it has at least 26 bits, and the lowest is set.
fn nearest_single(sign: u32, digits: u64, exponent: i32) -> f32 {
    let spare = u32(ctlz_i64(digits)) - 1u;
    let biased = exponent - i32(spare) + 62 + 127;
    let dropped = 39u + u32(max(1 - biased, 0));
    if digits == 0lu || dropped > 63u {
        return float32(sign);
    }
    let leading = digits << spare;
    let kept = (leading + (1lu << (dropped - 1u)) - 1lu + ((leading >> dropped) & opaque_i64(1lu))) >> dropped;
    return float32(sign | min(u32(kept) + (u32(clamp(biased, 1, 255) - 1) << 23u), EXPONENT32));
}

fn fadd_f32(x: f32, y: f32) -> f32 {
    let found = opaque_f32(x + y);
    let larger = max(size_bits(x), size_bits(y));
    if !is_doubtful(found) || larger >= EXPONENT32 {
        return found;
    }
    let a = single_of(larger);
    let b = single_of(min(size_bits(x), size_bits(y)));
    // A term that loses bits here is too small to move the other.
    let term = (b.digits << 32u) >> u32(min(a.exponent - b.exponent, 63));
    let digits = select((a.digits << 32u) - term, (a.digits << 32u) + term, sign_of_product(x, y) == 0u);
    let signs = vec2(bitcast<u32>(x), bitcast<u32>(y)) & vec2(SIGN32);
    let sign = select(select(signs.y, signs.x, size_bits(x) == larger), signs.x & signs.y, digits == 0lu);
    return nearest_single(sign, digits, a.exponent - 32);
}

fn fsub_f32(x: f32, y: f32) -> f32 { return fadd_f32(x, fneg_f32(y)); }

fn fmul_f32(x: f32, y: f32) -> f32 {
    let found = opaque_f32(x * y);
    if !is_doubtful(found) {
        return found;
    }
    let larger = max(size_bits(x), size_bits(y));
    let smaller = min(size_bits(x), size_bits(y));
    if larger >= EXPONENT32 {
        return float32(select(sign_of_product(x, y) | EXPONENT32, NAN32, larger > EXPONENT32 || smaller == 0u));
    }
    let a = single_of(larger);
    let b = single_of(smaller);
    return nearest_single(sign_of_product(x, y), a.digits * b.digits, a.exponent + b.exponent);
}

fn fdiv_f32(x: f32, y: f32) -> f32 {
    let above = size_bits(x);
    let below = size_bits(y);
    let is_endless = above == EXPONENT32 || below == 0u;
    let is_zero = above == 0u || below == EXPONENT32;
    if max(above, below) > EXPONENT32 || (is_endless && is_zero) {
        return float32(NAN32);
    }
    if is_endless || is_zero {
        return float32(sign_of_product(x, y) | select(0u, EXPONENT32, is_endless));
    }
    let a = single_of(above);
    let b = single_of(below);
    let quotient = (a.digits << 39u) / b.digits;
    let has_rest = quotient * b.digits != a.digits << 39u;
    return nearest_single(sign_of_product(x, y), quotient | u64(u32(has_rest)), a.exponent - b.exponent - 39);
}

// One of Newton's steps takes the device's own root to the whole root, or to one more.
fn sqrt_f32(x: f32) -> f32 {
    if size_bits(x) == 0u || bitcast<u32>(x) == EXPONENT32 {
        return x;
    }
    if bitcast<u32>(x) > EXPONENT32 {
        return float32(NAN32);
    }
    let a = single_of(size_bits(x));
    let shift = 28 + (a.exponent & 1);
    let square = a.digits << u32(shift);
    let guess = u64(u32(sqrt(f32(u32(square >> 22u))) * 2048.0f));
    let near = (guess + square / guess) >> 1u;
    let root = near - u64(u32(near * near > square));
    return nearest_single(0u, (root << 1u) | u64(u32(root * root != square)), ((a.exponent - shift) >> 1u) - 1);
}
