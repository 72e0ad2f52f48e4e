//! The control task: this board, as the portable control loop sees it.

use heapless::spsc::Consumer;
use rtic::Mutex;
use sidestep_controller::protocol::log::Level;
use sidestep_controller::protocol::plant::ToPlant;
use sidestep_controller::protocol::{Refusal, Wheels};
use sidestep_controller::{Board, Keep, RuleMemory, Store};
use stm32f4xx_hal::pac::USART3;
use stm32f4xx_hal::serial::Tx;

use crate::flash::Slots;
use crate::motors::MotorTask;
use crate::plant::{self, Plant};
use crate::ring::{self, FROM_HOST, TO_HOST};
use crate::sensors::{self, Echo, Lidar, Unfit};
use crate::{Controller, clock, reset};

/// Where ranges come from. The two that hold a scan share their memory.
// With a tag of its own, `None` is zero, and a static of it takes up no flash.
#[repr(u8)]
#[expect(clippy::large_enum_variant, reason = "it lives in a static")]
pub enum Source {
    /// Nowhere, so the robot cannot be armed.
    None,
    Lidar(Lidar),
    Sonars(Consumer<'static, Echo>),
    Plant(Plant),
}

pub struct Control {
    pub controller: &'static mut Controller,
    pub hardware: Hardware,
}

pub struct Hardware {
    pub store: Store<Slots>,
    pub source: &'static mut Source,
    pub to_lidar: Option<Tx<USART3>>,
    /// The time and the wheel speeds of the latest tick.
    pub time_ms: u32,
    pub wheels: Wheels,
}

/// The board during one tick.
struct Tick<'a, L> {
    hardware: &'a mut Hardware,
    motors: &'a mut L,
    saw_press: bool,
    /// Why an uploaded robot was refused.
    unfit: Option<Unfit>,
    sent_bytes: u16,
}

impl Control {
    pub fn run(&mut self, motors: &mut impl Mutex<T = MotorTask>) {
        let Self { controller, hardware } = self;
        let is_simulated = matches!(hardware.source, Source::Plant(_));
        if is_simulated && !plant::is_ready() {
            return motors
                .lock(|it| it.supervisor.check_in(hardware.wheels, false, clock::now_ms()));
        }
        let (began, saw_press) = (clock::cycles(), motors.lock(|it| it.supervisor.was_pressed()));
        let mut tick = Tick { hardware, motors, saw_press, unfit: None, sent_bytes: 0 };
        controller.run(&mut tick);
        if let Some(unfit) = tick.unfit {
            controller.log(Level::Error, format_args!("{unfit}"));
        }
        let restarts = controller.must_restart();
        if is_simulated {
            let cycles = clock::cycles().wrapping_sub(began);
            let (reading, stack_bytes) = (*controller.reading(), reset::stack_bytes());
            // The restart comes before this tick's frames have left.
            let link_bytes = if restarts { 0 } else { tick.sent_bytes };
            let done = ToPlant::Done { reading, cycles, stack_bytes, link_bytes, restarts };
            motors.lock(|it| it.tell_plant(&done));
        }
        if restarts {
            reset::now(format_args!(""));
        }
    }
}

impl<L: Mutex<T = MotorTask>> Board<&'static mut RuleMemory> for Tick<'_, L> {
    fn sense(&mut self, controller: &mut Controller) -> u32 {
        let Hardware { source, to_lidar, time_ms, .. } = self.hardware;
        if let Source::Plant(plant) = source {
            *time_ms = plant.feed(controller);
            return *time_ms;
        }
        let (travel, now_ms) = (self.motors.lock(MotorTask::take_travel), clock::now_ms());
        let since_ms = core::mem::replace(time_ms, now_ms);
        controller.handle_emergency_stop(self.saw_press);
        if travel.over_ms > 0 {
            let speeds =
                Wheels::from_fn(|side| 1e3 * travel.metres.on(side) / travel.over_ms as f32);
            controller.handle_wheels(travel.metres, speeds, travel.until_ms);
        }
        match source {
            Source::Lidar(lidar) => {
                sensors::feed_scans(lidar, [since_ms, now_ms], controller);
                if let (Some(request), Some(port)) = (lidar.poll_transmit(now_ms), to_lidar) {
                    ring::send(port, request);
                }
            }
            Source::Sonars(echoes) => {
                while let Some((sonar, range, taken_ms)) = echoes.dequeue() {
                    controller.handle_echo(sonar, range, taken_ms);
                }
            }
            Source::None | Source::Plant(_) => {}
        }
        now_ms
    }

    fn receive(&mut self, mut take: impl FnMut(&mut Self, &[u8], u32)) {
        let now_ms = self.hardware.time_ms;
        FROM_HOST.drain::<128>(|bytes| take(self, bytes, now_ms));
    }

    fn keep(&mut self, item: Keep) -> Result<(), Refusal> {
        if let Keep::Robot(robot) = item {
            let is_simulated = matches!(self.hardware.source, Source::Plant(_));
            self.unfit = sensors::check(robot, is_simulated).err();
            self.unfit.map_or(Ok(()), |_| Err(Refusal::Unfit))?;
        }
        self.motors.lock(|it| it.set_storing(true));
        let kept = self.hardware.store.keep(item);
        self.motors.lock(|it| it.set_storing(false));
        kept
    }

    fn drive(&mut self, wheels: Wheels, _: u32) {
        self.hardware.wheels = wheels;
        self.motors.lock(|it| {
            it.supervisor.check_in(wheels, self.saw_press, clock::now_ms());
            it.has_unsent_speeds = true;
        });
    }

    fn send(&mut self, frame: &[u8]) {
        if TO_HOST.write(frame) {
            self.sent_bytes += frame.len() as u16;
        }
    }
}
