//! Bad input gets an error, and empty input does nothing.

use sidestep_device::Backend;
use sidestep_rbm::{Layer, Rates, RbmError, Settings, Shape, State};

use crate::some_state;

const SHAPE: Shape = Shape::dense(3, 2);

fn layer() -> Layer {
    Layer::new(Backend::Cpu, SHAPE, some_state(&SHAPE)).unwrap()
}

#[test]
fn shapes_have_limits() {
    assert_eq!(Shape::dense(1 << 14, 1 << 14).check(), Ok(()));
    for (shape, error) in [
        (Shape::dense(0, 1), RbmError::Shape),
        (Shape::dense(1, 0), RbmError::Shape),
        (Shape::convolutional([4, 4, 1], [5, 4], 1), RbmError::Shape),
        (Shape::convolutional([4, 4, 1], [4, 0], 1), RbmError::Shape),
        (Shape::dense(1 << 14, (1 << 14) + 1), RbmError::TooMany("weights")),
        (Shape::convolutional([usize::MAX, 9, 9], [1, 1], 1), RbmError::TooMany("visible units")),
        (Shape::convolutional([1 << 14, 1 << 14, 1], [1, 1], 2), RbmError::TooMany("hidden units")),
    ] {
        assert_eq!(Layer::new(Backend::Cpu, shape, some_state(&SHAPE)).err(), Some(error));
    }
}

#[test]
fn a_state_must_suit_its_shape() {
    let refusal = |spoil: fn(&mut State)| {
        let mut state = some_state(&SHAPE);
        spoil(&mut state);
        Layer::new(Backend::Cpu, SHAPE, state).err().unwrap().to_string()
    };
    assert_eq!(refusal(|it| it.parameters.weights.push(0.0)), "expected 6 weights, but got 7");
    assert!(refusal(|it| it.velocity.hidden_bias.clear()).contains("2 hidden biases"));
    assert!(refusal(|it| it.parameters.visible_bias[0] = f32::NAN).contains("not a finite number"));
    assert!(refusal(|it| it.chains.push(0.0)).contains("whole rows of 2"));
}

#[test]
fn settings_have_limits() {
    let sound = Settings::default();
    let with_rates = |learning, momentum, decay| Settings {
        rates: Rates { learning, momentum, decay },
        ..sound
    };
    for (settings, words) in [
        (Settings { batch: 0, ..sound }, "the batch"),
        (Settings { batch: usize::MAX, ..sound }, "units in a batch"),
        (Settings { gibbs_steps: 0, ..sound }, "Gibbs steps"),
        (with_rates(f32::NAN, 0.0, 0.0), "learning rate"),
        (with_rates(0.1, 1.0, 0.0), "momentum"),
        (with_rates(0.1, 0.0, -1.0), "weight decay"),
    ] {
        assert!(layer().train(&[], &settings).unwrap_err().to_string().contains(words), "{words}");
    }
}

#[test]
fn rows_must_be_whole_finite_and_loaded() {
    let (mut layer, settings) = (layer(), Settings::default());
    assert_eq!(layer.up(&[0.0; 4]), Err(RbmError::Rows { values: 4, columns: 3 }));
    assert_eq!(layer.down(&[0.0; 3]), Err(RbmError::Rows { values: 3, columns: 2 }));
    assert_eq!(layer.load(vec![f32::INFINITY; 3]), Err(RbmError::NotFinite("rows")));
    let too_few = RbmError::Length { what: "deltas", expected: 4, got: 2 };
    assert_eq!(layer.descend(&[0.0; 6], &[0.0; 2], &settings.rates), Err(too_few));
    layer.load(vec![0.0; 6]).unwrap();
    assert_eq!(layer.train(&[0, 2], &settings), Err(RbmError::NoSuchRow { row: 2, rows: 2 }));
}

#[test]
fn no_rows_change_nothing() {
    let (mut layer, settings) = (layer(), Settings::default());
    layer.load(Vec::new()).unwrap();
    layer.train(&[], &settings).unwrap();
    layer.descend(&[], &[], &settings.rates).unwrap();
    assert_eq!(layer.gibbs(&mut [], 3, 0), Ok(Vec::new()));
    assert_eq!(layer.state(), Ok(some_state(&SHAPE)));
}
