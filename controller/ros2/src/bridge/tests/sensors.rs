//! The flaws of real lidars and bases, and robots with several sensors, among boxes on open ground.

use std::f32::consts::{PI, TAU};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use sidestep_protocol::{
    Base, CutCause, Footprint, Lidar, Range, Robot, SensorKind, Sonars, Switches,
};
use sidestep_ros_messages::write::{Level, Names};

use super::*;

const FORWARD: Kind = Kind::Command { is_stamped: false };
const GOAL: Point = Point::new(5.0, 0.0);

/// An upright box, of which this share of a lidar's beams come back.
#[derive(Clone, Copy)]
struct Block {
    centre: Point,
    half_m: f32,
    returned: f64,
}

impl Block {
    const fn ahead(returned: f64) -> Self {
        Self { centre: Point::new(3.0, 0.03), half_m: 0.2, returned }
    }

    fn range_m(self, from: Pose) -> f32 {
        let (offset, along) = (self.centre - from.position(), Point::toward(from.yaw));
        let slab = |offset: f32, along: f32| {
            let [one, other] = [-1.0, 1.0].map(|side| (offset + side * self.half_m) / along);
            (one.min(other), one.max(other))
        };
        let (x, y) = (slab(offset.x, along.x), slab(offset.y, along.y));
        let (enters, leaves) = (x.0.max(y.0), x.1.min(y.1));
        if (0.0..=leaves).contains(&enters) { enters } else { f32::INFINITY }
    }

    /// The gap to a footprint at `pose`, by points 5 mm apart or less along its sides.
    fn gap_m(self, footprint: Footprint, pose: Pose) -> f32 {
        let along = (-40..=40_i8).map(|step| self.half_m * f32::from(step) / 40.0);
        let sides = along.flat_map(|at| [-self.half_m, self.half_m].map(|side| (at, side)));
        let points = sides.flat_map(|(at, side)| [Point::new(at, side), Point::new(side, at)]);
        let gaps = points.map(|point| footprint.gap(pose.frame().to_inner(self.centre + point)));
        gaps.fold(f32::INFINITY, f32::min)
    }
}

/// What stands round a robot, and how its sensors write that.
pub(super) struct Scene {
    robot: Robot,
    blocks: Vec<Block>,
    /// What the lidar writes for no return, and for what is too close.
    no_return: f32,
    too_close: f32,
    /// The bearings of the robot's own posts.
    posts_rad: Vec<f32>,
    /// There is no floor beyond this x.
    edge_m: f32,
    random: StdRng,
    min_gap_m: f32,
}

impl Scene {
    fn new(robot: Robot, blocks: &[Block]) -> Self {
        Self {
            robot,
            blocks: blocks.into(),
            no_return: f32::INFINITY,
            too_close: f32::NEG_INFINITY,
            posts_rad: Vec::new(),
            edge_m: f32::INFINITY,
            random: StdRng::seed_from_u64(1),
            min_gap_m: f32::INFINITY,
        }
    }

    fn nearest(&self, from: Pose) -> (f32, f64) {
        let all = self.blocks.iter().map(|block| (block.range_m(from), block.returned));
        all.fold((f32::INFINITY, 0.0), |one, other| if other.0 < one.0 { other } else { one })
    }

    fn beam(&mut self, lidar: &Lidar, body: Pose, bearing_rad: f32) -> f32 {
        let noise_m = self.random.random_range(-0.009..0.009);
        if self.posts_rad.iter().any(|post_rad| (post_rad - bearing_rad).abs() < 0.04) {
            return self.robot.footprint.turning_radius() - 0.005 + noise_m;
        }
        match self.nearest(body.then(lidar.mount).then(Pose::new(0.0, 0.0, bearing_rad))) {
            (metres, returned)
                if metres > lidar.max_range_m || !self.random.random_bool(returned) =>
            {
                self.no_return
            }
            (metres, _) if metres < lidar.min_range_m => self.too_close,
            (metres, _) => metres + noise_m,
        }
    }

