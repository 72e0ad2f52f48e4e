//! The rules before and after, on the worlds that were held out.

use std::path::Path;

use serde_json::{Value, json};
use sidestep_data::report::{counted, rounded};
use sidestep_fuzzy::{Backend, RuleBase};

use super::Found;
use crate::Tally;

/// The result of a run.
pub struct Outcome<'a> {
    pub out: Option<&'a Path>,
    pub out_existed: bool,
    /// What repeats the run.
    pub command: String,
    pub backend: Backend,
    /// The rules that it began with.
    pub first: &'a RuleBase,
    pub found: Found,
    pub was_interrupted: bool,
    pub seconds: f64,
}

impl Outcome<'_> {
    /// The total of a `figure`, before and after.
    fn totals(&self, figure: fn(&Tally) -> f64) -> [f64; 2] {
        self.found.tallies.each_ref().map(|all| all.iter().map(|(_, it)| figure(it)).sum())
    }

    fn collides_more(&self) -> bool {
        let [before, after] = self.totals(|it| it.collided as f64);
        after > before
    }

    /// Whether the new rules cost less, with no fewer goals and no more collisions.
    pub fn has_improved(&self) -> bool {
        let (cost, reached) = (self.totals(Tally::cost), self.totals(|it| it.reached as f64));
        cost[1] < cost[0] && reached[1] >= reached[0] && !self.collides_more()
    }

    /// The better rules of the two. Only an improvement replaces a file.
    pub fn rules_to_write(&self) -> Option<&RuleBase> {
        let (before, after) = (self.first, &self.found.rules);
        if self.has_improved() { Some(after) } else { (!self.out_existed).then_some(before) }
    }

    /// How many conclusions name another term than they did, and how many there are.
    fn changed_conclusions(&self) -> (usize, usize) {
        let written = [self.first, self.rules_to_write().unwrap_or(self.first)];
        let [before, after] =
            written.map(|rules| rules.rules().iter().flat_map(|rule| &rule.conclusions));
        (before.clone().zip(after).filter(|(was, is)| was != is).count(), before.count())
    }

    pub fn json(&self) -> Value {
        let [before, after] = self.found.tallies.each_ref().map(|tallies| {
            let entry = |(name, tally): &(String, Tally)| {
                let figures = json!({
                    "episodes": tally.drives,
                    "reached": tally.reached,
                    "collided": tally.collided,
                    "mean_time_s": tally.mean_time_s().map(rounded),
                    "headway_m_s": tally.headway().map(rounded),
                    "cost": rounded(tally.cost()),
                });
                (name.into(), figures)
            };
            Value::Object(tallies.iter().map(entry).collect())
        });
        json!({
            "backend": self.backend.to_string(),
            "out": self.out.map(|out| out.display().to_string()),
            "improved": self.has_improved(),
            "written": self.out.is_some() && self.rules_to_write().is_some(),
            "interrupted": self.was_interrupted,
            "refused": self.found.refused,
            "before": before,
            "after": after,
            "changed_conclusions": self.changed_conclusions().0,
            "training_worlds": self.found.worlds[0],
            "validation_worlds": self.found.worlds[1],
            "generations": self.found.size[0],
            "population": self.found.size[1],
            "drives": self.found.size[2],
            "seconds": rounded(self.seconds),
            "steps_per_s": self.found.steps_per_s.round(),
            "command": self.command,
        })
    }

    pub fn text(&self) -> String {
        let ([trained, held_out], (changed, conclusions)) =
            (self.found.worlds, self.changed_conclusions());
        let mut text = format!(
            "{} {:.0} s and {} generations in {trained} worlds, at {:.2} M steps a second on {}.\n",
            if self.was_interrupted { "Interrupted after" } else { "Tuned for" },
            self.seconds,
            self.found.size[0],
            1e-6 * self.found.steps_per_s,
            self.backend,
        );
        let line = |[name, reached, collided, pace, cost]: [&str; 5]| {
            format!("{name:24}{reached:>8}{collided:>10}{pace:>10}{cost:>7}\n")
        };
        text +=
            &line([&format!("In {held_out} other worlds"), "reached", "collided", "pace", "cost"]);
        for ((name, before), (_, after)) in self.found.tallies[0].iter().zip(&self.found.tallies[1])
        {
            for (when, tally) in [("before", before), ("after", after)] {
                let time = tally.mean_time_s().map(|time_s| format!("{time_s:.1} s"));
                text += &line([
                    &format!("  {}, {when}", name.replace('_', " ")),
                    &tally.success().map_or("-".into(), |share| format!("{:.1}%", 100.0 * share)),
                    &tally.collided.to_string(),
                    &time
                        .or(tally.headway().map(|speed| format!("{speed:.2} m/s")))
                        .unwrap_or("-".into()),
                    &format!("{:.3}", tally.cost()),
                ]);
            }
        }
        if let count @ 1.. = self.found.refused {
            text += &format!(
                "These are not the search's last rules: {} collided more often than the first. \
                 So these may collide too, if rarely.\n",
                counted(count, "later result")
            );
        }
        let Some(out) = self.out.map(Path::display) else {
            return text
                + &match self.has_improved() {
                    true => format!("{changed} of {conclusions} conclusions have changed.\n"),
                    false => "It found no better rules. Give it more time or worlds.\n".into(),
                };
        };
        if self.has_improved() {
            return text
                + &format!(
                    "Wrote {out}, in which {changed} of {conclusions} conclusions have changed.\n"
                );
        }
        let fate = if self.out_existed { "is left as it was" } else { "holds the latter" };
        let (fault, advice) = match self.collides_more() {
            true => ("collided more often", "Give it more time, or another --seed"),
            false => ("are no better", "Give it more time or worlds"),
        };
        text + &format!(
            "The new rules {fault} than those that it began with, so {out} {fate}.\n{advice}.\n"
        )
    }
}
