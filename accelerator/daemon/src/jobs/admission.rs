//! Admission control: who may submit a job, and its limits.

use std::net::IpAddr;
use std::path::PathBuf;

use hmac_sha256::HMAC;
use sidestep_protocol::jobs::{Failure, Submission};

/// The daemon's policy for jobs.
pub struct Terms {
    /// What is run for each job, as `PROGRAM job KIND BYTES [--backend NAME] [--threads N]`.
    pub program: PathBuf,
    /// The kinds of job that it knows.
    pub kinds: Vec<&'static str>,
    /// The key that clients must prove they have. With none, only this machine is served.
    pub key: Option<Key>,
    /// The maximum number of jobs, including the one that runs.
    pub most_jobs: u16,
    /// The maximum size of an input.
    pub most_mib: u32,
}

/// A secret that a daemon and its clients share.
pub struct Key(Vec<u8>);

impl Key {
    /// The minimum length. An eavesdropper on a handshake can brute-force the key offline.
    pub const MIN_BYTES: usize = 16;

    /// The key in a file with these contents, unless it is too short. Space around it is ignored.
    pub fn new(contents: &[u8]) -> Option<Self> {
        let key = contents.trim_ascii();
        (key.len() >= Self::MIN_BYTES).then(|| Self(key.into()))
    }

    /// The secret itself.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

/// Why a job ends with no output: the cause for a program, and the reason for a person.
pub(crate) struct Fault(pub Failure, pub String);

impl Terms {
    /// Checks the key first, so that an unauthenticated client learns nothing else.
    pub(crate) fn admit(
        &self,
        peer: IpAddr,
        challenge: &[u8; 32],
        job: &Submission,
    ) -> Result<(), Fault> {
        let refuse = |reason: &str| Err(Fault(Failure::Key, reason.into()));
        match (&self.key, &job.proof) {
            (None, _) if peer.to_canonical().is_loopback() => {}
            (None, _) => return refuse("the daemon takes jobs only from its own machine"),
            (Some(_), None) => return refuse("the daemon takes jobs only with its key"),
            (Some(key), Some(proof)) if HMAC::verify(challenge, key.bytes(), proof) => {}
            (Some(_), Some(_)) => return refuse("the key is not the daemon's"),
        }
        if self.most_jobs == 0 {
            return Err(Fault(Failure::Unsupported, "the daemon takes no jobs".into()));
        }
        if !self.kinds.contains(&job.kind.as_str()) {
            let reason =
                format!("the daemon runs {}, but not {:?}", self.kinds.join(", "), job.kind);
            return Err(Fault(Failure::Unsupported, reason));
        }
        if job.bytes > u64::from(self.most_mib) << 20 {
            let (mib, max) = (job.bytes.div_ceil(1 << 20), self.most_mib);
            let reason = format!("the job has {mib} MiB, and the daemon's limit is {max} MiB");
            return Err(Fault(Failure::TooLarge, reason));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use sidestep_protocol::operator::text;

    use super::*;

    /// From Python's `hmac`, for the key below and a challenge of 32 sevens.
    const PROOF: &str = "9b1441df0d8009a4be17dd4331a49fde0dfb935340a61f66fb30ba2c049741d0";

    #[test]
    fn another_machine_needs_the_proof_of_this_very_challenge() {
        let (mut job, peer) = (Submission::default(), IpAddr::from([192, 0, 2, 1]));
        let byte = |at: usize| u8::from_str_radix(&PROOF[2 * at..][..2], 16).unwrap();
        (job.kind, job.proof) = (text("a"), Some(std::array::from_fn(byte)));
        let refusal = |key: &[u8], challenge: u8| {
            let (program, key) = (PathBuf::new(), Key::new(key));
            let terms = Terms { program, kinds: vec!["a"], key, most_jobs: 1, most_mib: 1 };
            terms.admit(peer, &[challenge; 32], &job).err().map(|Fault(cause, _)| cause)
        };
        assert_eq!(refusal(b"sixteen letters!", 7), None);
        assert_eq!(refusal(b"sixteen letters!", 8), Some(Failure::Key));
        assert_eq!(refusal(b"", 7), Some(Failure::Key));
    }
}