    /// Gives `bridge` each message that is due at `time_ms`.
    pub(super) fn sense(&mut self, body: Pose, time_ms: u64, bridge: &mut Bridge) {
        let (robot, mut room) = (self.robot.clone(), Vec::new());
        let gaps_m = self.blocks.iter().map(|block| block.gap_m(robot.footprint, body));
        let gap_m = gaps_m.fold(f32::INFINITY, f32::min);
        self.min_gap_m = self.min_gap_m.min(gap_m);
        let is_due = |period_ms: u16| time_ms % u64::from(period_ms) < 5 * STEP_MS;
        let lidars = Names::of_lidars(&robot);
        for (topic, ((_, lidar), names)) in robot.lidars().zip(&lidars).enumerate() {
            let (first_rad, step_rad) = lidar.fan_rad();
            let bearings = (0..lidar.beams).map(|beam| first_rad + step_rad * f32::from(beam));
            if is_due(lidar.period_ms) {
                let metres = &Vec::from_iter(bearings.map(|it| self.beam(lidar, body, it)));
                let reach = RangeLimits { min_m: lidar.min_range_m, max_m: lidar.max_range_m };
                let scan = LaserScan { first_rad, step_rad, reach, metres };
                let message =
                    Message::Scan { header: names.header(ms(time_ms)), step_s: 0.0, scan };
                bridge.handle_message(TopicRole::Ranges(topic), message);
            }
        }
        for (at, (ranger, names)) in robot.rangers().zip(Names::of_rangers(&robot)).enumerate() {
            let from = body.then(ranger.mount());
            let switch = |is_tripped| if is_tripped { Range::TooClose } else { Range::Clear };
            let range = match ranger.sensor {
                Sensor::Sonars(cones) | Sensor::Tof(cones) => {
                    let rays = (-8..=8_i8).map(|ray| cones.cone_rad * f32::from(ray) / 16.0);
                    let ranges =
                        rays.map(|yaw| self.nearest(from.then(Pose::new(0.0, 0.0, yaw))).0);
                    Range::Distance(ranges.fold(f32::INFINITY, f32::min))
                }
                Sensor::Bumpers(_) => switch(gap_m <= 0.0),
                _ => switch(from.x > self.edge_m),
            };
            let bytes = write::echo(names.header(ms(time_ms)), ranger.sensor, range).into_bytes();
            if is_due(ranger.sensor.period_ms()) {
                let message = decode(Kind::Echo, Encoding::Cdr, &bytes, &mut room).unwrap();
                bridge.handle_message(TopicRole::Ranges(lidars.len() + at), message);
            }
        }
    }

    /// A robot in this scene, whose file is `duty.robot`. It is not armed yet.
    fn bench(self, duty: Duty) -> Bench {
        let topics = crate::Topics::usual("", &self.robot).unwrap();
        let mut bench =
            Bench { bridge: Bridge::new(duty.clone(), topics.ranges, 7), ..Bench::new(duty) };
        bench.send(Kind::Transforms, write::mounts(ms(0), &self.robot));
        Bench { lidars: Vec::new(), scene: Some(self), ..bench }
    }

    fn armed(self, input: Option<Topic>, no_return_m: Option<f32>) -> Bench {
        let robot = self.robot.clone();
        let mut bench = self.bench(Duty { robot, input, no_return_m, ..duty() });
        bench.run(1000);
        bench.armed()
    }

    fn guarded(self, no_return_m: Option<f32>) -> Bench {
        self.armed(Topic::new("", "in").ok(), no_return_m)
    }
}

impl Bench {
    fn min_gap_m(&self) -> f32 {
        self.scene.as_ref().unwrap().min_gap_m
    }

    fn cause(&self) -> Option<CutCause> {
        self.reading().cut.map(|cut| cut.cause)
    }

    /// Whether the onboard pilot gets to [`GOAL`] within a minute.
    fn reaches_the_goal(&mut self) -> bool {
        self.order(Order::Goal(Goal::Reach { point: GOAL, within_m: 0.2 }));
        (0..60).any(|_| {
            self.run(1000);
            self.reading().state == State::Arrived
        })
    }
}

/// A home-made robot with an LD19.
fn diy() -> Robot {
    let mut base = Base::new(0.235, Twist::new(0.46, 1.9), Twist::new(1.5, 8.0));
    base.delay_ticks = 2;
    let lidar = Sensor::Lidar(Lidar::new(450, TAU, 0.05, 12.0));
    Robot::new(Footprint::Disc { radius_m: 0.17 }, base, lidar)
}

fn with(mut robot: Robot, sensor: Sensor) -> Robot {
    robot.other_sensors.push(sensor).unwrap();
    robot
}

fn sonars() -> Sensor {
    let mut sonars = Sonars::new(0.52, 0.02, 4.0);
    let mount = |yaw: f32| Pose::new(0.0, 0.0, yaw).then(Pose::new(0.16, 0.0, 0.0));
    sonars.mounts.extend([-1.0, -0.5, 0.0, 0.5, 1.0].map(mount));
    Sensor::Sonars(sonars)
}

