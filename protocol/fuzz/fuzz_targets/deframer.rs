//! No bytes make the deframer panic, hide the next frame, or give a message that changes when it
//! is sent on.
#![no_main]

use std::fmt::Debug;

use crc::{CRC_32_ISO_HDLC, Crc};
use sidestep_protocol::jobs::{ToClient, ToDaemon};
use sidestep_protocol::log::Record;
use sidestep_protocol::operator::{Reply, Request};
use sidestep_protocol::plant::{ToBoard, ToPlant};
use sidestep_protocol::{Deframer, Frame, Message, Range, ToHost, ToRobot, beams, encode, scans};

fn check<M: Message + Debug>(frame: Frame) {
    if let Ok(message) = frame.decode::<M>() {
        let (bytes, mut deframer) = (encode(&message), Deframer::new());
        let again: M = deframer.next_frame(&mut &bytes[..]).unwrap().unwrap().decode().unwrap();
        assert_eq!(encode(&again), bytes, "{message:?}");
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // A fuzzer cannot guess a CRC, so the bytes go in twice: raw, and then validly framed.
    let checksum = Crc::<u32>::new(&CRC_32_ISO_HDLC).checksum(data).to_le_bytes();
    let framed = cobs::encode_vec(&[data, &checksum].concat());
    let hello = ToRobot::Hello { session: 1 };
    let stream = [data, &[0], &framed, &encode(&hello)].concat();

    let (mut deframer, mut last) = (Deframer::new(), None);
    for mut piece in stream.chunks(1 + data.len() % 23) {
        while let Some(frame) = deframer.next_frame(&mut piece) {
            last = frame.and_then(|frame| frame.decode::<ToRobot>()).ok();
            if let Ok(frame) = frame {
                check::<ToRobot>(frame);
                check::<ToHost>(frame);
                check::<Request>(frame);
                check::<Reply>(frame);
                check::<ToDaemon>(frame);
                check::<ToClient>(frame);
                beams::unpack(frame, &mut [Range::Unknown; 64]);
                if let Ok((head, beams)) = scans::unpack(frame) {
                    beams.for_each(|(beam, _)| assert!(beam < head.beams.into()));
                }
                check::<Record>(frame);
                check::<ToBoard>(frame);
                check::<ToPlant>(frame);
            }
        }
    }
    assert_eq!(last, Some(hello));
});
