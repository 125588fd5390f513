// The operations that WGSL lacks, or does not promise to round as a CPU does. `given.zero` is only known at run time.

alias Wide = vec2<u64>;

fn opaque_u32(x: u32) -> u32 { return x ^ given.zero; }
fn opaque_i64(x: u64) -> u64 { return x ^ u64(given.zero); }
fn opaque_i128(x: Wide) -> Wide { return vec2(opaque_i64(x.x), x.y); }
fn opaque_bool(x: bool) -> bool { return opaque_u32(u32(x)) != 0u; }
// A float is often made opaque twice, and two XORs would cancel.
fn float32(bits: u32) -> f32 { return bitcast<f32>(bits | given.zero); }
fn float64(bits: u64) -> f64 { return bitcast<f64>(bits | u64(given.zero)); }
fn opaque_f32(x: f32) -> f32 { return float32(bitcast<u32>(x)); }
fn opaque_f64(x: f64) -> f64 { return float64(bitcast<u64>(x)); }
// For an operation on a float and itself, which a driver works out as if it were finite.
fn twin_f32(x: f32) -> f32 { return bitcast<f32>(opaque_u32(bitcast<u32>(x))); }
fn twin_f64(x: f64) -> f64 { return bitcast<f64>(opaque_i64(bitcast<u64>(x))); }

const SIGN32 = 0x80000000u;
const SIGN64 = 0x8000000000000000lu;

fn fneg_f32(x: f32) -> f32 { return float32(bitcast<u32>(x) ^ SIGN32); }
fn fneg_f64(x: f64) -> f64 { return float64(bitcast<u64>(x) ^ SIGN64); }
fn fabs_f32(x: f32) -> f32 { return float32(bitcast<u32>(x) & ~SIGN32); }
fn fabs_f64(x: f64) -> f64 { return float64(bitcast<u64>(x) & ~SIGN64); }
fn copysign_f32(x: f32, y: f32) -> f32 { return float32((bitcast<u32>(x) & ~SIGN32) | (bitcast<u32>(y) & SIGN32)); }
fn copysign_f64(x: f64, y: f64) -> f64 { return float64((bitcast<u64>(x) & ~SIGN64) | (bitcast<u64>(y) & SIGN64)); }

// No other code computes with a double, so that `doubles.wgsl` can replace these, with `fpext` and `fptrunc`.
fn fadd_f64(x: f64, y: f64) -> f64 { return opaque_f64(x + y); }
fn fsub_f64(x: f64, y: f64) -> f64 { return opaque_f64(x - y); }
fn fmul_f64(x: f64, y: f64) -> f64 { return opaque_f64(x * y); }
fn fdiv_f64(x: f64, y: f64) -> f64 { return opaque_f64(opaque_f64(x) / opaque_f64(y)); }
fn sqrt_f64(x: f64) -> f64 { return opaque_f64(sqrt(x)); }
fn floor_f64(x: f64) -> f64 { return copysign_f64(opaque_f64(floor(x)), x); }
fn ceil_f64(x: f64) -> f64 { return copysign_f64(opaque_f64(ceil(x)), x); }
fn feq_f64(x: f64, y: f64) -> bool { return opaque_bool(x == y); }
fn flt_f64(x: f64, y: f64) -> bool { return opaque_bool(x < y); }
fn fle_f64(x: f64, y: f64) -> bool { return opaque_bool(x <= y); }
fn fgt_f64(x: f64, y: f64) -> bool { return opaque_bool(x > y); }
fn fge_f64(x: f64, y: f64) -> bool { return opaque_bool(x >= y); }
fn f64_of_u32(x: u32) -> f64 { return opaque_f64(f64(x)); }
fn f64_of_i32(x: i32) -> f64 { return opaque_f64(f64(x)); }
fn f64_of_u64(x: u64) -> f64 { return opaque_f64(f64(x)); }
fn f64_of_i64(x: i64) -> f64 { return opaque_f64(f64(x)); }
fn u64_of_f64(x: f64) -> u64 { return u64(x); }
fn i64_of_f64(x: f64) -> u64 { return bitcast<u64>(i64(x)); }

// A card approximates these two in single precision. Rounding the double gives the right float.
fn fdiv_f32(x: f32, y: f32) -> f32 { return fptrunc(fdiv_f64(fpext(x), fpext(y))); }
fn sqrt_f32(x: f32) -> f32 { return fptrunc(sqrt_f64(fpext(x))); }

