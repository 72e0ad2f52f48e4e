//! The pilots that a benchmark compares, each with its own settings.

use anyhow::{Result, ensure};
use clap::Parser;

use crate::caller::LentPlanner;
use crate::flags::Common;
use crate::pilots::{EffortFlags, PilotChoice, PilotFlags};

#[derive(clap::Args)]
pub struct EntrantFlags {
    /// Who steers, as for `drive`. Give more to compare each with the first. One may have settings
    /// of its own, as in lookahead:rollouts=256,steps=40,no-guard [default: host]
    #[arg(long, value_name = "NAME[:SETTING,...]", value_parser = named)]
    pilot: Vec<Named>,
    #[command(flatten)]
    effort: EffortFlags,
    /// Take the guard away, to see what each pilot does by itself
    #[arg(long)]
    no_guard: bool,
    /// Drive each pilot with the guard, and again without
    #[arg(long, conflicts_with = "no_guard")]
    also_no_guard: bool,
}

/// One `--pilot`. Its settings are flags of `drive`, without their dashes.
#[derive(Parser, Clone, Copy)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Named {
    #[command(flatten)]
    steering: PilotFlags,
    #[arg(long)]
    no_guard: bool,
}

fn named(text: &str) -> Result<Named, String> {
    let (name, settings) = text.split_once(':').unwrap_or((text, ""));
    let settings = settings.split_terminator(',').map(|setting| format!("--{setting}"));
    let words = [format!("--pilot={name}")].into_iter().chain(settings);
    let named = Named::try_parse_from(words).map_err(|error| {
        let text = error.to_string().replace("'--", "'");
        let cause = text.trim_start_matches("error: ").lines().take_while(|line| !line.is_empty());
        cause.collect::<Vec<_>>().join("\n")
    })?;
    let PilotFlags { pilot, effort } = named.steering;
    if !pilot.has_rollouts() && effort != EffortFlags::default() {
        return Err(format!("{} has no rollouts", pilot.name()));
    }
    Ok(named)
}

/// One of the pilots that are compared.
pub struct Entrant<'a> {
    /// What it is called in tables and plots.
    pub label: String,
    pub steering: PilotFlags,
    pub lent: Option<&'a LentPlanner>,
    pub is_guarded: bool,
}

impl Entrant<'_> {
    /// Its flags for `drive`. A name in brackets stands for a planner, which no shell can supply.
    pub fn flags(&self) -> Vec<String> {
        let pilot = match (self.lent, self.steering.pilot) {
            (Some((label, _)), _) => Some(format!("pilot=<{label}>")),
            (None, PilotChoice::Host) => None,
            (None, pilot) => Some(format!("pilot={}", pilot.name())),
        };
        let all = pilot.into_iter().chain(settings(self.steering.effort, self.is_guarded));
        all.map(|setting| format!("--{setting}")).collect()
    }
}

fn settings(effort: EffortFlags, is_guarded: bool) -> impl Iterator<Item = String> {
    effort.settings().chain((!is_guarded).then(|| "no-guard".into()))
}

impl EntrantFlags {
    /// Our own pilots and then the caller's. With `--also-no-guard`, they all come a second time.
    pub fn list<'a>(&self, common: &'a Common) -> Result<Vec<Entrant<'a>>> {
        ensure!(
            self.effort == EffortFlags::default()
                || self.pilot.iter().any(|named| named.steering.pilot.has_rollouts()),
            "--rollouts and --steps are for --pilot lookahead"
        );
        let steering = PilotFlags { pilot: PilotChoice::Host, effort: EffortFlags::default() };
        let host = Named { steering, no_guard: false };
        let own = self.pilot.iter().map(|&named| (named, None));
        let lent = common.planners().iter().map(|lent| (host, Some(lent)));
        let mut pilots = Vec::from_iter(own.chain(lent));
        pilots.extend(pilots.is_empty().then_some((host, None)));

        let mut entrants = Vec::new();
        for may_be_guarded in
            [!self.no_guard].into_iter().chain(self.also_no_guard.then_some(false))
        {
            for &(Named { mut steering, no_guard }, lent) in &pilots {
                let is_guarded = may_be_guarded && !no_guard;
                let mut label = lent.map_or(steering.pilot.name(), |(label, _)| label.clone());
                for (setting, index) in settings(steering.effort, is_guarded).zip(0..) {
                    label.push(if index == 0 { ':' } else { ',' });
                    label += &setting;
                }
                if steering.pilot.has_rollouts() {
                    steering.effort = steering.effort.or(self.effort);
                }
                entrants.push(Entrant { label, steering, lent, is_guarded });
            }
        }
        Ok(entrants)
    }
}
