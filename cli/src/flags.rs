//! The flags that several commands share, and what they load.

mod values;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, ValueEnum, value_parser};
use indicatif::ProgressBar;
use sidestep_formats::{
    ROBOT_PRESETS, SteeringRules, default_rules, read_robot, read_rules, rules_for,
};
use sidestep_fuzzy::{Backend, RuleBase};
use sidestep_pilot::Rulebook;
use sidestep_protocol::{Pose, Robot, Waypoint};
use sidestep_sim::bench::Options;
use sidestep_sim::runner::Drive;
use sidestep_sim::{Conditions, Fault};
use sidestep_world::{Course, Scene, default_scene, generate, generate_thicket, read_scenes};

pub use self::values::{
    address, default_daemon, mission, number_in, point, pose, seconds, waypoint,
};
use self::values::{fault, noise, share};
use crate::Caller;
use crate::bind::BindFlag;
use crate::movers::MoverFlags;
pub use crate::pilots::PilotChoice;
use crate::pilots::{PilotFlags, Time};
use crate::view::title;

#[derive(Args)]
pub struct Common {
    /// Where the work runs; auto picks by the size of the work
    #[arg(long, global = true, default_value = "auto", ignore_case = true)]
    backend: BackendChoice,
    /// Print one JSON object instead of text
    #[arg(long, global = true)]
    pub json: bool,
    /// The seed of every random choice
    #[arg(long, global = true, default_value_t = 0, value_name = "N")]
    pub seed: u64,
    /// The threads for batches and benchmarks [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    #[arg(skip)]
    pub caller: Option<Caller>,
}

#[derive(Clone, Copy, ValueEnum)]
enum BackendChoice {
    Auto,
    Cuda,
    Cpu,
    Reference,
}

impl Common {
    pub fn called_by(self, caller: Caller) -> Self {
        Self { caller: Some(caller), ..self }
    }

    /// The back end for work whose largest batch would take `on_cpu` on the processor.
    pub fn backend(&self, on_cpu: Duration) -> Backend {
        self.chosen_backend().unwrap_or_else(|| Backend::for_work(on_cpu))
    }

    /// The back end that was asked for by name.
    pub fn chosen_backend(&self) -> Option<Backend> {
        match self.backend {
            BackendChoice::Auto => None,
            BackendChoice::Cuda => Some(Backend::Cuda),
            BackendChoice::Cpu => Some(Backend::Cpu),
            BackendChoice::Reference => Some(Backend::Reference),
        }
    }

    /// The options of a benchmark, which shows its progress in a bar or to its caller.
    pub fn bench(&self) -> Options {
        let (seed, backend) = (self.seed, self.chosen_backend());
        if let Some(show) = self.caller.as_ref().map(|caller| caller.progress.clone()) {
            let progress = move |done: usize, total: usize| {
                show(done as f64 / total as f64, &format!("{done} of {total} drives"));
            };
            return Options { seed, backend, progress: Box::new(progress) };
        }
        let bar = ProgressBar::no_length();
        let progress = Box::new(move |done: usize, total: usize| {
            if done == 1 {
                bar.reset();
            }
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            if done == total {
                bar.finish_and_clear();
            }
        });
        Options { seed, backend, progress }
    }

    /// The back end for steering. A tick's few rows take less time than one trip to a GPU.
    pub fn steering_backend(&self) -> Backend {
        self.backend(Duration::ZERO)
    }
}

#[derive(Args, Clone)]
pub struct RulesFlag {
    /// A rule base: a file, `untuned`, `dodging`, or a preset robot's name for its tuned rules
    /// [default: the robot's if it is a preset, or else dodging]
    #[arg(long, value_name = "NAME|FILE")]
    rules: Option<PathBuf>,
    #[command(flatten)]
    bind: BindFlag,
    /// The caller's rules that `rules` names, if it names no file.
    #[arg(skip)]
    lent: Option<RuleBase>,
}

impl RulesFlag {
    /// As if `--rules` and `--bind` had these values.
    pub fn new(rules: Option<PathBuf>, bind: Option<PathBuf>) -> Self {
        Self { rules, bind: BindFlag { bind }, lent: None }
    }