// A device that `FLUSHES` takes a subnormal single for zero. Those then go through doubles, by their bits.

const EXPONENT32 = 0x7F800000u;

fn power_of_two(exponent: i32) -> f64 { return bitcast<f64>(u64(exponent + 1023) << 52u); }

fn fpext(x: f32) -> f64 {
    let bits = bitcast<u32>(x);
    if FLUSHES && (bits & EXPONENT32) == 0u {
        return opaque_f64(float64((u64(bits & SIGN32) << 32u) | (u64(bits & ~SIGN32) << 29u)) * power_of_two(896));
    }
    return opaque_f64(f64(x));
}

fn fptrunc(x: f64) -> f32 {
    let top = high(bitcast<u64>(x));
    if FLUSHES && (top & ~SIGN32) < (897u << 20u) {  // the sum's last bit is the smallest single
        return float32(u32(bitcast<u64>(fabs_f64(x) + power_of_two(-97))) | (top & SIGN32));
    }
    return opaque_f32(f32(x));
}

// A result below 2**-100, or a NaN.
fn is_doubtful(x: f32) -> bool { return FLUSHES && (bitcast<u32>(x) << 1u) - (27u << 24u) > (228u << 24u); }

fn fadd_f32(x: f32, y: f32) -> f32 {
    let found = opaque_f32(x + y);
    if is_doubtful(found) { return fptrunc(fadd_f64(fpext(x), fpext(y))); }
    return found;
}

fn fsub_f32(x: f32, y: f32) -> f32 {
    let found = opaque_f32(x - y);
    if is_doubtful(found) { return fptrunc(fsub_f64(fpext(x), fpext(y))); }
    return found;
}

fn fmul_f32(x: f32, y: f32) -> f32 {
    let found = opaque_f32(x * y);
    if is_doubtful(found) { return fptrunc(fmul_f64(fpext(x), fpext(y))); }
    return found;
}

// Where neither is normal, a normal float that keeps the order. `other` is the one that it is compared with.
fn comparable(x: f32, other: f32) -> f32 {
    let bits = bitcast<u32>(x);
    if FLUSHES && ((bits | bitcast<u32>(other)) & EXPONENT32) == 0u && (bits & ~SIGN32) != 0u {
        return float32(bits | (1u << 23u));
    }
    return x;
}

// Mesa's `round` takes the double 1.5 to 1. A sum that has no room for a fraction rounds it to even.
fn roundeven_f64(x: f64) -> f64 {
    let whole = fsub_f64(fadd_f64(fabs_f64(x), 4503599627370496.0lf), 4503599627370496.0lf);
    return select(x, copysign_f64(whole, x), (bitcast<u64>(x) & ~SIGN64) < (1075lu << 52u));
}

fn roundeven_f32(x: f32) -> f32 {
    let whole = opaque_f32(opaque_f32(fabs_f32(x) + 8388608.0f) - 8388608.0f);
    return select(x, copysign_f32(whole, x), (bitcast<u32>(x) & ~SIGN32) < (150u << 23u));
}

fn signed(x: u64) -> i64 { return bitcast<i64>(x); }
fn high(x: u64) -> u32 { return u32(x >> 32u); }
fn joined(halves: vec2<u32>) -> u64 { return u64(halves.x) | (u64(halves.y) << 32u); }
fn halves(x: u64) -> vec2<u32> { return vec2(u32(x), high(x)); }
// Mesa's software driver gets it wrong when it compares `i64(x)` with a constant.
fn sext_i64(x: i32) -> u64 { return joined(bitcast<vec2<u32>>(vec2(x, x >> 31u))); }
fn sign_bits(x: u64) -> u64 { return bitcast<u64>(signed(x) >> 63u); }
// For a count that is a variable. NVIDIA's driver got `(2 >> kind & 1) * count` wrong with the signed shift.
fn ashr_i64(x: u64, count: u32) -> u64 { return ((x ^ sign_bits(x)) >> count) ^ sign_bits(x); }
fn smin_i64(x: u64, y: u64) -> u64 { return select(y, x, signed(x) < signed(y)); }
fn smax_i64(x: u64, y: u64) -> u64 { return select(y, x, signed(x) > signed(y)); }
fn ctpop_i64(x: u64) -> u64 { return u64(countOneBits(u32(x)) + countOneBits(high(x))); }

