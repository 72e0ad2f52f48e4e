//! Random bits that need no state, so that every back end can draw the same ones in any order.

/// Output `index`, from 1, of SplitMix64 (Steele, Lea and Flood, 2014) from the state `seed`.
#[inline]
pub fn split_mix(seed: u64, index: u64) -> u64 {
    let bits = seed.wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_the_published_sequence() {
        let expected = [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4, 0x06c4_5d18_8009_454f];
        assert_eq!([1, 2, 3].map(|index| split_mix(0, index)), expected);
    }
}
