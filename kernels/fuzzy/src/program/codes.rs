//! A program's opcodes and other codes.
//!
//! Robots store programs, so these may be added to but never changed. Norms and hedges are encoded
//! in the order of their public enums.

/// The kinds of an input's bound. Each has eight words: `a, b, c, d, rise, fall, height, peak`.
/// The last is 0, but for an upper bound of an input that has a spread.
pub mod shape {
    /// Corners `a` to `d`, and the slopes of its sides.
    pub const TRAPEZOID: u32 = 0;
    /// The lower of 2^-((b - x) rise)² before `b`, and 2^-((x - c) rise)² after `c`.
    pub const FLANKS: u32 = 1;
    /// A lower bound that equals its upper one.
    pub const SAME: u32 = 2;
    /// The product of such flanks, the second of which is scaled by `fall`.
    pub const FLANK_PRODUCT: u32 = 3;
    /// The product of a trapezoid's sides, each bent into two parabolas.
    pub const SPLINE: u32 = 4;
    /// 1 / (1 + |(x - b) rise|^fall).
    pub const BELL: u32 = 5;
    /// 1 / (1 + 2^-((x - b) rise)).
    pub const SIGMOID: u32 = 6;
    /// The distance between that and another, of `c` and `fall`.
    pub const SIGMOID_DIFFERENCE: u32 = 7;
    pub const SIGMOID_PRODUCT: u32 = 8;
    /// 1 / (1 + (b - x) rise), and at most 1.
    pub const CONCAVE: u32 = 9;
    /// A raised cosine round `b`, whose half width is 1 / `rise`.
    pub const COSINE: u32 = 10;
    /// 2^-(|x - b| rise).
    pub const SPIKE: u32 = 11;
    /// `a` and `b` are integers: where its points are in the table, and how many. It is `c` before
    /// them. Each has its place, the grade there, the grade just after, and the slope from there.
    pub const POINTS: u32 = 12;
}

/// The opcodes of a step, which acts on an accumulator: a pair of grades. Its first word is one of
/// these, plus 256 times a *detail*, and its second is an operand.
pub mod step {
    /// Loads the pair at a slot.
    pub const LOAD: u32 = 0;
    /// Copies it to a slot.
    pub const STORE: u32 = 1;
    /// Joins the pair at a slot to it, by the norm in the detail.
    pub const JOIN: u32 = 2;
    /// Applies the hedge in the detail.
    pub const HEDGE: u32 = 3;
    /// Sets both grades to a number.
    pub const SET: u32 = 4;
    /// Multiplies it by a number.
    pub const WEIGH: u32 = 5;
    /// Fires a rule if its upper grade is at least a number.
    pub const FIRE: u32 = 6;
    /// If that rule fired, joins it to the pair at a slot by the norm in the detail.
    pub const FOLD: u32 = 7;
    /// Makes it the two ends of a Sugeno consequent, in order. They are in the table, as a pair of
    /// constants and then as many pairs of factors as the detail says.
    pub const SUM: u32 = 8;
    /// Makes both the value of a Tsukamoto consequent at their mean. The detail is the shape's
    /// kind. The table has its origin, its scale, the reciprocal of its height, and two limits.
    pub const INVERT: u32 = 9;
}

/// How an output's terms are stored.
pub mod form {
    /// As pieces of lines.
    pub const LINEAR: u32 = 0;
    /// As grades.
    pub const TABULATED: u32 = 1;
    /// As values, which steps compute.
    pub const WEIGHTED: u32 = 2;
}

/// How an output's shape becomes an estimate. It has two parameters, `p` and `q`.
pub mod method {
    pub const EXACT: u32 = 0;
    pub const NIE_TAN: u32 = 1;
    /// `p` weighs the lower bound, and `q` the upper.
    pub const BMM: u32 = 2;
    /// Only for a weighted output. Those that follow are only for a tabulated one.
    pub const WEIGHTED_SUM: u32 = 3;
    pub const BISECTOR: u32 = 4;
    pub const INTERPOLATED_BISECTOR: u32 = 5;
    #[cfg_attr(not(feature = "std"), expect(dead_code, reason = "it is the last arm of a match"))]
    pub const MEAN_OF_MAXIMA: u32 = 6;
    pub const MIDDLE_OF_FIRST_MAXIMUM: u32 = 7;
    /// Of the highest samples, the one that minimises `q` times its distance from sample `p`.
    pub const EXTREME_MAXIMUM: u32 = 8;
}

/// Where each of a piece's numbers is. The first three are multiplied by its sign.
pub mod piece {
    /// Its grade at its low end.
    pub const LOW: usize = 0;
    /// Its rise from one sample to the next.
    pub const RISE: usize = 1;
    /// The reciprocal of that.
    pub const PER_RISE: usize = 2;
    pub const SAMPLES: usize = 3;
    /// 1 if it adds to its run's gain, which is the upper bound less the lower, or else -1.
    pub const SIGN: usize = 4;
    /// 1 if its low end is on the right, or else 0.
    pub const FALLS: usize = 5;
    /// The samples of its run to its left.
    pub const BEFORE: usize = 6;
    /// The samples of its run to its right.
    pub const AFTER: usize = 7;
}
