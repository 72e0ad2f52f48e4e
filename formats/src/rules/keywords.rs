//! Each tool's keywords for the norms, the hedges and the other settings.

use sidestep_fuzzy::{Defuzzifier, Hedge, Reducer, SNorm, Sampling, TNorm};

use super::Checked;
use super::numbers::{joined, number};
use crate::error::{listed, shortened};

/// The tool whose semantics a file follows. It is also a column index in a [`Keywords`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tool {
    Sidestep,
    Matlab,
    Fuzzylite,
    /// It follows IEC 61131-7, and defines what the standard leaves open.
    JFuzzyLogic,
}

impl Tool {
    /// fuzzylite also writes `.fis` and `.fcl`, and identifies itself in a comment.
    pub fn or_fuzzylite(self, text: &str) -> Self {
        if text.contains("generated with fuzzylite") { Self::Fuzzylite } else { self }
    }
}

/// Each value's names in each tool, of which the first is the one that is written.
pub(super) struct Keywords<T: 'static> {
    kind: &'static str,
    rows: &'static [(T, &'static [&'static str])],
}

impl<T: Copy + PartialEq> Keywords<T> {
    fn names(cells: &[&'static str], tool: Tool) -> impl Iterator<Item = &'static str> {
        cells.get(tool as usize).copied().unwrap_or_default().split_whitespace()
    }

    pub fn find(&self, tool: Tool, word: &str) -> Option<T> {
        let has_word = |cells| Self::names(cells, tool).any(|name| name.eq_ignore_ascii_case(word));
        self.rows.iter().find(|(_, cells)| has_word(cells)).map(|&(value, _)| value)
    }

    pub fn read(&self, tool: Tool, word: &str) -> Checked<T> {
        self.find(tool, word).ok_or_else(|| {
            let known = self.rows.iter().filter_map(|(_, cells)| Self::names(cells, tool).next());
            let (kind, word) = (self.kind, shortened(word));
            format!("the {kind} `{word}` is not supported; there are {}", listed(known))
        })
    }

    /// Like [`Self::read`], but also accepts fuzzylite's names, which hand-written files often use.
    pub fn read_or_borrow(&self, tool: Tool, word: &str) -> Checked<T> {
        self.read(tool, word).or_else(|cause| self.find(Tool::Fuzzylite, word).ok_or(cause))
    }

    /// The tool's name for `value`, or else a phrase for what the tool lacks.
    pub fn name(&self, tool: Tool, value: T) -> Checked<&'static str> {
        let cells = self.rows.iter().find(|(known, _)| *known == value).map_or(&[][..], |at| at.1);
        Self::names(cells, tool)
            .next()
            .ok_or_else(|| format!("the {} `{}`", self.kind, cells.first().unwrap_or(&"")))
    }

    pub fn our_name(&self, value: T) -> &'static str {
        self.name(Tool::Sidestep, value).expect("our own format names everything")
    }
}

#[rustfmt::skip]
pub(super) const T_NORMS: Keywords<TNorm> = Keywords { kind: "t-norm", rows: &[
    (TNorm::Minimum,           &["minimum min",        "min",  "Minimum min",                                "MIN"]),
    (TNorm::Product,           &["product prod",       "prod", "AlgebraicProduct prod algebraic_product",    "PROD"]),
    (TNorm::BoundedDifference, &["bounded-difference", "",     "BoundedDifference bounded_difference BDIF",  "BDIF"]),
    (TNorm::DrasticProduct,    &["drastic-product",    "",     "DrasticProduct drastic_product DPROD",       "DMIN"]),
    (TNorm::EinsteinProduct,   &["einstein-product",   "",     "EinsteinProduct einstein_product EPROD",     ""]),
    (TNorm::HamacherProduct,   &["hamacher-product",   "",     "HamacherProduct hamacher_product HPROD",     "HAMACHER"]),
    (TNorm::NilpotentMinimum,  &["nilpotent-minimum",  "",     "NilpotentMinimum nilpotent_minimum NMIN",    "NIPMIN"]),
]};

