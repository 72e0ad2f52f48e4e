//! One robot's queue of orders. It is stop-and-wait: each is repeated until it is acknowledged.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use sidestep_protocol::{Ack, Order, Refusal, Upload};

use crate::Mismatch;

/// More orders than this are refused. A stop always has room.
const MAX_WAITING: usize = 64;

/// Identifies an order, so that its result can be matched to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ticket(u64);

/// Why an order was not carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OrderError {
    /// The robot said no.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// It was an order to move, and a stop came before it had been carried out.
    #[error("a stop came first")]
    Overruled,
    /// It was a velocity, for a robot that may not move.
    #[error("the robot is not armed")]
    Disarmed,
    /// The robot restarted first.
    #[error("the robot restarted")]
    Restarted,
    /// Too many others were waiting.
    #[error("too many orders are waiting for the robot")]
    Backlog,
    /// The handshake was refused.
    #[error(transparent)]
    Mismatch(#[from] Mismatch),
}

struct Waiting {
    /// The steps of one upload share a ticket.
    ticket: Ticket,
    order: Order,
    /// Its ID on the wire, once it has been sent.
    id: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Orders {
    waiting: VecDeque<Waiting>,
    results: VecDeque<(Ticket, Result<(), OrderError>)>,
    tickets: u64,
    last_id: u32,
}

impl Orders {
    fn ticket(&mut self) -> Ticket {
        self.tickets += 1;
        Ticket(self.tickets)
    }

    pub fn push(&mut self, order: Order) -> Ticket {
        let ticket = self.ticket();
        if matches!(order, Order::Stop | Order::StopSlipping) {
            self.fail(
                |waiting| matches!(waiting.order, Order::Arm | Order::Spin(_) | Order::Steer(_)),
                OrderError::Overruled,
            );
            let stops = self
                .waiting
                .iter()
                .take_while(|it| it.order == Order::Stop && order != Order::Stop);
            self.insert(stops.count(), ticket, [order]);
        } else if self.waiting.len() < MAX_WAITING {
            self.waiting.push_back(Waiting { ticket, order, id: None });
        } else {
            self.results.push_back((ticket, Err(OrderError::Backlog)));
        }
        ticket
    }

    /// Puts the upload of a rules image ahead of all but stops, so that arming waits for it.
    pub fn upload(&mut self, image: &[u32]) -> Ticket {
        let ticket = self.ticket();
        let stops = self.waiting.iter().take_while(|waiting| waiting.order == Order::Stop).count();
        self.insert(stops, ticket, Upload::steps(image, false).map(Order::Upload));
        ticket
    }

    fn insert(&mut self, at: usize, ticket: Ticket, orders: impl IntoIterator<Item = Order>) {
        // The robot ignores IDs below its last, so an order that is pushed back needs a new one.
        let mut behind = self.waiting.split_off(at);
        behind.iter_mut().for_each(|waiting| waiting.id = None);
        self.waiting.extend(
            orders.into_iter().map(|order| Waiting { ticket, order, id: None }).chain(behind),
        );
    }

    pub fn cancel(&mut self, ticket: Ticket) {
        self.waiting.retain(|waiting| waiting.ticket != ticket);
    }

    /// Fails every order but the stops, which are safe to send to any robot.
    pub fn abandon(&mut self, error: OrderError) {
        self.fail(|waiting| waiting.order != Order::Stop, error);
    }

    fn fail(&mut self, should_fail: impl Fn(&Waiting) -> bool, error: OrderError) {
        while let Some(ticket) =
            self.waiting.iter().find(|waiting| should_fail(waiting)).map(|waiting| waiting.ticket)
        {
            self.cancel(ticket);
            self.results.push_back((ticket, Err(error)));
        }
    }

    pub fn acknowledge(&mut self, ack: Ack) {
        let Some(Waiting { ticket, .. }) =
            self.waiting.pop_front_if(|waiting| waiting.id == Some(ack.id))
        else {
            return;
        };
        if ack.result.is_err() {
            self.cancel(ticket);
        }
        if self.waiting.iter().all(|waiting| waiting.ticket != ticket) {
            self.results.push_back((ticket, ack.result.map_err(OrderError::from)));
        }
    }

    /// Ends the first order, which the host has carried out itself.
    pub fn finish(&mut self, result: Result<(), OrderError>) {
        self.results.extend(self.waiting.pop_front().map(|waiting| (waiting.ticket, result)));
    }

    /// The order to send, or to send again, with its ID.
    pub fn current(&mut self) -> Option<(u32, Order)> {
        let first = self.waiting.front_mut()?;
        let id = first.id.get_or_insert_with(|| {
            self.last_id = self.last_id.wrapping_add(1);
            self.last_id
        });
        Some((*id, first.order.clone()))
    }

    pub fn poll_result(&mut self) -> Option<(Ticket, Result<(), OrderError>)> {
        self.results.pop_front()
    }
}
