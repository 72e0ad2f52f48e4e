//! Points the linker at `memory.x`, and writes the image's own robot and rules as a store's slot.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use sidestep_controller::{Keep, Store};
use sidestep_formats::{SteeringRules, read_robot, rules_for};

fn main() -> Result<(), Box<dyn Error>> {
    let mut store = Store([(); 2].map(|()| vec![0; Store::SLOT_WORDS]));
    store.keep(Keep::Robot(&read_robot(Path::new("rover"))?))?;
    store.keep(Keep::Rules(SteeringRules::new(rules_for("rover"))?.image()))?;
    // The second change went to the first slot, and the rest of that is erased.
    let [slot, _] = store.0;
    let used = slot.iter().rposition(|&word| word != u32::MAX).map_or(0, |last| last + 1);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("built_in.rs"), format!("{:?}", &slot[..used]))?;

    println!("cargo::rustc-link-search={}", env::var("CARGO_MANIFEST_DIR")?);
    println!("cargo::rustc-link-arg=-Tlink.x");
    println!("cargo::rerun-if-changed=memory.x");
    Ok(())
}
