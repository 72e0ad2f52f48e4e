//! Checks the commands that a robot gave itself.
//!
//! A reading holds all that the onboard pilot saw, and the command that went to the motors. Unless
//! the guard cut it, that is the pilot's wish, as far as the base could follow from the tick
//! before.
//!
//! The wish also depends on the little that the [`Policy`] remembers: on which side it passes
//! obstacles, and whether it is looking around, turning round or getting out of being stuck. Any tick that
//! it does not steer clears all of that but the side, so from there on it is *followed*, reading by reading.
//! A lost reading hides it again. Until the next such tick, a command may be that of any of its few
//! states. Its detour is taken from the reading.

use std::sync::Arc;

use sidestep_fuzzy::Program;
use sidestep_pilot::Rulebook;
use sidestep_protocol::{
    Deframer, Detour, Goal, Point, Pose, Reading, Robot, Senses, Source, State, ToHost, Twist,
    rules_digest,
};
use sidestep_steer::{
    Bindings, Controls, Fusion, LookAround, Policy, Query, Situation, body, stalled_by,
};

use crate::recording::Setup;

/// A policy is held still in steps of this length, until it has backed off and turned away.
const STUCK_STEP_MS: usize = 10;
const MAX_STUCK_MS: u32 = 3_600_000;

/// The ticks that a robot steered by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OnboardTicks {
    /// How many there were.
    pub steered: u64,
    /// How many of those could be checked.
    pub checked: u64,
    /// For how many of those the policy's memory had been followed.
    pub followed: u64,
}

pub(super) struct Onboard {
    pub ticks: OnboardTicks,
    /// A pilot passes over all but the newest of the readings that come together, and this does
    /// not.
    deframer: Deframer,
    /// The digest of each recorded image, and the image that stands in for it.
    images: Vec<(u32, Arc<[u32]>)>,
    robot: Option<(Robot, [Habit; 2])>,
    last: Option<Reading>,
    /// What the robot's policy may be after that reading, or nothing if that has been lost.
    followed: Vec<Policy>,
    scratch: Vec<f32>,
}

/// The policy of a robot that passes obstacles on one side.
struct Habit {
    policy: Policy,
    /// What it asks for while it backs off, and while it turns away.
    recoveries: Vec<Twist>,
    /// What it asks for while it looks to that side, if any ground in its way can be out of view.
    look: Option<Twist>,
}

impl Onboard {
    pub fn new(setup: &Setup, rulebook: &Rulebook) -> Self {
        let images = setup.rules.iter().map(|recorded| {
            let own = rulebook.all_rules().find(|(robot, _)| *robot == recorded.robot.as_deref());
            let rules = own.map_or(rulebook.rules(), |(_, rules)| rules);
            (rules_digest(&recorded.image), rules.image().clone())
        });
        Self {
            ticks: OnboardTicks::default(),
            deframer: Deframer::new(),
            images: images.collect(),
            robot: None,
            last: None,
            followed: Vec::new(),
            scratch: Vec::new(),
        }
    }

    /// Takes the description of a robot that has answered the handshake.
    pub fn meet(&mut self, robot: Robot) {
        let habits = [1.0, -1.0].map(|side| Habit::new(&robot, side));
        (self.robot, self.last) = (Some((robot, habits)), None);
    }

    /// Takes bytes from the robot, as far as the next reading whose command is none that the rules
    /// could have given. Returns that, and the nearest command that is.
    pub fn next_mismatch(&mut self, bytes: &mut &[u8]) -> Option<(Reading, Twist)> {
        loop {
            let frame = self.deframer.next_frame(bytes)?;
            if let Ok(ToHost::Reading(reading)) = frame.and_then(|frame| frame.decode())
                && let Some(nearest) = self.check(&reading)
            {
                return Some((reading, nearest));
            }
        }
    }

