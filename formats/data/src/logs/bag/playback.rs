//! Feeds a bag's messages to a stream, each with its sensor's mount from tf at that time.

use std::collections::VecDeque;

use sidestep_ros_messages::{Message, Odometer, Odometry, TfTopic, TfTree, Transform};
use sidestep_types::{Pose, Twist};

use super::initial_tf::InitialTf;
use super::selection::Role;
use super::timing::{nanoseconds, seconds};
use super::{Bag, Item};
use crate::logs::flow::Flow;
use crate::logs::stream::{Ranges, Stream};

/// The capacity of the queue of poses from tf that are not due yet.
const MAX_PENDING: usize = 1024;
/// A scan whose stamp is further than this from its time is on another clock.
const MAX_SCAN_AGE_S: f64 = 1.0;

pub(super) struct Playback<'a, 'b> {
    initial: &'a InitialTf,
    stream: &'a mut Stream<'b>,
    frames: TfTree,
    odometer: Odometer,
    /// The offset of the odometry's stamps from the stream's time, if they are usable.
    lead_s: Option<f64>,
    /// Dynamic transforms are read early, so the poses among them wait here until they are due.
    pending: VecDeque<(f64, (Pose, Twist))>,
}

impl<'a, 'b> Playback<'a, 'b> {
    pub fn new(bag: &'a Bag, stream: &'a mut Stream<'b>) -> Self {
        Self {
            initial: &bag.initial,
            stream,
            frames: bag.initial.frames.clone(),
            odometer: Odometer::default(),
            lead_s: bag.selection.odometry_has_stamps(&bag.topics).then_some(0.0),
            pending: VecDeque::new(),
        }
    }

    pub fn take(&mut self, Item { topic, role, time_ns, message }: Item) -> Flow {
        let time_s = self.stream.time_s(seconds(time_ns.saturating_sub(self.initial.start_ns)));
        if !matches!(role, Role::Transforms(_)) || self.pending.len() >= MAX_PENDING {
            while let Some((due_s, (pose, twist))) = self.pending.pop_front_if(|it| it.0 <= time_s)
            {
                self.stream.odometry(due_s, pose, twist)?;
            }
        }
        let (first, header, ranges) = match (role, message) {
            (Role::Ranges(first), Ok(Message::Scan { header, step_s, scan })) => {
                let first_s = self.lead_s.map(|lead_s| seconds(nanoseconds(header.stamp)) - lead_s);
                let span_s = f64::from(step_s) * scan.metres.len().saturating_sub(1) as f64;
                let span_s =
                    Some(span_s).filter(|it| (0.0..MAX_SCAN_AGE_S).contains(it)).unwrap_or(0.0);
                let first_s = first_s
                    .filter(|it| (it - time_s).abs() < MAX_SCAN_AGE_S)
                    .unwrap_or(time_s - span_s);
                self.stream.taken_s = Some([first_s, first_s + span_s]);
                (first, header, Ranges::Scan(scan))
            }
            (Role::Ranges(first), Ok(Message::Echo { header, cone_rad, reach, metres, .. })) => {
                (first, header, Ranges::Echo { cone_rad, reach, metres })
            }
            (Role::Transforms(tf), Ok(Message::Transforms(all))) => {
                all.into_iter()
                    .for_each(|one| self.take_transform(tf, [seconds(time_ns), time_s], one));
                return Ok(());
            }
            (_, Ok(Message::Odometry(odometry))) => {
                let (pose, twist) = self.follow(time_s, &odometry);
                return self.stream.odometry(time_s, pose, twist);
            }
            (_, Ok(Message::Command(twist))) => return self.stream.command(time_s, twist),
            (_, Ok(Message::SidewaysCommand(twist))) => {
                self.stream.sideways_commands += 1;
                return self.stream.command(time_s, twist);
            }
            (_, Ok(_)) => return Ok(()),
            (_, Err(cause)) => {
                self.stream.skip(topic.fault(time_ns, cause));
                return Ok(());
            }
        };
        // Only a scan with no beams can have a frame that is not a source.
        let source = topic.sources.iter().position(|source| source.frame == header.frame);
        let mount = source.and_then(|_| self.frames.mount(header, &self.initial.body));
        self.stream.ranges(time_s, first + source.unwrap_or(0), mount, ranges)
    }

    /// The times are the bag's and the stream's.
    fn take_transform(&mut self, tf: TfTopic, [bag_s, time_s]: [f64; 2], transform: Transform) {
        self.frames.update(tf, bag_s, &transform);
        if Some(transform.child) == self.initial.tracked_by_tf.as_deref() && !tf.is_static() {
            let motion = self.follow(time_s, &transform.into());
            self.pending.truncate(MAX_PENDING);
            self.pending.push_back((time_s, motion));
        }
    }

    /// Velocity is estimated from stamps where possible, since the recorder's times jitter.
    fn follow(&mut self, time_s: f64, odometry: &Odometry) -> (Pose, Twist) {
        let stamp = odometry.header.stamp;
        if let Some(lead_s) = self.lead_s.as_mut().filter(|_| !stamp.is_zero()) {
            *lead_s = seconds(nanoseconds(stamp)) - time_s;
        }
        let sensed_s = time_s + self.lead_s.unwrap_or(0.0);
        self.odometer.follow(sensed_s, odometry, &self.frames, &self.initial.body)
    }
}
