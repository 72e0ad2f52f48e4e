//! Meshes and clouds, in every format.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_data::{MeshPicture, check_mesh_path, read_mesh, write_mesh};
use sidestep_formats::FormatError;
use sidestep_soam::Mesh;

/// The first byte of its first number is a line feed in little-endian order, and so is the second's
/// in big-endian order.
const ODD: [f32; 2] = [f32::from_bits(0x3f80_000a), f32::from_bits(0x0a80_0000)];

const PLY: &str = "ply\nformat ascii 1.0\ncomment a square\nelement vertex 4\nproperty float x\n\
    property float y\nproperty float z\nproperty uchar red\nelement face 1\n\
    property list uchar int vertex_indices\nend_header\n\
    0 0 0 9\n1.5 0 0 9\n1.5 2 0 9\n0 2 -1 9\n4 0 1 2 3\n";
const OBJ: &str =
    "# a square\no it\nv 0 0 0\nv 1.5 0 0\nvt 0 1\nv 1.5 2 0\nv 0 2 -1\nf 1/1 2/1/1 3//1 4\n";
const OFF: &str = "OFF\n# a square\n4 1 0\n0 0 0\n1.5 0 0\n1.5 2 0\n0 2 -1\n4 0 1 2 3 255 0 0\n";
const XYZ: &str = "0 0 0\n1.5 0 0\n1.5 2 0\n0 2 -1\n";

fn square() -> Mesh {
    let vertices = vec![[0.0; 3], [1.5, 0.0, 0.0], [1.5, 2.0, 0.0], [0.0, 2.0, -1.0]];
    Mesh { faces: vec![[0, 1, 2], [0, 2, 3]], ..Mesh::cloud(vertices) }
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Mesh, FormatError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read_mesh(file.path())
}

fn binary_ply(mesh: &Mesh, order: &str, line_end: &str) -> Vec<u8> {
    let header = PLY.split_inclusive("end_header\n").next().unwrap();
    let header =
        header.replace("ascii", &format!("binary_{order}_endian")).replace("face 1", "face 2");
    let word = |bits: u32| if order == "big" { bits.to_be_bytes() } else { bits.to_le_bytes() };
    let mut file = header.replace('\n', line_end).into_bytes();
    for vertex in &mesh.vertices {
        file.extend(vertex.iter().flat_map(|along| word(along.to_bits())).chain([9]));
    }
    for face in &mesh.faces {
        file.extend([3].into_iter().chain(face.iter().copied().flat_map(word)));
    }
    file
}

#[test]
fn text_reads_the_same_however_it_was_saved() {
    let cloud = Mesh::cloud(square().vertices);
    for (text, mesh) in [(PLY, square()), (OBJ, square()), (OFF, square()), (XYZ, cloud)] {
        let wide = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let texts = [
            text.into(),
            format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")),
            text.replace('\n', "\r"),
            text.replace(' ', "\t").replace("1.5", "1,5"),
            text.trim_end().to_uppercase(),
        ];
        for bytes in texts.map(String::into_bytes).into_iter().chain([wide]) {
            assert_eq!(read(&bytes).as_ref(), Ok(&mesh), "{}", bytes.escape_ascii());
        }
    }
}

#[test]
fn each_formats_dialects_are_read() {
    for text in [
        OBJ.replace("1/1 2/1/1 3//1 4", "-4 -3 \\\n-2 -1"),
        OFF.replace("OFF\n# a square\n", "OFF"),
        OFF.replace("OFF", "COFF"),
        PLY.replace("vertex_indices", "vertex_index"),
        PLY.replace("end_header", "element camera 1\nproperty double x\nend_header") + "7\n",
    ] {
        assert_eq!(read(&text), Ok(square()), "{text}");
    }
    for text in [
        format!("4\n{XYZ}"),
        PLY.replace("face 1", "face 0").replace("vertex_indices", "any").replace("4 0 1 2 3\n", ""),
        format!("Scan\nx;y;z;i\n{}", XYZ.replace(' ', ";").replace('\n', ";7\n")),
    ] {
        assert_eq!(read(&text).unwrap().vertices, square().vertices, "{text}");
    }
    for text in [
        "t,Z (m),\"y\",x_m\n0,3,2,1\n1,6,5,4\n",
        "# id x (m) y (m) z (m)\n0 1 2 3\n1 4 5 6\n",
        "# Points as x y z\n1 2 3\n4 5 6\n",
    ] {
        assert_eq!(read(text).unwrap().vertices, [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], "{text}");
    }
    assert_eq!(read("x,y\n1,2\n-3,4\n").unwrap().vertices, [[1.0, 2.0, 0.0], [-3.0, 4.0, 0.0]]);
}

#[test]
fn a_binary_ply_loads_with_a_crlf_header_or_a_newline_for_its_first_byte() {
    for first in [0.0, ODD[0], ODD[1]] {
        let mut mesh = square();
        mesh.vertices[0][0] = first;
        for (order, line_end) in
            ["little", "big"].into_iter().flat_map(|it| ["\n", "\r\n", "\r"].map(|end| (it, end)))
        {
            assert_eq!(
                read(binary_ply(&mesh, order, line_end)).as_ref(),
                Ok(&mesh),
                "{order} {line_end:?}"
            );
        }
    }
}