    fn check(&mut self, reading: &Reading) -> Option<Twist> {
        let last = self.last.filter(|last| last.stamp.boot == reading.stamp.boot);
        if last.is_some_and(|last| !reading.stamp.is_after(last.stamp)) {
            return None;
        }
        self.last = Some(*reading);
        let last =
            last.filter(|last| last.stamp.sequence.wrapping_add(1) == reading.stamp.sequence);
        let mut policies = std::mem::take(&mut self.followed);
        policies.retain(|_| last.is_some());
        self.ticks.steered += u64::from(reading.source == Source::Onboard);
        let (robot, habits) = self.robot.as_ref()?;
        if reading.source != Source::Onboard || matches!(reading.goal, Goal::Face { .. }) {
            if policies.is_empty() {
                policies.extend(habits.iter().map(|habit| habit.policy.clone()));
            }
            policies.iter_mut().for_each(Policy::rest);
            self.followed = policies;
            return None;
        }

        let (_, image) = self.images.iter().find(|(digest, _)| *digest == reading.rules)?;
        let mut rules = Rules::new(image, reading, &mut self.scratch);
        let stall = last.and_then(|last| stalled_by(robot.base.top.v, last.applied, last.cut));
        let seeking = Situation { stalled_by: stall, ..situation(reading) };
        let mut wishes: Vec<Twist> =
            policies.iter_mut().map(|policy| rules.wish(policy, &seeking, &seeking)).collect();
        self.followed = policies;
        // A wheel under test bypasses the guard, and it is the guard that limits a command's
        // change.
        let last = last.filter(|last| last.state != State::Spinning && !reading.guarded)?;
        self.ticks.checked += 1;
        if wishes.is_empty() {
            wishes.extend(
                habits.iter().flat_map(|habit| habit.wishes(&mut rules, &situation(reading))),
            );
        } else {
            self.ticks.followed += 1;
        }

        let command = |&wish| body::next_command(&robot.base, last.applied, wish, robot.tick_s());
        let applied = reading.applied;
        let mut fits = wishes.iter().map(|wish| command(wish) == applied);
        self.followed.retain(|_| fits.next() == Some(true));
        let miss = |command: &Twist| (command.v - applied.v).abs() + (command.w - applied.w).abs();
        let nearest =
            wishes.iter().map(command).min_by(|one, other| miss(one).total_cmp(&miss(other)));
        nearest.filter(|&nearest| nearest != applied)
    }
}

fn situation(&Reading { pose, goal, stamp, .. }: &Reading) -> Situation {
    Situation {
        pose,
        goal: goal.point(),
        within_m: goal.within_m(),
        time_ms: stamp.time_ms,
        stalled_by: None,
    }
}

/// The robot's rules, at one reading.
struct Rules<'a> {
    bindings: Bindings,
    program: Program<'a>,
    senses: Senses<'a>,
    detour: Option<Detour>,
    scratch: &'a mut [f32],
}

impl<'a> Rules<'a> {
    fn new(image: &'a [u32], reading: &'a Reading, scratch: &'a mut Vec<f32>) -> Self {
        let (bindings, program) =
            Bindings::reopen_image(image).expect("a rulebook's images are sound");
        scratch.resize(program.scratch_len(), 0.0);
        Self { bindings, program, senses: reading.senses(), detour: reading.detour, scratch }
    }

    /// What `policy` asks for in the situation that it `is_in`, if the rules are `shown` another.
    fn wish(&mut self, policy: &mut Policy, shown: &Situation, is_in: &Situation) -> Twist {
        let controls = self.bindings.controls();
        policy.heed(self.detour);
        let query = Query::new(&self.program, &self.bindings, self.senses, policy.outlook(shown));
        policy.steer(controls, &Fusion::of(&self.program, controls, &query, self.scratch), is_in)
    }
}

impl Habit {
    /// Brings a policy to pass on the left if `side` is 1, and on the right if it is -1.
    fn new(robot: &Robot, side: f32) -> Self {
        let (mut policy, controls) = (Policy::new(robot), Controls::default());
        let still = |time_ms| Situation {
            pose: Pose::default(),
            goal: None,
            within_m: 0.0,
            time_ms,
            stalled_by: None,
        };
        let halt = Fusion { turn: 0.0, speed: 0.0, pull: 0.0, answered: 1 };
        policy.steer(&controls, &Fusion { turn: side, ..halt }, &still(0));
        policy.rest();

        let (mut stuck, mut recoveries) = (policy.clone(), Vec::new());
        for time_ms in (0..MAX_STUCK_MS).step_by(STUCK_STEP_MS) {
            let wish = stuck.steer(&controls, &halt, &still(time_ms));
            if wish != Twist::ZERO && !recoveries.contains(&wish) {
                recoveries.push(wish);
            }
            if recoveries.len() == 2 {
                break;
            }
        }
        let (body, mut look_around) = (Pose::default().frame(), LookAround::new(robot));
        for across_m in [-1.0, 1e-3, 1.0].map(|share| share * robot.footprint.half_width_m()) {
            look_around.begin(body, Point::new(1e-3, across_m), 0);
        }
        let look = look_around.steer(body, 0);
        Self { policy, recoveries, look }
    }

    /// All that the policy could ask for.
    fn wishes(&self, rules: &mut Rules, seeking: &Situation) -> Vec<Twist> {
        let (backs_off, mut heeding) = (rules.bindings.controls().backs_off, self.policy.clone());
        heeding.heed(rules.detour);
        let mut wish = |shown, is_in| rules.wish(&mut self.policy.clone(), shown, is_in);
        let fleeing = Situation { goal: None, ..*seeking };
        let mut wishes = vec![wish(seeking, seeking)];
        wishes.extend(self.look.into_iter().flat_map(|it| [it, Twist::new(0.0, -it.w)]));
        if backs_off {
            // While it gets away it ignores the goal, and the rules see that again a tick late.
            wishes.extend([wish(&fleeing, &fleeing), wish(&fleeing, seeking)]);
            wishes.extend(&self.recoveries);
            wishes.extend(heeding.turns_round(seeking));
        }
        wishes
    }
}
