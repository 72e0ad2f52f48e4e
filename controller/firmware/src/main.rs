//! The Sidestep controller on an STM32F405. `docs/reference/hardware.md` has the wiring.
//!
//! | Priority | Task | Does |
//! |---|---|---|
//! | 4 | `*_byte`, `sonars` | queue each byte or echo, and drop it if the queue is full |
//! | 3 | `millisecond` | drives the motors, feeds the watchdog, and starts each tick |
//! | 1 | `tick` | runs the controller |
//! | 0 | `idle` | sends to the host, by polling, since QEMU has no transmit interrupt |
#![no_std]
#![no_main]

mod base;
mod clock;
mod control;
mod copying;
mod flash;
mod motors;
mod plant;
mod reset;
mod ring;
mod sensors;
mod start;
mod wiring;

type Controller = sidestep_controller::Controller<&'static mut sidestep_controller::RuleMemory>;

#[rtic::app(device = stm32f4xx_hal::pac)]
mod app {
    use stm32f4xx_hal::hal_02::serial::Read;
    use stm32f4xx_hal::pac::{Interrupt, USART1, USART2, USART3};
    use stm32f4xx_hal::serial::{Rx, Tx};

    use crate::control::Control;
    use crate::motors::MotorTask;
    use crate::ring::{FROM_HOST, FROM_SENSOR, Ring, TO_HOST, send};
    use crate::sensors::SonarPoller;
    use crate::start::{Memory, Parts, start};

    #[shared]
    struct Shared {
        motor_task: MotorTask,
    }

    #[local]
    struct Local {
        control: Control,
        host_rx: Rx<USART1>,
        host_tx: Tx<USART1>,
        plant_rx: Option<Rx<USART2>>,
        lidar_rx: Option<Rx<USART3>>,
        sonars: Option<SonarPoller>,
    }

    #[init(local = [memory: Memory = Memory::new()])]
    fn init(context: init::Context) -> (Shared, Local) {
        let Parts { motor_task, control, host_rx, host_tx, plant_rx, lidar_rx, sonars } =
            start(context.device, context.core, context.local.memory);
        (Shared { motor_task }, Local { control, host_rx, host_tx, plant_rx, lidar_rx, sonars })
    }

    /// A byte with an error is dropped, which the frame's checksum then shows.
    fn queue<const N: usize>(port: Option<&mut impl Read<u8>>, ring: &Ring<N>) {
        if let Some(Ok(byte)) = port.map(Read::read) {
            ring.write(&[byte]);
        }
    }

    #[task(binds = USART1, priority = 4, local = [host_rx])]
    fn host_byte(context: host_byte::Context) {
        queue(Some(context.local.host_rx), &FROM_HOST);
    }

    #[task(binds = USART2, priority = 4, local = [plant_rx])]
    fn plant_byte(context: plant_byte::Context) {
        queue(context.local.plant_rx.as_mut(), &FROM_SENSOR);
    }

    #[task(binds = USART3, priority = 4, local = [lidar_rx])]
    fn lidar_byte(context: lidar_byte::Context) {
        queue(context.local.lidar_rx.as_mut(), &FROM_SENSOR);
    }

    #[task(binds = TIM7, priority = 4, local = [sonars])]
    fn sonars(context: sonars::Context) {
        context.local.sonars.iter_mut().for_each(SonarPoller::poll);
    }

    #[task(binds = SysTick, priority = 3, shared = [motor_task])]
    fn millisecond(mut context: millisecond::Context) {
        if context.shared.motor_task.lock(MotorTask::on_millisecond) {
            rtic::pend(Interrupt::EXTI0);
        }
    }

    #[task(binds = EXTI0, priority = 1, local = [control], shared = [motor_task])]
    fn tick(mut context: tick::Context) {
        context.local.control.run(&mut context.shared.motor_task);
    }

    #[idle(local = [host_tx])]
    fn idle(context: idle::Context) -> ! {
        loop {
            TO_HOST.drain::<16>(|bytes| send(context.local.host_tx, bytes));
            cortex_m::asm::wfi();
        }
    }
}
