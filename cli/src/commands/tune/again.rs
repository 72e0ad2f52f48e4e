//! The command that writes the same rules again, on the processor or on a GPU.

use std::path::Path;

use crate::output::quoted;

/// The flags that it does without, or has anew. Each takes a value.
const REPLACED: [&str; 9] = [
    "--seconds",
    "--generations",
    "--population",
    "--drives",
    "--backend",
    "--threads",
    "--out",
    "--via",
    "--key-file",
];

/// That of this process, whose search came to this size.
pub fn command([generations, population, drives]: [usize; 3], out: &Path) -> String {
    let (mut words, mut given) = (vec!["sidestep".to_string()], std::env::args_os().skip(1));
    while let Some(word) = given.next() {
        let word = word.to_string_lossy();
        match REPLACED.into_iter().find(|&flag| word.split('=').next() == Some(flag)) {
            Some(flag) if word == flag => drop(given.next()),
            None if word != "--json" => words.push(quoted(&word)),
            _ => {}
        }
    }
    format!(
        "{} --generations {generations} --population {population} --drives {drives} --out {}",
        words.join(" "),
        quoted(&out.file_name().unwrap_or_default().to_string_lossy())
    )
}
