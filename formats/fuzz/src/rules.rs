//! What must hold of any bytes, in every format of rule bases.

use std::path::Path;

use sidestep_formats::{Conversion, RulesFile, probes};
use sidestep_fuzzy::{Estimate, Program};

/// A rule base with more rules times samples is only read, so that the fuzzer stays quick.
const MAX_WORK: usize = 1 << 16;

/// No file makes its reader panic or hang. What it accepts runs, and can be written as TOML that
/// reads back the same.
pub fn check_rules(name: &str, bytes: &[u8]) {
    let Ok(RulesFile { rules, .. }) = RulesFile::parse(Path::new(name), bytes) else { return };
    let toml = Conversion::new(&rules, Path::new("written.toml"), "").unwrap();
    assert_eq!(toml.shifts, [], "{}", toml.text);
    if rules.rules().len() * rules.samples() > MAX_WORK {
        return;
    }
    let compiled = rules.compile();
    let program = Program::new(compiled.program().words()).unwrap();
    let mut scratch = vec![0.0; program.scratch_len()];
    let mut estimates = vec![Estimate::default(); program.output_count()];
    for row in probes(&rules, 3) {
        rules.evaluate(&row);
        let row: Vec<f32> = row.iter().map(|&x| x as f32).collect();
        program.evaluate(&row, &mut scratch, &mut estimates);
    }
}
