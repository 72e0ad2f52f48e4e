//! The lidar's and the motor board's drivers, for one boot of the controller.

use sidestep_controller::{Controller, Keep, RuleMemory, Setup};
use sidestep_drivers::ArduinoBridge;
use sidestep_protocol::{LidarModel, Refusal, Robot};

use crate::ControlError;
use crate::hardware::{Hardware, LidarDriver, Unfit, check_robot};
use crate::store::FileStore;
use crate::stream::SerialConfig;

pub(crate) struct Drivers {
    pub robot: Robot,
    pub hardware: Hardware,
    pub lidar: Box<LidarDriver>,
    encoders: ArduinoBridge,
}

impl Drivers {
    /// Starts them and a controller with `robot` and `rules`, unless `store` holds others.
    pub fn boot(
        robot: Option<&Robot>,
        rules: &[u32],
        store: &FileStore,
    ) -> Result<(Self, Controller), ControlError> {
        let robot = robot.cloned().or_else(|| store.memory().robot());
        let mut setup = Setup::new(robot.ok_or(ControlError::NoRobot)?, rules, rand::random());
        setup.restore(store.memory());
        let controller = Controller::new(&setup, RuleMemory::new())?;
        let (hardware, mut lidar) = (Hardware::of(&setup.robot)?, Box::<LidarDriver>::default());
        lidar.configure(&hardware.lidar).map_err(Unfit::from)?;
        let encoders = ArduinoBridge::new(&hardware.drivetrain);
        Ok((Self { robot: setup.robot, hardware, lidar, encoders }, controller))
    }

    /// An RPLIDAR's USB adapter runs its motor only while DTR is clear.
    pub fn lidar_config(&self) -> SerialConfig {
        let dtr = self.hardware.lidar.model != Some(LidarModel::RplidarA1);
        SerialConfig { baud: self.lidar.baud(), dtr }
    }

    pub fn link_config(&self) -> SerialConfig {
        SerialConfig::new(self.robot.link.baud)
    }

    pub fn handle_lidar(&mut self, bytes: &[u8], at_ms: u32, controller: &mut Controller) {
        for &byte in bytes {
            if let Some(turn) = self.lidar.handle_byte(byte, at_ms) {
                controller.handle_scan(turn.scan, [turn.first_ms, turn.last_ms]);
            }
        }
    }

    pub fn handle_motors(&mut self, bytes: &[u8], at_ms: u32, controller: &mut Controller) {
        for &byte in bytes {
            if let Some((rolled_m, speeds)) = self.encoders.handle_byte(byte, at_ms) {
                controller.handle_wheels(rolled_m, speeds, at_ms);
            }
        }
    }
}

/// Stores an upload, or refuses it with a reason.
pub(crate) fn keep(item: Keep, store: &mut FileStore) -> Result<(), (Refusal, String)> {
    if let Keep::Robot(robot) = item {
        check_robot(robot)
            .map_err(|unfit| (Refusal::Unfit, format!("that robot is unfit: {unfit}")))?;
    }
    store.keep(item).map_err(|error| (Refusal::Storage, format!("the store failed: {error}")))
}

#[cfg(test)]
mod tests {
    use sidestep_formats::{SteeringRules, default_rules, read_robot};
    use sidestep_protocol::Sensor;

    use super::*;

    #[test]
    fn a_kept_robot_wins_and_only_an_rplidar_has_dtr_cleared() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = FileStore::open(&folder.path().join("store")).unwrap();
        let rover = read_robot("rover".as_ref()).unwrap();
        let rules = SteeringRules::new(default_rules()).unwrap();
        let config =
            |store: &_| Drivers::boot(Some(&rover), rules.image(), store).unwrap().0.lidar_config();
        assert_eq!(config(&store), SerialConfig { baud: 230_400, dtr: true });

        let mut other = rover.clone();
        let Sensor::Lidar(lidar) = &mut other.sensor else { panic!("the rover has a lidar") };
        lidar.model = Some(LidarModel::RplidarA1);
        keep(Keep::Robot(&other), &mut store).unwrap();
        assert_eq!(config(&store), SerialConfig { baud: 115_200, dtr: false });
    }

    #[test]
    fn a_store_that_fails_is_a_refusal() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = FileStore::open(&folder.path().join("file/store")).unwrap();
        std::fs::write(folder.path().join("file"), "").unwrap();
        let rover = read_robot("rover".as_ref()).unwrap();
        assert_eq!(keep(Keep::Robot(&rover), &mut store).unwrap_err().0, Refusal::Storage);
    }
}
