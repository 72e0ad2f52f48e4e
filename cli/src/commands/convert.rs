//! `sidestep convert`.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use sidestep_formats::{Conversion, OutputFile, Shift};
use sidestep_fuzzy::Backend;

use crate::Aim;
use crate::flags::Common;
use crate::output::files::Output;
use crate::rule_base::RuleBaseArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rules: RuleBaseArgs,
    /// The file to write: .toml, .fis or .fll
    output: Output,
    /// Write the nearest that the format can hold, even if that changes the answers
    #[arg(long)]
    force: bool,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    ensure!(
        common.backend(Duration::ZERO) != Backend::Cuda,
        "convert compares answers in f64, which the cuda back end does not have"
    );
    let (rules, path) = (args.rules.load()?, &args.output);
    let source = args.rules.rules.file_name().unwrap_or_default().display();
    let conversion = Conversion::new(&rules, path, &format!("Converted from {source}."))?;
    if !args.force {
        let refusal =
            |error| anyhow!("{error}\n--force writes it anyway, and .toml holds everything");
        conversion.check_exact(path).map_err(refusal)?;
    }
    OutputFile::save(path, &conversion.text)?;

    conversion.cautions(path).iter().for_each(|caution| log::warn!("{caution}"));
    let Conversion { losses, rows, shifts, .. } = conversion;
    let verdict = match rows {
        0 => "reads back as the same rule base".into(),
        _ if shifts.is_empty() => {
            format!("gives the same answers for all {rows} rows that were tried")
        }
        _ => "gives other answers".into(),
    };
    let shift = |Shift { output, within, beyond, unanswered }: &Shift| {
        json!({
            "output": output,
            "within": within,
            "beyond": beyond,
            "unanswered": unanswered,
        })
    };
    common.print(
        &json!({
            "backend": Backend::Reference.to_string(),
            "output": path.display().to_string(),
            "exact": shifts.is_empty(),
            "rows": rows,
            "losses": losses,
            "shifts": shifts.iter().map(shift).collect::<Vec<_>>(),
        }),
        &format!("Wrote {}, which {verdict}.", path.display()),
    )
}
