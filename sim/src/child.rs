//! Child processes that cannot outlive this one.

use std::process::{Child, Command, Stdio};

/// A process that is killed when this is dropped.
pub(crate) struct KillOnDrop(pub Child);

impl KillOnDrop {
    /// A shell that kills the process when its input closes, as that does even if we are killed.
    /// Drop the shell first, so that it never signals a process ID that has been reused.
    pub fn reaper(&self) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("read -r _; kill -KILL {}", self.0.id())]);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        shell
    }
}

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait().map(drop)).unwrap_or(());
    }
}
