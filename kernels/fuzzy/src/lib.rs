#![doc = include_str!("../README.md")]
#![cfg_attr(not(feature = "std"), no_std)]

mod evaluation;
mod logic;
mod program;

#[cfg(feature = "std")]
mod compile;
#[cfg(feature = "cuda")]
mod cuda;
#[cfg(feature = "std")]
mod engine;
#[cfg(feature = "std")]
mod error;
#[cfg(feature = "std")]
mod holds;
#[cfg(feature = "std")]
mod inference;
#[cfg(feature = "std")]
mod membership;
#[cfg(feature = "std")]
mod places;
#[cfg(feature = "std")]
mod reference;
#[cfg(feature = "std")]
mod rows;
#[cfg(feature = "std")]
mod rule;
#[cfg(feature = "std")]
mod rules;
#[cfg(feature = "std")]
mod shape;
#[cfg(feature = "std")]
mod simd;
#[cfg(feature = "std")]
mod sink;
#[cfg(feature = "cuda")]
#[doc(hidden)]
pub mod twin;
#[cfg(feature = "std")]
mod variable;

#[cfg(feature = "cuda")]
pub use cuda::Resident;
pub use logic::{Hedge, SNorm, TNorm};
pub use program::{Program, ProgramError};
#[cfg(feature = "std")]
pub use {
    compile::Compiled,
    engine::{Answers, Engine, Staged},
    error::RulesError,
    inference::{Defuzzifier, Inference, Reducer, Sampling},
    membership::Membership,
    reference::Consequent,
    rows::Rows,
    rule::{Conclusion, Condition, Rule},
    rules::RuleBase,
    shape::Shape,
    sidestep_device::{Backend, DeviceError},
    simd::Simd,
    variable::{Term, Variable},
};

/// A grade below this counts as zero on every back end. Sums of smaller ones would leave the
/// normal range of `f32`.
const MIN_GRADE: f64 = 1e-30;

/// Grades, and areas, that differ by less than this share are taken as equal where a defuzzifier
/// must choose between them. It exceeds the rounding of `f32`.
const NEAR: f64 = 2e-6;

/// One output's answer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
#[non_exhaustive]
pub struct Estimate<T = f32> {
    /// The crisp value: the middle of the interval.
    pub value: T,
    /// The left end of the type-reduced interval.
    pub left: T,
    /// The right end of the type-reduced interval.
    pub right: T,
}
