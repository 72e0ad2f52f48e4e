//! An observer's orders, from when the pilot takes them until they are answered.

use sidestep_pilot::{Event, PendingOrder, Pilot, Ticket};
use sidestep_protocol::Order;

/// An order that has had no answer for this long has failed, as on a link that is cut.
const TIMEOUT_US: u64 = 2_000_000;

#[derive(Default)]
pub(crate) struct PendingOrders(Vec<(Ticket, u64, PendingOrder)>);

impl PendingOrders {
    pub fn give(&mut self, pending: PendingOrder, pilot: &mut Pilot, now_us: u64) {
        self.0.push((pilot.order(pending.order.clone()), now_us + TIMEOUT_US, pending));
    }

    pub fn settle(&mut self, event: Event) {
        let Event::Done(done, result) = event else { return };
        for (.., pending) in self.0.extract_if(.., |(ticket, ..)| *ticket == done) {
            (pending.done)(result.map_err(|error| error.to_string()));
        }
    }

    /// Withdraws what is overdue, so that it cannot surprise anyone later. A stop stands.
    pub fn give_up(&mut self, pilot: &mut Pilot, now_us: u64) {
        for (ticket, _, pending) in self.0.extract_if(.., |(_, due_us, _)| *due_us < now_us) {
            if pending.order != Order::Stop {
                pilot.cancel(ticket);
            }
            (pending.done)(Err("the robot did not answer".into()));
        }
    }
}
