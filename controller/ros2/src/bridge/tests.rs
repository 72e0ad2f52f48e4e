//! A robot in a corridor, whose messages and clocks the tests make, and a host that only gives
//! orders.

mod sensors;

use sidestep_formats::{SteeringRules, default_rules, read_robot};
use sidestep_protocol::{
    Goal, Order, PilotKind, Point, Pose, Reading, Sensor, State, StopCause, ToRobot, encode,
};
use sidestep_ros_messages::{Cdr, Encoding, Header, Kind, LaserScan, RangeLimits, decode, write};

use self::sensors::Scene;
use super::*;

const STEP_MS: u64 = 10;
/// A wall stands across the way, at this x.
const WALL_M: f32 = 6.0;

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

struct Bench {
    bridge: Bridge,
    wall_ms: u64,
    /// The robot's own clock, and how far it moves in a step.
    time_ms: u64,
    step_ms: u64,
    has_clock: bool,
    /// How far the scans' stamps lie behind, unless there are no scans.
    scan_lag_ms: Option<u64>,
    has_odometry: bool,
    /// The frame of each lidar, and where it really is.
    lidars: Vec<(&'static str, Pose)>,
    /// What it has in place of those lidars and the corridor.
    scene: Option<Scene>,
    /// What the odometry gives for the true twist.
    stated: fn(Twist) -> Twist,
    pose: Pose,
    twist: Twist,
    orders: u32,
    /// What was published, and when by the robot's clock.
    published: Vec<(u64, Twist)>,
}

fn duty() -> Duty {
    Duty {
        robot: read_robot("jackal".as_ref()).unwrap(),
        rules: SteeringRules::new(default_rules()).unwrap().image().clone(),
        no_return_m: None,
        needs_gyro: false,
        has_map: false,
        within_m: 0.2,
        is_shadow: false,
        input: None,
        timeout: None,
    }
}

impl Bench {
    fn new(duty: Duty) -> Self {
        Self {
            bridge: Bridge::new(duty, vec![Topic::new("", "scan").unwrap()], 7),
            wall_ms: 0,
            time_ms: 1_800_000_000_000,
            step_ms: STEP_MS,
            has_clock: false,
            scan_lag_ms: Some(0),
            has_odometry: true,
            lidars: vec![("base_link", Pose::default())],
            scene: None,
            stated: |twist| twist,
            pose: Pose::new(1.0, 0.0, 0.0),
            twist: Twist::ZERO,
            orders: 0,
            published: Vec::new(),
        }
    }

    /// One that has been armed, with the onboard pilot and no goal.
    fn armed(mut self) -> Self {
        self.run(300);
        self.bridge.handle_bytes(&encode(&ToRobot::Hello { session: 1 }));
        self.order(Order::Pilot(PilotKind::Onboard));
        self.order(Order::Arm);
        assert!(self.reading().state.is_armed());
        self
    }

    fn driving(self) -> Self {
        let mut bench = self.armed();
        bench.order(Order::Goal(Goal::Wander));
        bench.run(300);
        assert!(bench.twist.v > 0.5);
        bench
    }

    fn order(&mut self, order: Order) {
        self.orders += 1;
        let (id, reading) = (self.orders, self.reading().stamp);
        self.bridge.handle_bytes(&encode(&ToRobot::Order { session: 1, id, reading, order }));
        self.run(100);
    }

    fn reading(&self) -> Reading {
        *self.bridge.session.as_ref().unwrap().controller.reading()
    }

    fn send(&mut self, kind: Kind, message: Cdr) {
        let (bytes, mut room) = (message.into_bytes(), Vec::new());
        let message = decode(kind, Encoding::Cdr, &bytes, &mut room).unwrap();
        let role = if kind == Kind::Transforms {
            TopicRole::Transforms(TfTopic::named("/tf_static"))
        } else {
            TopicRole::Extra
        };
        self.bridge.handle_message(role, message);
    }

