//! A drive or a log of any length, as one file of bounded size.

use std::io::{self, BufWriter, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde_json::json;

use crate::frame::Framer;
use crate::{Moment, Passage, Stage, page};

/// Past this many moments, each two become one. It is five minutes at 20 ticks a second.
const MOST_MOMENTS: usize = 6000;
/// Likewise past this many bytes of packed frames, which base64 makes 18 MB.
const MOST_BYTES: usize = 13_500_000;

/// A moment that a person may want to jump to.
#[derive(Clone, Debug, Serialize)]
pub struct Bookmark {
    /// What kind it is.
    pub kind: &'static str,
    /// Its time.
    pub time_s: f64,
    /// What happened.
    pub text: String,
}

/// The moments for a report. Each that it keeps is the gravest of the same number of neighbours.
pub struct Reel {
    kept: Vec<Moment>,
    /// How many moments each stands for, and how many the last still lacks.
    stride: usize,
    lacking: usize,
}

impl Default for Reel {
    fn default() -> Self {
        Self { kept: Vec::new(), stride: 1, lacking: 0 }
    }
}

/// Leaves in `kept` the one that the guard cut, or else the one that came nearer to something.
fn merge(kept: &mut Moment, mut other: Moment) {
    let calm = |it: &Moment| (!it.reading.guarded, it.gap_m.unwrap_or(f32::INFINITY));
    if calm(&other) < calm(kept) {
        std::mem::swap(kept, &mut other);
    }
    if kept.returns.is_empty() {
        kept.returns = other.returns;
    }
    if let (Some(kept), Some(Passage { delay_ms, missed, .. })) = (&mut kept.passage, other.passage)
    {
        kept.delay_ms = kept.delay_ms.into_iter().chain(delay_ms).reduce(f32::max);
        kept.missed = kept.missed.saturating_add(missed);
    }
}

impl Reel {
    /// Takes the next moment.
    pub fn add(&mut self, moment: Moment) {
        if self.lacking == 0 && self.kept.len() == MOST_MOMENTS {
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

    /// The page, with `summary` under its title.
    pub fn into_html(mut self, stage: &Stage, summary: &str, bookmarks: &[Bookmark]) -> String {
        loop {
            let packed = self.pack(stage, summary, bookmarks).expect("memory takes any JSON");
            if packed.len() <= MOST_BYTES || self.kept.len() <= 1 {
                return page::report(&BASE64_STANDARD.encode(packed));
            }
            self.halve();
        }
    }

    /// Gzipped lines of JSON: a head, and then a frame on each.
    fn pack(&self, stage: &Stage, summary: &str, bookmarks: &[Bookmark]) -> io::Result<Vec<u8>> {
        let mut lines = BufWriter::new(GzEncoder::new(Vec::new(), Compression::new(4)));
        let head = json!({
            "stage": stage.to_json(),
            "summary": summary,
            "bookmarks": bookmarks,
            "stride": self.stride,
        });
        serde_json::to_writer(&mut lines, &head)?;
        let mut framer = Framer::new(stage);
        for moment in &self.kept {
            lines.write_all(b"\n")?;
            serde_json::to_writer(&mut lines, &framer.frame(moment))?;
        }
        lines.into_inner()?.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_reel_stays_small_and_even_and_keeps_its_gravest_moments_and_all_its_losses() {
        let (mut reel, count) = (Reel::default(), 10 * MOST_MOMENTS + 5);
        for tick in 0..count {
            let mut moment = Moment { time_s: tick as f64, ..Moment::default() };
            moment.gap_m = Some(if tick == 777 { 0.1 } else { 1.0 });
            moment.reading.guarded = tick == 40_001;
            moment.passage =
                Some(Passage { missed: u32::from(tick % 7 == 0), ..Passage::default() });
            reel.add(moment);
            assert!(reel.kept.len() <= MOST_MOMENTS);
        }
        let times: Vec<usize> = reel.kept.iter().map(|moment| moment.time_s as usize).collect();
        assert!(times.iter().enumerate().all(|(index, time)| time / 16 == index));
        assert!(
            times.len() == count.div_ceil(16) && times.contains(&777) && times.contains(&40_001)
        );
        let missed: u32 = reel.kept.iter().map(|moment| moment.passage.unwrap().missed).sum();
        assert_eq!(missed as usize, count.div_ceil(7));
    }
}
