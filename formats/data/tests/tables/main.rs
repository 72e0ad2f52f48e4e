//! Tables of numbers and files of points, as people and programs save them.

mod datasets;
mod meshes;
mod models;
mod points;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_data::{Table, csv_cell};
use sidestep_formats::FormatError;

fn read(bytes: impl AsRef<[u8]>, names: &[&str]) -> Result<Vec<f32>, FormatError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let (mut table, mut values) = (Table::open(file.path(), names)?, Vec::new());
    while table.read_rows(&mut values)? {}
    Ok(values)
}

#[test]
fn every_layout_gives_the_same_numbers() {
    for text in [
        "a,b\n0.5,-2\n3,4\n",
        "0.5,-2\n3,4",
        "B , A (m)\r\n-2, 0.5\r\n\r\n4, 3\r\n,\r\n",
        "a,b\r0.5,-2\r3,4\r",
        "\u{feff}sep=;\na;b\n0,5;−2\n3;4\n",
        "0,5;-2\n3;4\n",
        "a\tb\n0,5\t-2\n3\t4\n",
        "  0.5   -2\n  3     4\n",
        "# a b\n0.5 -2\n# a comment\n3 4\n",
        "Trial run, 2024\n\n\"note\",\"a\",\"b\",\n\"x, \ny\",\"0.5\",\"-2\",\n#2,3e0,+4,\n",
        "Some readings from the lab\n0.5,-2\n3,4\n",
        ",a,b\n0,0.5,-2\n1,3,4\n",
    ] {
        assert_eq!(read(text, &["a", "b"]), Ok(vec![0.5, -2.0, 3.0, 4.0]), "{text:?}");
    }
    assert_eq!(read("1\n2\n", &["a"]), Ok(vec![1.0, 2.0]));
    assert_eq!(read("a,b\n", &["a", "b"]), Ok(vec![]));
}

#[test]
fn a_fault_is_reported_with_its_line_and_cause() {
    for (text, line, cause) in [
        ("a,b\r\n1,2\r\n\r\n3,x\r\n5,6\r\n", 4, "`b` needs a plain number, but has `x`"),
        ("a,b\n1,2\n3", 3, "`b` needs a plain number, but has nothing"),
        ("a,b\n#DIV/0!,2\n", 2, "has `#DIV/0!`"),
        ("#N/A,2\n3,4\n", 1, "`a` needs a plain number, but has `#N/A`"),
        ("a,b\n1,5,2,5\n", 2, "4 cells"),
        ("a\tb\n1,250\t2\n", 2, "has `1,250`"),
        ("b,c\n1,2\n", 1, "expected a header with `a`, `b`"),
        ("1,oops\n3,4\n", 1, "found `1`, `oops`"),
        ("1,2,3\n", 1, "or 2 numbers"),
        ("a,b,A\n1,2,3\n", 1, "two columns are named `a`"),
        (&format!("a,b\n\"{}", "1".repeat(2 << 20)), 2, "longer than the limit"),
    ] {
        let error = read(text, &["a", "b"]).unwrap_err();
        assert!(error.line == Some(line) && error.cause.contains(cause), "{error}");
    }
}

#[test]
fn a_long_table_of_random_numbers_reads_back_exactly() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let values: Vec<f32> = (0..200_000).map(|_| rng.random_range(-1e3..1e3)).collect();
    let rows: String = values
        .chunks(2)
        .map(|row| format!("{};{:e}\r\n", row[0], row[1]).replace('.', ","))
        .collect();
    assert_eq!(read(rows, &["a", "b"]), Ok(values));
}

#[test]
fn a_name_stays_text_in_a_spreadsheet() {
    assert_eq!(["tip", "=1+1", "a\"b"].map(csv_cell), ["tip", "'=1+1", "\"a\"\"b\""]);
}
