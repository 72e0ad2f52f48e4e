//! Which part is on which pin and peripheral. Porting to another STM32F4 starts here.

use heapless::spsc::Producer;
use sidestep_controller::protocol::{self, Drivetrain};
use sidestep_drivers::HBridge;
use stm32f4xx_hal::gpio::PinState::High;
use stm32f4xx_hal::gpio::{self, AnyPin, Input, Output};
use stm32f4xx_hal::pac::{self, USART1, USART2, USART3};
use stm32f4xx_hal::prelude::*;
use stm32f4xx_hal::rcc::Rcc;
use stm32f4xx_hal::serial::{Config, Serial};
use stm32f4xx_hal::timer::Event;

use crate::base::Base;
use crate::reset::UnwrapQuietly;
use crate::sensors::{Echo, SonarPoller, Sonars};

/// Above hearing, and within what an L298N can switch.
const PWM_KHZ: u32 = 20;

/// The pins of each part. Nothing but the brake is set up until it is known to be fitted.
pub struct Pins {
    /// The switch holds this low, so a broken wire stops the robot too.
    pub emergency_stop: AnyPin<Input>,
    /// A jumper holds this low for hardware in the loop.
    pub is_simulated: AnyPin<Input>,
    pub host: HostPins,
    pub plant: PlantPins,
    pub lidar: LidarPins,
    pub base: BasePins,
    pub sonars: SonarPins,
}

pub struct HostPins(gpio::PA9, gpio::PA10);
pub struct PlantPins(gpio::PA2, gpio::PA3);
pub struct LidarPins(gpio::PB10, gpio::PB11);
pub struct SonarPins([(AnyPin<Output>, AnyPin<Input>); 6]);

pub struct BasePins {
    directions: [AnyPin<Output>; 4],
    pwm: (gpio::PC6, gpio::PC7),
    encoders: (gpio::PA6, gpio::PA7, gpio::PB6, gpio::PB7),
}

impl Pins {
    /// Brakes the motors, before anything else.
    pub fn new(a: pac::GPIOA, b: pac::GPIOB, c: pac::GPIOC, rcc: &mut pac::RCC) -> Self {
        let b = b.split(rcc);
        let directions = [
            b.pb12.into_push_pull_output_in_state(High).erase(),
            b.pb13.into_push_pull_output_in_state(High).erase(),
            b.pb14.into_push_pull_output_in_state(High).erase(),
            b.pb15.into_push_pull_output_in_state(High).erase(),
        ];
        let (emergency_stop, is_simulated) =
            (b.pb8.into_pull_up_input().erase(), b.pb9.into_pull_up_input().erase());
        let (a, c) = (a.split(rcc), c.split(rcc));
        Self {
            emergency_stop,
            is_simulated,
            host: HostPins(a.pa9, a.pa10),
            plant: PlantPins(a.pa2, a.pa3),
            lidar: LidarPins(b.pb10, b.pb11),
            base: BasePins {
                directions,
                pwm: (c.pc6, c.pc7),
                encoders: (a.pa6, a.pa7, b.pb6, b.pb7),
            },
            sonars: SonarPins([
                (c.pc0.into_push_pull_output().erase(), c.pc8.into_pull_down_input().erase()),
                (c.pc1.into_push_pull_output().erase(), c.pc9.into_pull_down_input().erase()),
                (c.pc2.into_push_pull_output().erase(), c.pc10.into_pull_down_input().erase()),
                (c.pc3.into_push_pull_output().erase(), c.pc11.into_pull_down_input().erase()),
                (c.pc4.into_push_pull_output().erase(), c.pc12.into_pull_down_input().erase()),
                (c.pc5.into_push_pull_output().erase(), b.pb5.into_pull_down_input().erase()),
            ]),
        }
    }
}

/// A peripheral's input, which must not float when its plug is out.
macro_rules! pulled_up {
    ($pin:expr) => {
        $pin.into_alternate().internal_pull_up(true)
    };
}

fn at(baud: u32) -> Config {
    Config::default().baudrate(baud.bps())
}

impl HostPins {
    pub fn open(self, uart: USART1, baud: u32, rcc: &mut Rcc) -> Serial<USART1> {
        uart.serial((self.0, pulled_up!(self.1)), at(baud), rcc).unwrap_quietly()
    }
}

impl PlantPins {
    pub fn open(self, uart: USART2, baud: u32, rcc: &mut Rcc) -> Serial<USART2> {
        uart.serial((self.0, pulled_up!(self.1)), at(baud), rcc).unwrap_quietly()
    }
}

impl LidarPins {
    pub fn open(self, uart: USART3, baud: u32, rcc: &mut Rcc) -> Serial<USART3> {
        uart.serial((self.0, pulled_up!(self.1)), at(baud), rcc).unwrap_quietly()
    }
}

impl BasePins {
    pub fn start(
        self,
        (pwm, left, right): (pac::TIM8, pac::TIM3, pac::TIM4),
        drivetrain: &Drivetrain,
        rcc: &mut Rcc,
    ) -> Base {
        let (_, (one, two, ..)) = pwm.pwm_hz(PWM_KHZ.kHz(), rcc);
        let [a1, a2, b1, b2] = self.directions;
        let motors =
            [(one.with(self.pwm.0).erase(), a1, a2), (two.with(self.pwm.1).erase(), b1, b2)];
        let motors = motors.map(|(mut pwm, in1, in2)| {
            pwm.enable();
            HBridge::new(pwm, in1, in2)
        });
        let (left_a, left_b, right_a, right_b) = self.encoders;
        let counters = (
            left.qei((pulled_up!(left_a), pulled_up!(left_b)), rcc),
            right.qei((pulled_up!(right_a), pulled_up!(right_b)), rcc),
        );
        Base::new(motors, counters, drivetrain)
    }
}

impl SonarPins {
    pub fn start(
        self,
        (poll_timer, clock): (pac::TIM7, pac::TIM5),
        description: &protocol::Sonars,
        echoes: Producer<'static, Echo>,
        rcc: &mut Rcc,
    ) -> SonarPoller {
        let (mut poll_timer, mut microseconds) =
            (poll_timer.counter_us(rcc), clock.counter_us(rcc));
        microseconds.start(u32::MAX.micros()).unwrap_quietly();
        poll_timer.start(SonarPoller::PERIOD_US.micros()).unwrap_quietly();
        poll_timer.listen(Event::Update);
        SonarPoller {
            sonars: Sonars::new(self.0, description).unwrap_quietly(),
            poll_timer,
            microseconds,
            echoes,
        }
    }
}
