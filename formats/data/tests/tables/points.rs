//! Points, in every format.

use std::io::Write;
use std::path::PathBuf;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_data::{
    PointFormat, Points, read_points, read_shifted_points, write_points, write_shifted_points,
};
use sidestep_formats::FormatError;

const VALUES: [f32; 6] = [0.5, -2.0, 3.0, 4.0, 7.0, 8.0];

fn read_as(bytes: impl AsRef<[u8]>, format: Option<PointFormat>) -> Result<Points, FormatError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read_points(file.path(), format)
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Points, FormatError> {
    read_as(bytes, None)
}

fn points(columns: usize, values: &[f32]) -> Result<Points, FormatError> {
    Ok(Points { columns, values: values.into() })
}

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn npy(dtype: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let text =
        format!("{{'descr': {dtype}, 'fortran_order': {fortran_order}, 'shape': {shape}}}\n");
    [b"\x93NUMPY\x01\x00", &[text.len() as u8, 0][..], text.as_bytes(), data].concat()
}

fn rodinia(rows: u32, columns: u32, values: &[f32]) -> Vec<u8> {
    [rows.to_le_bytes().into(), columns.to_le_bytes().into(), floats(values)].concat()
}

fn fvecs(rows: &[&[f32]]) -> Vec<u8> {
    rows.iter().flat_map(|row| [vec![row.len() as u8, 0, 0, 0], floats(row)].concat()).collect()
}

/// [`VALUES`] as three points, in each binary format.
fn binaries() -> [Vec<u8>; 4] {
    let big_endian = VALUES.map(f32::to_be_bytes);
    [
        rodinia(3, 2, &VALUES),
        fvecs(&[&VALUES[..2], &VALUES[2..4], &VALUES[4..]]),
        npy("'<f4'", "False", "(3, 2)", &floats(&VALUES)),
        [b"\0\0\x0d\x03\0\0\0\x03\0\0\0\x01\0\0\0\x02", big_endian.as_flattened()].concat(),
    ]
}

#[test]
fn every_layout_of_text_gives_the_same_points() {
    for text in [
        "0.5,-2\n3,4\n7,8",
        "Trial run\n\nx,y\r\n.5, -2,\r\n,\r\n3,4\r\n# a comment\r\n7,8\r\n",
        "\u{feff}sep=;\nx;y\n0,5;−2\n3;4\n7;8\n",
        "  0.5   -2\n  3\t4\n7 8e0 \n",
        "0 0.5 -2\n1 3 4\n2 7 8\n",
        "16777216\t0.5 -2\n16777217\t3 4\n16777218\t7 8\n",
        "1 0.5 -2\n1 3 4\n1 7 8\n",
        "\" 0.5 -2\n# 3 4\n1999 7 8\n",
        "name,x,y\n\"Smith, J\",0.5,-2\nJo Ann,3,4\nnan,7,8\n",
        "x,kind,y\n0.5,post,-2\n3,\"wall, low\",4\n7,,8\n",
        "x;y;seen;note\n0,5;-2;2024-01-02;\n3;4;2024-01-03;moved\n7;8;2024-01-04;\n",
        "0.5 -2 setosa\n3 4 setosa\n7 8 virginica\n",
        "id,when,kind,x,place,y\n1,10:00,a,0.5,hall,-2\n2,10:01,b,3,yard,4\n3,10:02,c,7,hall,8\n",
        ",0,1\n0,0.5,-2\n1,3,4\n2,7,8\n",
    ] {
        assert_eq!(read(text), points(2, &VALUES), "{text:?}");
    }
    let utf16 = "\u{feff}0.5,-2\n3,4\n7,8".encode_utf16().flat_map(u16::to_le_bytes);
    assert_eq!(read(utf16.collect::<Vec<u8>>()), points(2, &VALUES));
    assert_eq!(read("x\n1\n2\n3\n"), points(1, &[1.0, 2.0, 3.0]));
    assert_eq!(read("0,1,2\n0.5,-2,3\n4,7,8\n"), points(3, &VALUES));
    assert_eq!(read("0,1,2\n5,5,5\n"), points(3, &[0.0, 1.0, 2.0, 5.0, 5.0, 5.0]));
}

#[test]
fn a_format_settles_what_the_first_column_is() {
    let kept = read_as("1 5\n2 6\n3 7\n", Some(PointFormat::Table));
    assert_eq!(kept, points(2, &[1.0, 5.0, 2.0, 6.0, 3.0, 7.0]));
    assert_eq!(read_as("9 5\n4 6\n", Some(PointFormat::RodiniaText)), points(1, &[5.0, 6.0]));
}

