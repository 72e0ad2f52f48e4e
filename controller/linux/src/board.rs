//! A Linux computer's devices as a [`Board`].

use std::sync::mpsc::{Receiver, sync_channel};

use sidestep_controller::{Board, Controller, Keep};
use sidestep_drivers::arduino;
use sidestep_protocol::{Refusal, Wheels};

use crate::clock::Clock;
use crate::drivers::{self, Drivers};
use crate::inbox::{Arrival, Inbox, Peer};
use crate::motors::Motors;
use crate::outbox::{Outbox, outbox};
use crate::store::FileStore;
use crate::stream::SerialConfig;
use crate::transport::{Endpoint, Transport};
use crate::{ControlError, Host, Settings};

/// The capacity of the receive queue, in reads. USB gives each device about one a millisecond.
const MAX_ARRIVALS: usize = 1024;

pub(crate) struct LinuxBoard {
    // Fields are dropped in this order, so the motors stop before any other transport closes.
    _motor_port: Transport,
    lidar_port: Transport,
    host_link: Transport,
    motors: Motors,
    to_lidar: Outbox,
    to_host: Outbox,
    arrivals: Receiver<Arrival>,
    from_host: Vec<Arrival>,
    clock: Clock,
    pub drivers: Drivers,
    pub store: FileStore,
    /// Why uploads were refused in this tick.
    pub refusals: Vec<String>,
}

impl LinuxBoard {
    pub fn open(
        drivers: Drivers,
        store: FileStore,
        settings: &Settings,
    ) -> Result<Self, ControlError> {
        let (clock, (sender, arrivals)) = (Clock::start(), sync_channel(MAX_ARRIVALS));
        let inbox = |from| Inbox { from, clock, arrivals: sender.clone() };

        // The motors come first, since a controller that was killed may have left them running.
        let motors = Motors::new(&drivers.robot, &drivers.hardware.drivetrain);
        let endpoint = Endpoint::Motors(settings.motors.clone(), SerialConfig::new(arduino::BAUD));
        let motor_port = Transport::open(endpoint, motors.producer(clock), inbox(Peer::Motors))?;

        let (to_lidar, requests) = outbox();
        let endpoint = Endpoint::Device(settings.lidar.clone(), drivers.lidar_config());
        let lidar_port = Transport::open(endpoint, requests, inbox(Peer::Lidar))?;

        let (to_host, frames) = outbox();
        let endpoint = match &settings.host {
            Host::Socket(address, check) => Endpoint::Socket(*address, check.clone()),
            Host::Serial(path) => Endpoint::Device(path.clone(), drivers.link_config()),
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
            drivers,
            store,
            from_host: Vec::new(),
            refusals: Vec::new(),
        })
    }

    /// Applies the settings of new drivers. Every transport stays open.
    pub fn configure(&mut self) {
        self.motors.configure(&self.drivers.robot, &self.drivers.hardware.drivetrain);
        self.lidar_port.configure(self.drivers.lidar_config());
        self.host_link.configure(self.drivers.link_config());
    }
}

impl Board for LinuxBoard {
    fn sense(&mut self, controller: &mut Controller) -> u32 {
        for arrival in self.arrivals.try_iter().take(MAX_ARRIVALS) {
            match arrival.from {
                Peer::Lidar => self.drivers.handle_lidar(&arrival.bytes, arrival.at_ms, controller),
                Peer::Motors => {
                    self.drivers.handle_motors(&arrival.bytes, arrival.at_ms, controller)
                }
                Peer::Host => self.from_host.push(arrival),
            }
        }
        // The clock is read only now, so that no received data is stamped later than the tick.
        let now_ms = self.clock.now_ms();
        if let Some(request) = self.drivers.lidar.poll_transmit(now_ms) {
            self.to_lidar.put(request);
        }
        now_ms
    }

    fn receive(&mut self, mut take: impl FnMut(&mut Self, &[u8], u32)) {
        for arrival in std::mem::take(&mut self.from_host) {
            take(self, &arrival.bytes, arrival.at_ms);
        }
    }

    fn keep(&mut self, item: Keep) -> Result<(), Refusal> {
        drivers::keep(item, &mut self.store).map_err(|(refusal, reason)| {
            self.refusals.push(reason);
            refusal
        })
    }

    fn drive(&mut self, wheels: Wheels, now_ms: u32) {
        self.motors.renew(wheels, now_ms);
    }

    fn send(&mut self, frame: &[u8]) {
        self.to_host.put(frame);
    }
}
