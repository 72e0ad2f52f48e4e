//! Start-up: finds the robot and the rules to run with, and sets up the parts that those need.

use core::fmt::Write as _;
use core::mem::MaybeUninit;

use heapless::spsc::Queue;
use sidestep_controller::protocol::log::Level;
use sidestep_controller::protocol::plant::ToPlant;
use sidestep_controller::protocol::{Goal, Link, Robot, Sensor, encode};
use sidestep_controller::{RuleMemory, Setup, Store};
use stm32f4xx_hal::hal_02::blocking::rng::Read as _;
use stm32f4xx_hal::pac::{self, USART1, USART2, USART3};
use stm32f4xx_hal::prelude::*;
use stm32f4xx_hal::rcc::Config;
use stm32f4xx_hal::serial::{Instance, Rx, Serial, Tx};
use stm32f4xx_hal::watchdog::IndependentWatchdog;

use crate::control::{Control, Hardware, Source};
use crate::flash::{BuiltIn, Slots};
use crate::motors::{MotorTask, Motors};
use crate::plant::{self, Plant};
use crate::reset::{self, UnwrapQuietly};
use crate::ring::send;
use crate::sensors::{self, Echo, Lidar, SonarPoller, Unfit};
use crate::wiring::Pins;
use crate::{Controller, clock};

/// All that is too large for the stack.
pub struct Memory {
    rules: RuleMemory,
    source: Source,
    controller: MaybeUninit<Controller>,
    echoes: Queue<Echo, 24>,
}

impl Memory {
    pub const fn new() -> Self {
        Self {
            rules: RuleMemory::new(),
            source: Source::None,
            controller: MaybeUninit::zeroed(),
            echoes: Queue::new(),
        }
    }
}

/// What the tasks own.
pub struct Parts {
    pub motor_task: MotorTask,
    pub control: Control,
    pub host_rx: Rx<USART1>,
    pub host_tx: Tx<USART1>,
    pub plant_rx: Option<Rx<USART2>>,
    pub lidar_rx: Option<Rx<USART3>>,
    pub sonars: Option<SonarPoller>,
}

fn listening<U: Instance>(port: Serial<U>) -> (Tx<U>, Rx<U>) {
    let (tx, mut rx) = port.split();
    rx.listen();
    (tx, rx)
}

fn answer_start(port: &mut Serial<USART2>, robot: &Robot, fit: Result<(), Unfit>) {
    let why = |unfit: Unfit| {
        let mut text = heapless::String::new();
        write!(text, "{unfit}").unwrap_or(());
        text
    };
    send(port, &encode(&ToPlant::Started(fit.map(|()| robot.clone()).map_err(why))));
}

/// A frame of its own keeps the copies of the controller from adding to the caller's stack.
#[inline(never)]
fn start_controller(
    setup: &Setup,
    rules: &'static mut RuleMemory,
    place: &'static mut MaybeUninit<Controller>,
) -> &'static mut Controller {
    let Ok(controller) = Controller::new(setup, rules) else { panic!() };
    place.write(controller)
}

pub fn start(
    mut chip: pac::Peripherals,
    core: cortex_m::Peripherals,
    memory: &'static mut Memory,
) -> Parts {
    let pins = Pins::new(chip.GPIOA, chip.GPIOB, chip.GPIOC, &mut chip.RCC);
    let cause = reset::take_cause(&chip.RCC);
    // In QEMU the clock registers and the pins all read 0, so a PLL would never seem to lock.
    let is_emulated = chip.RCC.cr().read().hsirdy().bit_is_clear();
    let pll = Config::hsi().sysclk(clock::CORE_MHZ.MHz()).require_pll48clk();
    let rcc = &mut if is_emulated { chip.RCC.constrain() } else { chip.RCC.freeze(pll) };

    let (store, built_in) = (Store(Slots::new(chip.FLASH, is_emulated)), Store(BuiltIn));
    let mut setup = Setup::new(built_in.robot().unwrap(), built_in.rules().unwrap(), 0);
    let mut goal = Goal::None;
    let mut simulator =
        pins.is_simulated.is_low().then(|| pins.plant.open(chip.USART2, plant::BAUD, rcc));
    if let Some(port) = &mut simulator {
        (setup.robot, setup.start, goal, setup.boot) = plant::wait_for_start(port);
    } else {
        let mut bytes = [0; 4];
        chip.RNG.constrain(rcc).read(&mut bytes).unwrap_quietly();
        (setup.boot, setup.is_described) = (u32::from_le_bytes(bytes), false);
    }
    setup.has_room = cause.is_none();
    setup.restore(&store);
    let (robot, fit) = (&setup.robot, sensors::check(&setup.robot, simulator.is_some()));

    // A robot that does not fit gets no parts, but does get its link, so that another can be
    // uploaded.
    let (mut motors, mut plant_rx, mut lidar_port, mut sonars) = (Motors::None, None, None, None);
    if let Some(mut port) = simulator {
        answer_start(&mut port, robot, fit);
        let (tx, rx) = listening(port);
        (motors, plant_rx) = (Motors::Simulated(tx), Some(rx));
        memory.source = const { Source::Plant(Plant::new()) };
    } else if let (Ok(()), Some(drivetrain)) = (fit, &robot.drivetrain) {
        motors = Motors::Real(pins.base.start((chip.TIM8, chip.TIM3, chip.TIM4), drivetrain, rcc));
        memory.source = const { Source::Lidar(Lidar::new()) };
        if let (Sensor::Lidar(description), Source::Lidar(lidar)) =
            (&robot.sensor, &mut memory.source)
        {
            lidar.configure(description).unwrap_quietly();
            lidar_port = Some(listening(pins.lidar.open(chip.USART3, lidar.baud(), rcc)));
        } else if let Sensor::Sonars(description) = &robot.sensor {
            let (echoes, heard) = memory.echoes.split();
            sonars = Some(pins.sonars.start((chip.TIM7, chip.TIM5), description, echoes, rcc));
            memory.source = Source::Sonars(heard);
        }
    }
    let baud = if let Err(Unfit::Baud) = fit { Link::default().baud } else { robot.link.baud };
    let (host_tx, host_rx) = listening(pins.host.open(chip.USART1, baud, rcc));

    let controller = start_controller(&setup, &mut memory.rules, &mut memory.controller);
    controller.set_goal(goal);
    if let Some(cause) = cause {
        controller.log(Level::Error, format_args!("it was reset by {cause}"));
    }
    if let Err(unfit) = fit {
        controller.log(Level::Error, format_args!("{unfit}"));
    }
    let motor_task =
        MotorTask::new(robot, motors, pins.emergency_stop, IndependentWatchdog::new(chip.IWDG));
    clock::start(core.SYST);

    let (source, (to_lidar, lidar_rx)) = (&mut memory.source, lidar_port.unzip());
    let (time_ms, wheels) = Default::default();
    let control =
        Control { controller, hardware: Hardware { store, source, to_lidar, time_ms, wheels } };
    Parts { motor_task, control, host_rx, host_tx, plant_rx, lidar_rx, sonars }
}
