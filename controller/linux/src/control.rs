//! Starting, ticking and restarting.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Duration;

use sidestep_drivers::arduino;
use sidestep_protocol::Robot;

use crate::ControlError;
use crate::board::Board;
use crate::clock::{Clock, Rate};
use crate::inbox::{Arrival, Inbox, Peer};
use crate::motors::Motors;
use crate::outbox::{Outbox, outbox};
use crate::store::FileStore;
use crate::stream::{HostCheck, SerialConfig};
use crate::transport::{Endpoint, Transport};

/// The capacity of the receive queue, in reads. USB gives each device about one a millisecond.
const MAX_ARRIVALS: usize = 1024;

/// Where the host is.
#[derive(Clone)]
pub enum Host {
    /// Its daemon listens at this address, or will.
    Socket(SocketAddr, HostCheck),
    /// It is on this serial device, at the robot's `link.baud`.
    Serial(String),
}

/// What a controller runs with.
#[derive(Clone)]
pub struct Settings {
    /// The robot, unless the store holds another.
    pub robot: Option<Robot>,
    /// The image of its onboard rules, unless the store holds another.
    pub rules: Arc<[u32]>,
    /// The file that keeps what the host uploads.
    pub store: PathBuf,
    /// The lidar's serial device.
    pub lidar: String,
    /// The motor board's serial device.
    pub motors: String,
    /// The host.
    pub host: Host,
}

/// A controller that owns its devices. Dropping it, even in a panic, stops the motors.
///
/// The program must implement the subcommand [`WATCHDOG_COMMAND`](crate::WATCHDOG_COMMAND).
pub struct Control {
    // Fields are dropped in this order, so the motors stop before any other transport closes.
    _motor_port: Transport,
    lidar_port: Transport,
    host_link: Transport,
    motors: Motors,
    to_lidar: Outbox,
    to_host: Outbox,
    arrivals: Receiver<Arrival>,
    clock: Clock,
    board: Board,
    store: FileStore,
    settings: Settings,
}

impl Control {
    /// Reads the store, and opens the devices.
    pub fn open(settings: Settings) -> Result<Self, ControlError> {
        let store = FileStore::open(&settings.store)?;
        announce(&store, &settings);
        let board = Board::boot(settings.robot.as_ref(), &settings.rules, &store)?;
        let (clock, (sender, arrivals)) = (Clock::start(), sync_channel(MAX_ARRIVALS));
        let inbox = |from| Inbox { from, clock, arrivals: sender.clone() };

        // The motors come first, since a controller that was killed may have left them running.
        let motors = Motors::new(&board.robot, &board.hardware.drivetrain);
        let endpoint = Endpoint::Motors(settings.motors.clone(), SerialConfig::new(arduino::BAUD));
        let motor_port = Transport::open(endpoint, motors.producer(clock), inbox(Peer::Motors))?;

        let (to_lidar, requests) = outbox();
        let endpoint = Endpoint::Device(settings.lidar.clone(), board.lidar_config());
        let lidar_port = Transport::open(endpoint, requests, inbox(Peer::Lidar))?;

        let (to_host, frames) = outbox();
        let endpoint = match &settings.host {
            Host::Socket(address, check) => Endpoint::Socket(*address, check.clone()),
            Host::Serial(path) => Endpoint::Device(path.clone(), board.link_config()),
        };
        let host_link = Transport::open(endpoint, frames, inbox(Peer::Host))?;

        Ok(Self {
            _motor_port: motor_port,
            lidar_port,
            host_link,
            motors,
            to_lidar,
            to_host,
            arrivals,
            clock,
            board,
            store,
            settings,
        })
    }

    /// The robot that it runs with.
    pub fn robot(&self) -> &Robot {
        &self.board.robot
    }

    /// Ticks until `is_over`, and then stops the motors.
    pub fn run(mut self, mut is_over: impl FnMut() -> bool) -> Result<(), ControlError> {
        let mut rate = Rate::start();
        while !is_over() {
            self.tick();
            rate.wait(Duration::from_millis(self.robot().tick_ms.into()));
            if self.board.controller.must_restart() {
                self.restart()?;
            }
        }
        Ok(())
    }

    fn tick(&mut self) {
        for arrival in self.arrivals.try_iter().take(MAX_ARRIVALS) {
            self.board.handle_arrival(&arrival, &mut self.store);
        }
        // The clock is read only now, so that no received data is stamped later than the tick.
        let (now_ms, Board { controller, lidar, .. }) = (self.clock.now_ms(), &mut self.board);
        let before = controller.reading().state;
        self.motors.renew(controller.tick(now_ms), now_ms);
        while let Some(frame) = controller.poll_transmit() {
            self.to_host.put(&frame);
        }
        if let Some(request) = lidar.poll_transmit(now_ms) {
            self.to_lidar.put(request);
        }
        if controller.reading().state != before {
            log::info!("{}", controller.reading().state);
        }
    }

    /// Reboots with the robot description that has just been stored. Every transport stays open.
    fn restart(&mut self) -> Result<(), ControlError> {
        self.board = Board::boot(self.settings.robot.as_ref(), &self.settings.rules, &self.store)?;
        self.motors.configure(&self.board.robot, &self.board.hardware.drivetrain);
        self.lidar_port.configure(self.board.lidar_config());
        self.host_link.configure(self.board.link_config());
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
