//! Shows a daemon's robots, of which only their readings are known.

use std::cell::RefCell;
use std::fmt::Display;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sidestep_daemon::{Daemon, Watcher};
use sidestep_data::report::Report;
use sidestep_data::{Occupancy, RosMap};
use sidestep_formats::{FormatError, SteeringRules};
use sidestep_pilot::{Method, Rulebook, Telemetry};
use sidestep_protocol::Robot;

use crate::{Cells, Feed, Ground, LinkMeter, Live, Moment, Origin, ReportFile, Stage};

/// More robots than this are served, but not shown.
const MAX_SHOWN: usize = 16;

/// The live page and the report of a daemon. Nothing here waits, until [`Self::end`] or [`Self::finish`].
pub struct DaemonView {
    title: String,
    /// The rules for each name of robot, after those for all others.
    rules: Vec<(Option<String>, Arc<SteeringRules>)>,
    method: Method,
    ground: Ground,
    began: Instant,
    live: Option<Live>,
    /// A report is of a daemon with one robot, so one stage will do.
    report: RefCell<Option<(ReportFile, Option<Stage>)>>,
}

/// One connection.
struct Connection {
    view: Rc<DaemonView>,
    meter: LinkMeter,
    /// Its robot's number and boot ID, and its feed if there is a page.
    shown: Option<((u32, u32), Option<Feed>)>,
}

/// The occupied cells of `map`, unless it is too large to draw.
fn cells(&RosMap { origin, cell_m, width, ref cells }: &RosMap) -> Option<Cells> {
    let (height, solid) =
        (cells.len() / width, cells.iter().map(|&cell| cell == Occupancy::Occupied));
    (width.max(height) <= Cells::MAX_SIDE).then(|| Cells {
        origin,
        cell_m,
        width,
        height,
        solid: solid.collect(),
    })
}

impl DaemonView {
    /// Has `daemon` show its robots, if a report or a view is wanted.
    pub fn open(
        title: &str,
        daemon: &mut Daemon,
        rulebook: &Rulebook,
        report: Option<ReportFile>,
        live: Option<Live>,
    ) -> Option<Rc<Self>> {
        if live.is_none() && report.is_none() {
            return None;
        }
        let rules =
            rulebook.all_rules().map(|(name, it)| (name.map(Into::into), it.clone().into()));
        let view = Rc::new(Self {
            title: title.into(),
            rules: rules.collect(),
            method: rulebook.method(),
            ground: Ground { cells: daemon.map().and_then(cells), ..Ground::default() },
            began: Instant::now(),
            live,
            report: report.map(|file| (file, None)).into(),
        });
        let shared = view.clone();
        daemon.show(move |is_local| -> Option<Watcher> {
            // Our caller and this closure hold the view, and so does each connection.
            let has_room = Rc::strong_count(&shared) - 2 < MAX_SHOWN;
            let mut connection = has_room.then(|| Connection::new(shared.clone(), is_local))?;
            Some(Box::new(move |robot, telemetry, took| connection.show(robot, &telemetry, took)))
        });
        Some(view)
    }

    /// The page's address, if there is one.
    pub fn address(&self) -> Option<&str> {
        self.live.as_ref().map(Live::address)
    }

    fn stage(&self, robot: &Robot) -> Stage {
        let own = self.rules.iter().find(|(name, _)| name.as_deref() == Some(&robot.name));
        let (_, rules) = own.unwrap_or(&self.rules[0]);
        let stage = Stage::new(&self.title, Origin::Link, robot, rules.clone());
        Stage { method: self.method, ground: self.ground.clone(), ..stage }
    }

    /// Tells the page how the daemon's run ended.
    pub fn end(&self, served: &Result<(), impl Display>) {
        let ending = match served {
            Ok(()) => "The daemon was shut down.".into(),
            Err(error) => format!("The daemon failed: {error}."),
        };
        self.live.iter().for_each(|live| live.end(&ending));
    }

    /// Tells the page how a drive ended. Writes the report, if one is wanted and a robot was heard.
    pub fn finish(&self, report: &mut Report) -> Result<(), FormatError> {
        self.live.iter().for_each(|live| live.end(report.headline()));
        match self.report.take() {
            Some((file, Some(stage))) => file.write(&stage, &[], report),
            _ => Ok(()),
        }
    }
}

impl Connection {
    fn new(view: Rc<DaemonView>, is_local: bool) -> Self {
        Self { view, meter: LinkMeter::new(is_local), shown: None }
    }

    fn show(&mut self, robot: u32, telemetry: &Telemetry, took: Duration) {
        let (view, reading) = (&self.view, telemetry.tick.reading);
        let arrival = view.began.elapsed().saturating_sub(took);
        let mut moment = Moment::new(
            arrival.as_secs_f64(),
            telemetry.tick.location.pose,
            reading.twist,
            reading,
        );
        moment.passage = Some(self.meter.measure(reading.stamp, arrival, took));
        moment.add_telemetry(telemetry);

        // A robot that restarts has a new odometry frame, and perhaps a new description.
        let identity = (robot, reading.stamp.boot);
        if let Some((_, Some(feed))) = self.shown.take_if(|(shown, _)| *shown != identity) {
            feed.end("it restarted, or another robot took its place");
        }
        let (_, feed) = self.shown.get_or_insert_with(|| {
            let feed = |live: &Live| live.feed(robot, view.stage(&telemetry.robot));
            (identity, view.live.as_ref().map(feed))
        });
        if let Some((file, stage)) = &mut *view.report.borrow_mut() {
            stage.get_or_insert_with(|| view.stage(&telemetry.robot));
            file.frames.add(moment.clone());
        }
        if let Some(feed) = feed {
            feed.show(moment);
        }
    }
}
