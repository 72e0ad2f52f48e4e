//! What a fit found: for a person, as JSON, and as files.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use sidestep_data::report::Report;
use sidestep_data::report::{brief, rounded, significant};
use sidestep_data::{Points, write_shifted_points};
use sidestep_formats::OutputFile;
use sidestep_formats::paths::has_extension;
use sidestep_kmeans::{Clusters, Run};

/// A person is shown the sizes of only so many clusters.
const MAX_LISTED: usize = 20;

pub struct Times {
    pub read: Duration,
    /// From the points in memory to the answer, with any compiling and copying.
    pub fit: Duration,
}

fn centres(found: &Clusters) -> std::slice::Chunks<'_, f64> {
    found.centres.chunks(found.centres.len() / found.best.clusters)
}

fn joined(numbers: &[impl ToString], between: &str) -> String {
    numbers.iter().map(ToString::to_string).collect::<Vec<_>>().join(between)
}

/// `origin` is that of the points, and keeps the centres' digits as it kept theirs.
pub fn write_centres(path: &Path, found: &Clusters, origin: &[f64]) -> Result<()> {
    if has_extension(path, "npy") {
        let offsets = found.centres.iter().zip(origin.iter().cycle());
        let values = offsets.map(|(value, origin)| (value - origin) as f32).collect();
        return Ok(write_shifted_points(path, &Points { columns: origin.len(), values }, origin)?);
    }
    let mut file = OutputFile::create(path)?;
    centres(found).try_for_each(|centre| file.write(format_args!("{}\n", joined(centre, ","))))?;
    Ok(file.finish()?)
}

pub fn describe(points: &Points, found: &Clusters, times: Times) -> Report {
    let Run { clusters, inertia, iterations, is_converged } = found.best;
    let (rows, columns, sizes) = (points.rows(), points.columns, found.sizes());
    let rmse = |run: &Run| (run.inertia / rows as f64).sqrt();
    let seconds = |time: Duration| significant(time.as_secs_f64());
    let ending = match (found.is_complete, is_converged) {
        (false, _) => "Interrupted after",
        (true, true) => "Converged in",
        (true, false) => "Did not converge in",
    };
    let more = if clusters > MAX_LISTED { " ..." } else { "" };
    let in_kernels =
        found.kernel_time.map(|time| format!(", and {} s of that in kernels", seconds(time)));
    let mut text = format!(
        "{ending} {iterations} iterations: {clusters} clusters of {rows} points in {columns} \
         dimensions.\n  \
         inertia    {inertia:.7e}, an RMSE of {}\n  \
         sizes      {}{more}\n  \
         time       {} s to read and {} s to fit; {} passes took {} s{}\n",
        brief(rmse(&found.best)),
        joined(&sizes[..clusters.min(MAX_LISTED)], " "),
        seconds(times.read),
        seconds(times.fit),
        found.passes,
        seconds(found.pass_time),
        in_kernels.unwrap_or_default(),
    );
    if let empty @ 1.. = sizes.iter().filter(|&&size| size == 0).count() {
        text += &format!("  empty      {empty} clusters have no point\n");
    }
    for run in found.runs.iter().filter(|_| found.runs.len() > 1) {
        let (name, rmse) = (format!("k = {}", run.clusters), brief(rmse(run)));
        let remark = if run.is_converged { "" } else { ", not converged" };
        text += &format!("  {name:<10} RMSE {rmse} after {} iterations{remark}\n", run.iterations);
    }
    let run_json = |run: &Run| {
        json!({
            "k": run.clusters,
            "inertia": run.inertia,
            "rmse": rmse(run),
            "iterations": run.iterations,
            "converged": run.is_converged,
        })
    };
    let mut json = run_json(&found.best);
    let rest = json!({
        "sizes": sizes,
        "rows": rows,
        "columns": columns,
        "runs": found.runs.iter().map(run_json).collect::<Value>(),
        "read_s": seconds(times.read),
        "fit_s": seconds(times.fit),
        "passes": found.passes,
        "pass_s": seconds(found.pass_time),
        "kernel_s": found.kernel_time.map(seconds),
    });
    rest.as_object().into_iter().flatten().for_each(|(name, value)| json[name] = value.clone());
    Report::new(json, text).met_if(found.is_complete && is_converged)
}

pub fn add_centres(report: &mut Report, found: &Clusters, origin: &[f64]) {
    report.json["centers"] = centres(found).map(Value::from).collect();
    report.text.push('\n');
    for (label, centre) in centres(found).enumerate() {
        let digits = |(&value, &origin): (&f64, &f64)| match origin {
            0.0 => brief(value),
            _ => value.to_string(),
        };
        let values: Vec<String> = centre.iter().zip(origin).map(digits).collect();
        report.text += &format!("{label}: {}\n", values.join(" "));
    }
}

/// Lists each cluster of returns as its bounding disc. A radius over `max_tight_m` gets a remark.
pub fn add_obstacles(report: &mut Report, points: &Points, found: &Clusters, max_tight_m: f64) {
    let (centres, _) = found.centres.as_chunks::<2>();
    let mut radii_m = vec![0.0_f64; centres.len()];
    for (place, &label) in points.values.chunks(2).zip(&found.labels) {
        let ([x, y], radius_m) = (centres[label as usize], &mut radii_m[label as usize]);
        *radius_m = radius_m.max((f64::from(place[0]) - x).hypot(f64::from(place[1]) - y));
    }
    if radii_m.iter().any(|&radius_m| radius_m > max_tight_m) {
        report.text += "\nSome discs hold more than one thing. With no -k, they hug the returns.\n";
    }
    report.text += "\nObstacles, in metres in the log's odometry frame\n";
    report.text += &format!("{:>9}{:>9}{:>9}{:>10}\n", "x", "y", "radius", "returns");
    let mut obstacles = Vec::new();
    for ((&[x, y], radius_m), returns) in centres.iter().zip(radii_m).zip(found.sizes()) {
        report.text += &format!("{x:>9.2}{y:>9.2}{radius_m:>9.2}{returns:>10}\n");
        let [x, y, radius_m] = [x, y, radius_m].map(rounded);
        obstacles.push(json!({ "x": x, "y": y, "radius_m": radius_m, "returns": returns }));
    }
    report.json["obstacles"] = obstacles.into();
}