/// Both tools that have a normalised sum divide each `a + b` by `max(1, a + b)`, which bounds it.
#[rustfmt::skip]
pub(super) const S_NORMS: Keywords<SNorm> = Keywords { kind: "s-norm", rows: &[
    (SNorm::Maximum,          &["maximum max",              "max",    "Maximum max",                             "MAX"]),
    (SNorm::ProbabilisticSum, &["probabilistic-sum probor", "probor", "AlgebraicSum probor algebraic_sum ASUM",  "ASUM PROBOR"]),
    (SNorm::BoundedSum,       &["bounded-sum",              "",       "BoundedSum bounded_sum BSUM \
                                                                       NormalizedSum normalized_sum NSUM",       "BSUM NSUM"]),
    (SNorm::DrasticSum,       &["drastic-sum",              "",       "DrasticSum drastic_sum DSUM",             "DMAX"]),
    (SNorm::EinsteinSum,      &["einstein-sum",             "",       "EinsteinSum einstein_sum ESUM",           "EINSTEIN"]),
    (SNorm::HamacherSum,      &["hamacher-sum",             "",       "HamacherSum hamacher_sum HSUM",           ""]),
    (SNorm::NilpotentMaximum, &["nilpotent-maximum",        "",       "NilpotentMaximum nilpotent_maximum NMAX", "NIPMAX"]),
    (SNorm::Sum,              &["sum",                      "sum",    "UnboundedSum sum",                        "SUM"]),
]};

#[rustfmt::skip]
pub(super) const DEFUZZIFIERS: Keywords<Defuzzifier> = Keywords { kind: "defuzzifier", rows: &[
    (Defuzzifier::Centroid,             &["centroid",                "centroid", "Centroid COG",                "COG"]),
    (Defuzzifier::CentreOfSets,         &["centre-of-sets center-of-sets"]),
    (Defuzzifier::Bisector,             &["bisector",                "bisector", "",                            "COA"]),
    (Defuzzifier::InterpolatedBisector, &["interpolated-bisector",   "",         "Bisector COA",                ""]),
    (Defuzzifier::MeanOfMaxima,         &["mean-of-maxima",          "mom",      "",                            "MM"]),
    (Defuzzifier::MiddleOfFirstMaximum, &["middle-of-first-maximum", "",         "MeanOfMaximum mom MM",        ""]),
    (Defuzzifier::FirstMaximum,         &["first-maximum",           "",         "SmallestOfMaximum som LM",    "LM"]),
    (Defuzzifier::LastMaximum,          &["last-maximum",            "",         "LargestOfMaximum lom RM",     "RM"]),
    (Defuzzifier::InnermostMaximum,     &["innermost-maximum",       "som"]),
    (Defuzzifier::OutermostMaximum,     &["outermost-maximum",       "lom"]),
    (Defuzzifier::WeightedAverage,      &["weighted-average",        "wtaver",   "WeightedAverage wtaver COGS", "COGS"]),
    (Defuzzifier::WeightedSum,          &["weighted-sum",            "wtsum",    "WeightedSum wtsum COGSS",     ""]),
]};

pub(super) const SAMPLINGS: Keywords<Sampling> = Keywords {
    kind: "sampling",
    rows: &[
        (Sampling::Ends, &["ends"]),
        (Sampling::Midpoints, &["midpoints"]),
        (Sampling::Starts, &["starts"]),
    ],
};

/// Every tool that has a hedge spells it as we do.
pub(super) const HEDGES: Keywords<Hedge> = Keywords {
    kind: "hedge",
    rows: &[
        (Hedge::Not, &["not"]),
        (Hedge::Very, &["very"]),
        (Hedge::Somewhat, &["somewhat"]),
        (Hedge::Extremely, &["extremely"]),
        (Hedge::Seldom, &["seldom"]),
    ],
};

const REDUCERS: Keywords<Reducer> = Keywords {
    kind: "type reducer",
    rows: &[
        (Reducer::Exact, &["karnik-mendel karnikmendel km ekm iasc eiasc eods"]),
        (Reducer::NieTan, &["nie-tan nietan nt"]),
        (Reducer::Bmm { lower: 0.5, upper: 0.5 }, &["bmm"]),
    ],
};

/// The type reducer that any tool calls `name`, such as `EKM`, `nie-tan` or `bmm(0.9,0.3)`.
pub fn reducer_named(name: &str) -> Result<Reducer, String> {
    let Some((bare, weights)) = name.trim().strip_suffix(')').and_then(|at| at.split_once('('))
    else {
        return REDUCERS.read(Tool::Sidestep, name.trim());
    };
    match (REDUCERS.read(Tool::Sidestep, bare.trim())?, weights.split_once(',')) {
        (Reducer::Bmm { .. }, Some((lower, upper))) => {
            Ok(Reducer::Bmm { lower: number(lower)?, upper: number(upper)? })
        }
        _ => Err("only `bmm` has weights, and it has two: `bmm(0.5,0.5)`".into()),
    }
}

pub(super) fn reducer_name(reducer: Reducer) -> String {
    match reducer {
        Reducer::Bmm { lower, upper } => format!("bmm({})", joined(&[lower, upper], ",")),
        _ => REDUCERS.our_name(reducer).into(),
    }
}

/// `true` or `false`, as any tool writes it.
pub(super) fn boolean(word: &str) -> Checked<bool> {
    match word.to_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(format!("expected `true` or `false`, but found `{}`", shortened(word))),
    }
}
