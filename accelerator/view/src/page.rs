//! The page, assembled from its parts.

const PAGE: &str = include_str!("../page/page.html");
const STYLE: &str = include_str!("../page/page.css");
const SCRIPTS: [&str; 8] = [
    include_str!("../page/tools.js"),
    include_str!("../page/gestures.js"),
    include_str!("../page/sectors.js"),
    include_str!("../page/map.js"),
    include_str!("../page/rules.js"),
    include_str!("../page/outputs.js"),
    include_str!("../page/strips.js"),
    include_str!("../page/player.js"),
];
const LIVE_SCRIPTS: [&str; 5] = [
    include_str!("../page/requests.js"),
    include_str!("../page/orders.js"),
    include_str!("../page/route.js"),
    include_str!("../page/steering.js"),
    include_str!("../page/live.js"),
];

/// The page that asks a server for its frames.
pub(crate) fn live() -> String {
    join(&LIVE_SCRIPTS.join("\n"), "")
}

/// The page that carries its frames. `packed` is base64, so no user's text in it can be markup.
pub(crate) fn report(packed: &str) -> String {
    join(include_str!("../page/report.js"), packed)
}

fn join(start: &str, packed: &str) -> String {
    PAGE.replacen("{style}", STYLE, 1)
        .replacen("{script}", &(SCRIPTS.join("\n") + start), 1)
        .replacen("{packed}", packed, 1)
}
