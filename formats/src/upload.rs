//! A file that a robot can be told to keep: its own description, or a rule base.

use std::path::Path;

use sidestep_types::Robot;

use crate::error::Result;
use crate::text::Text;
use crate::{RulesFile, read_robot, robot, rules};

/// What a robot can be told to keep.
#[derive(Clone, Debug)]
pub enum RobotOrRules {
    /// Its description.
    Robot(Box<Robot>),
    /// Its rules, and the file's warnings.
    Rules(RulesFile),
}

/// A preset robot, or else the robot or the rule base in this file, whichever it holds.
pub fn read_robot_or_rules(name_or_path: &Path) -> Result<RobotOrRules> {
    if robot::preset(name_or_path).is_some() {
        return Ok(RobotOrRules::Robot(read_robot(name_or_path)?.into()));
    }
    let is_file = name_or_path == "-" || name_or_path.exists();
    if !is_file || name_or_path.to_str().and_then(rules::built_in).is_some() {
        return Ok(RobotOrRules::Rules(RulesFile::read(name_or_path)?));
    }
    // It may be a pipe, so it is read only once.
    let text = Text::read(name_or_path, rules::LIMIT_MIB)?;
    Ok(if robot::is_robot(&text) {
        RobotOrRules::Robot(robot::parse(&text)?.into())
    } else {
        RobotOrRules::Rules(RulesFile::of(&text)?)
    })
}
