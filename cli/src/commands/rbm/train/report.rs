//! How far training has come, for a person and as JSON.

use std::time::Duration;

use serde_json::json;
use sidestep_data::report::Report;
use sidestep_data::report::{brief, counted, significant};
use sidestep_rbm::dbn::{Place, Trained};

pub fn describe(trained: &Trained, rows: usize, time: Duration) -> Report {
    let Trained { model, is_complete, figure } = trained;
    let Place { stage, epoch, .. } = model.checkpoint.place;
    let layers: Vec<String> = model.designs().iter().map(ToString::to_string).collect();
    let classes = model.classifier.as_ref().map(|classifier| &classifier.classes);
    let (error, loss) = if classes.is_some() { (None, *figure) } else { (*figure, None) };
    let seconds = significant(time.as_secs_f64());
    let json = json!({
        "finished": is_complete,
        "rows": rows,
        "visible": model.input.visible,
        "layers": layers,
        "classes": classes,
        "epochs": model.epochs(0),
        "fine_epochs": classes.map(|_| model.epochs(stage)),
        "reconstruction_error": error,
        "loss": loss,
        "seconds": seconds,
    });

    let data =
        match (&model.sensors, model.input.image, json["visible"].as_str().unwrap_or_default()) {
            (Some(code), ..) => format!("scans of {} sensors", code.sensors),
            (_, [1, 1, columns], kind) => format!("rows of {columns} {kind} values"),
            (_, [height, width, _], kind) => format!("{kind} images of {height} × {width}"),
        };
    let stage =
        if classes.is_some() { "fine-tuning".into() } else { format!("layer {}", stage + 1) };
    let mut text = match (is_complete, figure) {
        (true, Some(_)) => format!("Trained on {rows} {data} in {seconds} s.\n"),
        (true, None) => "It has had all its epochs.\n".into(),
        (false, _) => format!(
            "Stopped after {} of {stage}. To go on, use --resume.\n",
            counted(epoch, "epoch")
        ),
    };
    let mut line = |name: &str, value: String| text += &format!("  {name:<10} {value}\n");
    let epochs = |stage| counted(model.epochs(stage), "epoch");
    line("layers", format!("{}, with {} for each", layers.join(", "), epochs(0)));
    if let Some(classes) = classes {
        let epochs = epochs(layers.len());
        line("classes", format!("{}, with {epochs} of fine-tuning", classes.len()));
    }
    error.inspect(|&error| {
        line("error", format!("{}, as {stage} reconstructs its input", brief(error)))
    });
    loss.inspect(|&loss| line("loss", format!("{}, as cross-entropy", brief(loss))));
    Report::new(json, text).met_if(*is_complete)
}