    fn scan(&mut self, stamp: Duration, (frame, mount): (&str, Pose)) {
        let at = self.pose.then(mount);
        let (first_rad, step_rad) = (-3.0, 6.0 / 120.0);
        let beam = |index: u8| {
            let along = Point::toward(at.yaw + first_rad + step_rad * f32::from(index));
            let ahead_m = if along.x > 0.0 { (WALL_M - at.x) / along.x } else { 99.0 };
            ahead_m.min((4.0_f32.copysign(along.y) - at.y) / along.y)
        };
        let (header, reach) = (Header { stamp, frame }, RangeLimits { min_m: 0.1, max_m: 30.0 });
        let metres = &(0..=120).map(beam).collect::<Vec<_>>();
        let scan = Message::Scan {
            header,
            step_s: 0.0,
            scan: LaserScan { first_rad, step_rad, reach, metres },
        };
        self.bridge.handle_message(TopicRole::Ranges(0), scan);
    }

    /// Runs for `wall_ms` of wall time. Scans and odometry come on every fifth step.
    fn run(&mut self, wall_ms: u64) {
        for _ in 0..wall_ms / STEP_MS {
            (self.wall_ms, self.time_ms) = (self.wall_ms + STEP_MS, self.time_ms + self.step_ms);
            self.pose = self.pose.then(self.twist.arc(1e-3 * self.step_ms as f32));
            self.bridge.handle_clock_publisher(self.has_clock);
            self.bridge.handle_time(ms(self.wall_ms));
            if self.has_clock {
                self.send(Kind::Clock, write::clock(ms(self.time_ms)));
            }
            if self.wall_ms.is_multiple_of(5 * STEP_MS) {
                if self.has_odometry {
                    let odometry =
                        write::odometry(ms(self.time_ms), self.pose, (self.stated)(self.twist));
                    self.send(Kind::Odometry, odometry);
                }
                if let Some(lag_ms) = self.scan_lag_ms {
                    if let Some(scene) = &mut self.scene {
                        scene.sense(self.pose, self.time_ms - lag_ms, &mut self.bridge);
                    }
                    for lidar in self.lidars.clone() {
                        self.scan(ms(self.time_ms - lag_ms), lidar);
                    }
                }
            }
            if let Some(twist) = self.bridge.poll_command().unwrap() {
                self.published.push((self.time_ms, twist));
                self.twist = twist;
            }
        }
    }

    /// Holds a joystick forward for `tenths` of a second, while the host asks for a turn.
    fn push(&mut self, tenths: u32) {
        for _ in 0..tenths {
            self.send(Kind::Command { is_stamped: false }, write::command(Twist::new(1.0, 0.0)));
            let (reading, twist) = (self.reading().stamp, Twist::new(0.0, 1.0));
            self.bridge.handle_bytes(&encode(&ToRobot::Command { reading, twist }));
            self.run(100);
        }
    }

    fn join(&mut self, frames: [&str; 2], x: f32) {
        self.send(Kind::Transforms, write::transform(ms(0), frames, Pose::new(x, 0.0, 0.0)));
    }

    /// Tells the bridge where each lidar really is.
    fn publish_mounts(&mut self) {
        for (frame, mount) in self.lidars.clone() {
            self.send(Kind::Transforms, write::transform(ms(0), [write::BODY_FRAME, frame], mount));
        }
    }

