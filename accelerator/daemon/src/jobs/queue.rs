//! The FIFO queue of jobs. The first is the one that runs.

use std::collections::VecDeque;
use std::sync::mpsc::SyncSender;
use std::sync::{Mutex, MutexGuard};

use sidestep_protocol::jobs::{JobStatus, Progress, Submission};

use crate::jobs::wire::Event;

#[derive(Default)]
pub(crate) struct Queue(Mutex<State>);

#[derive(Default)]
struct State {
    /// Each job, and how to wake its session.
    jobs: VecDeque<(JobStatus, SyncSender<Event>)>,
    last_id: u32,
}

/// A job's place in the queue, which it leaves when this is dropped.
pub(crate) struct Slot<'a> {
    queue: &'a Queue,
    pub id: u32,
}

impl Queue {
    /// Joins at the back, unless the queue already holds `max` jobs.
    pub fn join(&self, job: &Submission, wake: SyncSender<Event>, max: u16) -> Option<Slot<'_>> {
        let mut state = self.lock();
        let ahead = u16::try_from(state.jobs.len()).ok().filter(|&ahead| ahead < max)?;
        state.last_id = state.last_id.wrapping_add(1);
        let mut status = JobStatus::default();
        (status.id, status.kind, status.ahead) = (state.last_id, job.kind.clone(), ahead);
        state.jobs.push_back((status, wake));
        Some(Slot { queue: self, id: state.last_id })
    }

    /// Every job, unless another thread holds the lock.
    pub fn try_list(&self) -> Option<Vec<JobStatus>> {
        Some(self.0.try_lock().ok()?.jobs.iter().map(|(status, _)| status.clone()).collect())
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("nothing that holds the lock panics")
    }
}

impl Slot<'_> {
    pub fn status(&self) -> JobStatus {
        self.with_status(|status| status.clone())
    }

    pub fn set_progress(&self, progress: Option<Progress>) {
        self.with_status(|status| status.progress = progress);
    }

    fn with_status<T>(&self, slot: impl FnOnce(&mut JobStatus) -> T) -> T {
        let mut state = self.queue.lock();
        let job = state.jobs.iter_mut().find(|(status, _)| status.id == self.id);
        slot(&mut job.expect("a job stays until its place is dropped").0)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut state = self.queue.lock();
        state.jobs.retain(|(status, _)| status.id != self.id);
        for ((status, wake), ahead) in state.jobs.iter_mut().zip(0..) {
            status.ahead = ahead;
            // A session whose channel is full is about to wake anyway.
            wake.try_send(Event::Moved).unwrap_or(());
        }
    }
}
