//! The intervals, against known values and by how often they cover the truth.

use sidestep_sim::stats::{Cluster, Estimate, mean, rate, rate_difference};

/// For each `(value, count)`, that many clusters, which each hold the value `repeats` times.
fn clusters(groups: &[(f64, usize)], repeats: usize) -> Vec<Cluster> {
    let group =
        |&(value, count): &(f64, usize)| vec![vec![value; repeats].into_iter().collect(); count];
    groups.iter().flat_map(group).collect()
}

fn of(worlds: &[&[f64]]) -> Vec<Cluster> {
    worlds.iter().map(|values| values.iter().copied().collect()).collect()
}

#[track_caller]
fn assert_interval(estimate: Option<Estimate>, expected: [f64; 2]) {
    let found = estimate.unwrap().interval.unwrap();
    assert!((0..2).all(|end| (found[end] - expected[end]).abs() < 1e-4), "{found:?}");
}

/// The values are SciPy's, from `binomtest(events, trials).proportion_ci(method="wilson")`.
#[test]
fn a_rate_has_wilsons_interval() {
    for (events, trials, expected) in [
        (81, 263, [0.2553, 0.3662]),
        (15, 148, [0.0624, 0.1605]),
        (0, 20, [0.0, 0.1611]),
        (29, 29, [0.8830, 1.0]),
    ] {
        assert_interval(rate(&clusters(&[(1.0, events), (0.0, trials - events)], 1)), expected);
    }
}

fn difference(gains: usize, losses: usize, pairs: usize) -> Option<Estimate> {
    rate_difference(&clusters(&[(1.0, gains), (-1.0, losses), (0.0, pairs - gains - losses)], 1))
}

/// The values come from maximising the trinomial likelihood numerically. With no discordant pair,
/// the ends are ±z² / (n + z²).
#[test]
fn a_difference_of_rates_has_tangos_interval() {
    assert_interval(difference(1, 7, 21), [-0.5172, -0.0260]);
    assert_interval(difference(86, 150, 1600), [-0.0590, -0.0214]);
    assert_interval(difference(2, 0, 50), [-0.0342, 0.1346]);
    assert_interval(difference(0, 0, 50), [-0.0713, 0.0713]);
    assert_interval(difference(10, 0, 10), [0.4449, 1.0]);
}

#[test]
fn a_difference_is_covered_about_95_times_in_100_even_if_few_pairs_are_discordant() {
    const PAIRS: usize = 30;
    let factorial = |n: usize| (1..=n).map(|k| k as f64).product::<f64>();
    for (gain, loss) in [(0.02, 0.0), (0.05, 0.01), (0.1, 0.1), (0.1, 0.4)] {
        let mut covered = 0.0;
        for (gains, losses) in (0..=PAIRS).flat_map(|g| (0..=PAIRS - g).map(move |l| (g, l))) {
            let [low, high] = difference(gains, losses, PAIRS).unwrap().interval.unwrap();
            let counts =
                [(gain, gains), (loss, losses), (1.0 - gain - loss, PAIRS - gains - losses)];
            let terms =
                counts.map(|(chance, n): (f64, usize)| chance.powi(n as i32) / factorial(n));
            if (low..=high).contains(&(gain - loss)) {
                covered += factorial(PAIRS) * terms.iter().product::<f64>();
            }
        }
        assert!(covered > 0.94, "{gain} {loss}: {covered}");
    }
}

/// The values are SciPy's, from `ttest_1samp(values, 0).confidence_interval()`.
#[test]
fn a_mean_has_students_interval() {
    let gains = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4];
    assert_interval(mean(&clusters(&gains.map(|gain| (gain, 1)), 1)), [0.7001, 2.4599]);
    assert_interval(mean(&of(&[&[1.0], &[3.0]])), [-10.7062, 14.7062]);
    assert_interval(mean(&clusters(&[(-100.0, 50_000), (100.0, 50_000)], 1)), [-0.6198, 0.6198]);
}

#[test]
fn clusters_of_unequal_size_weigh_by_their_observations() {
    // The residuals are -4, 0 and 4, so the error is √(32 × 3/2) / 6, and t is 4.3027.
    let estimate = mean(&of(&[&[1.0, 3.0], &[4.0, 4.0, 4.0], &[], &[8.0]]));
    assert_interval(estimate, [-0.9683, 8.9683]);
    assert_eq!(estimate.map(|estimate| (estimate.mean, estimate.clusters)), Some((4.0, 3)));
}

#[test]
fn repeating_the_same_results_narrows_no_interval() {
    for estimate in [rate, rate_difference, mean] {
        let [once, often] =
            [1, 50].map(|repeats| estimate(&clusters(&[(1.0, 7), (0.0, 3)], repeats)));
        assert_interval(often, once.unwrap().interval.unwrap());
    }
}

#[test]
fn a_world_counts_by_its_share_of_events() {
    assert_eq!(rate(&of(&[&[1.0, 0.0], &[0.0, 1.0]])), rate(&of(&[&[1.0], &[0.0]])));
    assert_eq!(
        rate_difference(&of(&[&[1.0, 0.0], &[0.0, 1.0], &[1.0, -1.0]])),
        difference(1, 0, 3)
    );
}

#[test]
fn too_little_to_go_on_gives_no_interval_or_no_estimate() {
    assert_eq!(mean(&of(&[&[1.0, 2.0]])).unwrap().interval, None);
    assert_eq!(mean(&clusters(&[(0.1, 7)], 3)).unwrap().interval, None);
    assert_eq!([rate, rate_difference, mean].map(|estimate| estimate(&of(&[&[]]))), [None; 3]);
}
