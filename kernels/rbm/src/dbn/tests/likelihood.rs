//! Likelihoods are right if they add up to one.

use super::*;

/// The likelihood of each of `rows`, under a model with large random parameters.
fn likelihoods(rows: &Matrix, hidden: &str) -> Option<Vec<f64>> {
    let mut model = untrained(rows, &[rows.columns], hidden, Settings::default());
    let Parameters { weights, visible_bias, hidden_bias } = &mut model.layers[0].parameters;
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let parameters = [weights, visible_bias, hidden_bias].into_iter().flatten();
    parameters.for_each(|parameter| *parameter = rng.random_range(-1.0..1.0));
    let scores = whole(Scoring::new(&model, rows, Backend::Cpu));
    let log_partition = scores.log_partition?;
    Some(scores.free_energies.iter().map(|energy| (-energy - log_partition).exp()).collect())
}

#[test]
fn those_of_all_binary_rows_add_up_to_one() {
    let bits = (0..256).flat_map(|row| (0..8).map(move |bit| (row >> bit & 1) as f32));
    let rows = Matrix { columns: 8, values: bits.collect() };
    for hidden in ["1", "11"] {
        let sum: f64 = likelihoods(&rows, hidden).unwrap().iter().sum();
        assert!((sum - 1.0).abs() < 1e-5, "{sum}");
    }
    assert_eq!([likelihoods(&rows, "21"), likelihoods(&rows, "4,4")], [None, None]);
}

#[test]
fn a_gaussian_density_integrates_to_one_in_the_datas_own_units() {
    // The crowd in the middle keeps the deviation small, so that the grid spans many of them.
    let grid = (-1000..=1000).map(|step| 40.0 + 0.5 * step as f32);
    let rows = Matrix { columns: 1, values: grid.chain([40.0; 100_000]).collect() };
    let integral = 0.5 * likelihoods(&rows, "3").unwrap()[..2001].iter().sum::<f64>();
    assert!((integral - 1.0).abs() < 1e-4, "{integral}");
}
