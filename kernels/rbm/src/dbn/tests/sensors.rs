//! A robot with six sensors turns in an oval room.

use super::*;
use crate::dbn::sensors::{self, Fault, Monitor, Trial};

fn scans(count: usize, seed: u64) -> Matrix {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let range = |at: usize| {
        let bearing = 0.03 * (at / 6) as f32 + (at % 6) as f32;
        let metres = 2.0 + bearing.sin() + rng.random_range(0.0..0.005);
        if metres > 2.95 { f32::INFINITY } else { metres }
    };
    Matrix { columns: 6, values: (0..6 * count).map(range).collect() }
}

fn model_of(seen: &Matrix) -> crate::dbn::Model {
    let model =
        sensors::model(seen, &[Design::dense(48)], Settings { epochs: 60, ..Settings::default() });
    let learnt = sensors::learn(model.unwrap(), seen, Backend::Cpu, |_| ControlFlow::Continue(()));
    learnt.unwrap().model
}

#[test]
fn neither_weaving_nor_open_space_is_a_fault() {
    let model = model_of(&scans(600, 0));
    let mut monitor = Monitor::new(&model).unwrap();
    let mut faults = |scan: [f32; 6]| {
        Vec::from_iter(monitor.handle_scan(&scan).into_iter().filter_map(|verdict| verdict.fault))
    };
    let rng = &mut ChaCha8Rng::seed_from_u64(2);
    for scan in 0..200 {
        let swing = rng.random_range(0.1..0.4) * if scan % 2 == 0 { 1.0 } else { -1.0 };
        assert_eq!(faults([1.0, 0.9, 0.8, 0.7, 0.8, 0.9].map(|share| 1.5 + share * swing)), []);
    }
    // An edge ahead looks like a blind sensor, but only until the robot is past it.
    let beside_an_edge = |scan: usize| {
        let metres = 2.0 - 0.01 * scan as f32;
        [f32::INFINITY, metres, metres, metres, metres, metres]
    };
    assert_eq!(
        (0..100).map(beside_an_edge).map(&mut faults).fold(Vec::new(), |_, last| last),
        [Fault::Blind]
    );
    assert_eq!((0..40).map(|_| faults([f32::INFINITY; 6])).fold(Vec::new(), |_, last| last), []);
}

#[test]
fn each_fault_is_found_and_filled_in_and_then_forgotten() {
    let (seen, mut unseen) = (scans(600, 0), scans(250, 1));
    let model = model_of(&seen);
    let trial = Trial::new(&model, &seen, &unseen).unwrap();
    assert_eq!(trial.false_flags().unwrap(), [0, 0]);
    for fault in Fault::ALL {
        let outcome = trial.run(fault, 0).unwrap();
        assert_eq!([outcome.model.found, outcome.median.found], [6, 6], "{fault:?}");
        assert!(outcome.model_error_m < 0.5 * outcome.neighbours_error_m, "{outcome:?}");
    }

    for scan in 50..100 {
        (unseen.values[6 * scan + 1], unseen.values[6 * scan + 4]) = (1.5, f32::NAN);
    }
    let mut monitor = Monitor::new(&model).unwrap();
    let verdicts: Vec<_> = unseen.values.chunks(6).map(|scan| monitor.handle_scan(scan)).collect();
    let faults = |scan: usize| Vec::from_iter(verdicts[scan].iter().map(|verdict| verdict.fault));
    assert_eq!(faults(99), [None, Some(Fault::Stuck), None, None, Some(Fault::Dead), None]);
    assert_eq!(faults(102), [None; 6]);
}
