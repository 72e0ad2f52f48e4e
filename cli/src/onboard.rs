//! Whether rules fit a controller, and what to do if they do not.

use anyhow::{Result, bail};
use sidestep_controller::{RULE_WORDS, SCRATCH_FLOATS, check_rules};
use sidestep_protocol::Refusal;
use sidestep_steer::Bindings;

/// Checks that a controller can hold and run a rules image.
pub fn check_fit(image: &[u32]) -> Result<()> {
    let (Err(refusal @ Refusal::TooLarge), Some(program)) =
        (check_rules(image), Bindings::check_image(image))
    else {
        return Ok(check_rules(image)?);
    };
    let (what, needed, limit) = if image.len() > RULE_WORDS {
        ("compile to", image.len(), RULE_WORDS)
    } else {
        ("need a working memory of", program.scratch_len(), SCRATCH_FLOATS)
    };
    bail!(
        "{refusal}: they {what} {} bytes, and it has room for {}. Fewer rules, terms or `samples` \
         would make them smaller, and a host can steer by them as they are",
        size_of::<u32>() * needed,
        size_of::<u32>() * limit
    )
}
