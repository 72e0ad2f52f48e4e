//! The page's orders, and the check that keeps a delayed one from moving a robot.
//!
//! A request can sit in a stalled tunnel long after its page has given up on it. So each order
//! carries the server's time of the last poll that its page received.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use serde::Deserialize;
use sidestep_pilot::PendingOrder;
use sidestep_protocol::{Goal, Mission, Order, Point, Twist, Waypoint};
use tokio::sync::oneshot;

/// Any order but a stop is refused if its page's last poll is older than this. A velocity must be fresher.
const MAX_NEWS_AGE_MS: u64 = 2500;
const MAX_STEERING_AGE_MS: u64 = 600;
/// The tolerance of a clicked goal.
const WITHIN_M: f32 = 0.2;

/// What the page can ask of a robot.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum PageOrder {
    Arm,
    Stop,
    Wander,
    /// In its odometry frame.
    Goal(Point),
    /// Likewise.
    Mission {
        waypoints: Vec<Waypoint>,
        is_loop: bool,
    },
    Steer(Twist),
}

/// The order in the body of a request.
pub(super) fn parse(body: &[u8]) -> Result<Order, String> {
    Ok(match serde_json::from_slice(body).map_err(|error| error.to_string())? {
        PageOrder::Arm => Order::Arm,
        PageOrder::Stop => Order::Stop,
        PageOrder::Wander => Order::Goal(Goal::Wander),
        PageOrder::Goal(point) if point.is_finite() => {
            Order::Goal(Goal::Reach { point, within_m: WITHIN_M })
        }
        PageOrder::Goal(_) => return Err("the goal is too far away".into()),
        PageOrder::Mission { waypoints, is_loop } => {
            let mut mission =
                Mission::new(&waypoints, WITHIN_M).ok_or("a route has 1 to 64 places")?;
            (mission.is_by_odometry, mission.is_loop) = (true, is_loop && waypoints.len() > 1);
            Order::Mission(mission)
        }
        PageOrder::Steer(twist) if twist.is_finite() => Order::Steer(twist),
        PageOrder::Steer(_) => return Err("the velocity is too high".into()),
    })
}

pub(super) struct Orders {
    send: Box<dyn Fn(PendingOrder) + Send + Sync>,
    began: Instant,
    /// A poll from before this time does not reflect the last stop.
    stopped_ms: AtomicU64,
}

impl Orders {
    pub fn new(send: Box<dyn Fn(PendingOrder) + Send + Sync>) -> Self {
        Self { send, began: Instant::now(), stopped_ms: AtomicU64::new(0) }
    }

    pub fn now_ms(&self) -> u64 {
        self.began.elapsed().as_millis() as u64
    }

    /// Sends `order`, and waits until the robot has carried it out.
    pub async fn give(
        &self,
        robot: Option<u32>,
        order: Order,
        news_ms: Option<u64>,
    ) -> Result<(), String> {
        let max_age_ms =
            if matches!(order, Order::Steer(_)) { MAX_STEERING_AGE_MS } else { MAX_NEWS_AGE_MS };
        match news_ms {
            _ if order == Order::Stop => {
                self.stopped_ms.store(self.now_ms() + 1, Ordering::Relaxed)
            }
            Some(ms) if ms < self.stopped_ms.load(Ordering::Relaxed) => {
                return Err("a stop came first".into());
            }
            Some(ms) if self.now_ms().saturating_sub(ms) > max_age_ms => {
                return Err("it was too long on its way".into());
            }
            _ => {}
        }
        let (sender, answer) = oneshot::channel();
        let done = Box::new(move |result| sender.send(result).unwrap_or(()));
        (self.send)(PendingOrder { robot, order, done });
        answer.await.unwrap_or_else(|_| Err("the drive is over".into()))
    }
}
