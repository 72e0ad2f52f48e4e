//! Rows that are read a block at a time, and kept in memory or on disk.

use std::io::Write;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_data::{Dataset, Points, read_labels, write_points};
use sidestep_formats::FormatError;
use sidestep_rbm::dbn::Rows;
use tempfile::NamedTempFile;

pub fn saved(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn open(bytes: impl AsRef<[u8]>) -> Result<Dataset, FormatError> {
    Dataset::open(saved(bytes).path(), 0)
}

fn idx(axes: &[u32], data: &[u8]) -> Vec<u8> {
    let lengths: Vec<u8> = axes.iter().flat_map(|axis| axis.to_be_bytes()).collect();
    [&[0, 0, 8, axes.len() as u8], &lengths[..], data].concat()
}

#[test]
fn rows_of_many_blocks_read_back_in_any_order_from_memory_and_from_disk() {
    let (rng, rows, columns) = (&mut ChaCha8Rng::seed_from_u64(0), 1100, 1001);
    let bytes: Vec<u8> = (0..rows * columns).map(|_| rng.random()).collect();
    let points = Points { columns, values: bytes.iter().copied().map(f32::from).collect() };
    let folder = tempfile::tempdir().unwrap();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    packed.write_all(&idx(&[rows as u32, 7, 143], &bytes)).unwrap();
    std::fs::write(folder.path().join("a.gz"), packed.finish().unwrap()).unwrap();
    write_points(&folder.path().join("a.npy"), &points).unwrap();
    write_points(&folder.path().join("ids.txt"), &points).unwrap();

    let indices: Vec<u32> = (0..50).map(|_| rng.random_range(0..1100)).chain(1040..1100).collect();
    let row = |&index: &u32| &points.values[index as usize * columns..][..columns];
    let expected: Vec<f32> = indices.iter().flat_map(row).copied().collect();
    let all_bytes = 4 * rows * columns;
    for (name, most_bytes, axes) in [
        ("a.gz", 0, &[7, 143][..]),
        ("a.npy", all_bytes, &[1001]),
        ("ids.txt", all_bytes - 1, &[1001]),
    ] {
        let dataset = Dataset::open(&folder.path().join(name), most_bytes).unwrap();
        assert_eq!((dataset.count(), dataset.axes()), (rows, axes), "{name}");
        assert_eq!(dataset.is_on_disk(), most_bytes < all_bytes, "{name}");
        assert!(dataset.read(&indices).unwrap() == expected, "{name}");
    }
}

#[test]
fn a_fault_in_a_later_block_is_placed_in_the_whole_file() {
    let sound = format!("{}7\n", "7,".repeat(999)).repeat(1100);
    for (last, cause) in
        [("7,7", "row 1101 has 2 cells"), (&format!("x{}", ",7".repeat(999)), "row 1101, column 1")]
    {
        let error = open(format!("{sound}{last}\n")).err().unwrap();
        assert!(error.line == Some(1101) && error.cause.contains(cause), "{error}");
    }
}

#[test]
fn false_sizes_of_idx_are_refused_without_taking_their_memory() {
    for (axes, cause) in [
        (&[u32::MAX, 28, 28][..], "4294967295 × 28 × 28 numbers, but it ends after 784"),
        (&[1, 65_535, 65_535], "the limit is 16777216"),
        (&[u32::MAX; 3], "which no file holds"),
        (&[1, 28, 27], "more follows"),
        (&[u32::MAX, 0], "more follows"),
    ] {
        let error = open(idx(axes, &[1; 784])).err().unwrap();
        assert!(error.cause.contains(cause), "{error}");
    }
    assert!(open(idx(&[u32::MAX, 0], &[])).err().unwrap().cause.contains("no points"));
}

#[test]
fn an_idx_file_loads_just_when_its_sizes_are_true() {
    let (rng, mut loaded) = (&mut ChaCha8Rng::seed_from_u64(0), 0);
    for _ in 0..500 {
        let lengths = [0, 1, 2, 3, 4, 6, 1 << 16, u32::MAX];
        let axes: Vec<u32> =
            (0..rng.random_range(1..=4)).map(|_| lengths[rng.random_range(0..8)]).collect();
        let is_true = axes.iter().map(|&axis| u128::from(axis)).product::<u128>() == 12;
        let size = open(idx(&axes, &[9; 12])).map(|it| it.count() * it.columns());
        assert_eq!(size.ok(), is_true.then_some(12), "{axes:?}");
        loaded += usize::from(is_true);
    }
    assert!(loaded > 5);
}

#[test]
fn labels_are_whole_numbers_in_one_column() {
    let read = |bytes: &[u8]| read_labels(saved(bytes).path());
    assert_eq!(read(b"\xef\xbb\xbfLabel\r\n1\r\n2\r\n-3.0\r\n"), Ok(vec![1, 2, -3]));
    assert_eq!(read(&idx(&[3], &[7, 0, 7])), Ok(vec![7, 0, 7]));
    for (text, cause) in
        [("1\n2.5\n", "row 2 is 2.5"), ("1\n16777217\n", "row 2"), ("0,1\n1,0\n", "has 2")]
    {
        assert!(read(text.as_bytes()).unwrap_err().cause.contains(cause), "{text}");
    }
}
