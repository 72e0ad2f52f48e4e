//! Plays a log to a daemon's socket, as a robot, in real time.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::ops::{ControlFlow, RangeInclusive};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use sidestep_data::report::{Report, rounded, share};
use sidestep_data::{Entry, Log};
use sidestep_fuzzy::Backend;
use sidestep_protocol::State;

use crate::Player;
use crate::explain::OVERRUN_S;
use crate::player::PlayStats;

/// How often the socket is read between ticks.
const POLL: Duration = Duration::from_millis(1);
/// A tick that is later than this does not make the next come early, so a machine that stalls
/// still leaves the daemon most of a tick to answer in.
const MAX_LAG: Duration = Duration::from_millis(5);
/// How long the last reading may wait for its command.
const LAST_COMMAND_TIMEOUT: Duration = Duration::from_secs(1);

/// Why playing ends before the log does.
enum Halt {
    Interrupted,
    Lost(io::Error),
}

/// The socket, and the wall clock by which ticks go out on it.
struct Link<F> {
    socket: TcpStream,
    interrupted: F,
    period: Duration,
    ticked: Instant,
    due: Instant,
    /// The state that was last logged.
    state: Option<State>,
}

impl<F: Fn() -> bool> Link<F> {
    /// Hands `player` what the daemon sends, until `end` or until it has had `enough`.
    fn listen(
        &mut self,
        player: &mut Player,
        end: Instant,
        enough: impl Fn(&Player) -> bool,
    ) -> Result<(), Halt> {
        let mut buffer = [0; 4096];
        loop {
            let left = end.saturating_duration_since(Instant::now());
            match self.socket.read(&mut buffer) {
                Ok(0) => return Err(Halt::Lost(io::Error::other("it closed the connection"))),
                Ok(length) => {
                    player.handle_bytes(&buffer[..length], self.ticked.elapsed().as_millis() as u32)
                }
                Err(error) => unless_busy(error)?,
            }
            if left.is_zero() || enough(player) {
                return Ok(());
            }
            std::thread::sleep(left.min(POLL));
        }
    }

    /// Waits for the next tick, runs it, and sends its frames.
    fn tick(&mut self, player: &mut Player) -> Result<(), Halt> {
        if (self.interrupted)() {
            return Err(Halt::Interrupted);
        }
        if player.stats.ticks > 0 {
            self.listen(player, self.due, |_| false)?;
        }
        player.tick();
        self.ticked = Instant::now();
        self.due = (self.due + self.period).max(self.ticked + self.period - MAX_LAG);
        let state = player.controller.reading().state;
        if self.state.replace(state) != Some(state) {
            log::info!("{state}");
        }
        let mut bytes = Vec::new();
        while let Some(frame) = player.controller.poll_transmit() {
            bytes.extend_from_slice(&frame);
        }
        // As on a UART, what a full socket will not take is lost.
        self.socket.write(&bytes).map(drop).or_else(unless_busy)
    }
}

fn unless_busy(error: io::Error) -> Result<(), Halt> {
    let is_busy = matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted);
    if is_busy { Ok(()) } else { Err(Halt::Lost(error)) }
}

fn connect(daemon: SocketAddr) -> io::Result<TcpStream> {
    let socket = TcpStream::connect(daemon)?;
    socket.set_nodelay(true)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// Plays the scans within `window_s` of `log`, which is at `path`, until it is `interrupted`.
pub fn play(
    (log, path): (&Log, &Path),
    window_s: RangeInclusive<f64>,
    mut player: Player,
    daemon: SocketAddr,
    interrupted: impl Fn() -> bool,
) -> Result<Report> {
    let socket = connect(daemon).with_context(|| {
        format!("no daemon answers at {daemon}; start one with `sidestep serve`")
    })?;
    let (period, now) = (Duration::from_millis(log.robot().tick_ms.into()), Instant::now());
    let mut link = Link { socket, interrupted, period, ticked: now, due: now, state: None };

    let mut ended = Ok(());
    let tally = log.read(|time_s, entry| {
        if (link.interrupted)() {
            ended = Err(Halt::Interrupted);
        } else if time_s <= *window_s.end() {
            ended = take(&mut link, &mut player, time_s, entry, window_s.contains(&time_s));
        }
        if ended.is_ok() && time_s <= window_s.end() + OVERRUN_S {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    })?;
    let has_played = player.stats.scans > 0 || ended.is_err();
    ensure!(has_played, "{} has no scan between --from and --to", path.display());
    // The last scan has not had its tick yet.
    ended = ended.and_then(|()| link.tick(&mut player));
    if !matches!(ended, Err(Halt::Lost(_))) && player.stats.ticks > 0 {
        let end = Instant::now() + LAST_COMMAND_TIMEOUT;
        ended = link.listen(&mut player, end, |player| !player.is_waiting()).and(ended);
    }

    let stats = player.stats;
    let is_answered =
        player.controller.reading().session != 0 && (stats.commands > 0 || stats.asked == 0);
    let outcome = match &ended {
        Err(Halt::Lost(error)) => {
            log::warn!("the daemon at {daemon} is gone: {error}");
            "disconnected"
        }
        _ if !is_answered && stats.ticks > 0 => {
            log::warn!("{daemon} has sent no command; if it is a daemon, its log says why");
            "unanswered"
        }
        Err(Halt::Interrupted) => "interrupted",
        Ok(()) => "finished",
    };
    let duration_s = period.as_secs_f64() * stats.ticks.saturating_sub(1) as f64;
    let json = json!({
        "outcome": outcome,
        "scans": stats.scans,
        "skipped": tally.unreadable,
        "duration_s": rounded(duration_s),
        "truncated": tally.is_truncated,
        "readings": stats.ticks,
        "commands": stats.commands,
        "late": stats.late,
        "missing": stats.missing(),
        "host_ticks": stats.host_ticks,
        "guard_ticks": log.knows_robot().then_some(stats.guard_ticks),
        // A controller has only its own processor, whatever the daemon uses.
        "backend": Backend::Cpu.to_string(),
    });
    let title = format!("Played {} scans over {duration_s:.1} s to {daemon}", stats.scans);
    let text = format!("{title}: {outcome}\n{}", describe(&stats, log));
    Ok(Report::new(json, text).met_if(matches!(outcome, "finished" | "interrupted")))
}

/// Runs the ticks before an entry, and hands it over. Outside the window, only the robot's
/// movement counts.
fn take(
    link: &mut Link<impl Fn() -> bool>,
    player: &mut Player,
    time_s: f64,
    entry: Entry,
    is_in_window: bool,
) -> Result<(), Halt> {
    player.clock.advance(time_s);
    while player.is_tick_due() {
        link.tick(player)?;
    }
    if is_in_window || !matches!(entry, Entry::Scan { .. } | Entry::Echo { .. }) {
        player.handle_entry(entry);
    }
    Ok(())
}

fn describe(stats: &PlayStats, log: &Log) -> String {
    let PlayStats { ticks, asked, commands, late, host_ticks, guard_ticks, .. } = *stats;
    let mut text = format!("  readings   {ticks}, of which {asked} called for a command\n");
    text += &format!("  commands   {commands}; {late} late, {} missing\n", stats.missing());
    if host_ticks > 0 && log.knows_robot() {
        let cut = share(guard_ticks as usize, host_ticks as usize);
        text += &format!("  guard      cut {cut} commands while armed\n");
    }
    text
}
