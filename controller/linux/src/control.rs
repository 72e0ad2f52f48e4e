//! Starting, ticking and restarting.

use std::time::Duration;

use sidestep_controller::Controller;
use sidestep_protocol::Robot;
use sidestep_protocol::log::Level;

use crate::board::LinuxBoard;
use crate::clock::Rate;
use crate::drivers::Drivers;
use crate::store::FileStore;
use crate::{ControlError, Settings};

/// A controller that owns its devices. Dropping it, even in a panic, stops the motors.
///
/// The program must implement the subcommand [`WATCHDOG_COMMAND`](crate::WATCHDOG_COMMAND).
pub struct Control {
    board: LinuxBoard,
    controller: Controller,
    settings: Settings,
}

impl Control {
    /// Reads the store, and opens the devices.
    pub fn open(settings: Settings) -> Result<Self, ControlError> {
        let store = FileStore::open(&settings.store)?;
        announce(&store, &settings);
        let (drivers, controller) =
            Drivers::boot(settings.robot.as_ref(), &settings.rules, &store)?;
        Ok(Self { board: LinuxBoard::open(drivers, store, &settings)?, controller, settings })
    }

    /// The robot that it runs with.
    pub fn robot(&self) -> &Robot {
        &self.board.drivers.robot
    }

    /// Ticks until `is_over`, and then stops the motors.
    pub fn run(mut self, mut is_over: impl FnMut() -> bool) -> Result<(), ControlError> {
        let mut rate = Rate::start();
        while !is_over() {
            self.tick();
            rate.wait(Duration::from_millis(self.robot().tick_ms.into()));
            if self.controller.must_restart() {
                self.restart()?;
            }
        }
        Ok(())
    }

    fn tick(&mut self) {
        let before = self.controller.reading().state;
        self.controller.run(&mut self.board);
        for reason in self.board.refusals.drain(..) {
            log::error!("{reason}");
            self.controller.log(Level::Error, format_args!("{reason}"));
        }
        if self.controller.reading().state != before {
            log::info!("{}", self.controller.reading().state);
        }
    }

    /// Reboots with the robot description that has just been stored.
    fn restart(&mut self) -> Result<(), ControlError> {
        let (Settings { robot, rules, .. }, drivers) = (&self.settings, &mut self.board.drivers);
        (*drivers, self.controller) = Drivers::boot(robot.as_ref(), rules, &self.board.store)?;
        self.board.configure();
        log::info!("restarted as `{}`", self.robot().name);
        Ok(())
    }
}

/// Logs what the store overrides, since an edit to a robot file would otherwise seem to be ignored.
fn announce(store: &FileStore, settings: &Settings) {
    let path = settings.store.display();
    if let (Some(Robot { name, .. }), Some(_)) = (store.memory().robot(), &settings.robot) {
        log::info!("the uploaded robot `{name}` wins over --robot; to undo that, delete {path}");
    }
    if store.memory().rules().is_some() {
        log::info!("the uploaded rules win over --rules; to undo that, delete {path}");
    }
}
