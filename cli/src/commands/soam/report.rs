//! What a reconstruction tells a person or a script.

use serde_json::{Value, json};
use sidestep_data::report::{counted, rounded};
use sidestep_device::Backend;
use sidestep_soam::{Census, Effort, Ending, Outcome, Shape, Topology};

fn topology(outcome: &Outcome) -> Option<Topology> {
    if let Ending::Converged(topology) = outcome.ending { Some(topology) } else { None }
}

pub fn json(outcome: &Outcome, backend: Backend) -> Value {
    let (Outcome { mesh, census, attempts, effort, .. }, found) = (outcome, topology(outcome));
    json!({
        "backend": backend.to_string(),
        "converged": found.is_some(),
        "vertices": mesh.vertices.len(),
        "faces": mesh.faces.len(),
        "lines": mesh.lines.len(),
        "genus": found.and_then(|found| found.genus),
        "parts": found.map(|found| found.parts),
        "boundaries": found.map(|found| found.boundaries),
        "states": census,
        "interrupted": outcome.ending == Ending::Interrupted,
        "attempts": attempts,
        "signals": effort.signals,
        "seconds": rounded(effort.total.as_secs_f64()),
    })
}

/// What grew, in one line.
pub fn headline(outcome: &Outcome, shape: Shape) -> String {
    let mesh = &outcome.mesh;
    let pieces =
        if shape.is_curve() { (mesh.lines.len(), "line") } else { (mesh.faces.len(), "face") };
    let size = format!("{} vertices and {}", mesh.vertices.len(), counted(pieces.0, pieces.1));
    let Some(Topology { parts, boundaries, genus }) = topology(outcome) else {
        return format!("Not converged: {size}, with {} unfinished.", outcome.faults.len());
    };
    let kind = match (genus, boundaries) {
        (None, _) => format!("{} with {}", counted(parts, "curve"), counted(boundaries, "end")),
        (Some(genus), 0) => format!("{} of genus {genus}", counted(parts, "closed surface")),
        (Some(genus), _) => {
            format!(
                "{} of genus {genus} with {}",
                counted(parts, "surface"),
                counted(boundaries, "rim")
            )
        }
    };
    format!("Converged: {kind}, in {size}.")
}

pub fn text(outcome: &Outcome, shape: Shape, backend: Backend) -> String {
    let Outcome { attempts, effort: Effort { signals, total, .. }, .. } = outcome;
    let (attempts, seconds) = (counted(*attempts as usize, "attempt"), total.as_secs_f64());
    let mut lines = vec![
        headline(outcome, shape),
        format!("It took {signals} signals in {attempts}, and {seconds:.2} s on {backend}."),
    ];
    let advice = match outcome.ending {
        Ending::Converged(_) => return lines.join("\n"),
        Ending::Interrupted => "It was interrupted.",
        Ending::TooLarge => "The net grew too large: the points may be noisy, or fill a volume.",
        Ending::Spent => match shape {
            Shape::Closed => {
                "Try another --spacing, more --signals, or --shape open if it has rims."
            }
            Shape::Loops => "If the curves have ends, try --shape curves.",
            Shape::Curves => "If the curves branch, try --shape network.",
            Shape::Open | Shape::Network => "Try another --spacing, or more --signals.",
        },
    };
    let Census { unsettled, connected, singular, half_disk, disk } = outcome.census;
    lines.push(format!(
        "Units: {disk} disk, {half_disk} half-disk, {connected} connected, {singular} singular, \
         {unsettled} unsettled."
    ));
    lines.push(advice.into());
    lines.join("\n")
}
