//! The flag that sends a command's work to a daemon.

use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::ops::ControlFlow;

use anyhow::{Context, Result, anyhow};
use sidestep_client::{ClientError, Event, Failure, JobStatus};
use sidestep_daemon::jobs::Key;
use sidestep_device::{Backend, Progress};

use super::{Job, KeyFlag, Watch, decode, encode, from_wire, to_wire};
use crate::flags::{Common, address};

#[derive(clap::Args)]
pub struct Via {
    /// Run it on the daemon that listens there [default: in this process]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    via: Option<SocketAddr>,
    #[command(flatten)]
    key: KeyFlag,
}

impl Via {
    pub fn is_given(&self) -> bool {
        self.via.is_some()
    }

    /// Runs `job` here or on the daemon. Until that has begun it, `watch` is shown no progress.
    pub fn run<J: Job>(
        &self,
        job: J,
        common: &Common,
        watch: Watch,
    ) -> Result<(J::Output, Backend)> {
        if !self.is_given() {
            return job.run(common, watch);
        }
        let input = encode(&job)?;
        drop(job);
        let (output, backend) = self.submit(J::KIND, input, common, watch)?;
        Ok((decode(output, J::KIND)?, backend))
    }

    /// Has the daemon work on an `input` that is in the layout of `kind`.
    pub fn submit(
        &self,
        kind: &str,
        input: Vec<u8>,
        common: &Common,
        watch: Watch,
    ) -> Result<(Vec<u8>, Backend)> {
        let (address, key) = (self.via.context("no daemon is named")?, self.key.load()?);
        let mut request = sidestep_client::Job::new(kind, &input);
        request.backend = common.chosen_backend().map(to_wire);
        request.threads = common.threads.and_then(NonZeroU16::new);
        request.key = key.as_ref().map(Key::bytes);

        let mut ahead = 0;
        let outcome = request.run(address, |event| match event {
            Event::Status(status) => {
                if status.ahead > 0 && status.ahead != ahead {
                    log::info!(
                        "waiting for the daemon, at place {} in its queue",
                        status.ahead + 1
                    );
                }
                ahead = status.ahead;
                show(status, watch)
            }
            Event::Log(line) => {
                log_again(line);
                ControlFlow::Continue(())
            }
            _ => ControlFlow::Continue(()),
        });
        let outcome = outcome.map_err(|error| anyhow!("{address}: {error}{}", advice(&error)))?;
        Ok((outcome.output, from_wire(outcome.backend)))
    }
}

fn show(status: &JobStatus, watch: Watch) -> ControlFlow<()> {
    let progress = status.progress.clone().unwrap_or_default();
    let (done, total, figure) = (progress.done, progress.total, progress.figure);
    watch(Progress { done, total, figure }, &progress.note)
}

/// Logs a line of the job's log at the level that it had there.
fn log_again(line: &str) {
    match line.split_once(": ") {
        Some(("error", message)) => log::error!("{message}"),
        Some(("warning", message)) => log::warn!("{message}"),
        _ => log::info!("{line}"),
    }
}

fn advice(error: &ClientError) -> &'static str {
    match error {
        ClientError::Connect(_) => "; start one with `sidestep serve`",
        ClientError::Job { cause: Failure::Key, .. } => "; name its key with --key-file",
        ClientError::Job { cause: Failure::Busy, .. } => "; try again later",
        ClientError::Job { cause: Failure::TooLarge, .. } => "; `serve --job-mib` raises it",
        _ => "",
    }
}