#[test]
fn a_faulty_text_is_refused_with_its_line_and_row() {
    for (text, line, cause) in [
        ("x,y\n1,2\n\n3,nan\n", 4, "row 2, column 2 needs a plain, finite number, but has `nan`"),
        ("nan,nan\n1,2\n", 1, "row 1, column 2"),
        ("nan 1\nnan 2\n", 1, "row 1, column 1"),
        ("1 2\n-inf 4\n5 6\n", 2, "row 2, column 1"),
        ("1 2\n3 1e39\n", 2, "has `1e39`"),
        ("1,oops\n3,4\n", 1, "has `oops`"),
        ("oops,1\n3,4\n9,9\n", 1, "has `oops`"),
        ("1,,3\n4,5,6\n", 1, "has nothing"),
        ("1 2 3\n4 5\n", 2, "row 2 has 2 cells, but the table has 3"),
        ("1\t1,250\n7\t2,500\n", 1, "has `1,250`"),
        ("x;y;kind\n500.000,1;5.400.000,25;a\n500.000,2;5.400.000,5;b\n", 2, "has `5.400.000,25`"),
        ("1,2\n3,4,5\n6,7,8\n", 2, "row 2 has 3 cells"),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.line == Some(line) && error.cause.contains(cause), "{text:?}: {error}");
    }
    assert!(read("x,y\n").unwrap_err().cause.contains("no rows"));
}

#[test]
fn binary_formats_are_told_by_their_contents_even_when_compressed() {
    for bytes in binaries() {
        assert_eq!(read(&bytes), points(2, &VALUES));
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        packed.write_all(&bytes).unwrap();
        assert_eq!(read(packed.finish().unwrap()), points(2, &VALUES));
    }
    // This count begins like UTF-16.
    assert_eq!(read(rodinia(0xfeff, 1, &[1.0; 0xfeff])), points(1, &[1.0; 0xfeff]));
}

#[test]
fn numpy_arrays_of_any_type_and_order_are_flattened_by_rows() {
    for (dtype, data, values) in [
        ("'|b1'", &[0, 1][..], &[0.0, 1.0][..]),
        ("'|u1'", &[255], &[255.0]),
        ("'|i1'", &[255], &[-1.0]),
        ("'>u2'", &[1, 0], &[256.0]),
        ("'<i2'", &(-300_i16).to_le_bytes(), &[-300.0]),
        ("'<u4'", &(1_u32 << 31).to_le_bytes(), &[2_147_483_648.0]),
        ("'>i4'", &(-7_i32).to_be_bytes(), &[-7.0]),
        ("'<u8'", &9_u64.to_le_bytes(), &[9.0]),
        ("'<i8'", &(-9_i64).to_le_bytes(), &[-9.0]),
        ("'>f2'", &[0xc1, 0, 0x7b, 0xff, 0, 1], &[-2.5, 65504.0, 5.960_464_5e-8]),
        ("'>f8'", &0.1_f64.to_be_bytes(), &[0.1]),
    ] {
        let shape = format!("({},)", values.len());
        assert_eq!(read(npy(dtype, "False", &shape, data)), points(1, values), "{dtype}");
    }
    let by_columns = npy("'|u1'", "True", "(2, 2, 3)", &[0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11]);
    assert_eq!(read(by_columns), points(6, &Vec::from_iter((0..12_u8).map(f32::from))));
}

#[test]
fn false_sizes_and_spoilt_numbers_are_refused() {
    let huge = "(4294967296, 4294967296)";
    for (bytes, cause) in [
        (rodinia(2_000_000_000, 1_000_000, &VALUES), "2000000000 × 1000000 numbers, but it ends"),
        (rodinia(2, 2, &VALUES), "more follows"),
        (rodinia(0, 2, &[]), "no points"),
        (rodinia(2, 2, &[1.0, 2.0, f32::NAN, 4.0]), "row 2, column 1 is NaN"),
        (fvecs(&[&[1.0, 2.0], &[3.0]]), "row 2 has 1 numbers, but the first has 2"),
        (b"\xff\xff\xff\x7f\0\0\0\0".into(), "it ends within row 1"),
        ([&b"\0\0\x08\x03"[..], &[0xff; 12]].concat(), "which no file holds"),
        (npy("'<f4'", "True", huge, &[]), "which no file holds"),
        (npy("'<f8'", "False", "(1,)", &1e300_f64.to_le_bytes()), "row 1, column 1 is infinite"),
        (npy("'<c8'", "False", "(1,)", &[0; 8]), "has `<c8`"),
        (npy("[('a', '<f4')]", "False", "(1,)", &[0; 4]), "has records"),
        (b"\x93NUMPY\x02\0\xff\xff\xff\xff".into(), "4294967295 bytes long"),
    ] {
        let error = read(bytes).unwrap_err();
        assert!(error.cause.contains(cause), "{error}");
    }
}

