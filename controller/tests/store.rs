//! What a robot is told to keep, and cuts of power while it does.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_controller::protocol::*;
use sidestep_controller::{Controller, Flash, Keep, RuleMemory, Setup, Store};

use crate::support::*;

/// NOR flash whose power is cut partway through some step, which leaves random bits behind.
struct Failing {
    slots: [Vec<u32>; 2],
    steps_left: usize,
    rng: ChaCha8Rng,
}

impl Failing {
    /// Whether this step is whole, or else whether it is the one that is cut.
    fn step(&mut self) -> Result<(), bool> {
        self.steps_left = self.steps_left.wrapping_sub(1);
        match self.steps_left.cast_signed() {
            0.. => Ok(()),
            left => Err(left == -1),
        }
    }
}

impl Flash for Failing {
    fn read(&self, slot: usize) -> &[u32] {
        &self.slots[slot]
    }

    fn erase(&mut self, slot: usize) {
        match self.step() {
            Ok(()) => self.slots[slot].fill(u32::MAX),
            Err(true) => {
                self.slots[slot].iter_mut().for_each(|word| *word |= self.rng.random::<u32>())
            }
            Err(false) => {}
        }
    }

    fn write(&mut self, slot: usize, index: usize, word: u32) {
        match self.step() {
            Ok(()) => self.slots[slot][index] &= word,
            Err(true) => self.slots[slot][index] &= word | self.rng.random::<u32>(),
            Err(false) => {}
        }
    }
}

#[test]
fn a_cut_at_any_step_leaves_all_of_the_old_or_all_of_the_new() {
    let (robots, rules) = ([robot(3.0), robot(4.0)], [image(0.1), image(0.2)]);
    let mut before = blank_store();
    for item in [Keep::Robot(&robots[0]), Keep::Rules(&rules[0])] {
        before.keep(item).unwrap();
    }
    for (item, [robot, rule]) in
        [(Keep::Robot(&robots[1]), [1, 0]), (Keep::Rules(&rules[1]), [0, 1])]
    {
        let cuts = (0..).take_while(|&steps_left| {
            let rng = ChaCha8Rng::seed_from_u64(steps_left as u64);
            let mut store = Store(Failing { slots: before.0.clone(), steps_left, rng });
            let is_kept = usize::from(store.keep(item).is_ok());
            assert_eq!(store.robot().as_ref(), Some(&robots[robot * is_kept]));
            assert_eq!(store.rules(), Some(&rules[rule * is_kept][..]));
            is_kept == 0
        });
        assert!(cuts.count() > rules[0].len());
    }
}

#[test]
fn a_version_1_store_opens_whole() {
    let words = include_bytes!("fixtures/store-v1.bin").as_chunks().0.iter();
    let store = Store([words.map(|&bytes| u32::from_le_bytes(bytes)).collect(), Vec::new()]);
    assert_eq!(store.robot(), Some(robot(4.0)));
    let mut bench = Bench::new(4.7, |_| {});
    let mut setup = Setup::new(robot(4.7), &[], 77);
    setup.restore(&store);
    bench.controller = Controller::new(&setup, RuleMemory::new()).unwrap();
    bench.controller.set_goal(Goal::Wander);
    bench.send(&ToRobot::Hello { session: 5 });
    bench.tick(|_| Range::Clear);
    bench.order(Order::Pilot(PilotKind::Onboard)).and_then(|()| bench.order(Order::Arm)).unwrap();
    // Its rules turn left.
    assert!(bench.tick(|_| Range::Clear).applied.w > 0.1 && bench.reading().rules_are_kept);
}

#[test]
fn rules_are_kept_only_at_rest_and_are_not_used_unless_that_succeeds() {
    let (mut bench, rules) = (Bench::new(4.7, |_| {}), image(0.5));
    let upload = |bench: &mut Bench| {
        let result =
            Upload::steps(&rules, true).try_for_each(|step| bench.order(Order::Upload(step)));
        let reading = bench.tick(|_| Range::Clear);
        (
            result,
            reading.rules == rules_digest(&rules),
            reading.rules_are_kept,
            bench.store.rules().is_some(),
        )
    };
    assert_eq!(upload(&mut bench), (Err(Refusal::NotStopped), false, false, false));
    bench.order(Order::Stop).unwrap();
    bench.drive(Twist::ZERO, 10, open);
    assert_eq!(upload(&mut bench), (Ok(()), true, true, true));
}

#[test]
fn a_robot_that_has_kept_a_description_cannot_be_armed_until_it_has_restarted() {
    let mut bench = Bench::new(4.7, |_| {});
    assert_eq!(bench.order(Order::Robot(robot(4.0))), Err(Refusal::NotStopped));
    bench.order(Order::Stop).unwrap();
    bench.drive(Twist::ZERO, 2, open);
    assert_eq!(bench.order(Order::Robot(robot(4.0))), Ok(()));
    bench.drive(Twist::ZERO, 5, open);
    assert_eq!(bench.order(Order::Arm), Err(Refusal::Unsafe(StopCause::Restarting)));
    assert!(!bench.controller.must_restart());
    bench.drive(Twist::ZERO, 1, open);
    assert!(bench.controller.must_restart() && bench.store.robot() == Some(robot(4.0)));
}

#[test]
fn a_robot_that_nobody_has_described_cannot_move_until_it_has_kept_a_description() {
    let boot = |store: Store<[Vec<u32>; 2]>| {
        let rules = crate::support::image(0.0);
        let mut setup = sidestep_controller::Setup::new(robot(4.7), &rules, 77);
        setup.is_described = false;
        setup.restore(&store);
        Bench::unarmed(setup)
    };
    let mut bench = boot(crate::support::blank_store());
    for order in [Order::Arm, Order::Spin(Side::Left)] {
        assert_eq!(bench.order(order), Err(Refusal::Unsafe(StopCause::Undescribed)));
    }
    assert_eq!(bench.order(Order::Robot(robot(4.0))), Ok(()));
    assert_eq!(boot(bench.store).order(Order::Arm), Ok(()));
}
