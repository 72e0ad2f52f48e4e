//! ROS 1 bags.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| sidestep_formats_fuzz::check_log(
    b"#ROSBAG V2.0\n",
    data
));