fn ctlz_i64(x: u64) -> u64 {
    return u64(select(countLeadingZeros(high(x)), 32u + countLeadingZeros(u32(x)), high(x) == 0u));
}

fn cttz_i64(x: u64) -> u64 {
    return u64(select(countTrailingZeros(u32(x)), 32u + countTrailingZeros(high(x)), u32(x) == 0u));
}

// As functions, since naga refuses a constant divisor of 0 even where it is never reached.
fn udiv_i32(x: u32, y: u32) -> u32 { return x / y; }
fn urem_i32(x: u32, y: u32) -> u32 { return x % y; }

fn udiv_i64(x: u64, y: u64) -> u64 {
    if high(x | y) == 0u {
        return u64(u32(x) / u32(y));
    }
    return x / y;
}

fn sdiv_i64(x: u64, y: u64) -> u64 {
    let sign = sign_bits(x ^ y);
    return (udiv_i64((x ^ sign_bits(x)) - sign_bits(x), (y ^ sign_bits(y)) - sign_bits(y)) ^ sign) - sign;
}

fn urem_i64(x: u64, y: u64) -> u64 { return x - y * udiv_i64(x, y); }
fn srem_i64(x: u64, y: u64) -> u64 { return x - y * sdiv_i64(x, y); }

fn high_product(x: u64, y: u64) -> u64 {
    let middle = u64(high(x)) * u64(u32(y)) + u64(high(u64(u32(x)) * u64(u32(y))));
    return u64(high(x)) * u64(high(y)) + u64(high(middle)) + u64(high(u64(u32(x)) * u64(high(y)) + u64(u32(middle))));
}

fn overflows_add_i64(x: u64, y: u64) -> bool { return signed((x ^ (x + y)) & (y ^ (x + y))) < 0li; }
fn overflows_sub_i64(x: u64, y: u64) -> bool { return signed((x ^ y) & (x ^ (x - y))) < 0li; }

fn overflows_mul_i64(x: u64, y: u64) -> bool {
    return high_product(x, y) - (sign_bits(x) & y) - (sign_bits(y) & x) != sign_bits(x * y);
}

fn zext_i128(x: u64) -> Wide { return vec2(x, 0lu); }
fn sext_i128(x: u64) -> Wide { return vec2(x, sign_bits(x)); }
fn select_i128(condition: bool, x: Wide, y: Wide) -> Wide { return select(y, x, vec2(condition)); }
fn and_i128(x: Wide, y: Wide) -> Wide { return x & y; }
fn or_i128(x: Wide, y: Wide) -> Wide { return x | y; }
fn xor_i128(x: Wide, y: Wide) -> Wide { return x ^ y; }
fn add_i128(x: Wide, y: Wide) -> Wide { return vec2(x.x + y.x, x.y + y.y + u64(u32(x.x + y.x < x.x))); }
fn sub_i128(x: Wide, y: Wide) -> Wide { return vec2(x.x - y.x, x.y - y.y - u64(u32(x.x < y.x))); }
fn mul_i128(x: Wide, y: Wide) -> Wide { return vec2(x.x * y.x, high_product(x.x, y.x) + x.x * y.y + x.y * y.x); }
fn eq_i128(x: Wide, y: Wide) -> bool { return all(x == y); }
fn ne_i128(x: Wide, y: Wide) -> bool { return any(x != y); }
fn ult_i128(x: Wide, y: Wide) -> bool { return select(x.y < y.y, x.x < y.x, x.y == y.y); }
fn ugt_i128(x: Wide, y: Wide) -> bool { return ult_i128(y, x); }
fn ule_i128(x: Wide, y: Wide) -> bool { return !ult_i128(y, x); }
fn uge_i128(x: Wide, y: Wide) -> bool { return !ult_i128(x, y); }
fn lt_i128(x: Wide, y: Wide) -> bool { return select(signed(x.y) < signed(y.y), x.x < y.x, x.y == y.y); }
fn gt_i128(x: Wide, y: Wide) -> bool { return lt_i128(y, x); }
fn le_i128(x: Wide, y: Wide) -> bool { return !lt_i128(y, x); }
fn ge_i128(x: Wide, y: Wide) -> bool { return !lt_i128(x, y); }
fn smin_i128(x: Wide, y: Wide) -> Wide { return select_i128(lt_i128(x, y), x, y); }
fn smax_i128(x: Wide, y: Wide) -> Wide { return select_i128(lt_i128(x, y), y, x); }
fn ctpop_i128(x: Wide) -> Wide { return zext_i128(ctpop_i64(x.x) + ctpop_i64(x.y)); }
fn ctlz_i128(x: Wide) -> Wide { return zext_i128(select(ctlz_i64(x.y), 64lu + ctlz_i64(x.x), x.y == 0lu)); }
fn cttz_i128(x: Wide) -> Wide { return zext_i128(select(cttz_i64(x.x), 64lu + cttz_i64(x.y), x.x == 0lu)); }
fn size_i128(x: Wide) -> Wide { return sub_i128(x ^ vec2(sign_bits(x.y)), vec2(sign_bits(x.y))); }

