//! What a program that calls a command in its own process lends to that, beside its arguments.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use sidestep_data::Cancellation;
use sidestep_fuzzy::RuleBase;
use sidestep_pilot::Steer;

use crate::flags::Common;

/// Takes the share of the work that is done, and a note for a person.
pub type ShowProgress = Arc<dyn Fn(f64, &str) + Send + Sync>;

/// A planner's label, and what gives each drive the function that steers it.
pub type LentPlanner = (String, Arc<dyn Fn() -> Steer + Send + Sync>);

/// The calling program's side of a command. With one, the command's tables and pictures are attached to its
/// report, and it writes only the files that its arguments name.
pub struct Caller {
    /// The command's words, without `sidestep`.
    pub arguments: Vec<OsString>,
    /// Rule bases in memory, each with its label. An argument names one as `<LABEL>`.
    pub rules: Vec<(String, RuleBase)>,
    /// What steers in place of the host's rules. Only a benchmark takes more than one.
    pub planners: Vec<LentPlanner>,
    /// Whether the web page of a drive or a log is attached too.
    pub keeps_page: bool,
    /// Takes the place of a progress bar.
    pub progress: ShowProgress,
    /// Takes the place of Ctrl-C.
    pub cancellation: Cancellation,
}

impl Common {
    /// The label and the rules that an argument stands for, if it names some of the caller's.
    pub fn lent_rules(&self, argument: &Path) -> Option<&(String, RuleBase)> {
        let label = argument.to_str()?.strip_prefix('<')?.strip_suffix('>')?;
        self.caller.as_ref()?.rules.iter().find(|(known, _)| known == label)
    }

    /// The caller's planners.
    pub fn planners(&self) -> &[LentPlanner] {
        self.caller.as_ref().map_or(&[], |caller| &caller.planners)
    }

    /// Whether the caller's planner steers.
    pub fn has_planner(&self) -> bool {
        !self.planners().is_empty()
    }

    pub fn keeps_page(&self) -> bool {
        self.caller.as_ref().is_some_and(|caller| caller.keeps_page)
    }

    /// The caller's, or one that nothing sets.
    pub fn cancellation(&self) -> Cancellation {
        self.caller.as_ref().map(|caller| caller.cancellation.clone()).unwrap_or_default()
    }
}
