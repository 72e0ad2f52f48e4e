//! A controller on a bench, with scans made by hand and wheels that do as they are told.

use sidestep_controller::protocol::*;
use sidestep_controller::{Bindings, Controller, RuleMemory, Setup, Store};
use sidestep_fuzzy::{Membership, Rule, RuleBase, Term, Variable};

pub const FULL_AHEAD: Twist = Twist::new(1.0, 0.0);

/// Rules that always turn by `deviation` for each sector.
pub fn image(deviation: f64) -> Vec<u32> {
    let variable =
        |name, shape| Variable::new(name, -4.0..=4.0, vec![Term::type_1("any", shape)]).unwrap();
    let always = Membership::trapezoid(-4.0, -4.0, 4.0, 4.0).unwrap();
    let turn = Membership::triangle(deviation - 1.0, deviation, deviation + 1.0).unwrap();
    let inputs = vec![variable("direction", always.clone()), variable("range", always)];
    let rules = RuleBase::new(
        inputs,
        vec![variable("deviation", turn)],
        vec![Rule::new([(0, 0)], [(0, 0)])],
    );
    let bindings = Bindings::by_name(&["direction", "range"], &["deviation"]).unwrap();
    bindings.image(&rules.unwrap().with_samples(801).unwrap().compile().program()).collect()
}

/// A 0.4 m square robot whose lidar sees `fov_rad`.
pub fn robot(fov_rad: f32) -> Robot {
    Robot::new(
        Footprint::Rectangle { front_m: 0.2, rear_m: 0.2, width_m: 0.4 },
        Base::new(0.4, Twist::new(1.0, 2.0), Twist::new(2.0, 8.0)),
        Sensor::Lidar(Lidar::new(361, fov_rad, 0.05, 10.0)),
    )
}

pub fn lidar(robot: &mut Robot) -> &mut Lidar {
    let Sensor::Lidar(lidar) = &mut robot.sensor else { unreachable!() };
    lidar
}

pub fn blank_store() -> Store<[Vec<u32>; 2]> {
    Store([(); 2].map(|()| vec![u32::MAX; Store::SLOT_WORDS]))
}

pub struct Bench {
    pub controller: Controller,
    pub store: Store<[Vec<u32>; 2]>,
    lidar: Lidar,
    pub now_ms: u32,
    pub wheels: Wheels,
    /// What the encoders make of the wheels' speeds, if they report at all.
    pub encoders: fn(Wheels) -> Option<Wheels>,
    last_id: u32,
}

impl Bench {
    /// A [`robot`], armed, that `change` has had its way with.
    pub fn new(fov_rad: f32, change: impl FnOnce(&mut Setup)) -> Self {
        let rules = image(0.0);
        let mut setup = Setup::new(robot(fov_rad), &rules, 77);
        change(&mut setup);
        let mut bench = Self::unarmed(setup);
        assert_eq!(bench.order(Order::Arm), Ok(()));
        bench
    }

    pub fn unarmed(mut setup: Setup) -> Self {
        let mut controller = Controller::new(&setup, RuleMemory::new()).unwrap();
        controller.set_goal(Goal::Wander);
        let mut bench = Self {
            controller,
            store: blank_store(),
            lidar: *lidar(&mut setup.robot),
            now_ms: u32::MAX - 400,
            wheels: Wheels::ZERO,
            encoders: Some,
            last_id: 0,
        };
        bench.send(&ToRobot::Hello { session: 5 });
        bench.tick(|_| Range::Clear);
        bench
    }

    pub fn reading(&self) -> Reading {
        *self.controller.reading()
    }

    pub fn send(&mut self, message: &ToRobot) {
        self.controller.handle_bytes(&encode(message), self.now_ms, |item| self.store.keep(item));
    }

    pub fn order(&mut self, order: Order) -> Result<(), Refusal> {
        self.last_id += 1;
        self.send(&ToRobot::Order {
            session: 5,
            id: self.last_id,
            reading: self.reading().stamp,
            order,
        });
        self.reading().ack.filter(|ack| ack.id == self.last_id).unwrap().result
    }

    /// One tick, in which the beam at each bearing of the sensor's own reads `range(bearing)`.
    pub fn tick(&mut self, range: impl Fn(f32) -> Range) -> Reading {
        self.now_ms = self.now_ms.wrapping_add(50);
        if let Some(speeds) = (self.encoders)(self.wheels) {
            let travelled_m = Wheels::from_fn(|side| 0.05 * speeds.on(side));
            self.controller.handle_wheels(travelled_m, speeds, self.now_ms);
        }
        let (first_rad, step_rad) = self.lidar.fan_rad();
        let ranges: Vec<Range> = (0..self.lidar.beams)
            .map(|beam| range(first_rad + step_rad * f32::from(beam)))
            .collect();
        self.controller
            .handle_scan(Scan { first_rad, step_rad, ranges: &ranges }, [self.now_ms; 2]);
        self.wheels = self.controller.tick(self.now_ms);
        self.reading()
    }

    /// Commands `twist` for some ticks. `range` is given the robot's pose too.
    pub fn drive(
        &mut self,
        twist: Twist,
        ticks: usize,
        range: impl Fn(Pose, f32) -> Range,
    ) -> Reading {
        for _ in 0..ticks {
            self.send(&ToRobot::Command { reading: self.reading().stamp, twist });
            let pose = self.reading().pose.then(self.wheels.to_twist(0.4).arc(0.05));
            self.tick(|bearing| range(pose, bearing));
        }
        self.reading()
    }
}

pub fn open(_: Pose, _: f32) -> Range {
    Range::Clear
}

/// A wall across the way at x = `at_m`.
pub fn wall(at_m: f32) -> impl Fn(Pose, f32) -> Range {
    move |pose, bearing| {
        let distance = (at_m - pose.x) / (pose.yaw + bearing).cos();
        if (0.0..10.0).contains(&distance) { Range::Distance(distance) } else { Range::Clear }
    }
}
