//! Infers a sensor's bearing from a name such as `front_left`, `distRight` or `sonar_fl`.

use sidestep_types::Point;

/// The words for each side, and its direction.
const SIDES: [(&[&str], Point); 4] = [
    (&["front", "forward", "fwd", "ahead"], Point::new(1.0, 0.0)),
    (&["rear", "back", "behind"], Point::new(-1.0, 0.0)),
    (&["left"], Point::new(0.0, 1.0)),
    (&["right"], Point::new(0.0, -1.0)),
];
/// Alone, these mean the front.
const MIDDLE: [&str; 6] = ["center", "centre", "central", "middle", "mid", "c"];
const ABBREVIATIONS: [(&[&str], &str); 8] = [
    (&["f", "fc"], "front"),
    (&["b"], "rear"),
    (&["l"], "left"),
    (&["r"], "right"),
    (&["fl", "lf"], "front left"),
    (&["fr", "rf"], "front right"),
    (&["rl", "bl", "lb"], "rear left"),
    (&["rr", "br", "rb"], "rear right"),
];

/// Splits a name into lower-case words, at non-letters and at camel-case boundaries.
pub fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut follows_small) = (String::new(), false);
    for letter in name.chars() {
        if !letter.is_alphabetic() || follows_small && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase().filter(|it| it.is_alphabetic()));
        follows_small = letter.is_lowercase();
    }
    spaced.split_whitespace().map(Into::into).collect()
}

/// The bearing that `name` implies, if any.
pub fn side_bearing(name: &str) -> Option<f32> {
    // In `r0`, the letter stands for a range.
    let may_abbreviate = !name.ends_with(|last: char| last.is_ascii_digit());
    let (words, mut sum) = (words(name), Point::default());
    for word in &words {
        let short = ABBREVIATIONS.iter().find(|(short, _)| short.contains(&word.as_str()));
        let word = short.filter(|_| may_abbreviate).map_or(word.as_str(), |(_, whole)| whole);
        let is_in = |side: &&str| word.starts_with(side) || word.ends_with(side);
        for (_, direction) in SIDES.iter().filter(|(names, _)| names.iter().any(is_in)) {
            sum = sum + *direction;
        }
    }
    let is_middle = || words.iter().any(|word| MIDDLE.contains(&word.as_str()));
    if sum == Point::default() { is_middle().then_some(0.0) } else { Some(sum.bearing()) }
}

/// The bearing of each name, if all imply one and no two are equal.
pub fn named_bearings<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<Vec<f32>> {
    let mut bearings = Vec::new();
    for name in names {
        bearings.push(side_bearing(name).filter(|bearing| !bearings.contains(bearing))?);
    }
    Some(bearings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_side_is_found_however_its_name_is_spelt() {
        for (names, degrees) in [
            (&["left", "Left (cm)", "distLeft", "/ir/left", "L", "leftdist"][..], Some(90)),
            (&["front", "CENTRE", "front_center", "mid", "us_f"], Some(0)),
            (&["front_right", "FrontRight", "frontright", "sonar_fr"], Some(-45)),
            (&["rear", "back_middle"], Some(180)),
            (&["r0", "sonar_3", "time", "range", "brightness"], None),
        ] {
            for name in names {
                let found = side_bearing(name).map(|bearing| bearing.to_degrees().round() as i32);
                assert_eq!(found, degrees, "{name}");
            }
        }
        assert_eq!(named_bearings(["left_a", "left_z", "right"]), None);
    }
}
