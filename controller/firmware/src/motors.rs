//! The task that runs each millisecond: it drives the motors as the portable supervisor says, and
//! feeds the hardware watchdog, which resets the board if this task hangs.

use sidestep_controller::Supervisor;
use sidestep_controller::protocol::plant::ToPlant;
use sidestep_controller::protocol::{Robot, encode};
use stm32f4xx_hal::gpio::{AnyPin, Input};
use stm32f4xx_hal::pac::USART2;
use stm32f4xx_hal::prelude::*;
use stm32f4xx_hal::serial::Tx;
use stm32f4xx_hal::watchdog::IndependentWatchdog;

use crate::base::{Base, Travel};
use crate::{clock, reset, ring};

const WATCHDOG_MS: u32 = 50;
/// Erasing a sector stalls the processor for up to 4 s, and the watchdog's clock may be 50% fast.
const ERASING_WATCHDOG_MS: u32 = 8000;

/// Where the wheel speeds go.
pub enum Motors {
    Real(Base),
    Simulated(Tx<USART2>),
    /// The board cannot drive this robot, so its bridges stay braked.
    None,
}

pub struct MotorTask {
    pub supervisor: Supervisor,
    motors: Motors,
    emergency_stop: AnyPin<Input>,
    watchdog: IndependentWatchdog,
    /// Whether there are speeds that the simulator has not been sent.
    pub has_unsent_speeds: bool,
}

impl MotorTask {
    /// Starts the watchdog.
    pub fn new(
        robot: &Robot,
        motors: Motors,
        emergency_stop: AnyPin<Input>,
        mut watchdog: IndependentWatchdog,
    ) -> Self {
        watchdog.start(WATCHDOG_MS.millis());
        Self {
            supervisor: Supervisor::new(robot),
            motors,
            emergency_stop,
            watchdog,
            has_unsent_speeds: false,
        }
    }

    /// Returns whether a tick is due.
    pub fn on_millisecond(&mut self) -> bool {
        let now_ms = clock::count();
        let is_pressed =
            !matches!(self.motors, Motors::Simulated(_)) && self.emergency_stop.is_high();
        let wanted = self.supervisor.poll(now_ms, is_pressed);
        let has_lapsed = wanted.is_tick_due && wanted.speeds.is_none();
        if let Motors::Real(base) = &mut self.motors {
            base.on_millisecond(wanted.speeds, now_ms);
        } else if core::mem::take(&mut self.has_unsent_speeds)
            || has_lapsed && !self.supervisor.is_storing()
        {
            self.tell_plant(&ToPlant::Motors(wanted.speeds));
        }
        if wanted.has_hung {
            reset::now(format_args!("a hung control task"));
        }
        self.watchdog.feed();
        wanted.is_tick_due
    }

    /// What the real encoders have shown since the last call.
    pub fn take_travel(&mut self) -> Travel {
        match &mut self.motors {
            Motors::Real(base) => core::mem::take(&mut base.travel),
            _ => Travel::default(),
        }
    }

    /// Allows the control task the time to write flash, or ends that.
    pub fn set_storing(&mut self, is_storing: bool) {
        self.supervisor.set_storing(is_storing, clock::now_ms());
        self.watchdog.start(if is_storing { ERASING_WATCHDOG_MS } else { WATCHDOG_MS }.millis());
        // The new period takes up to 0.3 ms to reach the watchdog's own clock.
        cortex_m::asm::delay(clock::CYCLES_PER_MS / 2);
        self.watchdog.feed();
    }

    pub fn tell_plant(&mut self, message: &ToPlant) {
        if let Motors::Simulated(port) = &mut self.motors {
            ring::send(port, &encode(message));
        }
    }
}