fn switch(span_rad: f32) -> Switches {
    let mut switches = Switches::new(span_rad);
    switches.mounts.push(Pose::new(0.16, 0.0, 0.0)).unwrap();
    switches
}

fn obstacle(sensor: u8, kind: SensorKind) -> Option<CutCause> {
    Some(CutCause::Obstacle { sensor, kind })
}

#[test]
fn a_joystick_cannot_creep_into_a_box_that_returns_a_tenth_of_the_beams() {
    for seed in 0..10 {
        let random = StdRng::seed_from_u64(seed);
        let mut bench = Scene { random, ..Scene::new(diy(), &[Block::ahead(0.1)]) }.guarded(None);
        bench.push(400);
        assert!((0.005..0.2).contains(&bench.min_gap_m()), "{seed}: {}", bench.min_gap_m());
        assert_eq!(bench.cause(), obstacle(0, SensorKind::Lidar));
    }
}

#[test]
fn an_empty_hall_is_crossed_however_the_driver_writes_no_return() {
    for (no_return, declared) in
        [(f32::INFINITY, None), (12.0, None), (0.0, Some(0.0)), (f32::NAN, Some(f32::NAN))]
    {
        // The last post leaves the lidar's reach on the way.
        let post = Block { centre: Point::new(-9.0, 0.0), half_m: 0.1, returned: 1.0 };
        let mut bench = Scene { no_return, ..Scene::new(diy(), &[post]) }.armed(None, declared);
        assert!(bench.reaches_the_goal(), "{no_return}: {:?}", bench.reading());
    }
}

#[test]
fn a_value_that_may_mean_no_return_is_named_when_it_keeps_the_robot_from_starting() {
    for (no_return, name) in [(0.0, "--no-return 0"), (f32::NAN, "--no-return NaN")] {
        let scene = Scene { no_return, ..Scene::new(diy(), &[]) };
        let mut bench = scene.bench(Duty { robot: diy(), ..duty() });
        bench.run(2000);
        assert!(!bench.bridge.is_ready() && bench.bridge.explain_wait().unwrap().ends_with(name));
    }
}

/// A bright wall on every side, and a box that returns nothing.
fn room_with_a_black_box() -> Vec<Block> {
    let wall = |(x, y)| Block { centre: Point::new(x, y), half_m: 4.0, returned: 1.0 };
    let walls = [(-5.0, 0.0), (11.0, 0.0), (3.0, 7.0), (3.0, -7.0)].map(wall);
    [&walls[..], &[Block::ahead(0.0)]].concat()
}

#[test]
fn with_sonars_it_gets_round_a_box_that_returns_no_beam() {
    for (no_return, declared) in [(f32::INFINITY, None), (0.0, Some(0.0)), (f32::NAN, None)] {
        let scene = Scene::new(with(diy(), sonars()), &room_with_a_black_box());
        let mut bench = Scene { no_return, ..scene }.armed(None, declared);
        assert!(bench.reaches_the_goal(), "{no_return}: {:?}", bench.reading());
        assert!(bench.min_gap_m() > 0.0, "{no_return}");
    }
}

#[test]
fn a_box_that_is_written_as_nan_is_not_hit_and_does_not_hold_the_robot_for_good() {
    let scene = || Scene { no_return: f32::NAN, ..Scene::new(diy(), &room_with_a_black_box()) };
    let mut bench = scene().guarded(None);
    bench.push(100);
    assert!(bench.min_gap_m() > 0.0 && bench.cause() == Some(CutCause::Unseen));

    let mut bench = scene().armed(None, None);
    assert!(bench.reaches_the_goal(), "{:?}", bench.reading());
    assert!(bench.min_gap_m() > 0.0);
}

#[test]
fn its_own_posts_just_inside_the_outline_cut_nothing() {
    let posts_rad = vec![-2.3, -0.8, 0.8, 2.3];
    let mut bench = Scene { posts_rad, ..Scene::new(diy(), &[Block::ahead(1.0)]) }.guarded(None);
    bench.push(20);
    assert_eq!((bench.twist.v, bench.cause()), (0.46, None));
    bench.push(60);
    assert!((0.005..0.1).contains(&bench.min_gap_m()), "{}", bench.min_gap_m());
}

#[test]
fn it_starts_with_thin_ignored_angles_but_not_with_one_that_hides_its_way() {
    for (span_rad, cause) in [
        ([0.3, 0.45], None),
        ([-0.9, -0.7], None),
        ([-0.05, 0.05], Some(CutCause::Unseen)),
        ([0.3, 0.9], Some(CutCause::Unseen)),
    ] {
        let mut robot = diy();
        let Sensor::Lidar(lidar) = &mut robot.sensor else { unreachable!() };
        lidar.ignored_rad[0] = span_rad;
        let mut bench = Scene::new(robot, &[]).guarded(None);
        bench.push(40);
        assert_eq!((bench.cause(), bench.pose.x > 2.0), (cause, cause.is_none()), "{span_rad:?}");
    }
}

