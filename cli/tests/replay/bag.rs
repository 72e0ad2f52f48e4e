//! Writes small ROS bags, in each container.

use std::f32::consts::TAU;
use std::io::Write;
use std::path::Path;

/// The time of every bag's start.
pub const EPOCH_NS: u64 = 1_700_000_000_000_000_000;
pub const LEVEL: [f64; 4] = [0.0, 0.0, 0.0, 1.0];

/// A position, and a rotation as a quaternion.
pub type Place = ([f64; 3], [f64; 4]);

#[derive(Clone)]
enum Field {
    Header(&'static str),
    Text(&'static str),
    Byte(u8),
    Count(usize),
    Singles(Vec<f32>),
    Doubles(Vec<f64>),
}
use Field::*;

#[derive(Clone, Default)]
pub struct Bag {
    /// Names and types.
    topics: Vec<(&'static str, &'static str)>,
    pub messages: Vec<Message>,
}

#[derive(Clone)]
pub struct Message {
    /// Its topic's place in the bag, and name.
    id: usize,
    pub topic: &'static str,
    pub time_ns: u64,
    pub stamp_ns: u64,
    fields: Vec<Field>,
}

/// `bytes`, after their length in 32 bits.
pub fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

pub fn mcap_record(opcode: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&[opcode][..], &(body.len() as u64).to_le_bytes(), &body].concat()
}

fn ros1_fields(fields: &[(&str, &[u8])]) -> Vec<u8> {
    fields
        .iter()
        .flat_map(|(name, value)| sized(&[name.as_bytes(), b"=", value].concat()))
        .collect()
}

pub fn ros1_record(fields: &[(&str, &[u8])], data: &[u8]) -> Vec<u8> {
    [sized(&ros1_fields(fields)), sized(data)].concat()
}

pub fn packed(compression: &str, bytes: &[u8]) -> Vec<u8> {
    match compression {
        "zstd" => zstd::encode_all(bytes, 0).unwrap(),
        "lz4" => {
            let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        }
        "bz2" => {
            let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        }
        _ => bytes.into(),
    }
}

/// A time as ROS stores it.
fn ros_time(time_ns: u64) -> Vec<u8> {
    [time_ns / 1_000_000_000, time_ns % 1_000_000_000]
        .map(|part| (part as u32).to_le_bytes())
        .concat()
}

fn encode(Message { fields, stamp_ns, .. }: &Message, is_cdr: bool) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut put = |alignment: usize, more: &[u8]| {
        bytes.resize(bytes.len().next_multiple_of(if is_cdr { alignment } else { 1 }), 0);
        bytes.extend(more);
    };
    let text = |text: &str| sized(format!("{text}{}", if is_cdr { "\0" } else { "" }).as_bytes());
    for field in fields {
        match field {
            Header(frame) => put(
                4,
                &[vec![0; if is_cdr { 0 } else { 4 }], ros_time(*stamp_ns), text(frame)].concat(),
            ),
            Text(words) => put(4, &text(words)),
            Byte(byte) => put(1, &[*byte]),
            Count(count) => put(4, &(*count as u32).to_le_bytes()),
            Singles(numbers) => numbers.iter().for_each(|number| put(4, &number.to_le_bytes())),
            Doubles(numbers) => numbers.iter().for_each(|number| put(8, &number.to_le_bytes())),
        }
    }
    if is_cdr { [&[0, 1, 0, 0], &bytes[..]].concat() } else { bytes }
}

fn scan_head([first, step]: [f32; 2], ranges: &[f32]) -> Field {
    Singles(vec![first, first + step * (ranges.len() as f32 - 1.0), step, 0.0, 0.1, 0.05, 10.0])
}

/// The `range` at each bearing of a full scan of 360 beams, the first straight ahead.
pub fn all_round(range: impl Fn(f32) -> f32) -> Vec<f32> {
    (0..360).map(|beam| range(beam as f32 * TAU / 360.0)).collect()
}

/// A wall across the way, `metres` ahead.
pub fn wall(metres: f32) -> Vec<f32> {
    all_round(|bearing| if bearing.cos() > 0.01 { metres / bearing.cos() } else { f32::INFINITY })
}

impl Bag {
    /// A bag whose lidar, in the frame `laser`, sits at `x` with this rotation, on a raised plate.
    pub fn mounted(x: f64, rotation: [f64; 4]) -> Self {
        let mut bag = Self::default();
        bag.transform("base_link", "plate", [x, 0.0, 0.1], LEVEL);
        bag.transform("plate", "laser", [0.0; 3], rotation);
        bag
    }

    /// A robot that is told to drive at a wall 3 m away at 1 m/s, and does for 2.7 s.
    pub fn near_miss() -> Self {
        let mut bag = Self::mounted(0.0, LEVEL);
        bag.command(0.0, 1.0);
        for tenth in 0..=27 {
            let time_s = 0.1 * f64::from(tenth);
            bag.odometry(time_s, time_s, 1.0).scan(time_s, &wall(3.0 - time_s as f32));
        }
        bag
    }

