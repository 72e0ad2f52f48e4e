//! Rule bases, in our own TOML and in other tools' formats.
//!
//! Each reader fills in a `RulesBuilder`, with the settings that the file's own tool would use.
//! `docs/reference/rules.md` describes our format, and `docs/reference/formats.md` the others.

mod block;
mod builder;
mod convert;
mod fcl;
mod fis;
mod fll;
mod fuzzylite;
mod keywords;
mod layout;
mod names;
mod native;
mod numbers;
mod probes;
mod rule_parser;
mod rule_printer;
mod sampling;
mod shapes;

use std::path::Path;

use sidestep_fuzzy::RuleBase;

pub use self::convert::{Conversion, Shift, check_writable, rules_to_text};
pub use self::keywords::reducer_named;
pub use self::layout::Layout;
pub use self::native::rules_to_toml;
pub use self::probes::probes;
pub use self::rule_printer::rules_in_words;
use crate::error::{Result, listed};
use crate::text::{Text, same_name};
use crate::{FormatError, files};

pub(crate) const LIMIT_MIB: u64 = 16;

/// A value, or an error message to which the caller adds the location.
type Checked<T> = std::result::Result<T, String>;

/// The name and the file of the untuned rules, without and with rows for movers, and then of those tuned for each preset robot.
const BUILT_IN: [(&str, &str); 7] = [
    ("untuned", include_str!("../builtin/rules.toml")),
    ("dodging", include_str!("../builtin/dodging.toml")),
    ("jackal", include_str!("../builtin/tuned/jackal.toml")),
    ("burger", include_str!("../builtin/tuned/burger.toml")),
    ("rover", include_str!("../builtin/tuned/rover.toml")),
    ("sonar-ring", include_str!("../builtin/tuned/sonar-ring.toml")),
    ("three-sonar", include_str!("../builtin/tuned/three-sonar.toml")),
];

pub(crate) fn built_in(name: &str) -> Option<RuleBase> {
    let name = if name == "default" { "untuned" } else { name };
    let (_, file) = BUILT_IN.into_iter().find(|(known, _)| same_name(known, name))?;
    Some(native::parse(&Text::built_in(file)).expect("the built-in rules are valid").rules)
}

/// The 24 untuned rules, which suit any robot.
pub fn default_rules() -> RuleBase {
    built_in("untuned").expect("they are built in")
}

/// The rules tuned for the preset robot of this name, or else the untuned rules with rows for movers.
pub fn rules_for(robot: &str) -> RuleBase {
    built_in(robot).or_else(|| built_in("dodging")).expect("they are built in")
}

/// Reads the built-in rules named `untuned`, `dodging` or after a preset robot, or else a file in any format.
/// Warnings are logged.
pub fn read_rules(name_or_path: &Path) -> Result<RuleBase> {
    RulesFile::read(name_or_path).map(RulesFile::logged)
}

/// A parsed rule file.
#[derive(Clone, Debug, PartialEq)]
pub struct RulesFile {
    /// The rule base.
    pub rules: RuleBase,
    /// Places where it may not behave as its author meant.
    pub warnings: Vec<FormatError>,
}

impl RulesFile {
    /// Like [`read_rules`], but it keeps the warnings.
    pub fn read(name_or_path: &Path) -> Result<Self> {
        match name_or_path.to_str().and_then(built_in) {
            Some(rules) => Ok(Self { rules, warnings: Vec::new() }),
            None if name_or_path.extension().is_none()
                && name_or_path != "-"
                && !name_or_path.exists() =>
            {
                let names = listed(BUILT_IN.map(|(name, _)| name));
                let cause = format!("there is no such file, and the built-in rules are {names}");
                Err(FormatError::new(name_or_path, cause))
            }
            None => Self::of(&Text::read(name_or_path, LIMIT_MIB)?),
        }
    }

    /// Logs the warnings, and returns the rules.
    pub fn logged(self) -> RuleBase {
        self.warnings.iter().for_each(|warning| log::warn!("{warning}"));
        self.rules
    }

    /// Reads `bytes` as if they were the file at `path`.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        Self::of(&Text::from_reader(path, bytes, LIMIT_MIB)?)
    }

    pub(crate) fn of(text: &Text) -> Result<Self> {
        let start = text.text.trim_start();
        if start.starts_with('<') {
            let cause = "it is XML, such as the Fuzzy Markup Language (FML), which Sidestep does not \
                         read: export it as .fis, .fcl or .fll";
            return Err(text.error_on(start, cause));
        }
        let (_, extension) = files::name_parts(&text.path);
        match Format::named(&extension).unwrap_or_else(|| Format::of_content(&text.text)) {
            Format::Toml => native::parse(text),
            Format::Fis | Format::T2fis => fis::parse(text),
            Format::Fll => fll::parse(text),
            Format::Fcl => fcl::parse(text),
        }
    }
}

#[derive(Clone, Copy)]
enum Format {
    Toml,
    Fis,
    T2fis,
    Fll,
    Fcl,
}

impl Format {
    fn named(extension: &str) -> Option<Self> {
        match extension {
            "toml" => Some(Self::Toml),
            "fis" => Some(Self::Fis),
            "t2fis" => Some(Self::T2fis),
            "fll" => Some(Self::Fll),
            "fcl" => Some(Self::Fcl),
            _ => None,
        }
    }

    /// Detects the format from the first line that is unique to one of them.
    fn of_content(text: &str) -> Self {
        let format = |line: &str| {
            let word = line.split_whitespace().next()?.split_inclusive(':').next()?;
            match word.to_lowercase().as_str() {
                "[system]" => Some(Self::Fis),
                "engine:" | "inputvariable:" => Some(Self::Fll),
                "function_block" => Some(Self::Fcl),
                word => word.starts_with("[inputs").then_some(Self::Toml),
            }
        };
        text.lines().find_map(format).unwrap_or(Self::Toml)
    }
}
