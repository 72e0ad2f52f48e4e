//! Training, and resuming it.

use super::*;
use crate::Rates;
use crate::dbn::stack::Stack;

const STACK: &str = "4c3p2,12";

fn brief() -> Settings {
    Settings { epochs: 2, fine_epochs: 2, batch: 8, persistent: true, ..Settings::default() }
}

fn learns_to_tell_bars_apart(backend: Backend) {
    let ((rows, labels), (unseen, truth)) = (bars(200, 0), bars(100, 1));
    for layers in ["24,16", "8c3p2,16"] {
        let settings = Settings { batch: 8, ..Settings::default() };
        let model = untrained(&rows, &[SIDE, SIDE], layers, settings);
        let model = whole(Training::new(model, &rows, Some(&labels), backend)).model;
        assert_eq!(whole(Classifying::new(&model, &unseen, backend)), truth, "{layers}");
    }
}

fn goes_on_from_any_step_as_if_unbroken(backend: Backend) {
    let (rows, labels) = bars(203, 0);
    // This many Gibbs steps cut an epoch into several steps on the reference.
    let gibbs_steps = if backend == Backend::Reference { 200 } else { 2 };
    let mut model = untrained(&rows, &[SIDE, SIDE], STACK, Settings { gibbs_steps, ..brief() });
    let training = |model| Training::new(model, &rows, Some(&labels), backend);
    let (unbroken, mut places) = (whole(training(model.clone())).model, Vec::new());
    while model != unbroken && places.len() < 100 {
        model = training(model).unwrap().run(|_| ControlFlow::Break(())).unwrap().model;
        places.push(model.checkpoint.place);
    }
    assert!(model == unbroken && places.len() >= 6, "{places:?}");
    assert!(backend != Backend::Reference || places.iter().any(|place| place.row > 0));
}

#[test]
fn dense_and_convolutional_stacks_learn_to_classify() {
    learns_to_tell_bars_apart(Backend::Cpu);
}

#[test]
fn a_run_that_is_stopped_at_every_step_equals_an_unbroken_one() {
    goes_on_from_any_step_as_if_unbroken(Backend::Cpu);
    goes_on_from_any_step_as_if_unbroken(Backend::Reference);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_stacks_classify_and_resume() {
    learns_to_tell_bars_apart(Backend::Cuda);
    goes_on_from_any_step_as_if_unbroken(Backend::Cuda);
}

#[test]
fn rows_that_are_streamed_train_the_same_model_as_rows_that_are_kept() {
    let rows = bars(203, 0).0;
    let model = untrained(&rows, &[SIDE, SIDE], STACK, brief());
    let training = || Training::new(model.clone(), &rows, None, Backend::Cpu);
    let mut streaming = training().unwrap();
    streaming.max_cached = 0;
    assert!(whole(Ok(streaming)) == whole(training()));
}

#[test]
fn a_stage_goes_on_only_with_its_own_data_but_fine_tuning_may_begin_on_other() {
    let ((rows, _), (others, labels)) = (bars(40, 0), bars(40, 1));
    let train =
        |model: &Model, rows, labels| Training::new(model.clone(), rows, labels, Backend::Cpu);
    let a_step = |work: Result<Training, _>| work.unwrap().run(|_| ControlFlow::Break(())).unwrap();
    let begun = a_step(train(&untrained(&rows, &[SIDE, SIDE], "8", brief()), &rows, None)).model;
    assert_eq!(train(&begun, &others, None).err(), Some(DbnError::OtherData));

    let trained = whole(train(&begun, &rows, None)).model;
    let tuning = a_step(train(&trained, &others, Some(&labels))).model;
    assert!(tuning.layers == trained.layers && tuning.classifier.is_some());
    let swapped: Vec<i32> = labels.iter().rev().copied().collect();
    for labels in [None, Some(&swapped[..])] {
        assert_eq!(train(&tuning, &others, labels).err(), Some(DbnError::OtherData));
    }
}

#[test]
fn a_run_that_diverges_gives_no_model() {
    let rows = Matrix { columns: 3, values: (0..300).map(|at| (at as f32).sin()).collect() };
    let model = untrained(&rows, &[3], "8", Settings { rate: 1e6, ..Settings::default() });
    let training = Training::new(model, &rows, None, Backend::Cpu).unwrap();
    assert_eq!(training.run(|_| ControlFlow::Continue(())).err(), Some(DbnError::Diverged));
}

#[test]
fn fine_tuning_follows_the_finite_differences_of_its_loss() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let values: Vec<f32> = (0..3 * SIDE * SIDE).map(|_| rng.random()).collect();
    let rows = Matrix { columns: SIDE * SIDE, values };
    // The last layer stands for the softmax, and the first one's squares are cut short.
    let mut tiers = untrained(&rows, &[SIDE, SIDE], "2c3p2,3c2,4,3", brief()).layers;
    for tier in &mut tiers {
        tier.parameters = Parameters::random(&tier.shape, 1.0, 1);
    }
    let descend = |mut tiers: Vec<Tier>| {
        let mut stack = Stack::new(Backend::Reference, &tiers, Vec::new()).unwrap();
        let rates = Rates { learning: 1.0, momentum: 0.0, decay: 0.0 };
        let loss = stack.descend(rows.values.clone(), &[2, 0, 1], &rates).unwrap() / 3.0;
        (loss, stack.save(&mut tiers).unwrap())
    };
    for (layer, motion) in descend(tiers.clone()).1.iter().enumerate() {
        assert!(motion.velocity.weights.iter().any(|step| step.abs() > 1e-3));
        for (index, &step) in motion.velocity.weights.iter().enumerate() {
            let loss_at = |change: f32| {
                let mut tiers = tiers.clone();
                tiers[layer].parameters.weights[index] += change;
                descend(tiers).0
            };
            let slope = (loss_at(2e-3) - loss_at(-2e-3)) / 4e-3;
            assert!((slope + f64::from(step)).abs() < 1e-4, "{layer}, {index}: {slope}, {step}");
        }
    }
}