    /// One whose guard alone acts, with these lidars.
    fn guarding(lidars: &[(&'static str, Pose)]) -> Self {
        let input = Topic::new("", "in").ok();
        let mut bench = Self { lidars: lidars.into(), ..Self::new(Duty { input, ..duty() }) };
        bench.publish_mounts();
        bench
    }

    #[track_caller]
    fn assert_stops_short_of_the_wall(&mut self) {
        self.push(70);
        assert!((0.229..0.4).contains(&(WALL_M - self.pose.x)), "{:?}", self.reading());
        assert_eq!(self.reading().state, State::Driving);
    }

    fn mount_x(&self) -> Option<f32> {
        let Sensor::Lidar(lidar) = self.bridge.rig.as_ref()?.robot().sensor else {
            panic!("no lidar")
        };
        Some(lidar.mount.x)
    }

    /// When its final run of zero commands began.
    fn stopped_ms(&self) -> u64 {
        self.published.iter().rev().take_while(|(_, it)| *it == Twist::ZERO).last().unwrap().0
    }
}

#[test]
fn when_scans_stop_zero_goes_out_in_time_and_the_topic_is_then_left_alone() {
    let mut bench = Bench::new(duty()).driving();
    let scanned_ms = bench.time_ms;
    bench.scan_lag_ms = None;
    bench.run(3000);
    assert!((850..=950).contains(&(bench.stopped_ms() - scanned_ms)));
    assert_eq!(bench.reading().state, State::Stopped(StopCause::SensorStale));

    bench.published.clear();
    bench.scan_lag_ms = Some(0);
    bench.run(1000);
    assert_eq!(bench.published, []);
}

#[test]
fn odometry_is_carried_on_until_its_time_out_and_then_stops_the_robot() {
    let mut bench = Bench::new(duty()).driving();
    let heard_ms = bench.time_ms;
    bench.has_odometry = false;
    bench.run(200);
    assert_eq!(bench.reading().state, State::Driving);
    assert!((bench.reading().pose.x - bench.pose.x).abs() < 0.1);
    bench.run(200);
    assert_eq!(bench.reading().state, State::Stopped(StopCause::EncodersStale));
    assert!((301..=350).contains(&(bench.stopped_ms() - heard_ms)));
}

#[test]
fn a_scan_is_as_old_as_its_stamp_says_and_one_that_is_stale_is_explained() {
    let mut bench = Bench { scan_lag_ms: Some(300), ..Bench::new(duty()) };
    bench.run(500);
    assert_eq!(bench.reading().sensor_age_ms, Some(300));

    // The second of these is the period at which the controller's clock wraps.
    for lag_ms in [2000, 1 << 32] {
        let mut bench = Bench { scan_lag_ms: Some(lag_ms), ..Bench::new(duty()) };
        bench.run(500);
        assert!(!bench.bridge.is_ready() && bench.bridge.poll_transmit().is_empty());
        assert!(bench.bridge.explain_wait().unwrap().contains("s late"));
    }
}

#[test]
fn a_scan_that_comes_before_the_clock_of_its_time_keeps_its_stamp() {
    let mut bench = Bench { has_clock: true, ..Bench::new(duty()) }.armed();
    bench.scan_lag_ms = None;
    bench.scan(ms(bench.time_ms + 50), bench.lidars[0]);
    bench.run(50);
    assert_eq!(bench.reading().sensor_age_ms, Some(0));
}

#[test]
fn ticks_follow_a_slow_a_fast_and_a_paused_clock() {
    let mut bench = Bench { has_clock: true, ..Bench::new(duty()) }.armed();
    for (step_ms, ticks) in [(1, 1), (100, 100), (0, 0)] {
        let before = bench.reading().stamp.sequence;
        bench.step_ms = step_ms;
        bench.run(500);
        assert_eq!(bench.reading().stamp.sequence - before, ticks);
    }
}

#[test]
fn a_pause_tells_the_robot_zero_and_a_clock_that_has_gone_disarms_it() {
    let mut bench = Bench { has_clock: true, ..Bench::new(duty()) }.driving();
    bench.step_ms = 0;
    bench.run(900);
    assert!(bench.twist.v > 0.0);
    bench.run(200);
    assert_eq!((bench.twist, bench.reading().state), (Twist::ZERO, State::Driving));

    (bench.has_clock, bench.has_odometry, bench.scan_lag_ms) = (false, false, None);
    bench.run(500);
    assert!(!bench.reading().state.is_armed());
}

#[test]
fn the_clock_of_a_bag_that_plays_nearby_is_ignored() {
    let mut bench = Bench::new(duty());
    bench.send(Kind::Clock, write::clock(ms(5000)));
    let mut bench = bench.driving();
    bench.send(Kind::Clock, write::clock(ms(0)));
    bench.run(100);
    assert_eq!(bench.reading().state, State::Driving);
}

#[test]
fn a_clock_that_goes_back_or_odometry_that_jumps_stops_the_robot_and_clears_its_goal() {
    let upsets: [fn(&mut Bench); 3] =
        [|it| it.time_ms -= 60_000, |it| it.pose.y += 1.0, |it| it.pose.yaw += 1.0];
    for upset in upsets {
        let mut bench = Bench { has_clock: true, ..Bench::new(duty()) }.driving();
        let boot = bench.reading().stamp.boot;
        upset(&mut bench);
        bench.run(200);
        let Reading { stamp, state, goal, .. } = bench.reading();
        assert!(stamp.boot != boot && bench.bridge.is_ready());
        assert_eq!((bench.twist, state, goal), (Twist::ZERO, State::default(), Goal::None));
    }
}

#[test]
fn a_goal_on_the_map_is_sent_again_under_its_tag_as_localisation_shifts_it() {
    let mut bench = Bench::new(duty()).armed();
    let localise = |bench: &mut Bench, y| {
        let transform = write::transform(ms(0), ["map", "odom"], Pose::new(10.0, y, 0.0));
        bench.send(Kind::Transforms, transform);
        bench.run(100);
        let mission = bench.mission()?;
        assert!(mission.is_by_odometry && (mission.waypoints[0].yaw.unwrap() - 0.5).abs() < 1e-3);
        Some((mission.tag?, mission.waypoints[0].point))
    };
    bench.request("elsewhere", &[Pose::new(15.0, 1.0, 0.5)]);
    assert_eq!(localise(&mut bench, 0.0), None);
    bench.request("map", &[Pose::new(15.0, 1.0, 0.5)]);
    assert_eq!(localise(&mut bench, 0.0), Some((2, Point::new(5.0, 1.0))));
    assert_eq!(localise(&mut bench, 0.01), None);
    assert_eq!(localise(&mut bench, 0.5), Some((2, Point::new(5.0, 0.5))));
}

#[test]
fn a_closed_route_is_a_loop_and_one_in_an_unknown_frame_is_on_the_hosts_map() {
    let mut bench = Bench::new(Duty { has_map: true, ..duty() }).armed();
    let route = [Pose::new(1.0, 0.0, 0.0), Pose::new(2.0, 1.0, 1.5), Pose::new(1.0, 0.0, 0.0)];
    for (poses, is_loop) in [(&route[..], true), (&route[..2], false)] {
        bench.request("map", poses);
        let mission = bench.mission().unwrap();
        assert_eq!((mission.is_loop, mission.is_by_odometry), (is_loop, false));
        assert!(mission.waypoints.iter().map(|it| it.yaw).eq([None, Some(1.5)]));
        assert_eq!(bench.mission(), None);
    }
    for poses in [&[route[1]; 66][..], &[]] {
        bench.request("map", poses);
        assert_eq!(bench.mission(), None);
    }
}

impl Bench {
    fn request(&mut self, frame: &str, poses: &[Pose]) {
        self.bridge.handle_message(TopicRole::Extra, Message::Goals { frame, poses: poses.into() });
    }

    fn mission(&mut self) -> Option<sidestep_protocol::Mission> {
        let given = std::cell::Cell::new(None);
        self.bridge.poll_orders(|order| given.replace(Some(order)).is_none());
        given.take().and_then(|order| if let Order::Mission(it) = order { Some(it) } else { None })
    }
}

#[test]
fn a_shadow_goes_on_steering_a_robot_that_ignores_it() {
    let mut bench = Bench::new(Duty { is_shadow: true, ..duty() }).armed();
    bench.run(5000);
    assert_eq!((bench.reading().state, &bench.published[..]), (State::Driving, &[][..]));
    assert!(bench.reading().applied.v > 0.5);
}

#[test]
fn the_guard_alone_never_steers_and_forgets_a_command_that_is_not_repeated() {
    let input = Topic::new("", "in").ok();
    let mut bench = Bench::new(Duty { input, ..duty() }).armed();
    bench.push(10);
    assert_eq!(bench.twist, Twist::new(1.0, 0.0));
    bench.run(700);
    assert_eq!(bench.twist, Twist::ZERO);
    bench.run(2000);
    assert!(bench.time_ms - bench.published.last().unwrap().0 > 900, "it leaves the topic alone");

    bench.push(60);
    assert!((0.229..0.4).contains(&(WALL_M - bench.pose.x)), "{:?}", bench.pose);
    assert!(bench.published.iter().all(|(_, twist)| twist.w == 0.0));
}

#[test]
fn a_mount_is_waited_for_then_taken_from_the_robot_file_and_a_late_one_stops_the_robot() {
    let waiting = || {
        let mut bench = Bench { lidars: vec![("laser", Pose::default())], ..Bench::new(duty()) };
        bench.run(3000);
        assert_eq!(bench.mount_x(), None);
        bench
    };
    let mut bench = waiting();
    bench.join(["base_link", "laser"], 0.2);
    bench.run(100);
    assert_eq!(bench.mount_x(), Some(0.2));

    let mut bench = waiting().driving();
    assert_eq!(bench.mount_x(), Some(0.055));

    bench.join(["base_link", "laser"], 0.2);
    bench.run(200);
    let found = (bench.mount_x(), bench.twist, bench.reading().state);
    assert_eq!(found, (Some(0.2), Twist::ZERO, State::default()));
}

#[test]
fn a_mount_is_measured_from_the_frame_that_the_odometry_moves() {
    let mut bench = Bench { lidars: vec![("laser", Pose::default())], ..Bench::new(duty()) };
    bench.join([write::BODY_FRAME, "base_footprint"], 0.125);
    bench.join(["base_footprint", "laser"], 0.0625);
    bench.run(200);
    assert_eq!(bench.mount_x(), Some(0.1875));
}

#[test]
fn a_corrected_static_transform_stops_the_robot_and_holds_from_then_on() {
    let mut bench = Bench::guarding(&[("laser", Pose::default())]).armed();
    bench.push(5);
    bench.lidars[0].1.yaw = 2.0;
    bench.publish_mounts();
    bench.run(100);
    assert_eq!((bench.twist, bench.reading().state), (Twist::ZERO, State::default()));
    bench.armed().assert_stops_short_of_the_wall();
}

#[test]
fn a_lidar_on_a_joint_is_followed_with_no_stop() {
    let mut bench = Bench { lidars: vec![("laser", Pose::default())], ..Bench::guarding(&[]) };
    let swing = |bench: &mut Bench, mount| {
        let bytes =
            write::transform(ms(bench.time_ms), [write::BODY_FRAME, "laser"], mount).into_bytes();
        let mut room = Vec::new();
        let message = decode(Kind::Transforms, Encoding::Cdr, &bytes, &mut room).unwrap();
        bench.bridge.handle_message(TopicRole::Transforms(TfTopic::named("/tf")), message);
        bench.lidars[0].1 = mount;
    };
    swing(&mut bench, Pose::new(0.15, 0.0, 0.0));
    let mut bench = bench.armed();
    swing(&mut bench, Pose::new(-0.15, 0.1, 2.0));
    bench.assert_stops_short_of_the_wall();
}

#[test]
fn lidars_that_share_a_topic_each_have_their_mount_and_neither_may_fall_silent() {
    let lidars = [("rear", Pose::new(-0.2, 0.0, 3.1)), ("front", Pose::new(0.2, 0.0, 0.0))];
    let mut bench = Bench::guarding(&lidars).armed();
    bench.assert_stops_short_of_the_wall();
    bench.lidars.remove(0);
    bench.run(1100);
    assert_eq!(bench.reading().state, State::Stopped(StopCause::SensorStale));
}

#[test]
fn a_twist_that_is_zero_or_reversed_is_no_stall() {
    let faults: [fn(Twist) -> Twist; 2] = [|_| Twist::ZERO, |it| Twist::new(-it.v, -it.w)];
    for stated in faults {
        let bench = Bench { stated, ..Bench::guarding(&[("laser", Pose::default())]) };
        bench.armed().assert_stops_short_of_the_wall();
    }
}

#[test]
fn a_sonar_robots_file_does_not_place_a_lidar() {
    let duty = Duty { robot: read_robot("three-sonar".as_ref()).unwrap(), ..duty() };
    let mut bench = Bench { lidars: vec![("laser", Pose::default())], ..Bench::new(duty) };
    bench.run(2900);
    bench.bridge.handle_time(ms(4000));
    assert!(bench.bridge.poll_command().unwrap_err().to_string().contains("where `laser` is"));
}