    fn add(
        &mut self,
        topic: (&'static str, &'static str),
        time_s: f64,
        fields: Vec<Field>,
    ) -> &mut Self {
        if !self.topics.contains(&topic) {
            self.topics.push(topic);
        }
        let id = self.topics.iter().position(|known| *known == topic).unwrap();
        let time_ns = EPOCH_NS + (time_s * 1e9).round() as u64;
        self.messages.push(Message { id, topic: topic.0, time_ns, stamp_ns: time_ns, fields });
        self
    }

    pub fn transform(
        &mut self,
        parent: &'static str,
        child: &'static str,
        at: [f64; 3],
        rotation: [f64; 4],
    ) -> &mut Self {
        self.tf("/tf_static", 0.0, [parent, child], (at, rotation))
    }

    /// A moving frame, `x` along its parent.
    pub fn moved(&mut self, time_s: f64, frames: [&'static str; 2], x: f64) -> &mut Self {
        self.tf("/tf", time_s, frames, ([x, 0.0, 0.0], LEVEL))
    }

    pub fn tf(
        &mut self,
        topic: &'static str,
        time_s: f64,
        [parent, child]: [&'static str; 2],
        (at, rotation): Place,
    ) -> &mut Self {
        let fields =
            vec![Count(1), Header(parent), Text(child), Doubles([&at[..], &rotation].concat())];
        self.add((topic, "tf2_msgs/msg/TFMessage"), time_s, fields)
    }

    /// A scan in the frame `laser`.
    pub fn fan(
        &mut self,
        topic: &'static str,
        time_s: f64,
        fan: [f32; 2],
        ranges: &[f32],
    ) -> &mut Self {
        self.laser([topic, "laser"], time_s, fan, ranges)
    }

    /// A scan that reaches from 0.05 to 10 m.
    pub fn laser(
        &mut self,
        [topic, frame]: [&'static str; 2],
        time_s: f64,
        fan: [f32; 2],
        ranges: &[f32],
    ) -> &mut Self {
        let fields = vec![
            Header(frame),
            scan_head(fan, ranges),
            Count(ranges.len()),
            Singles(ranges.into()),
            Count(0),
        ];
        self.add((topic, "sensor_msgs/msg/LaserScan"), time_s, fields)
    }

    /// Likewise on `/echoes`, where each beam has a farther echo before its nearest, or else none.
    pub fn multi_echo(&mut self, time_s: f64, fan: [f32; 2], ranges: &[f32]) -> &mut Self {
        let mut fields = vec![Header("laser"), scan_head(fan, ranges), Count(ranges.len())];
        for &metres in ranges {
            let echoes = if metres.is_finite() { vec![metres + 1.0, metres] } else { Vec::new() };
            fields.extend([Count(echoes.len()), Singles(echoes)]);
        }
        fields.push(Count(0));
        self.add(("/echoes", "sensor_msgs/msg/MultiEchoLaserScan"), time_s, fields)
    }

    /// A full turn on `/scan`, from straight ahead.
    pub fn scan(&mut self, time_s: f64, ranges: &[f32]) -> &mut Self {
        self.fan("/scan", time_s, [0.0, TAU / ranges.len().max(1) as f32], ranges)
    }

    /// The echo of a sonar that reaches 2 m, and whose frame is named as its topic.
    pub fn echo(&mut self, topic: &'static str, time_s: f64, metres: f32) -> &mut Self {
        self.sonar([topic, topic], time_s, metres)
    }

    pub fn sonar(
        &mut self,
        [topic, frame]: [&'static str; 2],
        time_s: f64,
        metres: f32,
    ) -> &mut Self {
        let fields = vec![Header(frame), Byte(0), Singles(vec![0.5, 0.02, 2.0, metres])];
        self.add((topic, "sensor_msgs/msg/Range"), time_s, fields)
    }

    pub fn odometry(&mut self, time_s: f64, x: f64, speed: f64) -> &mut Self {
        self.tracked(["/odom", "base_link"], time_s, ([x, 0.0, 0.0], LEVEL), [speed, 0.0, 0.0])
    }

    /// The odometry of any frame, with its linear velocity.
    pub fn tracked(
        &mut self,
        [topic, frame]: [&'static str; 2],
        time_s: f64,
        (at, rotation): Place,
        linear: [f64; 3],
    ) -> &mut Self {
        let numbers = [&at[..], &rotation, &[0.0; 36], &linear, &[0.0; 39]].concat();
        self.add(
            (topic, "nav_msgs/msg/Odometry"),
            time_s,
            vec![Header("odom"), Text(frame), Doubles(numbers)],
        )
    }

    pub fn command(&mut self, time_s: f64, speed: f64) -> &mut Self {
        self.command_on("/cmd_vel", time_s, speed)
    }

    pub fn command_on(&mut self, topic: &'static str, time_s: f64, speed: f64) -> &mut Self {
        let twist = Doubles(vec![speed, 0.0, 0.0, 0.0, 0.0, 0.0]);
        self.add((topic, "geometry_msgs/msg/Twist"), time_s, vec![twist])
    }

    pub fn stamped_command(&mut self, topic: &'static str, time_s: f64, turn: f64) -> &mut Self {
        let fields = vec![Header("base_link"), Doubles(vec![0.0, 0.0, 0.0, 0.0, 0.0, turn])];
        self.add((topic, "geometry_msgs/msg/TwistStamped"), time_s, fields)
    }

    /// A scan that claims more beams than any file could hold.
    pub fn boastful_scan(&mut self, time_s: f64) -> &mut Self {
        let fields = vec![Header("laser"), Singles(vec![0.1; 7]), Count(u32::MAX as usize)];
        self.add(("/scan", "sensor_msgs/msg/LaserScan"), time_s, fields)
    }

    /// The messages before the one with this index, and the rest.
    pub fn split(mut self, index: usize) -> [Self; 2] {
        let rest = Self { messages: self.messages.split_off(index), topics: self.topics.clone() };
        [self, rest]
    }

    /// As MCAP, in one chunk with this compression.
    pub fn mcap(&self, compression: &str) -> Vec<u8> {
        let mut records = Vec::new();
        for (id, (name, kind)) in (1_u16..).zip(&self.topics) {
            let (id, none) = (id.to_le_bytes(), sized(b""));
            let [name, kind] = [name, kind].map(|text| sized(text.as_bytes()));
            records.extend(mcap_record(3, &[&id, &kind, &sized(b"ros2msg"), &none]));
            records.extend(mcap_record(4, &[&id, &id, &name, &sized(b"cdr"), &none]));
        }
        for message in &self.messages {
            let (id, time) = ((message.id as u16 + 1).to_le_bytes(), message.time_ns.to_le_bytes());
            records.extend(mcap_record(5, &[&id, &[0; 4], &time, &time, &encode(message, true)]));
        }
        let (mut crc, contents) = (flate2::Crc::new(), packed(compression, &records));
        crc.update(&records);
        let [size, packed_size] = [&records, &contents].map(|it| (it.len() as u64).to_le_bytes());
        let (crc, name) = (crc.sum().to_le_bytes(), sized(compression.as_bytes()));
        let magic = b"\x89MCAP0\r\n".to_vec();
        let header = mcap_record(1, &[&sized(b"ros2"), &sized(b"")]);
        let chunk = mcap_record(6, &[&[0; 16], &size, &crc, &name, &packed_size, &contents]);
        let end = [mcap_record(15, &[&[0; 4]]), mcap_record(2, &[&[0; 20]])].concat();
        [magic.clone(), header, chunk, end, magic].concat()
    }

    /// As a ROS 1 bag, in one chunk with this compression.
    pub fn ros1(&self, compression: &str) -> Vec<u8> {
        let mut records = Vec::new();
        for (id, (name, kind)) in (0_u32..).zip(&self.topics) {
            let header =
                [("op", &[7][..]), ("conn", &id.to_le_bytes()), ("topic", name.as_bytes())];
            let kind = kind.replace("/msg/", "/");
            records.extend(ros1_record(&header, &ros1_fields(&[("type", kind.as_bytes())])));
        }
        for message in &self.messages {
            let time = ros_time(message.time_ns);
            let header =
                [("op", &[2][..]), ("conn", &(message.id as u32).to_le_bytes()), ("time", &time)];
            records.extend(ros1_record(&header, &encode(message, false)));
        }
        let header = [("op", &[5][..]), ("compression", compression.as_bytes())];
        let chunk = ros1_record(&header, &packed(compression, &records));
        // Its one entry has the length that the bags of 2010 state, and not the one that it has.
        let mut index = ros1_record(&[("op", &[4]), ("count", &[1, 0, 0, 0])], &[0; 20]);
        index.truncate(index.len() - 8);
        let chunk = [chunk, index].concat();
        let start = |index: u64| {
            let header = ros1_record(&[("op", &[3]), ("index_pos", &index.to_le_bytes())], b"");
            [b"#ROSBAG V2.0\n", &header[..]].concat()
        };
        [start((start(0).len() + chunk.len()) as u64), chunk].concat()
    }

    /// As SQLite, with each message compressed in this way.
    pub fn sqlite(&self, compression: &str) -> Vec<u8> {
        let file = tempfile::NamedTempFile::new().unwrap();
        self.write_sqlite(file.path(), compression);
        std::fs::read(file).unwrap()
    }

    fn write_sqlite(&self, path: &Path, compression: &str) {
        let bag = rusqlite::Connection::open(path).unwrap();
        let tables = "PRAGMA synchronous = OFF;
            CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type);
            CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data);";
        bag.execute_batch(tables).unwrap();
        for (id, (name, kind)) in (0..).zip(&self.topics) {
            bag.execute("INSERT INTO topics VALUES (?, ?, ?)", (id, name, kind)).unwrap();
        }
        for message in &self.messages {
            let row = (
                message.id as i64,
                message.time_ns as i64,
                packed(compression, &encode(message, true)),
            );
            bag.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", row).unwrap();
        }
    }
}
