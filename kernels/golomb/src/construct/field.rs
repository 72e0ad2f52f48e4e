//! Finite fields, and the powers of a generator in their extensions.

/// The prime and the exponent that give `number`, if it is a prime power.
pub fn prime_power(number: u32) -> Option<(u32, u32)> {
    let prime = (2..=number).find(|&factor| number.is_multiple_of(factor))?;
    let exponent = number.ilog(prime);
    (prime.pow(exponent) == number).then_some((prime, exponent))
}

/// The lowest `count` digits of `number`, least significant first.
fn digits(number: u32, base: u32, count: u32) -> impl Iterator<Item = u32> {
    (0..count).map(move |place| number / base.pow(place) % base)
}

/// The number with these digits, least significant first.
fn number(digits: &[u32], base: u32) -> u32 {
    digits.iter().rev().fold(0, |number, digit| number * base + digit)
}

/// A finite field. Its elements are the numbers below its size, of which 0 and 1 are as usual.
pub struct Field {
    size: u32,
    sums: Vec<u32>,
    products: Vec<u32>,
}

impl Field {
    /// The field of `size` elements, which must be a prime power.
    pub fn new(size: u32) -> Self {
        let (prime, degree) = prime_power(size).expect("a field's size is a prime power");
        let integers = Self::tabulate(prime, |a, b| (a + b) % prime, |a, b| a * b % prime);
        if degree == 1 {
            return integers;
        }
        // An element is a polynomial over those integers, whose coefficients are its digits.
        let powers = integers.powers(degree, size - 1, |power| power == 1);
        let mut logarithms = vec![0; size as usize];
        for (logarithm, &power) in powers.iter().enumerate() {
            logarithms[power as usize] = logarithm;
        }
        let sum = |a, b| {
            let pairs = digits(a, prime, degree).zip(digits(b, prime, degree));
            number(&pairs.map(|(a, b)| (a + b) % prime).collect::<Vec<_>>(), prime)
        };
        let product = |a: u32, b: u32| match (a as usize, b as usize) {
            (0, _) | (_, 0) => 0,
            (a, b) => powers[(logarithms[a] + logarithms[b]) % powers.len()],
        };
        Self::tabulate(size, sum, product)
    }

    fn tabulate(
        size: u32,
        sum: impl Fn(u32, u32) -> u32,
        product: impl Fn(u32, u32) -> u32,
    ) -> Self {
        let pairs = || (0..size).flat_map(|a| (0..size).map(move |b| (a, b)));
        Self {
            size,
            sums: pairs().map(|(a, b)| sum(a, b)).collect(),
            products: pairs().map(|(a, b)| product(a, b)).collect(),
        }
    }

    fn add(&self, a: u32, b: u32) -> u32 {
        self.sums[(a * self.size + b) as usize]
    }

    fn multiply(&self, a: u32, b: u32) -> u32 {
        self.products[(a * self.size + b) as usize]
    }

    /// The first `period` powers of x, modulo the first polynomial of `degree` under which x takes
    /// exactly that many steps to reach an element that `is_home`. A power is encoded as the number
    /// whose digits are its coefficients.
    ///
    /// With the maximum possible period, the polynomial is irreducible.
    pub fn powers(&self, degree: u32, period: u32, is_home: impl Fn(u32) -> bool) -> Vec<u32> {
        let cycle = |rule: u32| {
            // The reduction of x to the power `degree`.
            let rule: Vec<u32> = digits(rule, self.size, degree).collect();
            let mut power: Vec<u32> = digits(1, self.size, degree).collect();
            let times_x = |_: &u32| {
                power.rotate_right(1);
                let carry = std::mem::take(&mut power[0]);
                for (coefficient, &term) in power.iter_mut().zip(&rule) {
                    *coefficient = self.add(*coefficient, self.multiply(carry, term));
                }
                Some(number(&power, self.size)).filter(|&power| !is_home(power))
            };
            std::iter::successors(Some(1), times_x).collect::<Vec<u32>>()
        };
        // Without a constant term, x has no inverse and never comes back.
        let rules = (1..self.size.pow(degree)).filter(|rule| !rule.is_multiple_of(self.size));
        let mut cycles = rules.map(cycle);
        cycles.find(|powers| powers.len() == period as usize).expect("a field has a generator")
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn prime_powers_are_told_from_other_numbers() {
        let found: Vec<u32> = (0..28).filter(|&number| prime_power(number).is_some()).collect();
        assert_eq!(found, [2, 3, 4, 5, 7, 8, 9, 11, 13, 16, 17, 19, 23, 25, 27]);
    }

    #[test]
    fn the_laws_of_a_field_hold() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for size in [2, 4, 7, 8, 9, 25, 27, 64, 81] {
            let field = Field::new(size);
            for _ in 0..200 {
                let [a, b, c] = [(); 3].map(|()| rng.random_range(0..size));
                let (ab, ac) = (field.multiply(a, b), field.multiply(a, c));
                assert_eq!(field.multiply(a, field.add(b, c)), field.add(ab, ac));
                assert_eq!(field.multiply(ab, c), field.multiply(ac, b));
                assert_eq!((0..size).any(|inverse| field.multiply(a, inverse) == 1), a != 0);
            }
        }
    }
}