#[test]
fn a_post_inside_the_least_range_which_reads_0_is_not_hit() {
    let mut lidar = Lidar::new(360, TAU, 0.15, 8.0);
    lidar.period_ms = 200;
    let base = Base::new(0.175, Twist::new(0.5, 2.5), Twist::new(1.0, 8.0));
    let robot = Robot::new(Footprint::Disc { radius_m: 0.08 }, base, Sensor::Lidar(lidar));
    let post = Block { centre: Point::new(2.0, 0.02), half_m: 0.02, returned: 1.0 };
    for declared in [None, Some(0.0)] {
        let blocks = [&room_with_a_black_box()[..4], &[post]].concat();
        let scene = Scene { no_return: 0.0, too_close: 0.0, ..Scene::new(robot.clone(), &blocks) };
        let mut bench = scene.guarded(declared);
        bench.push(300);
        assert!((0.005..0.15).contains(&bench.min_gap_m()), "{declared:?}: {}", bench.min_gap_m());
    }
}

#[test]
fn a_stray_turn_rate_in_the_odometry_does_not_hold_it_beside_a_post() {
    let robot = read_robot("jackal".as_ref()).unwrap();
    let post = Block { centre: Point::new(1.1, 0.29), half_m: 0.05, returned: 1.0 };
    let mut bench = Scene::new(robot, &[post]).guarded(None);
    bench.stated = |twist| Twist::new(twist.v, twist.w + 0.04);
    bench.run(200);
    bench.push(30);
    assert!(bench.pose.x > 2.0 && bench.min_gap_m() > 0.0, "{:?}", bench.reading());
}

#[test]
fn a_bumper_and_a_cliff_sensor_stop_it_and_the_diagnostics_say_which() {
    let robot = with(with(diy(), Sensor::Bumpers(switch(PI))), Sensor::Cliffs(switch(1.0)));
    let glass = Scene::new(robot.clone(), &[Block::ahead(0.0)]);
    let stairs = Scene { edge_m: 2.8, ..Scene::new(robot, &[]) };
    for (scene, cause, topic, max_x) in
        [(glass, "bumpers", "/bumper_0", 2.7), (stairs, "cliffs", "/cliff_0", 2.8)]
    {
        let mut bench = scene.guarded(None);
        bench.push(100);
        assert!((2.6..max_x).contains(&bench.pose.x), "{cause}: {:?}", bench.pose);
        bench.bridge.poll_diagnostics();
        bench.push(10);
        let reports = bench.bridge.poll_diagnostics();
        assert_eq!(reports.len(), 20, "there is one for each cut");
        let guard = &reports[19][1];
        assert!(guard.level == Level::Warn && guard.message.contains("m ahead"), "{guard:?}");
        assert!(guard.values.contains(&("cause", cause.into())), "{guard:?}");
        assert!(guard.values.contains(&("topics", topic.into())), "{guard:?}");
    }
}

#[test]
fn a_sensor_of_the_file_that_no_topic_has_is_an_error() {
    let duty = Duty { robot: with(diy(), sonars()), ..duty() };
    let mut bench = Scene::new(diy(), &[]).bench(duty);
    bench.run(3000);
    bench.bridge.handle_time(ms(4000));
    let error = bench.bridge.poll_command().unwrap_err().to_string();
    assert!(error.contains("sonars, the topics have only 0 of 5"), "{error}");
}

#[test]
fn the_beams_the_view_and_the_period_are_those_of_the_real_scans() {
    let mut lidar = Lidar::new(160, 1.5, 0.3, 5.0);
    (lidar.period_ms, lidar.mount.x) = (400, 0.1);
    let real = Robot::new(diy().footprint, diy().base, Sensor::Lidar(lidar));
    let mut bench = Scene::new(real, &[]).bench(Duty { robot: diy(), ..duty() });
    bench.run(2000);
    let robot = bench.bridge.rig.as_ref().unwrap().robot();
    let (_, found) = robot.lidars().next().unwrap();
    assert_eq!((found.beams, found.period_ms, found.min_range_m), (160, 400, 0.3));
    assert!((found.fov_rad - 1.5).abs() < 1e-4 && robot.sensor_timeout_ms > 2400);
}

