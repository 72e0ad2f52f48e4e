//! The live page at a phone's size, by touch.

use sidestep_protocol::Goal;

use crate::page::Fleet;
use crate::page::browser::Browser;
use crate::support::wait_for;

/// Whether a finger on the middle or a corner of Stop would press it, and nothing is cut short.
const IS_USABLE: &str = "(() => {
    const { left, top, right, bottom } = byId('stop').getBoundingClientRect();
    const hits = [[left + 5, top + 5], [right - 5, bottom - 5]].map(([x, y]) => document.elementFromPoint(x, y)?.id);
    const texts = [...document.querySelectorAll('h1, td, th, dt, .output span, #labels div')];
    return hits.every((id) => id === 'stop') && right <= screen.width && bottom - top >= 44
        && document.documentElement.scrollWidth <= screen.width
        && texts.every((it) => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight + 1);
})()";

#[test]
#[ignore = "needs Chromium"]
fn on_a_phone_stop_is_in_reach_two_fingers_zoom_and_one_sets_a_goal_or_picks_a_sector() {
    let fleet = Fleet::driving(&["sonar-ring", "three-sonar"]);
    let browser = &mut Browser::open(&fleet.page.address);
    browser.wait_for_text("robots", "Robot 2");
    for size in [[932, 430], [320, 568], [390, 844]] {
        browser.emulate_phone(size);
        for top in [9999, 0] {
            browser.value(&format!("scrollTo(0, {top})"));
            browser.wait_until(IS_USABLE);
        }
    }

    // Two fingers that spread, and two that only tap.
    browser.wait_until("!byId('arm').disabled");
    let scale = browser.value("player.chart.scale").as_f64().unwrap();
    browser.touch("map", &[&[[0.4, 0.5], [0.6, 0.5]], &[[0.2, 0.5], [0.8, 0.5]]]);
    browser.wait_until(&format!("Math.abs(player.chart.scale / {scale} - 3) < 0.5"));
    browser.touch("map", &[&[[0.4, 0.5], [0.6, 0.5]]]);
    assert_eq!(browser.text("order-notice"), "");
    browser.order("The goal for robot 1 (sonar-ring)", |it| it.touch("map", &[&[[0.5, 0.4]]]));
    wait_for(&fleet.address, 1, |_, reading| reading.goal.point().is_some());

    // A finger that rests on the pad drives the robot by hand.
    browser.value("byId('pad').scrollIntoView({ block: 'center' })");
    browser.put_fingers("pad", &[&[[0.5, 0.5]], &[[0.1, 0.5]]]);
    wait_for(&fleet.address, 1, |_, it| it.goal == Goal::Manual && it.applied.w > 0.0);
    browser.lift_fingers();
    wait_for(&fleet.address, 1, |_, reading| reading.goal == Goal::None);

    browser.value("byId('fan').scrollIntoView({ block: 'center' })");
    for (across, side) in [(0.1, "left"), (0.9, "right")] {
        browser.touch("fan", &[&[[across, 0.45]]]);
        browser.wait_until(&format!(
            "/^The sector at (7|8|9)\\d° {side}/.test(byId('facts').textContent)"
        ));
    }
    // A thumb that slides makes no click.
    browser.touch("stop", &[&[[0.2, 0.5]], &[[0.9, 0.9]]]);
    (1..=2).for_each(|id| fleet.wait_until_stopped(id));
}