    /// The same flags, which may also name rules of the caller.
    pub fn or_lent(&self, common: &Common) -> Self {
        let lent = self.file().and_then(|name| common.lent_rules(name));
        Self { lent: lent.map(|(_, rules)| rules.clone()), ..self.clone() }
    }

    pub fn is_given(&self) -> bool {
        self.rules.is_some() || self.bind.is_given()
    }

    fn file(&self) -> Option<&Path> {
        self.rules.as_deref().filter(|&path| path != "default")
    }

    pub fn load(&self) -> Result<RuleBase> {
        ensure!(!self.bind.is_given(), "--bind is for commands that steer a robot");
        Ok(self.file().map_or_else(|| Ok(default_rules()), read_rules)?)
    }

    /// The rules that steer the robot with this name.
    pub fn load_for_steering(&self, robot: &str) -> Result<SteeringRules> {
        match self.file() {
            Some(path) => {
                self.bind.apply(self.lent.clone().map_or_else(|| read_rules(path), Ok)?, path)
            }
            None => self.bind.apply(rules_for(robot), Path::new(robot)),
        }
    }

    /// What steers whichever robots connect. With no file, each preset has rules of its own.
    pub fn load_for_any_robot(&self, steering: &PilotFlags, common: &Common) -> Result<Rulebook> {
        let mut rulebook = steering.rulebook(&self.load_for_steering("")?, common, Time::Real)?;
        for (name, _) in ROBOT_PRESETS.into_iter().filter(|_| self.file().is_none()) {
            rulebook.add(name, &self.load_for_steering(name)?)?;
        }
        Ok(rulebook)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum ConditionsChoice {
    /// Exact sensors and odometry
    Clean,
    /// Noisy and dropped ranges, drifting odometry, and a slow, lossy link
    Rough,
    /// Slip and lag within the robot's bounds, a gyro's bias, dark things, and ghost returns
    Real,
}

#[derive(Args, Clone)]
pub struct RobotFlags {
    /// jackal, burger, rover, sonar-ring, three-sonar, or a robot file
    #[arg(long, default_value = "jackal", value_name = "NAME|FILE")]
    pub robot: PathBuf,
    /// How well its sensors and link work
    #[arg(long, default_value = "clean", ignore_case = true)]
    conditions: ConditionsChoice,
    /// The standard deviation of range noise, in place of the conditions' own. `bench nav` sweeps
    /// a list, such as 0,0.01,0.03
    #[arg(long, value_name = "METRES", value_delimiter = ',', value_parser = noise)]
    pub noise: Vec<f32>,
    /// Break a part, such as frozen-lidar or stalled-left-wheel, from the start or from a time on
    #[arg(long, value_name = "NAME[@SECONDS]", value_parser = fault)]
    fault: Option<(Fault, u64)>,
    /// The share of its stated braking that it really has
    #[arg(long, value_name = "SHARE", default_value_t = 1.0, value_parser = share)]
    brakes: f32,
}

impl RobotFlags {
    pub fn load(&self) -> Result<(Robot, Conditions)> {
        let conditions = match self.conditions {
            ConditionsChoice::Clean => Conditions::CLEAN,
            ConditionsChoice::Rough => Conditions::ROUGH,
            ConditionsChoice::Real => Conditions::REAL,
        };
        ensure!(self.noise.len() <= 1, "only `bench nav` takes more than one level of --noise");
        let range_noise_m = self.noise.first().copied().unwrap_or(conditions.range_noise_m);
        Ok((
            read_robot(&self.robot)?,
            Conditions { fault: self.fault, brakes: self.brakes, range_noise_m, ..conditions },
        ))
    }

    /// A drive of this robot, and the rules that steer it.
    pub fn drive(&self, rules: &RulesFlag, pilot: PilotChoice) -> Result<(Drive, SteeringRules)> {
        let (robot, conditions) = self.load()?;
        let rules = rules.load_for_steering(&robot.name)?;
        let (pilot, onboard) = (pilot.checked(&rules)?, rules.onboard_image());
        Ok((Drive::new(robot, onboard, pilot, conditions), rules))
    }
}

#[derive(Args)]
pub struct CourseFlags {
    /// A world: .toml, a ROS map's .yaml, BARN's .world or .jsonl, or a recorded crowd's .txt
    /// [default: a built-in room]
    #[arg(long, value_name = "FILE")]
    world: Option<PathBuf>,
    /// Which of the file's worlds [default: the first]
    #[arg(long, value_name = "N", requires = "world")]
    id: Option<String>,
    /// A cluttered room made from --seed, scaled to the robot
    #[arg(long, conflicts_with = "world")]
    generate: bool,
    /// Make that a thicket of thin posts
    #[arg(long, requires = "generate")]
    thickets: bool,
    /// Where the robot starts, in metres and radians
    #[arg(long, value_name = "X,Y,YAW", allow_hyphen_values = true, value_parser = pose)]
    start: Option<Pose>,
    /// Where it should go, in metres, and its heading there in radians. Several goals are a mission
    #[arg(long, value_name = "X,Y[,YAW]", allow_hyphen_values = true, value_parser = waypoint)]
    pub goal: Vec<Waypoint>,
    /// Keep moving, with no goal, until the time is up
    #[arg(long, conflicts_with = "goal")]
    pub wander: bool,
    /// The time allowed [default: the world's own, for each goal]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<f32>,
    #[command(flatten)]
    movers: MoverFlags,
    /// Begin this far into the world's tracks [default: 0, or in a recorded crowd a seeded time]
    #[arg(long, value_name = "SECONDS", requires = "world", value_parser = crowd_time)]
    crowd_time: Option<f32>,
    /// The seed of a generated room, a chosen start and goal, movers and people [default: --seed]
    #[arg(long, value_name = "N")]
    world_seed: Option<u64>,
}

fn crowd_time(text: &str) -> Result<f32, String> {
    number_in(text, 0.0..=1e4, "from 0 to 10000 s")
}

impl CourseFlags {
    /// The time allowed, if that for one goal is `usual_s`.
    pub fn timeout_s(&self, usual_s: f32) -> f32 {
        self.timeout.unwrap_or(usual_s * self.goal.len().max(1) as f32)
    }

    pub fn load(&self, robot: &Robot, seed: u64) -> Result<Course> {
        let seed = self.world_seed.unwrap_or(seed);
        let mut scene = match &self.world {
            Some(path) => self.choose(path, read_scenes(path)?)?,
            None if self.thickets => generate_thicket(seed, robot.footprint.turning_radius()),
            None if self.generate => generate(seed, robot.footprint.turning_radius()),
            None => default_scene(),
        };

        (scene.start, scene.goal) =
            (self.start.or(scene.start), self.goal.last().map(|goal| goal.point).or(scene.goal));
        scene.judging.timeout_s = self.timeout.unwrap_or(scene.judging.timeout_s);
        scene.world.people.from_s = self.crowd_time;
        let name = self
            .world
            .as_ref()
            .map_or(format!("world {}", scene.id), |path| path.display().to_string());
        let mut course =
            scene.into_course(robot.footprint, self.wander, seed).context(name.clone())?;
        let MoverFlags { movers, mover_speed, .. } = self.movers;
        course
            .add_movers(robot.footprint, movers.unwrap_or(0).into(), mover_speed, seed)
            .and_then(|()| course.add_people(robot.footprint, self.movers.people(), seed))
            .context(name)?;
        if !course.world.has_room(course.start.position(), robot.footprint.turning_radius()) {
            log::warn!(
                "the start leaves no room to turn, which the guard trusts where no sensor looks"
            );
        }
        Ok(course)
    }

    /// What a page calls the `course` that these flags loaded.
    pub fn title(&self, course: &Course) -> String {
        match (&self.world, &self.id) {
            (Some(path), Some(id)) => format!("{}, world {id}", title(path)),
            (Some(path), None) => title(path),
            (None, _) if self.generate => format!("Generated world {}", course.id),
            (None, _) => "The built-in room".into(),
        }
    }

    fn choose(&self, path: &Path, scenes: Vec<Scene>) -> Result<Scene> {
        let (count, first, last) =
            (scenes.len(), scenes[0].id.clone(), scenes[scenes.len() - 1].id.clone());
        let id = self.id.as_ref().unwrap_or(&first);
        let known = if count == 1 {
            format!("its only one is {first}")
        } else {
            format!("its {count} run from {first} to {last}")
        };
        scenes
            .into_iter()
            .find(|scene| scene.id == *id)
            .ok_or_else(|| anyhow!("{} has no world {id}; {known}", path.display()))
    }
}