#[test]
fn a_damaged_file_gives_an_error_or_whole_rows_of_finite_numbers() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let texts = ["a,b\n0.5,-2\n3,4\n", "1 5 6\n2 7 8\n3 9 1\n"].map(Vec::from);
    for sound in binaries().into_iter().chain(texts) {
        for _ in 0..200 {
            let mut bytes = sound.clone();
            bytes[rng.random_range(0..sound.len())] = rng.random();
            bytes.truncate(rng.random_range(0..3 * sound.len()));
            if let Ok(Points { columns, values }) = read(&bytes) {
                assert!(!values.is_empty() && values.len() % columns == 0, "{bytes:?}");
                assert!(values.iter().all(|value| value.is_finite()), "{bytes:?}");
            }
        }
    }
}

#[test]
fn what_is_written_reads_back_exactly() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let row = |index: u16| {
        let short = rng.random_range(0..999_999) as f32 / 10_f32.powi(rng.random_range(0..6));
        [index.into(), short, rng.random_range(-1.0..1.0) * 10_f32.powi(rng.random_range(-30..30))]
    };
    let written = Points { columns: 3, values: (0..20_000).flat_map(row).collect() };
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.csv", "a.npy", "a.txt", "a.bin"] {
        let path = folder.path().join(name);
        write_points(&path, &written).unwrap();
        assert!(read_points(&path, None).unwrap() == written, "{name}");
    }
    let array = npyz::NpyFile::new(std::fs::File::open(folder.path().join("a.npy")).unwrap());
    assert!(array.unwrap().into_vec::<f32>().unwrap() == written.values);
    assert!(write_points(&folder.path().join("a.xls"), &written).is_err());
}

#[test]
fn columns_far_from_zero_keep_their_digits_in_every_format_that_has_them() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let mut rows: Vec<[f64; 3]> = (0..12_000)
        .map(|_| [5.4e6, 0.0, -1.7e9].map(|centre| centre + rng.random_range(-0.1..0.1)))
        .collect();
    // A receiver writes zeros until it has a fix.
    rows[0] = [0.0; 3];
    let text: String = rows.iter().map(|[x, y, t]| format!("{x},{y},post,{t}\n")).collect();
    let by_rows: Vec<u8> = rows.iter().flatten().flat_map(|it| it.to_le_bytes()).collect();
    let column = |at: usize| rows.iter().flat_map(move |row| row[at].to_be_bytes());
    let by_columns: Vec<u8> = (0..3).flat_map(column).collect();
    let folder = tempfile::tempdir().unwrap();
    let check = |name: &str| {
        let (points, origin) = read_shifted_points(&folder.path().join(name), None).unwrap();
        assert!(origin[1] == 0.0 && points.rows() == rows.len(), "{name}");
        let read = points.values.iter().zip(origin.iter().cycle());
        for ((&offset, origin), right) in read.zip(rows.as_flattened()).skip(3) {
            assert!((origin + f64::from(offset) - right).abs() < 1e-6, "{name}");
        }
        (points, origin)
    };
    for bytes in [
        text.into_bytes(),
        npy("'<f8'", "False", "(12000, 3)", &by_rows),
        npy("'>f8'", "True", "(12000, 3)", &by_columns),
    ] {
        std::fs::write(folder.path().join("given"), bytes).unwrap();
        let (points, origin) = check("given");
        for name in ["a.csv", "a.npy", "a.txt"] {
            write_shifted_points(&folder.path().join(name), &points, &origin).unwrap();
            check(name);
        }
    }
}

#[test]
#[ignore = "needs public data"]
fn published_files_have_their_stated_sizes() {
    let data = std::env::var_os("SIDESTEP_DATA").expect("SIDESTEP_DATA names the public data");
    for (name, size) in [
        ("kmeans/rodinia_100.txt", (100, 34)),
        ("kmeans/kdd_cup_rebuilt.txt.gz", (494_021, 34)),
        ("kmeans/sipu/s1.data.gz", (5000, 2)),
        ("kmeans/sipu/birch1.data.gz", (100_000, 2)),
        ("kmeans/siftsmall_query.fvecs", (100, 128)),
        ("mnist/t10k-images-idx3-ubyte.gz", (10_000, 784)),
        ("mnist/t10k-labels-idx1-ubyte.gz", (10_000, 1)),
    ] {
        let points = read_points(&PathBuf::from(&data).join(name), None).unwrap();
        assert_eq!((points.rows(), points.columns), size, "{name}");
    }
}
