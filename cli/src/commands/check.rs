//! `sidestep check`.

use anyhow::Result;
use sidestep_data::analysis::check;
use sidestep_formats::{RobotOrRules, RulesFile, is_preset, read_robot_or_rules};
use sidestep_sim::check_robot;

use crate::Aim;
use crate::bind::BindFlag;
use crate::flags::Common;
use crate::rule_base::RuleBaseArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rules: RuleBaseArgs,
    #[command(flatten)]
    bind: BindFlag,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let check_rules = |file: RulesFile| {
        let file = args.rules.apply(file)?;
        let steering = match args.bind.apply(file.rules.clone(), &args.rules.rules) {
            Err(_) if !args.bind.is_given() => None,
            steering => Some(steering?),
        };
        Ok::<_, anyhow::Error>(check(
            file,
            steering.as_ref(),
            common.seed,
            common.chosen_backend(),
        )?)
    };
    let path = &args.rules.rules;
    common.report(match read_robot_or_rules(path)? {
        RobotOrRules::Rules(file) => check_rules(file)?,
        // A preset's name stands for both a robot and its tuned rules.
        RobotOrRules::Robot(robot) if is_preset(path) => {
            let (mut rules, robot) = (check_rules(RulesFile::read(path)?)?, check_robot(&robot)?);
            rules.json["robot"] = robot.json;
            rules.text = format!("{}\n\nThe robot:\n{}", rules.text.trim_end(), robot.text);
            rules
        }
        RobotOrRules::Robot(robot) => check_robot(&robot)?,
    })
}
