//! Models as safetensors, and pictures of them.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_data::{Tiles, read_model, write_model};
use sidestep_formats::FormatError;
use sidestep_rbm::dbn::{Matrix, Model, Place, Visible};

use crate::datasets::saved;

/// A convolutional stack that is being fine-tuned, and a model of two sensors.
const STACK: &[u8] = include_bytes!("../../../tests/fixtures/stack-v1.safetensors");
const SENSORS: &[u8] = include_bytes!("../../../tests/fixtures/sensors-v1.safetensors");
const SENSORS_2: &[u8] = include_bytes!("../../../tests/fixtures/sensors-v2.safetensors");

fn read(bytes: &[u8]) -> Result<Model, FormatError> {
    read_model(saved(bytes).path())
}

/// A file with `from` in its header replaced by `to`.
fn edited(file: &[u8], from: &str, to: &str) -> Vec<u8> {
    let (length, rest) = file.split_first_chunk().unwrap();
    let (header, data) = rest.split_at(usize::from_le_bytes(*length));
    let header = str::from_utf8(header).unwrap();
    assert!(header.contains(from), "{from} is not in {header}");
    let header = header.replacen(from, to, 1);
    [&header.len().to_le_bytes(), header.as_bytes(), data].concat()
}

#[test]
fn each_version_is_read_whole_and_the_latest_is_written_back_byte_for_byte() {
    let (stack, sensors) = (read(STACK).unwrap(), read(SENSORS).unwrap());
    assert_eq!((stack.input.visible, stack.input.image), (Visible::Grey, [4, 4, 1]));
    assert_eq!(stack.designs(), ["2c2p2", "3"].map(|layer| layer.parse().unwrap()));
    assert_eq!(stack.checkpoint.place, Place { stage: 2, epoch: 2, row: 0 });
    assert_eq!(stack.classifier.as_ref().unwrap().classes, [3, 8]);
    // As Python's `safetensors` reads them.
    assert_eq!(stack.layers[0].parameters.weights[..2], [0.000_511_213, -0.001_889_188_5]);
    assert_eq!(sensors.sensors.as_ref().unwrap().sensors, 2);
    assert_eq!(sensors.checkpoint.motions[0].chains.len(), 4 * 2);
    let latest = read(SENSORS_2).unwrap();
    assert_eq!(latest.sensors.as_ref().unwrap().jitter_m, 0.02);
    let written = |model: &Model| {
        let file = saved("");
        write_model(file.path(), model).unwrap();
        std::fs::read(file).unwrap()
    };
    assert!(written(&latest) == SENSORS_2);
    assert!(written(&stack) == edited(STACK, r#"version\":1"#, r#"version\":2"#));
    assert!(read(&written(&sensors)).unwrap() == sensors);
}

#[test]
fn false_sizes_and_other_files_are_refused() {
    let huge =
        r#"{"__metadata__":{"sidestep":""},"a":{"dtype":"U8","shape":[N],"data_offsets":[0,N]}}"#;
    let claiming = |bytes: u64| {
        let header = huge.replace('N', &bytes.to_string());
        [&header.len().to_le_bytes(), header.as_bytes()].concat()
    };
    for (bytes, cause) in [
        (Vec::new(), "not a model"),
        (vec![0xff; 64], "not a model"),
        (STACK[..100].into(), "header is damaged"),
        (STACK[..STACK.len() - 1].into(), "but it ends after"),
        ([STACK, &[0]].concat(), "more follows"),
        (claiming(1 << 60), "which no model has"),
        (claiming(1 << 32), "4294967296 bytes of tensors, but it ends after 0"),
        (edited(STACK, "sidestep", "other"), "not those of `sidestep rbm train`"),
        (edited(STACK, r#"version\":1"#, r#"version\":3"#), "version 3"),
        (edited(STACK, "2c2p2", "9000c2p2"), "`layers.0.weights` should be F32 [2, 2, 1, 9000]"),
        (edited(STACK, "[4,4,1]", "[4294967296,4294967296,1]"), "too many visible units"),
        (edited(STACK, r#"stage\":2"#, r#"stage\":9"#), "a stage that it does not have"),
        (edited(STACK, "F32", "I32"), "but is I32"),
        (edited(SENSORS, r#"{\"sensors\":2"#, r#"{\"sensors\":3"#), "its sensors is damaged"),
    ] {
        let error = read(&bytes).unwrap_err();
        assert!(error.cause.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn a_damaged_model_gives_an_error_or_a_sound_model() {
    let (rng, mut loaded) = (&mut ChaCha8Rng::seed_from_u64(0), 0);
    for sound in [STACK, SENSORS].repeat(300) {
        let mut bytes = sound.to_vec();
        // Most damage only spoils the JSON. A changed digit gets past that.
        let digits: Vec<usize> =
            (0..bytes.len()).filter(|&at| bytes[at].is_ascii_digit()).collect();
        match rng.random() {
            true => {
                bytes[digits[rng.random_range(0..digits.len())]] = rng.random_range(b'0'..=b'9')
            }
            false => bytes[rng.random_range(0..sound.len())] = rng.random(),
        }
        if let Ok(model) = read(&bytes) {
            assert_eq!(model.check(), Ok(()));
            loaded += 1;
        }
    }
    assert!((50..550).contains(&loaded), "{loaded}");
}

#[test]
fn a_picture_shows_each_sample_upright_in_its_own_tile() {
    let (model, file) = (read(STACK).unwrap(), saved(""));
    let mut values = vec![0.0; 4 * 16];
    // The top right pixel of the third sample, which is the bottom left one.
    values[2 * 16 + 3] = model.input.scales[0];
    Tiles::of_samples(&model, &Matrix { columns: 16, values }).write(file.path()).unwrap();
    let picture = image::load_from_memory(&std::fs::read(file).unwrap()).unwrap().to_luma8();
    let shade = |at: u32| {
        let middle = |cell: u32| (2 * cell + 1) * picture.width() / 16;
        picture.get_pixel(middle(at % 8), middle(at / 8)).0[0]
    };
    assert!((0..64).all(|at| shade(at) == if at == 4 * 8 + 3 { 255 } else { 0 }));
}
