//! `eval` as a part of a pipeline.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use sidestep_data::read_points;

use crate::support::Folder;

/// Rules that answer 2x + 1 below 2, and have no answer from there on.
fn one_input(holds: bool) -> String {
    format!(
        "inputs.x = {{ range = [0, 2], terms.low = {{ triangle = [0, 0, 2] }} }}
        outputs.y = {{ range = [0, 9], hold = {holds}, terms.it = {{ linear = [2, 1] }} }}
        rules.words = 'if x is low then y is it'"
    )
}

#[test]
fn many_batches_keep_their_order_and_carry_a_held_answer() {
    let (folder, rising) = (Folder::new(), (0..600_000).map(|at| f64::from(at) / 6e5));
    let text = String::from_iter(rising.clone().map(|x| format!("{x:.7}\n")));
    folder.write("in.csv", &(text + &"2\n".repeat(600_000)));
    for (holds, rest) in [(false, 4.5), (true, 3.0)] {
        folder.write("one.toml", &one_input(holds));
        folder.run("eval one.toml in.csv --columns y --out a.npy --threads 2", 0);
        let answers = read_points(&folder.path().join("a.npy"), None).unwrap().values;
        let expected = rising.clone().map(|x| 2.0 * x + 1.0).chain(std::iter::repeat(rest));
        assert_eq!(answers.len(), 1_200_000);
        assert!(answers.into_iter().zip(expected).all(|(a, b)| (f64::from(a) - b).abs() < 1e-5));
    }
}

#[test]
fn a_pipe_is_answered_line_by_line() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sidestep"));
    command.args(["eval", "untuned", "--columns", "fired"]);
    let mut eval = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut lines) =
        (eval.stdin.take().unwrap(), BufReader::new(eval.stdout.take().unwrap()).lines());
    for (line, answer) in [("range,direction\n", "fired"), ("0.3,0.4\r\n", "4"), (",0\n", "0")] {
        input.write_all(line.as_bytes()).unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), answer);
    }
    drop(input);
    assert!(eval.wait().unwrap().success());
}

#[test]
fn a_first_line_of_two_bytes_is_answered_at_once() {
    let (folder, mut command) = (Folder::new(), Command::new(env!("CARGO_BIN_EXE_sidestep")));
    folder.write("one.toml", &one_input(false));
    command.args(["eval", "one.toml", "--columns", "y"]).current_dir(folder.path());
    let mut eval = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (eval.stdin.take().unwrap(), eval.stdout.take().unwrap());
    input.write_all(b"1\n").unwrap();
    let lines: Vec<String> = BufReader::new(output).lines().take(2).map(Result::unwrap).collect();
    assert_eq!(lines, ["y", "3.0"]);
    drop(input);
    assert!(eval.wait().unwrap().success());
}

#[test]
fn chosen_columns_go_to_an_array_or_a_table_and_a_bad_row_spares_the_old_file() {
    // Quoted line ends lie across the pieces and the blocks that threads parse.
    let row = |at: u32| format!("{},\"5\"\" \n\n,a\",{}\n", f64::from(at) / 1e5 - 1.0, at % 3);
    let (folder, rows) = (Folder::new(), String::from_iter((0..200_000).map(row)));
    folder.write("in.csv", &format!("direction,note,range\n{rows}"));
    for out in ["a.npy", "a.csv"] {
        let summary = folder
            .json(&format!("eval untuned in.csv --columns Speed,deviation_left --out {out}"), 0);
        assert_eq!(summary["count"], 200_000);
    }
    let read = |name: &str| read_points(&folder.path().join(name), None).unwrap();
    assert!(read("a.npy") == read("a.csv") && read("a.npy").columns == 2);
    let last = |words: &str| folder.run(words, 0).0.lines().last().unwrap().to_owned();
    folder.write("last.csv", "0.99999,1");
    let expected = last("eval untuned last.csv --columns speed,deviation_left");
    assert_eq!(
        std::fs::read_to_string(folder.path().join("a.csv")).unwrap().lines().last(),
        Some(&*expected)
    );
    folder.write("again.csv", &expected);
    assert_eq!(last("eval untuned a.npy"), last("eval untuned again.csv"));

    folder.write("in.csv", &format!("direction,note,range\n{rows}0,,far\n"));
    assert!(
        folder.run("eval untuned in.csv --out a.csv", 2).1.contains("in.csv, line 600002: `range`")
    );
    assert!(read("a.npy") == read("a.csv"));
    for (words, cause) in [
        ("last.csv --columns turn", "no `turn`, but `deviation`"),
        ("last.csv --out a.xlsx", ".csv or .npy"),
        ("a.npy --out a.npy", "it is an input"),
    ] {
        assert!(folder.run(&format!("eval untuned {words}"), 2).1.contains(cause), "{words}");
    }
    folder.run("eval untuned last.csv --out wide.npy", 0);
    assert!(folder.run("eval untuned wide.npy", 2).1.contains("it has 10 columns"));
}
