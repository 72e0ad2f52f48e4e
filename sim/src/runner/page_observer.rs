//! Shows a simulated drive: the truth at each tick, joined to what the host made of it.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::Result;
use sidestep_data::report::Report;
use sidestep_pilot::{PendingOrder, Telemetry};
use sidestep_protocol::Point;
use sidestep_view::{
    self as view, Cells, Disc, Feed, Ground, Live, Moment, Passage, ReportFile, Stage,
};
use sidestep_world::{Circle, Course, Excerpt, Grid, Polygon, Surface};

use super::Observer;
use crate::Sample;

/// A reading that has not reached the host after this long is taken to be lost.
const READING_TIMEOUT_S: f64 = 0.5;
const POLL: Duration = Duration::from_millis(20);

/// Feeds the report and the live page of a simulated drive.
pub struct PageObserver<'a> {
    stage: Stage,
    course: &'a Course,
    /// The ticks whose readings are on their way to the host.
    in_flight: VecDeque<Moment>,
    /// Whether the handshake is done. The readings before that get no answer, but are not lost.
    is_linked: bool,
    report: Option<ReportFile>,
    page: Option<Page>,
}

/// The live page, which holds the drive to the wall's clock.
struct Page {
    live: Live,
    feed: Feed,
    pending_orders: Receiver<PendingOrder>,
    interrupted: Box<dyn Fn() -> bool>,
    /// When the last tick was due, by the wall's clock and by the simulator's.
    ticked: Option<(Instant, f64)>,
}

impl<'a> PageObserver<'a> {
    /// One with no live page yet.
    pub fn new(stage: Stage, course: &'a Course, report: Option<ReportFile>) -> Self {
        Self { stage, course, in_flight: VecDeque::new(), is_linked: false, report, page: None }
    }

    /// Shows the drive on `live`, which gives `pending_orders`. The drive then keeps to the wall
    /// clock, from when the page is opened until it is `interrupted`.
    pub fn show_on(
        &mut self,
        live: Live,
        pending_orders: Receiver<PendingOrder>,
        interrupted: Box<dyn Fn() -> bool>,
    ) {
        let feed = live.feed(1, Stage { ground: ground(self.course, []), ..self.stage.clone() });
        self.page = Some(Page { live, feed, pending_orders, interrupted, ticked: None });
    }

    fn show(&mut self, moment: Moment) {
        if let Some(page) = &mut self.page {
            page.feed.show(moment.clone());
        }
        if let Some(report) = &mut self.report {
            report.frames.add(moment);
        }
    }

    /// Shows the oldest ticks as lost, for as long as they pass `test`.
    fn give_up(&mut self, test: impl Fn(&Moment) -> bool) {
        while let Some(mut moment) = self.in_flight.pop_front_if(|moment| test(moment)) {
            moment.passage = self.is_linked.then_some(Passage { missed: 1, ..Passage::default() });
            self.show(moment);
        }
    }

    /// Shows the last ticks and how the drive ended, and writes the report.
    pub fn finish(mut self, report: &mut Report) -> Result<()> {
        std::mem::take(&mut self.in_flight).into_iter().for_each(|moment| self.show(moment));
        self.page.iter().for_each(|page| page.live.end(report.headline()));
        let Some(file) = self.report else { return Ok(()) };
        let ground = ground(self.course, file.frames.trail());
        Ok(file.write(&Stage { ground, ..self.stage }, &[], report)?)
    }
}

impl Observer for PageObserver<'_> {
    fn handle_sample(
        &mut self,
        &Sample { time_s, pose, twist, reading, ref people }: &Sample,
    ) -> ControlFlow<()> {
        self.give_up(|moment| moment.time_s < time_s - READING_TIMEOUT_S);
        let mut moment = Moment::new(time_s, pose, twist, reading);
        let movers = self.course.world.drawn_movers(pose.position(), time_s);
        moment.movers = movers.iter().map(|mover| disc(&mover.at(time_s))).collect();
        moment.movers.extend(people.iter().map(|person| disc(&person.body)));
        self.in_flight.push_back(moment);
        self.page.as_mut().map_or(ControlFlow::Continue(()), |page| page.wait_until(time_s))
    }

    fn handle_telemetry(&mut self, telemetry: Telemetry, arrival: Duration) {
        let stamp = telemetry.tick.reading.stamp;
        let is_its_tick = |moment: &Moment| moment.reading.stamp == stamp;
        if !self.in_flight.iter().any(is_its_tick) {
            return;
        }
        self.give_up(|moment| !is_its_tick(moment));
        self.is_linked = true;
        let mut moment = self.in_flight.pop_front().expect("its tick is the oldest now");
        let delay_ms = Some(1e3 * (arrival.as_secs_f64() - moment.time_s) as f32);
        moment.passage = Some(Passage { delay_ms, ..Passage::default() });
        moment.add_telemetry(&telemetry);
        self.show(moment);
    }

    fn poll_pending_order(&mut self) -> Option<PendingOrder> {
        self.page.as_ref()?.pending_orders.try_recv().ok()
    }
}

impl Page {
    /// Waits until the tick at `time_s` is due. Time that a slow machine has lost is not made up.
    fn wait_until(&mut self, time_s: f64) -> ControlFlow<()> {
        while !self.live.has_been_opened() && !(self.interrupted)() {
            std::thread::sleep(POLL);
        }
        let now = Instant::now();
        let due = self.ticked.map(|(then, then_s)| then + Duration::from_secs_f64(time_s - then_s));
        let due = due.map_or(now, |due| due.max(now));
        std::thread::sleep(due - now);
        self.ticked = Some((due, time_s));
        if (self.interrupted)() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

fn disc(&Circle { centre, radius_m, surface }: &Circle) -> Disc {
    Disc { centre, radius_m, surface: drawn(surface) }
}

fn drawn(surface: Surface) -> view::Surface {
    match surface {
        Surface::Plain => view::Surface::Solid,
        Surface::Dark(_) => view::Surface::Dark,
        Surface::Glass => view::Surface::Glass,
        Surface::Low => view::Surface::Low,
        Surface::Drop => view::Surface::Drop,
    }
}

/// As much of the world as the page can draw, around the start, the goal and the `trail`.
fn ground(course: &Course, trail: impl IntoIterator<Item = Point>) -> Ground {
    let ends = [course.start.position()].into_iter().chain(course.goal);
    let places: Vec<Point> = ends.chain(trail).collect();
    let Excerpt { world, is_partial } = course.world.excerpt(&places, Cells::MAX_SIDE);
    let cells = |grid: Grid| {
        let (height, Grid { origin, cell_m, width, solid }) = (grid.height(), grid);
        Cells { origin, cell_m, width, height, solid }
    };
    let polygon = |Polygon { corners, surface }| view::Polygon { corners, surface: drawn(surface) };
    Ground {
        discs: world.circles.iter().map(disc).collect(),
        polygons: world.polygons.into_iter().map(polygon).collect(),
        cells: world.grid.map(cells),
        is_partial,
    }
}
