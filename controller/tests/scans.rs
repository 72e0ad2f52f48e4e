//! Whole scans, and the room that they take on the link.

use sidestep_controller::protocol::scans::{self, Head};
use sidestep_controller::protocol::*;

use crate::support::{Bench, FULL_AHEAD, wall};

type Chunk = (Head, Vec<(usize, Range)>);

/// Drives towards a wall, and checks that each tick's frames fit `baud`, with the reading first.
fn chunks(bench: &mut Bench, baud: u32, ticks: usize) -> Vec<Chunk> {
    let (mut deframer, mut chunks) = (Deframer::new(), Vec::new());
    while bench.controller.poll_transmit().is_some() {}
    for _ in 0..ticks {
        let reading = bench.drive(FULL_AHEAD, 1, wall(9.0));
        let bytes: Vec<u8> =
            std::iter::from_fn(|| bench.controller.poll_transmit()).flatten().collect();
        assert!(bytes.len() * 10 <= baud as usize / 20 && bytes.len() <= 2048);
        let mut rest = &bytes[..];
        let first = deframer.next_frame(&mut rest).unwrap().unwrap().decode();
        assert_eq!(first, Ok(ToHost::Reading(reading)));
        while let Some(frame) = deframer.next_frame(&mut rest) {
            let (head, beams) = scans::unpack(frame.unwrap()).unwrap();
            chunks.push((head, beams.collect()));
        }
    }
    chunks
}

fn fast_link() -> Bench {
    Bench::new(4.7, |setup| setup.robot.link.baud = 921_600)
}

#[test]
fn scans_come_only_while_the_present_host_asks_for_them() {
    let mut bench = fast_link();
    for (message, is_sent) in [
        (ToRobot::Scans { session: 6, baud: u32::MAX }, false),
        (ToRobot::Scans { session: 5, baud: u32::MAX }, true),
        (ToRobot::Scans { session: 5, baud: 0 }, false),
        (ToRobot::Scans { session: 5, baud: u32::MAX }, true),
        (ToRobot::Hello { session: 6 }, false),
    ] {
        bench.send(&message);
        assert_eq!(!chunks(&mut bench, 921_600, 2).is_empty(), is_sent, "{message:?}");
    }
}

#[test]
fn each_chunk_places_its_own_beams_and_a_slower_link_gets_thinner_or_fewer_scans() {
    for (baud, strides, scans) in
        [(921_600, 1..=1, 20..=20), (115_200, 2..=4, 10..=20), (69_120, 4..=4, 0..=19)]
    {
        let mut bench = fast_link();
        bench.send(&ToRobot::Scans { session: 5, baud });
        // The first scan is sized by the room that there was before.
        chunks(&mut bench, baud, 30);
        let chunks = chunks(&mut bench, baud, 20);
        for (head, beams) in &chunks {
            assert!(strides.contains(&head.stride), "{baud}: {head:?}");
            for &(beam, range) in beams {
                let bearing = head.first_rad + head.step_rad * beam as f32;
                match (range, wall(9.0)(head.bodies[0], bearing)) {
                    (Range::Distance(got), Range::Distance(m)) => assert!((got - m).abs() < 2e-3),
                    (got, expected) => assert_eq!(got, expected),
                }
            }
        }
        let by_scan: Vec<_> = chunks.chunk_by(|one, next| one.0 == next.0).collect();
        assert!(scans.contains(&by_scan.len()), "{baud}: {}", by_scan.len());
        if let Some(scan) = by_scan.get(1) {
            let count: usize = scan.iter().map(|(_, beams)| beams.len()).sum();
            assert!(count >= 361 / usize::from(scan[0].0.stride));
        }
    }
}

#[test]
fn scans_pause_for_an_upload_and_do_it_no_harm() {
    let (mut bench, image) = (fast_link(), crate::support::image(0.1));
    bench.send(&ToRobot::Scans { session: 5, baud: u32::MAX });
    for step in Upload::steps(&image, false) {
        let is_last = matches!(step, Upload::Commit { .. });
        assert_eq!(bench.order(Order::Upload(step)), Ok(()));
        assert_eq!(!chunks(&mut bench, 921_600, 1).is_empty(), is_last);
    }
    assert_eq!(bench.reading().rules, rules_digest(&image));
}
