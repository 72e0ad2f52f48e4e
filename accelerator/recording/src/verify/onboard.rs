//! Checks the commands that a robot gave itself.
//!
//! A reading holds all that the onboard pilot saw, and the command that went to the motors. Unless
//! the guard cut it, that is the pilot's wish, as far as the base could follow from the tick before.
//!
//! The wish also depends on the little that the [`Policy`] remembers: on which side it passes
//! obstacles, and whether it is getting out of being stuck. One lost reading hides that from the
//! host. So a command must be, to the bit, the wish of the policy in one of those few states.

use std::sync::Arc;

use sidestep_pilot::Rulebook;
use sidestep_protocol::{Pose, Reading, Robot, Source, State, Twist, rules_digest};
use sidestep_steer::{Bindings, Controls, Fusion, Policy, Query, Situation, body};

use crate::Setup;

/// A policy is held still in steps of this length, until it has backed off and turned away.
const STUCK_STEP_MS: usize = 10;
const LONGEST_STUCK_MS: u32 = 3_600_000;

pub(super) struct Onboard {
    /// The digest of each recorded image, and the image that stands in for it.
    images: Vec<(u32, Arc<[u32]>)>,
    robot: Option<(Robot, [Habit; 2])>,
    last: Option<Reading>,
    scratch: Vec<f32>,
}

/// The policy of a robot that passes obstacles on one side.
struct Habit {
    policy: Policy,
    /// What it asks for while it backs off, and while it turns away.
    escapes: Vec<Twist>,
}

impl Onboard {
    pub fn new(setup: &Setup, rulebook: &Rulebook) -> Self {
        let images = setup.rules.iter().map(|recorded| {
            let own = rulebook.all_rules().find(|(robot, _)| *robot == recorded.robot.as_deref());
            let rules = own.map_or(rulebook.rules(), |(_, rules)| rules);
            (rules_digest(&recorded.image), rules.image().clone())
        });
        Self { images: images.collect(), robot: None, last: None, scratch: Vec::new() }
    }

    /// Takes the description of a robot that has answered the handshake.
    pub fn meet(&mut self, robot: Robot) {
        let habits = [1.0, -1.0].map(|side| Habit::new(&robot, side));
        (self.robot, self.last) = (Some((robot, habits)), None);
    }

    /// Takes each reading, and counts those that the robot steered and those that can be checked.
    /// If the command is none that the rules could have given, returns the nearest that is.
    pub fn check(
        &mut self,
        reading: &Reading,
        (steered, checked): &mut (u64, u64),
    ) -> Option<Twist> {
        let last = self.last.replace(*reading);
        if reading.source != Source::Onboard {
            return None;
        }
        *steered += 1;
        // A wheel under test bypasses the guard, and it is the guard that limits a command's change.
        let last = last.filter(|last| {
            last.stamp.sequence.wrapping_add(1) == reading.stamp.sequence
                && last.state != State::Spinning
                && !reading.guarded
        })?;
        let (robot, habits) = self.robot.as_ref()?;
        let (_, image) = self.images.iter().find(|(digest, _)| *digest == reading.rules)?;
        *checked += 1;

        let wishes =
            habits.iter().flat_map(|habit| habit.wishes(image, reading, &mut self.scratch));
        let commands =
            wishes.map(|wish| body::next_command(&robot.base, last.applied, wish, robot.tick_s()));
        let applied = reading.applied;
        let miss = |command: &Twist| (command.v - applied.v).abs() + (command.w - applied.w).abs();
        commands
            .min_by(|one, other| miss(one).total_cmp(&miss(other)))
            .filter(|&nearest| nearest != applied)
    }
}

impl Habit {
    /// Brings a policy to pass on the left if `side` is 1, and on the right if it is -1.
    fn new(robot: &Robot, side: f32) -> Self {
        let (mut policy, controls) = (Policy::new(robot), Controls::default());
        let still = |time_ms| Situation { pose: Pose::default(), goal: None, time_ms };
        let halt = Fusion { turn: 0.0, speed: 0.0, pull: 0.0, answered: 1 };
        policy.steer(&controls, &Fusion { turn: side, ..halt }, &still(0));
        policy.rest();

        let (mut stuck, mut escapes) = (policy.clone(), Vec::new());
        for time_ms in (0..LONGEST_STUCK_MS).step_by(STUCK_STEP_MS) {
            let wish = stuck.steer(&controls, &halt, &still(time_ms));
            if wish != Twist::ZERO && !escapes.contains(&wish) {
                escapes.push(wish);
            }
            if escapes.len() == 2 {
                break;
            }
        }
        Self { policy, escapes }
    }

    /// All that the policy could ask for at `reading`.
    fn wishes(&self, image: &[u32], reading: &Reading, scratch: &mut Vec<f32>) -> Vec<Twist> {
        let (bindings, program) =
            Bindings::reopen_image(image).expect("a rulebook's images are sound");
        let controls = bindings.controls();
        scratch.resize(program.scratch_len(), 0.0);
        let Reading { pose, goal, stamp, ref sectors, .. } = *reading;
        let seeking = Situation { pose, goal: goal.point(), time_ms: stamp.time_ms };
        let mut wish = |shown: &Situation, followed: &Situation| {
            let query = Query::new(&program, &bindings, sectors, self.policy.outlook(shown));
            let fusion = Fusion::of(&program, controls, &query, scratch);
            self.policy.clone().steer(controls, &fusion, followed)
        };
        let mut wishes = vec![wish(&seeking, &seeking)];
        if controls.backs_off {
            // While it gets away it ignores the goal, and the rules see that again a tick late.
            let fleeing = Situation { goal: None, ..seeking };
            wishes.extend([wish(&fleeing, &fleeing), wish(&fleeing, &seeking)]);
            wishes.extend(&self.escapes);
        }
        wishes
    }
}