fn shl_i128(x: Wide, count: Wide) -> Wide {
    let bits = u32(count.x) & 63u;
    let shifted = vec2(x.x << bits, (x.y << bits) | ((x.x >> 1u) >> (63u - bits)));
    return select_i128((count.x & 64lu) != 0lu, vec2(0lu, shifted.x), shifted);
}

fn lshr_i128(x: Wide, count: Wide) -> Wide {
    let bits = u32(count.x) & 63u;
    let shifted = vec2((x.x >> bits) | ((x.y << 1u) << (63u - bits)), x.y >> bits);
    return select_i128((count.x & 64lu) != 0lu, vec2(shifted.y, 0lu), shifted);
}

fn ashr_i128(x: Wide, count: Wide) -> Wide {
    return lshr_i128(x ^ vec2(sign_bits(x.y)), count) ^ vec2(sign_bits(x.y));
}

fn overflows_add_i128(x: Wide, y: Wide) -> bool {
    return signed((x.y ^ add_i128(x, y).y) & (y.y ^ add_i128(x, y).y)) < 0li;
}

fn overflows_sub_i128(x: Wide, y: Wide) -> bool { return signed((x.y ^ y.y) & (x.y ^ sub_i128(x, y).y)) < 0li; }

fn overflows_mul_i128(x: Wide, y: Wide) -> bool {
    let a = size_i128(x);
    let b = size_i128(y);
    let crossed = a.x * b.y + a.y * b.x;
    let size = mul_i128(a, b);
    let is_lost = (high_product(a.x, b.y) | high_product(a.y, b.x)) != 0lu || size.y < crossed;
    let most = sub_i128(vec2(0lu, SIGN64), zext_i128(u64(u32(signed(x.y ^ y.y) >= 0li))));
    return (a.y != 0lu && b.y != 0lu) || is_lost || ugt_i128(size, most);
}

// The leading `bits` of its size, with a 1 at the end if any that are dropped are not 0. That rounds as all would.
fn leading_f64(x: Wide, bits: u64) -> f64 {
    let size = size_i128(x);
    let dropped = zext_i128(smax_i64(128lu - bits - ctlz_i128(size).x, 0lu));
    let kept = lshr_i128(size, dropped);
    let rounded = f64_of_u64(kept.x | u64(u32(ne_i128(shl_i128(kept, dropped), size))));
    return fmul_f64(rounded, bitcast<f64>(((1023lu + dropped.x) << 52u) | (x.y & SIGN64)));
}

fn f64_of_i128(x: Wide) -> f64 { return leading_f64(x, 62lu); }
fn f32_of_i128(x: Wide) -> f32 { return fptrunc(leading_f64(x, 50lu)); }

fn i128_of_f64(x: f64) -> Wide {
    let bits = bitcast<u64>(x);
    let digits = zext_i128((bits & 0xFFFFFFFFFFFFFlu) | 0x10000000000000lu);
    let exponent = (bits >> 52u) & 0x7FFlu;
    let down = lshr_i128(digits, zext_i128(min(1075lu - exponent, 63lu)));
    let size = select_i128(exponent < 1075lu, down, shl_i128(digits, zext_i128(exponent - 1075lu)));
    return sub_i128(size ^ vec2(sign_bits(bits)), vec2(sign_bits(bits)));
}
