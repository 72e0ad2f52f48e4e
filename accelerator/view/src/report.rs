//! A drive or a log of any length, as one file of bounded size.

use std::io::{self, BufWriter, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde_json::json;
use sidestep_protocol::Point;

use crate::frame::FrameBuilder;
use crate::totals::Counter;
use crate::{Moment, Passage, Stage, page};

/// The maximum moments kept, after which pairs are merged. It is five minutes at 20 ticks a second.
const MAX_MOMENTS: usize = 6000;
/// The maximum bytes of packed frames, likewise. Base64 makes that 18 MB.
const MAX_BYTES: usize = 13_500_000;

/// A moment that a person may want to jump to. No two of a kind have the same time.
#[derive(Clone, Debug, Serialize)]
pub struct Bookmark {
    /// What kind it is.
    pub kind: &'static str,
    /// Its time.
    pub time_s: f64,
    /// What happened.
    pub text: String,
}

/// The decimated moments of a report. Each is the most critical of an equal run of ticks. The last
/// moment and any that are pinned are kept too.
pub struct ReportFrames {
    kept: Vec<Moment>,
    /// How many ticks each kept moment stands for, and how many the last still lacks.
    stride: usize,
    lacking: usize,
    latest: Option<Moment>,
    /// Each with the kind of its bookmark.
    pinned: Vec<(&'static str, Moment)>,
    counter: Counter,
}

impl Default for ReportFrames {
    fn default() -> Self {
        let (kept, latest, pinned, counter) = Default::default();
        Self { kept, stride: 1, lacking: 0, latest, pinned, counter }
    }
}

impl Bookmark {
    fn is_of(&self, (kind, moment): &(&str, Moment)) -> bool {
        (self.kind, self.time_s) == (kind, moment.time_s)
    }
}

/// Leaves in `kept` the one that the guard limited, or else the one nearer to an obstacle.
fn merge(kept: &mut Moment, mut other: Moment) {
    let severity_rank = |it: &Moment| (!it.reading.guarded, it.gap_m.unwrap_or(f32::INFINITY));
    if severity_rank(&other) < severity_rank(kept) {
        std::mem::swap(kept, &mut other);
    }
    if kept.returns.is_empty() {
        kept.returns = other.returns;
    }
    if let (Some(kept), Some(Passage { delay_ms, .. })) = (&mut kept.passage, other.passage) {
        kept.delay_ms = kept.delay_ms.into_iter().chain(delay_ms).reduce(f32::max);
    }
}

impl ReportFrames {
    /// Takes the next moment.
    pub fn add(&mut self, mut moment: Moment) {
        self.counter.count(&mut moment);
        let Some(moment) = self.latest.replace(moment) else { return };
        if self.lacking == 0 && self.kept.len() == MAX_MOMENTS {
            self.halve();
        }
        match self.kept.last_mut().filter(|_| self.lacking > 0) {
            Some(last) => {
                merge(last, moment);
                self.lacking -= 1;
            }
            None => {
                self.kept.push(moment);
                self.lacking = self.stride - 1;
            }
        }
    }

    /// Keeps the latest moment for its bookmark of this `kind`, whatever the decimation. Unpins
    /// those that are no longer among `bookmarks`.
    pub fn pin(&mut self, kind: &'static str, bookmarks: &[Bookmark]) {
        let Some(latest) = self.latest.clone() else { return };
        self.pinned.retain(|pin| {
            (pin.0, pin.1.time_s) != (kind, latest.time_s)
                && bookmarks.iter().any(|bookmark| bookmark.is_of(pin))
        });
        self.pinned.push((kind, latest));
    }

    /// Where the robot was at each moment that the report will show.
    pub fn trail(&self) -> impl Iterator<Item = Point> {
        self.shown().into_iter().map(|moment| moment.pose.position())
    }

    fn shown(&self) -> Vec<&Moment> {
        let pinned = self.pinned.iter().map(|(_, moment)| moment);
        let mut shown: Vec<_> = pinned.chain(&self.latest).chain(&self.kept).collect();
        // The sort is stable, so a pinned moment stays, and not its merged copy.
        shown.sort_by_key(|moment| moment.totals.moments);
        shown.dedup_by_key(|moment| moment.totals.moments);
        shown
    }

    fn halve(&mut self) {
        let mut is_second = false;
        self.kept.dedup_by(|next, kept| {
            is_second = !is_second;
            if is_second {
                merge(kept, std::mem::take(next));
            }
            is_second
        });
        self.stride *= 2;
    }

    /// The page, with `summary` under its title. Bookmarks that were not pinned are left out.
    pub fn into_html(mut self, stage: &Stage, summary: &str, bookmarks: &[Bookmark]) -> String {
        loop {
            let packed = self.pack(stage, summary, bookmarks).expect("memory takes any JSON");
            if packed.len() <= MAX_BYTES || self.kept.len() <= 1 {
                return page::report(&BASE64_STANDARD.encode(packed));
            }
            self.halve();
        }
    }

    /// Gzipped lines of JSON: a head, and then a frame on each.
    fn pack(&self, stage: &Stage, summary: &str, bookmarks: &[Bookmark]) -> io::Result<Vec<u8>> {
        let mut lines = BufWriter::new(GzEncoder::new(Vec::new(), Compression::new(4)));
        let shown = self.shown();
        let with_frame = |bookmark: &Bookmark| {
            let (_, pinned) = self.pinned.iter().find(|pin| bookmark.is_of(pin))?;
            let mut json = json!(bookmark);
            json["frame"] = shown.iter().position(|it| it.totals == pinned.totals)?.into();
            Some(json)
        };
        let head = json!({
            "stage": stage.to_json(),
            "summary": summary,
            "bookmarks": bookmarks.iter().filter_map(with_frame).collect::<Vec<_>>(),
            "stride": self.stride,
        });
        serde_json::to_writer(&mut lines, &head)?;
        let mut builder = FrameBuilder::new(stage);
        for moment in shown {
            lines.write_all(b"\n")?;
            serde_json::to_writer(&mut lines, &builder.frame(moment))?;
        }
        lines.into_inner()?.finish()
    }
}

#[cfg(test)]
mod tests {
    use sidestep_protocol::Source;

    use super::*;

    const COUNT: usize = 10 * MAX_MOMENTS + 5;

    fn moment(tick: usize) -> Moment {
        let mut moment = Moment { time_s: tick as f64, ..Moment::default() };
        moment.gap_m = Some(if tick == 777 { 0.1 } else { 1.0 });
        moment.reading.guarded = tick == 40_001;
        moment.reading.source = if tick % 11 == 3 { Source::Onboard } else { Source::Host };
        let missed = u32::from(tick.is_multiple_of(7));
        moment.passage = Some(Passage { delay_ms: Some(1.0), missed, answer_us: None });
        moment
    }

    #[test]
    fn a_long_report_frames_stays_small_and_even_and_keeps_its_gravest_moments() {
        let mut report_frames = ReportFrames::default();
        for tick in 0..COUNT {
            report_frames.add(moment(tick));
            assert!(report_frames.kept.len() <= MAX_MOMENTS);
        }
        let times: Vec<usize> =
            report_frames.kept.iter().map(|moment| moment.time_s as usize).collect();
        assert!(times.iter().enumerate().all(|(index, time)| time / 16 == index));
        assert!(
            times.len() == COUNT.div_ceil(16) && times.contains(&777) && times.contains(&40_001)
        );
    }

    #[test]
    fn each_moment_of_a_thinned_report_frames_has_exact_counts_and_the_last_is_shown() {
        let mut report_frames = ReportFrames::default();
        (0..COUNT).for_each(|tick| report_frames.add(moment(tick)));
        for Moment { time_s, totals, .. } in report_frames.shown() {
            let ticks = *time_s as u64 + 1;
            assert_eq!((totals.missed, totals.lost), ((ticks + 7) / 11, ticks.div_ceil(7)));
            assert_eq!(totals.readings, ticks + totals.lost);
        }
        assert_eq!(report_frames.shown().last().unwrap().time_s, (COUNT - 1) as f64);
    }

    #[test]
    fn a_pinned_moment_outlasts_a_graver_neighbour_until_its_bookmark_goes() {
        let mark = |time_s| Bookmark { kind: "near", time_s, text: String::new() };
        let mut report_frames = ReportFrames::default();
        for tick in 0..COUNT {
            report_frames.add(moment(tick));
            match tick {
                101 => report_frames.pin("near", &[mark(101.0)]),
                778 => report_frames.pin("near", &[mark(101.0), mark(778.0)]),
                903 => report_frames.pin("near", &[mark(778.0), mark(903.0)]),
                _ => {}
            }
        }
        let is_shown = |time_s| report_frames.shown().iter().any(|moment| moment.time_s == time_s);
        assert_eq!([101.0, 777.0, 778.0, 903.0].map(is_shown), [false, true, true, true]);
    }
}
