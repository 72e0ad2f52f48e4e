//! Running counts of the link's losses. They are counted before any moment is decimated or dropped,
//! so each moment that is shown has the exact counts up to its own tick.

use sidestep_protocol::{PilotKind, Source};

use crate::moment::{Moment, Totals};

/// Takes every moment of one robot, in order.
#[derive(Default)]
pub(crate) struct Counter {
    totals: Totals,
    /// Whether the host's last answer left the robot to rules of its own.
    host_defers: bool,
}

impl Counter {
    pub fn count(&mut self, moment: &mut Moment) {
        let (totals, reading) = (&mut self.totals, &moment.reading);
        self.host_defers = moment.host_defers.unwrap_or(self.host_defers);
        moment.is_missed = (reading.source, reading.pilot) == (Source::Onboard, PilotKind::Host)
            && !self.host_defers;
        totals.moments += 1;
        totals.missed += u64::from(moment.is_missed);
        if let Some(passage) = moment.passage {
            totals.lost += u64::from(passage.missed);
            totals.readings += u64::from(passage.missed) + u64::from(passage.delay_ms.is_some());
        }
        moment.totals = *totals;
    }
}
