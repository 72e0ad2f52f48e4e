//! A spectator's orders, from when the pilot takes them until they are answered.

use sidestep_pilot::{Errand, Event, Pilot, Ticket};
use sidestep_protocol::Order;

/// An order that has had no answer for this long has failed, as on a link that is cut.
const PATIENCE_US: u64 = 2_000_000;

#[derive(Default)]
pub(crate) struct Errands(Vec<(Ticket, u64, Errand)>);

impl Errands {
    pub fn give(&mut self, errand: Errand, pilot: &mut Pilot, now_us: u64) {
        self.0.push((pilot.order(errand.order.clone()), now_us + PATIENCE_US, errand));
    }

    pub fn settle(&mut self, event: Event) {
        let Event::Done(done, result) = event else { return };
        for (.., errand) in self.0.extract_if(.., |(ticket, ..)| *ticket == done) {
            (errand.done)(result.map_err(|error| error.to_string()));
        }
    }

    /// Withdraws what is overdue, so that it cannot surprise anyone later. A stop stands.
    pub fn give_up(&mut self, pilot: &mut Pilot, now_us: u64) {
        for (ticket, _, errand) in self.0.extract_if(.., |(_, due_us, _)| *due_us < now_us) {
            if errand.order != Order::Stop {
                pilot.cancel(ticket);
            }
            (errand.done)(Err("the robot did not answer".into()));
        }
    }
}
