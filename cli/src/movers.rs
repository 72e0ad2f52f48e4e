//! The flags that add moving obstacles and people to a course.

use clap::value_parser;
use sidestep_world::Company;

#[derive(clap::Args)]
pub struct MoverFlags {
    /// Add this many discs that walk back and forth across the robot's way, heeding nothing
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(..=100))]
    pub movers: Option<u8>,
    /// Their speed
    #[arg(long, value_name = "M/S", default_value_t = 0.5, requires = "movers")]
    #[arg(value_parser = speed)]
    pub mover_speed: f32,
    /// Add this many people, who walk along and across the robot's way and make way for it
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(..=100))]
    people: Option<u8>,
    /// Those people avoid only each other, and not the robot
    #[arg(long, requires = "people")]
    people_heedless: bool,
}

impl MoverFlags {
    pub fn people(&self) -> Company {
        Company { count: self.people.unwrap_or(0), are_heedless: self.people_heedless }
    }
}

fn speed(text: &str) -> Result<f32, String> {
    let speed = text.parse().ok().filter(|speed| (0.01..=10.0).contains(speed));
    speed.ok_or("expected from 0.01 to 10 m/s".into())
}