/// Allocating any of these sizes would abort the test.
#[test]
fn false_sizes_and_other_faults_are_reported_with_their_line_and_cause() {
    let huge = "900000000000000000";
    for (text, line, cause) in [
        (PLY.replace("vertex 4", &format!("vertex {huge}")), 4, "but there is room for"),
        (PLY.replace("face 1", &format!("face {huge}")), 9, "but there is room for"),
        (
            PLY.replace("ascii", "binary_big_endian")
                .replace("vertex 4", &format!("vertex {huge}")),
            4,
            "room for 3",
        ),
        (PLY.replace("\n4 0", &format!("\n{huge} 0")), 17, "the file ends"),
        (PLY.replace("vertex 4", "vertex -4"), 4, "`-4` is no count"),
        (PLY.replace("face 1", "face 0"), 15, "more follows"),
        (PLY.replace("float y", "quad y"), 6, "`quad` is no type"),
        (PLY.replace("float y", "float w"), 4, "`x` and `y`"),
        (PLY.replace("_indices", "_indexes"), 9, "`vertex_indices`, but has only `vertex_indexes`"),
        (PLY.replace("list uchar int", "int"), 9, "a face needs the list"),
        (PLY.replace("1.5 2", "1.5 1e39"), 14, "point 3 has the coordinate 1e39"),
        (OFF.replace("4 1 0", &format!("{huge} 1 0")), 3, "but the file ends after 5"),
        (OFF.replace("4 1 0", &format!("4 {huge} 0")), 3, "but the file ends after 1"),
        (OFF.replace("\n4 0", &format!("\n{huge} 0")), 8, "expected a number"),
        (OFF.replace("2 3 255", "2 4 255"), 8, "corner 4 of a face is none of the 4 points"),
        (OBJ.replace("f 1/1", "f 0"), 8, "corner 1"),
        (OBJ.replace("1.5 2 0", "1.5 2"), 6, "expected a number"),
        (XYZ.replace("1.5 2 0", "1.5 2"), 3, "2 cells, but the first has 3"),
        (XYZ.replace("-1", "-1e39"), 4, "point 4"),
    ] {
        let error = read(&text).unwrap_err();
        assert!(error.line == Some(line) && error.cause.contains(cause), "{error}\n{text}");
    }
}

#[test]
fn a_damaged_file_is_refused_or_gives_a_sound_mesh() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let binary = binary_ply(&square(), "little", "\n");
    for length in 0..binary.len() {
        assert!(read(&binary[..length]).is_err(), "{length}");
    }
    for file in
        [PLY.as_bytes(), OBJ.as_bytes(), OFF.as_bytes(), XYZ.as_bytes(), &binary].repeat(200)
    {
        let (mut file, at) = (file.to_vec(), rng.random_range(0..file.len()));
        file[at] = b"9-e \n\xff"[rng.random_range(0..6)];
        let Mesh { vertices, faces, .. } = read(file).unwrap_or_default();
        assert!(vertices.as_flattened().iter().all(|along| along.is_finite()));
        assert!(faces.as_flattened().iter().all(|&corner| (corner as usize) < vertices.len()));
    }
}

#[test]
fn a_written_mesh_reads_back_exactly_even_in_a_surveys_coordinates() {
    let (folder, rng) = (tempfile::tempdir().unwrap(), &mut ChaCha8Rng::seed_from_u64(0));
    let mut random = square();
    random.vertices.extend((0..100).map(|_| [(); 3].map(|()| rng.random_range(-9.0..9.0))));
    let survey = Mesh { origin: [500_000.001, 6_000_000.002, 0.0], ..square() };
    for name in ["m.ply", "m.OBJ", "m.off"] {
        for mesh in [&random, &survey] {
            let path = folder.path().join(name);
            write_mesh(&path, mesh).unwrap();
            assert_eq!(read_mesh(&path).as_ref(), Ok(mesh), "{name}");
        }
    }
    assert!(write_mesh(&folder.path().join("m.stl"), &Mesh::cloud(Vec::new())).is_err());
}

#[test]
fn a_picture_has_each_face_in_both_views_and_its_caption_stays_text() {
    let (mesh, caption) = (&square(), "<b>&");
    let svg = MeshPicture { caption, input: &mesh.vertices, mesh, faults: &[] }.to_svg();
    let document = roxmltree::Document::parse(&svg).unwrap();
    assert!(document.descendants().any(|node| node.text().map(str::trim) == Some(caption)));
    let is_face = |node: &roxmltree::Node| node.attribute("d").is_some_and(|it| it.ends_with('z'));
    assert_eq!(document.descendants().filter(is_face).count(), 4);
}

#[test]
fn a_missing_point_takes_its_faces_with_it_and_no_others() {
    let file = crate::datasets::saved(
        "v nan 0 0\nv 0 0 0\nv 1 0 0\nv 0 inf 0\nv 0 1 0\nf 1 2 3\nf 2 3 5\n",
    );
    let mesh = read_mesh(file.path()).unwrap();
    assert_eq!(mesh.vertices, [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
    assert_eq!(mesh.faces, [[0, 1, 2]]);
}

#[test]
fn checking_an_output_leaves_no_draft_and_needs_a_known_format() {
    let folder = tempfile::tempdir().unwrap();
    check_mesh_path(&folder.path().join("new.ply")).unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    assert!(check_mesh_path(&folder.path().join("new.stl")).is_err());
}
