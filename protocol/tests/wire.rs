//! The bytes on the wire, and what becomes of damaged ones.

use std::fmt::Debug;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_protocol::jobs::{Backend, Failure, JobStatus, Submission, ToClient, ToDaemon};
use sidestep_protocol::log::{Level, Record};
use sidestep_protocol::operator::{Reply, Request, RobotStatus, text};
use sidestep_protocol::plant::{ToBoard, ToPlant};
use sidestep_protocol::*;

const STAMP: Stamp = Stamp { boot: 7, sequence: 300, time_ms: 15_000 };

fn receive<M: Message>(deframer: &mut Deframer, mut bytes: &[u8]) -> Vec<Result<M, FrameError>> {
    std::iter::from_fn(|| deframer.next_frame(&mut bytes).map(|frame| frame?.decode())).collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn unhex(text: &str) -> Vec<u8> {
    let digits = text.replace([' ', '\n'], "");
    let byte = |at: usize| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
    (0..digits.len()).step_by(2).map(byte).collect()
}

/// Frames any bytes, by the specification and not by `encode`.
fn frame(raw: &[u8]) -> Vec<u8> {
    let checksum = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(raw);
    let mut stuffed = [0; 2000];
    let length = cobs::encode(&[raw, &checksum.to_le_bytes()].concat(), &mut stuffed);
    [&[0], &stuffed[..length], &[0]].concat()
}

/// Checks that `message` is `expected`, from its version to the end of its body, both ways.
#[track_caller]
fn pinned<M: Message + PartialEq + Debug>(message: M, expected: &str) {
    let raw = unhex(expected);
    assert_eq!(hex(&encode(&message)), hex(&frame(&raw)));
    assert_eq!(receive(&mut Deframer::new(), &frame(&raw)), [Ok(message)]);
}

fn robot(sensor: Sensor) -> Robot {
    let base = Base::new(0.5, Twist::new(1.0, 2.0), Twist::new(2.0, 8.0));
    let mut robot = Robot::new(Footprint::Disc { radius_m: 0.25 }, base, sensor);
    (robot.motion.pivot_m, robot.motion.turn_gain) = ([-0.125, 0.25], [0.5, 2.0]);
    robot.motion.lag_s = 0.125;
    robot
}

fn order(order: Order) -> ToRobot {
    ToRobot::Order { session: 9, id: 2, reading: STAMP, order }
}

#[test]
fn the_example_in_the_specification_is_exact() {
    let frame = hex(&encode(&ToRobot::Hello { session: 9 }));
    assert!(include_str!("../../docs/protocol.md").replace(' ', "").contains(&frame), "{frame}");
}

#[test]
fn messages_to_a_robot_keep_their_bytes() {
    pinned(ToRobot::Hello { session: 9 }, "02 00 00 09");
    pinned(
        ToRobot::Command { reading: STAMP, twist: Twist::new(1.0, -0.5) },
        "02 00 01 07ac029875 0000803f 000000bf",
    );
    pinned(ToRobot::Proceed { reading: STAMP }, "02 00 03 07ac029875");
    pinned(ToRobot::Scans { session: 9, baud: 115_200 }, "02 00 04 09 808407");
    let reach = Goal::Reach { point: Point::new(1.0, 2.0), within_m: 0.5 };
    for (what, bytes) in [
        (Order::Arm, "00"),
        (Order::Stop, "01"),
        (Order::Goal(Goal::None), "02 00"),
        (Order::Goal(Goal::Wander), "02 01"),
        (Order::Goal(reach), "02 02 0000803f 00000040 0000003f"),
        (Order::Pilot(PilotKind::Host), "03 00"),
        (Order::Pilot(PilotKind::Onboard), "03 01"),
        (Order::Upload(Upload::Begin { words: 3 }), "04 00 03"),
        (
            Order::Upload(Upload::Chunk { offset: 1, words: [5, 128].into_iter().collect() }),
            "04 01 01 02 05 8001",
        ),
        (Order::Upload(Upload::Commit { digest: 6, keep: true }), "04 02 06 01"),
        (Order::Spin(Side::Left), "06 00"),
        (Order::Spin(Side::Right), "06 01"),
    ] {
        pinned(order(what), &format!("02 00 02 09 02 07ac029875 {bytes}"));
    }
    assert_eq!(rules_digest(&[u32::from_le_bytes(*b"1234")]), 0x9be3_e0a3);
}

#[test]
fn a_robots_description_keeps_its_bytes() {
    let base = "0000003f 0000803f 00000040 00000040 00000041 00 00000000 8fc2753c";
    let motion = "000000be 0000803e 0000003f 00000040 0000003e";
    let link = "808407 c801 ac02 00 32 e807 ac02";
    let mut sensor = Lidar::new(360, 4.0, 0.125, 8.0);
    (sensor.model, sensor.ignored_rad[0]) = (Some(LidarModel::RplidarA1), [0.5, 1.0]);
    let mut lidar = robot(Sensor::Lidar(sensor));
    lidar.name = text("r2");
    let mut drivetrain = Drivetrain::new(512.0, 1.0);
    drivetrain.encoders = Wiring { swapped: true, reversed: [false, true] };
    lidar.drivetrain = Some(drivetrain);
    let drivetrain = "01 00000044 0000803f 0000803f 00002041 000000 010001";
    let sensor = "00 00000000 00000000 00000000 00 e802 00008040 0000003e 00000041 64 0101";
    let ignored = format!("0000003f 0000803f {}", "00000000".repeat(10));
    let bytes =
        format!("027232 00 0000803e {base} {sensor} {ignored} {link} {drivetrain} 00 {motion} 00");
    pinned(ToHost::Welcome { boot: 7, robot: lidar.clone() }, &format!("02 00 00 07 {bytes}"));
    pinned(order(Order::Robot(lidar.clone())), &format!("02 00 02 09 02 07ac029875 05 {bytes}"));
    let (pose, goal) = (Pose::new(1.0, 2.0, 0.5), Goal::Wander);
    pinned(
        ToBoard::Start { robot: lidar.clone(), pose, goal, boot: 7 },
        &format!("02 02 00 {bytes} 0000803f 00000040 0000003f 01 07"),
    );
    pinned(ToPlant::Started(Ok(lidar)), &format!("02 02 01 00 {bytes}"));

    let mut sonars = Sonars::new(0.5, 0.125, 4.0);
    sonars.mounts.push(Pose::new(0.25, 0.0, 1.0)).unwrap();
    let mut boxy = robot(Sensor::Sonars(sonars.clone()));
    boxy.footprint = Footprint::Rectangle { front_m: 0.25, rear_m: 0.5, width_m: 1.0 };
    let sensor = "01 01 0000803e 00000000 0000803f 0000003f 0000003e 00008040 64";
    pinned(
        ToHost::Welcome { boot: 7, robot: boxy.clone() },
        &format!(
            "02 00 00 07 00 01 0000803e 0000003f 0000803f {base} {sensor} {link} 00 00 {motion} 00"
        ),
    );

    let corners = [Point::new(-0.5, 0.0), Point::new(0.5, -0.5), Point::new(0.5, 0.5)];
    (boxy.footprint, boxy.has_gyro) =
        (Footprint::Polygon(Outline::around(&corners).unwrap()), true);
    let mut switches = Switches::new(1.0);
    switches.mounts.push(Pose::new(0.25, 0.0, 0.0)).unwrap();
    boxy.other_sensors.extend([
        Sensor::Tof(sonars),
        Sensor::Bumpers(switches.clone()),
        Sensor::Cliffs(switches),
    ]);
    let polygon = format!(
        "02 03 000000bf 00000000 0000003f 000000bf 0000003f 0000003f {}",
        "00000000".repeat(18)
    );
    let switches = "01 0000803e 00000000 00000000 0000803f 32";
    let others = format!("03 02 {} 03 {switches} 04 {switches}", &sensor[3..]);
    pinned(
        ToHost::Welcome { boot: 7, robot: boxy },
        &format!("02 00 00 07 00 {polygon} {base} {sensor} {link} 00 {others} {motion} 01"),
    );
}

#[test]
fn a_reading_keeps_its_bytes() {
    let stopped = [
        StopCause::Boot,
        StopCause::Ordered,
        StopCause::HostSilent,
        StopCause::SensorStale,
        StopCause::NewHost,
        StopCause::EmergencyStop,
        StopCause::SensorFrozen,
        StopCause::Wheel(Side::Right),
        StopCause::EncodersStale,
        StopCause::Restarting,
        StopCause::Undescribed,
        StopCause::GyroStale,
    ];
    let states = stopped.map(State::Stopped).into_iter().chain([
        State::Idle,
        State::Driving,
        State::Arrived,
        State::Spinning,
    ]);
    let states = states.zip(
        "0000 0001 0002 0003 0004 0005 0006 000701 0008 0009 000a 000b 01 02 03 04".split(' '),
    );
    let refusals = {
        use Refusal::*;
        [
            Unsafe(StopCause::SensorStale),
            TooLarge,
            BadRules,
            Unsupported,
            NotStopped,
            Unfit,
            Storage,
        ]
    };
    let results = refusals.map(Err).into_iter().chain([Ok(())]);
    let results = results.zip("010003 0101 0102 0103 0104 0105 0106 00".split(' '));
    let plain = [Source::Brake, Source::Host, Source::Onboard].map(|source| (source, None));
    let detours = [Detour::Head(-2), Detour::Cramped(127), Detour::Wait];
    let sources = (plain.into_iter().chain(detours.map(|it| (Source::Onboard, Some(it)))))
        .zip(["00", "01", "02", "0300fe", "03017f", "0302"]);
    let causes = {
        use CutCause::*;
        let obstacle = Obstacle { sensor: 2, kind: SensorKind::Cliffs };
        [obstacle, OutOfView, Unseen, LongStop, CliffSpeed, OutOfBounds, NotFinite]
    };
    let causes = causes.into_iter().zip("000204 01 02 03 04 05 06".split(' '));
    let parts = states.zip(results.cycle()).zip(sources.cycle()).zip(causes.cycle());
    for (((state, result), source), cause) in parts {
        let mut reading = Reading::default();
        (reading.stamp, reading.session, reading.ack) =
            (STAMP, 9, Some(Ack { id: 2, result: result.0 }));
        (reading.state, reading.pilot, reading.goal, reading.rules) =
            (state.0, PilotKind::Onboard, Goal::None, 5);
        (reading.pose, reading.twist, reading.applied) =
            (Pose::new(1.0, 2.0, 0.5), Twist::new(0.25, 4.0), Twist::new(8.0, 0.125));
        (reading.source, reading.detour) = source.0;
        (reading.guarded, reading.sensor_age_ms) = (true, Some(20));
        reading.cut = Some(Cut { cause: cause.0, place: Point::new(1.0, 2.0) });
        for (sector, range) in
            reading.sectors.iter_mut().zip([Range::Clear, Range::TooClose, Range::Distance(2.0)])
        {
            *sector = Sector { range, bearing_rad: 1.0 };
        }
        reading.sectors[3] = Sector { range: Range::Distance(2.0), bearing_rad: -1.0 };
        reading.details[3] = Detail::new(Point::new(-1.0, 0.5), 0.03);
        let motion = "0000803f 00000040 0000003f 0000803e 00008040 00000041 0000003e";
        let sectors = format!(
            "01 0000803f 02 0000803f 03 00000040 0000803f 1d 00000040 00e0 e010 {}",
            "00 00000000".repeat(20)
        );
        let bytes = format!(
            "07ac029875 09 0102{} {} 01 00 05 00 {motion} {} 01 00 0114 {sectors} 01 {} 0000803f 00000040",
            result.1, state.1, source.1, cause.1
        );
        pinned(ToHost::Reading(reading), &format!("02 00 01 {bytes}"));
        let done =
            ToPlant::Done { reading, cycles: 1, stack_bytes: 2, link_bytes: 3, restarts: true };
        pinned(done, &format!("02 02 03 {bytes} 01 02 03 01"));
    }
}

#[test]
fn log_and_plant_messages_keep_their_bytes() {
    for (level, byte) in [(Level::Error, "00"), (Level::Warning, "01"), (Level::Info, "02")] {
        let record = Record { level, time_ms: 5, dropped: 6, text: text("a") };
        pinned(record, &format!("02 01 {byte} 05 06 0161"));
    }
    let wheels = Wheels { left: 1.0, right: 2.0 };
    for (message, bytes) in [
        (
            ToBoard::Base {
                time_ms: 5,
                travelled_m: wheels,
                speeds: Wheels::ZERO,
                emergency_stop: true,
                gyro_rate: Some(0.5),
            },
            "01 05 0000803f 00000040 00000000 00000000 01 01 0000003f",
        ),
        (
            ToBoard::Scan { lidar: 1, beams: 4, first_rad: 1.0, step_rad: 2.0, taken_ms: [5, 6] },
            "02 01 04 0000803f 00000040 05 06",
        ),
        (ToBoard::Echo { ranger: 3, range: Range::Clear.into() }, "03 03 01"),
        (ToBoard::Tick, "04"),
        (ToBoard::Hang, "05"),
        (ToBoard::Panic, "06"),
    ] {
        pinned(message, &format!("02 02 {bytes}"));
    }
    pinned(ToPlant::Booted, "02 02 00");
    pinned(ToPlant::Started(Err(text("a"))), "02 02 01 01 0161");
    pinned(ToPlant::Motors(None), "02 02 02 00");
    pinned(ToPlant::Motors(Some(wheels)), "02 02 02 01 0000803f 00000040");
}

#[test]
fn beams_keep_their_bytes_and_any_scan_comes_back_to_the_millimetre() {
    let ranges = [Range::Unknown, Range::Clear, Range::TooClose, Range::Distance(0.2996)];
    assert_eq!(
        beams::pack(&ranges).flatten().collect::<Vec<_>>(),
        frame(&[2, 5, 128, 129, 129, 1, 172, 130, 128])
    );

    let rng = &mut ChaCha8Rng::seed_from_u64(5);
    for spread in [0.01, 0.2, 300.0] {
        let mut range = |_| match rng.random_range(0..30) {
            mark @ 0..3 => ranges[mark],
            3 => Range::NoReturn,
            _ => Range::Distance(0.1 + spread * rng.random::<f32>()),
        };
        let sent: Vec<Range> = (0..2000).map(&mut range).collect();
        let (mut got, mut count, mut deframer) = ([Range::Unknown; 1990], 0, Deframer::new());
        for bytes in beams::pack(&sent) {
            let frame = deframer.next_frame(&mut &bytes[..]).unwrap().unwrap();
            count += beams::unpack(frame, &mut got[count..]).unwrap();
        }
        assert_eq!(count, got.len());
        assert!(sent.iter().zip(got).all(|pair| match pair {
            (Range::Distance(sent), Range::Distance(got)) => (sent - got).abs() < 6e-4,
            (sent, got) => *sent == got,
        }));
    }
}

const HEAD: scans::Head = scans::Head {
    number: 3,
    beams: 300,
    stride: 2,
    first_rad: 1.0,
    step_rad: 0.5,
    taken_ms: [5, 6],
    bodies: [Pose::new(1.0, 2.0, 0.5), Pose::new(2.0, 4.0, 0.25)],
};

fn open_chunk(bytes: &[u8]) -> Result<(scans::Head, Vec<(usize, Range)>), FrameError> {
    let mut deframer = Deframer::new();
    let (head, beams) = scans::unpack(deframer.next_frame(&mut &bytes[..]).unwrap()?)?;
    Ok((head, beams.collect()))
}

#[test]
fn a_chunk_of_a_scan_keeps_its_bytes() {
    let ranges = [Range::Unknown, Range::TooClose, Range::Distance(0.5), Range::Distance(70.0)];
    let (bytes, count) =
        scans::pack(&HEAD, 7, ranges.into_iter().map(Into::into), usize::MAX).unwrap();
    let head = "03 ac02 02 0000803f 0000003f 05 06";
    let bodies = "0000803f 00000040 0000003f 00000040 00008040 0000803e";
    let expected = unhex(&format!("02 06 {head} {bodies} 07 80 82 01f48380 01f0a284"));
    assert_eq!((hex(&bytes), count), (hex(&frame(&expected)), 4));
    let beams = vec![(7, ranges[0]), (9, ranges[1]), (11, ranges[2]), (13, ranges[3])];
    assert_eq!(open_chunk(&bytes), Ok((HEAD, beams)));
}

#[test]
fn a_chunk_fits_the_room_that_it_is_given_and_names_no_beam_past_its_scan() {
    let ranges = || (0..400).map(|beam| Range::Distance(1.0 + (beam % 2) as f32).into());
    for room in 0..700 {
        let Some((bytes, count)) = scans::pack(&HEAD, 0, ranges(), room) else {
            assert!(room < 100);
            continue;
        };
        assert!(bytes.len() <= room && count > 0);
        assert_eq!(open_chunk(&bytes).unwrap().1.len(), count);
    }
    let chunk = |head, first| open_chunk(&scans::pack(&head, first, ranges(), 200).unwrap().0);
    assert_eq!(chunk(HEAD, 297).unwrap().1.len(), 2);
    for bad in [scans::Head { stride: 0, ..HEAD }, scans::Head { step_rad: f32::NAN, ..HEAD }] {
        assert_eq!(chunk(bad, 0), Err(FrameError::Invalid));
    }
}

#[test]
fn operator_messages_keep_their_bytes() {
    pinned(Request::Status, "02 04 00");
    pinned(Request::Order { robot: Some(3), order: Order::Stop }, "02 04 01 0103 01");
    pinned(Reply::Done, "02 04 00");
    pinned(Reply::Failed(text("no")), "02 04 01 026e6f");
    pinned(Reply::Warning(text("no")), "02 04 05 026e6f");
    pinned(Reply::Daemon { backend: text("cpu") }, "02 04 02 03637075");
    let mut robot = RobotStatus::default();
    (robot.id, robot.link, robot.name, robot.silent_ms) = (1, text("a"), text("b"), 2);
    (robot.commands, robot.bad_frames, robot.latency_us_p50, robot.latency_us_p99) =
        (3, 4, 1.0, 2.0);
    pinned(Reply::Robot(robot), "02 04 03 01 0161 0162 00 02 03 04 0000803f 00000040 00 00");
}

#[test]
fn job_messages_keep_their_bytes() {
    let sevens = "07".repeat(32);
    let mut job = Submission::default();
    (job.proof, job.kind, job.backend) = (Some([7; 32]), text("a"), Some(Backend::Cuda));
    (job.threads, job.bytes) = (Some(4), 1 << 35);
    pinned(ToDaemon::Hello, "02 03 00");
    pinned(ToDaemon::Submit(job), &format!("02 03 01 01{sevens} 0161 0102 0104 808080808001"));
    pinned(ToDaemon::Data(1 << 20), "02 03 02 808040");
    pinned(ToDaemon::Cancel, "02 03 03");
    pinned(ToDaemon::Waiting, "02 03 04");

    let (mut status, mut progress) = (JobStatus::default(), jobs::Progress::default());
    (progress.done, progress.total, progress.figure) = (3, Some(4), Some(0.5));
    progress.note = text("b");
    (status.id, status.kind, status.ahead, status.progress) = (1, text("a"), 2, Some(progress));
    let fields = "01 0161 02 01 03 0104 01000000000000e03f 0162";
    pinned(ToClient::Challenge([7; 32]), &format!("02 03 00 {sevens}"));
    pinned(ToClient::Status(status.clone()), &format!("02 03 01 {fields}"));
    pinned(Reply::Job(status), &format!("02 04 04 {fields}"));
    pinned(ToClient::Ready, "02 03 02");
    pinned(ToClient::Log(text("no")), "02 03 03 026e6f");
    pinned(ToClient::Data(5), "02 03 04 05");
    pinned(ToClient::Done(Backend::Reference), "02 03 05 00");
    pinned(ToClient::Done(Backend::Cpu), "02 03 05 01");
    use Failure::*;
    let causes = [Key, Busy, TooLarge, Unsupported, Cancelled, Error, Crashed, Client];
    for (cause, number) in causes.into_iter().zip(0..) {
        pinned(ToClient::Failed { cause, reason: text("a") }, &format!("02 03 06 0{number} 0161"));
    }
}

#[test]
fn a_chunk_over_the_limit_is_invalid() {
    let bytes = jobs::MAX_CHUNK as u32 + 1;
    let (up, down) = (encode(&ToDaemon::Data(bytes)), encode(&ToClient::Data(bytes)));
    assert_eq!(receive::<ToDaemon>(&mut Deframer::new(), &up), [Err(FrameError::Invalid)]);
    assert_eq!(receive::<ToClient>(&mut Deframer::new(), &down), [Err(FrameError::Invalid)]);
}

#[test]
fn the_largest_messages_fit_a_frame_and_a_reading_fits_the_least_baud_rate() {
    let stamp = Stamp { boot: u32::MAX, sequence: u32::MAX, time_ms: u32::MAX };
    let mut reading = Reading::default();
    (reading.stamp, reading.session, reading.rules, reading.sensor_age_ms) =
        (stamp, u32::MAX, u32::MAX, Some(u16::MAX));
    reading.ack =
        Some(Ack { id: u32::MAX, result: Err(Refusal::Unsafe(StopCause::Wheel(Side::Left))) });
    reading.state = State::Stopped(StopCause::Wheel(Side::Left));
    reading.goal = Goal::Reach { point: Point::default(), within_m: 1.0 };
    reading.sectors.fill(Sector { range: Range::Distance(1.0), bearing_rad: 1.0 });
    let cause = CutCause::Obstacle { sensor: 5, kind: SensorKind::Cliffs };
    reading.cut = Some(cause.into());
    (reading.source, reading.detour) = (Source::Onboard, Some(Detour::Head(1)));
    reading.details[..12].fill(Detail::new(Point::new(-3.0, 3.0), 1.0));
    assert!(encode(&ToHost::Reading(reading)).len() * 10 * 21 / 20 <= 3456);

    let long = "x".repeat(999);
    let mut status = RobotStatus::default();
    (status.id, status.link, status.name, status.reading) =
        (u32::MAX, text(&long), text(&long), Some(reading));
    (status.silent_ms, status.commands, status.bad_frames) = (u32::MAX, u64::MAX, u64::MAX);
    let mut sonars = Sonars::new(0.5, 0.1, 4.0);
    sonars.mounts.resize_default(Sonars::MAX).unwrap();
    let mut robot = robot(Sensor::Sonars(sonars));
    (robot.name, robot.drivetrain) = (text(&long), Some(Drivetrain::new(1000.0, 2.0)));
    let corners = [Point::new(-0.5, 0.0), Point::new(0.5, -0.5), Point::new(0.5, 0.5)];
    robot.footprint = Footprint::Polygon(Outline::around(&corners).unwrap());
    let mut lidar = Lidar::new(8192, 6.0, 0.1, 9.0);
    (lidar.period_ms, lidar.model) = (1000, Some(LidarModel::Ld06));
    robot.other_sensors.resize(Robot::MAX_SENSORS - 1, Sensor::Lidar(lidar)).unwrap();
    let describe = Order::Robot(robot.clone());
    let chunk =
        Order::Upload(Upload::Chunk { offset: u32::MAX, words: [u32::MAX; CHUNK_WORDS].into() });
    for frame in [
        encode(&Reply::Robot(status)),
        encode(&Reply::Failed(text(&long))),
        encode(&ToHost::Welcome { boot: u32::MAX, robot: robot.clone() }),
        encode(&ToBoard::Start {
            robot,
            pose: Pose::default(),
            goal: reading.goal,
            boot: u32::MAX,
        }),
        encode(&ToRobot::Order {
            session: u32::MAX,
            id: u32::MAX,
            reading: stamp,
            order: describe,
        }),
        encode(&ToRobot::Order { session: u32::MAX, id: u32::MAX, reading: stamp, order: chunk }),
    ] {
        assert!(Deframer::new().next_frame(&mut &frame[..]).unwrap().is_ok());
    }
}

#[test]
fn each_kind_of_bad_frame_is_named() {
    let nan = encode(&ToRobot::Command { reading: STAMP, twist: Twist::new(f32::NAN, 0.0) });
    let hello = encode(&ToRobot::Hello { session: 9 });
    for (bytes, error) in [
        (frame(&[1, 0, 0, 9]), FrameError::Version(1)),
        (frame(&[2, 4, 0]), FrameError::Channel(4)),
        (frame(&[2, 0, 99]), FrameError::Unknown),
        (frame(&[2, 0, 0, 9, 9]), FrameError::Unknown),
        (frame(&[2, 0, 0, 0]), FrameError::Invalid),
        (frame(&[1]), FrameError::Damaged),
        (nan.to_vec(), FrameError::Invalid),
        (hello[3..].to_vec(), FrameError::Damaged),
        // The tail of an oversized frame is not a message, even if it looks like one.
        ([&[1; MAX_FRAME - 2], &hello[1..]].concat(), FrameError::TooLong),
    ] {
        assert_eq!(receive::<ToRobot>(&mut Deframer::new(), &bytes), [Err(error)]);
    }
}

#[test]
fn ten_million_corruptions_yield_no_other_message_and_the_next_frame_is_found() {
    let (rng, mut deframer) = (&mut ChaCha8Rng::seed_from_u64(3), Deframer::new());
    for session in 1..=10_000_000 {
        let sent =
            ToRobot::Command { reading: STAMP, twist: Twist::new(rng.random(), rng.random()) };
        let mut bytes = encode(&sent).to_vec();
        for _ in 0..rng.random_range(1..4) {
            let at = rng.random_range(0..bytes.len());
            match rng.random_range(0..4) {
                0 => bytes[at] ^= 1 << rng.random_range(0..8),
                1 => bytes.insert(at, rng.random()),
                2 => bytes[at] = 0,
                _ => bytes.truncate(at + 1),
            }
        }
        let next = ToRobot::Hello { session };
        bytes.extend(encode(&next));
        let pieces = bytes.chunks(rng.random_range(1..40));
        let mut got: Vec<ToRobot> =
            pieces.flat_map(|piece| receive(&mut deframer, piece)).flatten().collect();
        assert_eq!(got.pop(), Some(next));
        assert!(got.iter().all(|message| *message == sent));
    }
}
