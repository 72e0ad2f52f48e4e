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

#[test]
fn each_fault_is_found_and_filled_in_and_then_forgotten() {
    let (seen, mut unseen) = (scans(600, 0), scans(250, 1));
    let model =
        sensors::model(&seen, &[Design::dense(48)], Settings { epochs: 60, ..Settings::default() });
    let learnt = sensors::learn(model.unwrap(), &seen, Backend::Cpu, |_| ControlFlow::Continue(()));
    let model = learnt.unwrap().model;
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
