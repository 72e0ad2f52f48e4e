//! Maps an output's sampling and defuzzifier to a tool with other conventions.

use sidestep_fuzzy::{Defuzzifier, SNorm, Sampling, Variable};

use super::Checked;
use super::keywords::{DEFUZZIFIERS, S_NORMS, Tool};
use super::numbers::tidy;
use crate::error::shortened;

/// The range over which `sampling` gives the output's own sample points. It differs from the
/// output's range by at most one step at each end.
pub(super) fn range_for(output: &Variable, sampling: Sampling) -> [f64; 2] {
    let (inference, (min, max)) = (output.inference(), output.range().into_inner());
    if inference.defuzzifier.is_weighted() || inference.sampling == sampling {
        return [min, max];
    }
    // By how many steps a range reaches past the first sample, and past the last.
    let margins = |sampling| match sampling {
        Sampling::Midpoints => [0.5, 0.5],
        Sampling::Starts => [0.0, 1.0],
        _ => [0.0, 0.0],
    };
    let ([below, above], [new_below, new_above]) = (margins(inference.sampling), margins(sampling));
    let step = (max - min) / (inference.samples as f64 - 1.0 + below + above);
    [min + (below - new_below) * step, max + (new_above - above) * step]
        .map(|end| tidy(end, max - min))
}

/// The name of the tool's defuzzifier that is nearest to the output's.
pub(super) fn defuzzifier_for(
    output: &Variable,
    tool: Tool,
    losses: &mut Vec<String>,
) -> Checked<&'static str> {
    use Defuzzifier::*;
    let (own, (min, max)) = (output.inference().defuzzifier, output.range().into_inner());
    let lacking = match DEFUZZIFIERS.name(tool, own) {
        Ok(name) => return Ok(name),
        Err(lacking) => format!("{lacking} of `{}`", shortened(output.name())),
    };
    // Ordering maxima by magnitude and by position agree if the whole range has one sign.
    let (near, far) =
        if max <= 0.0 { (LastMaximum, FirstMaximum) } else { (FirstMaximum, LastMaximum) };
    let has_one_sign = min >= 0.0 || max <= 0.0;
    let pairs = [
        (InnermostMaximum, near, has_one_sign),
        (OutermostMaximum, far, has_one_sign),
        (Bisector, InterpolatedBisector, false),
        (MeanOfMaxima, MiddleOfFirstMaximum, false),
    ];
    let Some((a, b, is_same)) = pairs.into_iter().find(|&(a, b, _)| own == a || own == b) else {
        return Err(lacking);
    };
    losses.extend((!is_same).then_some(lacking));
    DEFUZZIFIERS.name(tool, if own == a { b } else { a })
}

/// Other tools sum the rules of a weighted output, so any other aggregation is a loss.
pub(super) fn lost_aggregation(output: &Variable) -> Option<String> {
    let norm = Some(output.inference().aggregation).filter(|&norm| norm != SNorm::Sum)?;
    let (norm, name) = (S_NORMS.our_name(norm), shortened(output.name()));
    Some(format!("the `{norm}` of the rules that share a term of `{name}`"))
}