/// A robot that a joystick drives, whose topics then stop for `tenths` of a second.
fn after_a_gap(tenths: u32, meanwhile: Option<Order>) -> Bench {
    let mut bench = Scene::new(diy(), &[]).guarded(None);
    bench.push(10);
    (bench.has_odometry, bench.scan_lag_ms) = (false, None);
    bench.push(4);
    assert_eq!(bench.reading().state, State::Stopped(StopCause::EncodersStale));
    meanwhile.into_iter().for_each(|order| bench.order(order));
    bench.push(tenths - 4);
    (bench.has_odometry, bench.scan_lag_ms) = (true, Some(0));
    bench.published.clear();
    bench.push(20);
    bench
}

#[test]
fn the_guard_alone_resumes_from_rest_after_a_short_gap() {
    for tenths in [4, 45] {
        let bench = after_a_gap(tenths, None);
        assert_eq!((bench.reading().state, bench.twist.v), (State::Driving, 0.46));
        let first = bench.published.iter().find(|(_, twist)| twist.v > 0.0).unwrap();
        assert!(first.1.v < 0.08, "{first:?}");
    }
}

#[test]
fn it_does_not_resume_after_a_long_gap_or_an_operators_stop() {
    for bench in [after_a_gap(56, None), after_a_gap(10, Some(Order::Stop))] {
        assert!(!bench.reading().state.is_armed());
        assert!(bench.published.iter().all(|(_, twist)| *twist == Twist::ZERO));
    }
}

#[test]
fn a_sideways_command_brakes_the_robot_and_is_named() {
    let mut bench = Scene::new(diy(), &[]).guarded(None);
    bench.push(10);
    for _ in 0..10 {
        bench
            .bridge
            .handle_message(TopicRole::Extra, Message::SidewaysCommand(Twist::new(0.4, 0.0)));
        bench.run(100);
    }
    let guard = bench.bridge.poll_diagnostics().pop().unwrap().remove(1);
    assert!(guard.level == Level::Error && guard.message.contains("sideways"));
    assert_eq!(bench.twist, Twist::ZERO);
    bench.push(10);
    assert_eq!(bench.twist.v, 0.46);
}

/// Turns a Jackal on the spot for `steps`, with a biased gyro in a frame that is upside down. Its
/// true turn rate is 1.3 times that of its odometry.
fn turn_with_a_gyro(bench: &mut Bench, rate: f32, steps: u32) {
    for _ in 0..steps {
        bench.send(FORWARD, write::command(Twist::new(0.0, rate)));
        let header = Header { stamp: ms(bench.time_ms), frame: "laser_1" };
        bench.send(Kind::Imu, write::imu(header, 0.02 - 1.3 * bench.twist.w));
        bench.run(STEP_MS);
    }
}

#[test]
fn the_heading_follows_a_gyro_whose_silence_then_stops_the_robot() {
    let mut bench = Scene::new(read_robot("jackal".as_ref()).unwrap(), &[]).guarded(None);
    let mut hanging = diy();
    let Sensor::Lidar(lidar) = &mut hanging.sensor else { unreachable!() };
    lidar.upside_down = true;
    hanging.other_sensors.push(hanging.sensor.clone()).unwrap();
    hanging.sensor = read_robot("jackal".as_ref()).unwrap().sensor;
    bench.send(Kind::Transforms, write::mounts(ms(0), &hanging));
    for (rate, steps) in [(0.0, 100), (1.0, 200), (0.0, 300)] {
        turn_with_a_gyro(&mut bench, rate, steps);
    }
    let Reading { pose, state, .. } = bench.reading();
    assert!(bench.pose.yaw > 1.9 && (pose.yaw - 1.3 * bench.pose.yaw).abs() < 0.01, "{pose:?}");
    assert_eq!(state, State::Driving);

    // What lies ahead by the topic's odometry does so for the controller too.
    let ahead = bench.bridge.heading.place(bench.pose.frame().to_outer(Point::new(2.0, 0.0)));
    assert!((pose.frame().to_inner(ahead) - Point::new(2.0, 0.0)).norm() < 1e-3);

    bench.run(300);
    assert_eq!(bench.reading().state, State::Stopped(StopCause::GyroStale));
}

#[test]
fn a_start_under_a_slow_clock_is_never_taken_for_silence() {
    let lidars = vec![("laser", Pose::default())];
    let mut bench = Bench { has_clock: true, step_ms: 1, lidars, ..Bench::new(duty()) };
    bench.run(200);
    while !bench.bridge.is_ready() {
        assert_eq!(bench.bridge.explain_wait(), None);
        bench.run(STEP_MS);
        assert!(bench.wall_ms < 5000);
    }
}
