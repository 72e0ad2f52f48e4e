//! Message definitions, which a bag embeds so that tools can read it without ROS.

/// A message type.
pub(crate) struct Schema {
    pub name: &'static str,
    fields: &'static str,
    /// The name and the fields of each nested type, at any depth.
    nested: &'static [Definition],
}

type Definition = (&'static str, &'static str);

impl Schema {
    /// The full definition, in the `ros2msg` encoding.
    pub fn text(&self) -> String {
        let rule = "=".repeat(80);
        let part = |(name, fields): &Definition| format!("\n{rule}\nMSG: {name}\n{fields}");
        self.fields.to_owned() + &self.nested.iter().map(part).collect::<String>() + "\n"
    }
}

const TIME: Definition = ("builtin_interfaces/Time", "int32 sec\nuint32 nanosec");
const HEADER: Definition = ("std_msgs/Header", "builtin_interfaces/Time stamp\nstring frame_id");
const VECTOR: Definition = ("geometry_msgs/Vector3", "float64 x\nfloat64 y\nfloat64 z");
const QUATERNION: Definition =
    ("geometry_msgs/Quaternion", "float64 x\nfloat64 y\nfloat64 z\nfloat64 w");
const TWIST: Definition =
    ("geometry_msgs/Twist", "geometry_msgs/Vector3 linear\ngeometry_msgs/Vector3 angular");

pub(crate) const STRING: Schema =
    Schema { name: "std_msgs/msg/String", fields: "string data", nested: &[] };

pub(crate) const JOURNAL: Schema = Schema {
    name: "sidestep_msgs/msg/Journal",
    fields: "uint64 dropped\nuint8[] entries",
    nested: &[],
};

pub(super) const LASER_SCAN: Schema = Schema {
    name: "sensor_msgs/msg/LaserScan",
    fields: "std_msgs/Header header\n\
             float32 angle_min\nfloat32 angle_max\nfloat32 angle_increment\n\
             float32 time_increment\nfloat32 scan_time\n\
             float32 range_min\nfloat32 range_max\n\
             float32[] ranges\nfloat32[] intensities",
    nested: &[HEADER, TIME],
};

/// The layout since Iron. Humble's has no `variance`, so its readers must use this definition.
pub(super) const RANGE: Schema = Schema {
    name: "sensor_msgs/msg/Range",
    fields: "std_msgs/Header header\n\
             uint8 ULTRASOUND=0\nuint8 INFRARED=1\nuint8 radiation_type\n\
             float32 field_of_view\nfloat32 min_range\nfloat32 max_range\n\
             float32 range\nfloat32 variance",
    nested: &[HEADER, TIME],
};

pub(super) const TWIST_STAMPED: Schema = Schema {
    name: "geometry_msgs/msg/TwistStamped",
    fields: "std_msgs/Header header\ngeometry_msgs/Twist twist",
    nested: &[HEADER, TIME, TWIST, VECTOR],
};

pub(super) const ODOMETRY: Schema = Schema {
    name: "nav_msgs/msg/Odometry",
    fields: "std_msgs/Header header\nstring child_frame_id\n\
             geometry_msgs/PoseWithCovariance pose\ngeometry_msgs/TwistWithCovariance twist",
    nested: &[
        HEADER,
        TIME,
        ("geometry_msgs/PoseWithCovariance", "geometry_msgs/Pose pose\nfloat64[36] covariance"),
        (
            "geometry_msgs/Pose",
            "geometry_msgs/Point position\ngeometry_msgs/Quaternion orientation",
        ),
        ("geometry_msgs/Point", VECTOR.1),
        QUATERNION,
        ("geometry_msgs/TwistWithCovariance", "geometry_msgs/Twist twist\nfloat64[36] covariance"),
        TWIST,
        VECTOR,
    ],
};

pub(super) const TRANSFORMS: Schema = Schema {
    name: "tf2_msgs/msg/TFMessage",
    fields: "geometry_msgs/TransformStamped[] transforms",
    nested: &[
        (
            "geometry_msgs/TransformStamped",
            "std_msgs/Header header\nstring child_frame_id\ngeometry_msgs/Transform transform",
        ),
        HEADER,
        TIME,
        (
            "geometry_msgs/Transform",
            "geometry_msgs/Vector3 translation\ngeometry_msgs/Quaternion rotation",
        ),
        VECTOR,
        QUATERNION,
    ],
};

pub(super) const IMU: Schema = Schema {
    name: "sensor_msgs/msg/Imu",
    fields: "std_msgs/Header header\n\
             geometry_msgs/Quaternion orientation\nfloat64[9] orientation_covariance\n\
             geometry_msgs/Vector3 angular_velocity\nfloat64[9] angular_velocity_covariance\n\
             geometry_msgs/Vector3 linear_acceleration\nfloat64[9] linear_acceleration_covariance",
    nested: &[HEADER, TIME, QUATERNION, VECTOR],
};

pub(super) const DIAGNOSTICS: Schema = Schema {
    name: "diagnostic_msgs/msg/DiagnosticArray",
    fields: "std_msgs/Header header\ndiagnostic_msgs/DiagnosticStatus[] status",
    nested: &[
        HEADER,
        TIME,
        (
            "diagnostic_msgs/DiagnosticStatus",
            "byte OK=0\nbyte WARN=1\nbyte ERROR=2\nbyte STALE=3\nbyte level\n\
             string name\nstring message\nstring hardware_id\ndiagnostic_msgs/KeyValue[] values",
        ),
        ("diagnostic_msgs/KeyValue", "string key\nstring value"),
    ],
};
