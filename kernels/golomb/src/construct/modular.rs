//! Modular rulers, whose marks lie on a circle, and the ordinary ones that can be cut from them.

use super::field::Field;
use crate::rulers::Shape;

/// Marks whose differences are all distinct modulo a number.
pub struct Modular {
    pub modulus: u32,
    pub marks: Vec<u32>,
}

/// A run of a multiplied ruler's marks. The minimum is the best, and the kernel orders them alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Window {
    /// The length of the longest ruler in it.
    pub length: u32,
    pub multiplier: u32,
    /// The rank of its first mark.
    pub first: u32,
}

/// The gaps in a window. Disjoint rulers lie end to end, and neighbours share a mark.
pub fn span(shape: Shape) -> usize {
    shape.rulers * (shape.order - 1)
}

fn are_coprime(a: u32, b: u32) -> bool {
    if b == 0 { a == 1 } else { are_coprime(b, a % b) }
}

impl Modular {
    /// Singer's ruler for the prime power `q`: the q + 1 points on a line of the projective plane,
    /// each numbered by the power of a generator that gives it.
    pub fn singer(q: u32) -> Self {
        let powers = Field::new(q).powers(3, q * q + q + 1, |power| power < q);
        Self::of_exponents(&powers, |power| power < q * q)
    }

    /// Bose's ruler for the prime power `q`: the logarithms of the q elements x + a, in the field
    /// of q² elements that x generates.
    pub fn bose(q: u32) -> Self {
        let powers = Field::new(q).powers(2, q * q - 1, |power| power == 1);
        Self::of_exponents(&powers, |power| power / q == 1)
    }

    fn of_exponents(powers: &[u32], is_mark: impl Fn(u32) -> bool) -> Self {
        let modulus = powers.len() as u32;
        let marks = (0..modulus).filter(|&exponent| is_mark(powers[exponent as usize]));
        Self { modulus, marks: marks.collect() }
    }

    /// The multipliers coprime to the modulus. The upper half would give only mirror images.
    pub fn multipliers(&self) -> Vec<u32> {
        (1..=self.modulus / 2).filter(|&number| are_coprime(number, self.modulus)).collect()
    }

    /// The marks times `multiplier`, sorted and unrolled over two turns of the circle.
    fn unrolled(&self, multiplier: u32) -> Vec<u32> {
        let times = |&mark| u64::from(mark) * u64::from(multiplier) % u64::from(self.modulus);
        let mut marks: Vec<u32> = self.marks.iter().map(|mark| times(mark) as u32).collect();
        marks.sort_unstable();
        marks.extend_from_within(..);
        marks[self.marks.len()..].iter_mut().for_each(|mark| *mark += self.modulus);
        marks
    }

    pub fn shortest_window(&self, multiplier: u32, shape: Shape) -> Window {
        let (marks, gaps) = (self.unrolled(multiplier), shape.order - 1);
        let window = |first: usize| {
            let starts = (0..shape.rulers).map(|ruler| first + ruler * gaps);
            let length = starts.map(|start| marks[start + gaps] - marks[start]).fold(0, u32::max);
            Window { length, multiplier, first: first as u32 }
        };
        (0..self.marks.len()).map(window).min().expect("a ruler has a mark")
    }

    /// The rulers in `window`.
    pub fn cut(&self, window: Window, shape: Shape) -> Vec<Vec<u32>> {
        let marks = &self.unrolled(window.multiplier)[window.first as usize..];
        let ruler = |ruler| marks[ruler * (shape.order - 1)..][..shape.order].to_vec();
        (0..shape.rulers).map(ruler).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::rulers::differences;

    #[test]
    fn no_difference_repeats_round_the_circle() {
        for q in [2, 3, 4, 5, 8, 9, 16, 25, 27, 31, 32, 49] {
            for (ruler, order) in [(Modular::singer(q), q + 1), (Modular::bose(q), q)] {
                let both_ways = |difference| [difference, ruler.modulus - difference];
                let distinct: HashSet<u32> =
                    differences(&ruler.marks).flat_map(both_ways).collect();
                assert_eq!(ruler.marks.len() as u32, order);
                assert_eq!(distinct.len() as u32, order * (order - 1), "{q}");
            }
        }
    }
}
