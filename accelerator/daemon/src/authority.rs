//! Authorisation: only our own user and the members of one group may move a robot.
//!
//! Linux lists the owner of every TCP socket, so a local peer is identified by its end of the
//! connection. That needs no secret, and so no set-up.

use std::net::{IpAddr, SocketAddr};

use nix::unistd::{Group, Uid, User};

use crate::DaemonError;

/// Linux's tables of sockets, for IPv4 and IPv6.
const SOCKET_TABLES: [&str; 2] = ["/proc/net/tcp", "/proc/net/tcp6"];
/// A table that changes while it is read may leave a socket out.
const ATTEMPTS: usize = 3;

/// Why a peer is not authorised.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unauthorized {
    /// It is not on loopback.
    #[error("it is on another machine")]
    Remote,
    /// No process holds it, or the system does not say whose it is.
    #[error("/proc/net/tcp does not say whose it is")]
    Unknown,
    /// It belongs to this user.
    #[error("it belongs to {0}")]
    OtherUser(String),
}

/// The users who are trusted.
#[derive(Clone, Debug, Default)]
pub struct Authority {
    group: Option<String>,
}

impl Authority {
    /// This process's user, and the members of the group with this name.
    pub fn new(group: Option<&str>) -> Result<Self, DaemonError> {
        match group {
            Some(name) if find_group(name).is_none() => Err(DaemonError::NoGroup(name.into())),
            _ => Ok(Self { group: group.map(Into::into) }),
        }
    }

    /// Checks the other end of the connection between `ours` and `theirs`. It may block.
    pub fn check(&self, ours: SocketAddr, theirs: SocketAddr) -> Result<(), Unauthorized> {
        if !theirs.ip().to_canonical().is_loopback() {
            return Err(Unauthorized::Remote);
        }
        let tables = SOCKET_TABLES.iter().cycle().take(ATTEMPTS * SOCKET_TABLES.len());
        let owner = tables
            .filter_map(|path| std::fs::read_to_string(path).ok())
            .find_map(|table| owner_in(&table, theirs, ours))
            .ok_or(Unauthorized::Unknown)?;
        if owner == Uid::effective() || self.is_member(owner) {
            Ok(())
        } else {
            Err(Unauthorized::OtherUser(user_name(owner)))
        }
    }

    /// The group is read each time, so that a change to it needs no restart.
    fn is_member(&self, uid: Uid) -> bool {
        let group = self.group.as_deref().and_then(find_group);
        let both = group.and_then(|group| Some((group, User::from_uid(uid).ok()??)));
        both.is_some_and(|(group, user)| user.gid == group.gid || group.mem.contains(&user.name))
    }

    /// Describes the trusted users. It may block.
    pub fn describe(&self) -> String {
        let group = self.group.as_ref().map(|name| format!(" and the group `{name}`"));
        user_name(Uid::effective()) + &group.unwrap_or_default()
    }
}

fn find_group(name: &str) -> Option<Group> {
    Group::from_name(name).ok()?
}

fn user_name(uid: Uid) -> String {
    let user = User::from_uid(uid).ok().flatten();
    user.map_or(format!("the user {uid}"), |user| format!("the user `{}`", user.name))
}

/// The owner of the socket at `local` that is connected to `remote`.
///
/// Closed sockets are skipped: they have no inode, and are listed as root's whoever owned them.
fn owner_in(table: &str, local: SocketAddr, remote: SocketAddr) -> Option<Uid> {
    let ends = [local, remote].map(|end| Some((end.ip().to_canonical(), end.port())));
    table.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, remote, _, _, _, _, uid, _, inode, ..]
            if inode != "0" && [local, remote].map(parse_end) == ends =>
        {
            uid.parse().ok().map(Uid::from_raw)
        }
        _ => None,
    })
}

/// An address in hexadecimal words of the machine's byte order, a colon, and a port.
fn parse_end(text: &str) -> Option<(IpAddr, u16)> {
    let (address, port) = text.split_once(':')?;
    let word = |at: usize| u32::from_str_radix(address.get(at..at + 8)?, 16).ok();
    let words = (0..address.len()).step_by(8).map(|at| word(at).map(u32::to_ne_bytes));
    let bytes = words.collect::<Option<Vec<_>>>()?.concat();
    let address = match <[u8; 4]>::try_from(bytes) {
        Ok(bytes) => IpAddr::from(bytes),
        Err(bytes) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
    };
    Some((address.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

#[cfg(all(test, target_os = "linux", target_endian = "little"))]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_socket_is_known_by_both_of_its_ends_while_a_process_holds_it() {
        let mapped = "0000000000000000FFFF00000100007F";
        let table = format!(
            "sl local_address rem_address st tx_queue rx_queue tr tm->when retrnsmt uid timeout inode
             0: 0100007F:1D09 0100007F:9C40 01 0:0 0:0 0 1000 0 71
             1: 0100007F:9C40 0100007F:0050 01 0:0 0:0 0 1000 0 72
             2: 0100007F:9C40 0100007F:1D09 01 0:0 0:0 0 1001 0 73
             3: 0100007F:9C41 0100007F:1D09 05 0:0 0:0 0    0 0 0
             4: {mapped}:9C42 {mapped}:1D09 01 0:0 0:0 0 1002 0 74"
        );
        let end = |port| SocketAddr::from(([127, 0, 0, 1], port));
        let owners =
            [40000, 40001, 40002, 40003].map(|port| owner_in(&table, end(port), end(7433)));
        assert_eq!(owners, [Some(1001), None, Some(1002), None].map(|it| it.map(Uid::from_raw)));
    }

    #[test]
    fn our_own_connection_has_authority_until_it_is_closed() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let ours = listener.local_addr().unwrap();
        let caller = TcpStream::connect(ours).unwrap();
        let ((_stream, theirs), authority) = (listener.accept().unwrap(), Authority::default());
        assert_eq!(authority.check(ours, theirs), Ok(()));
        drop(caller);
        assert_eq!(authority.check(ours, theirs), Err(Unauthorized::Unknown));
        let remote = SocketAddr::from(([192, 0, 2, 1], theirs.port()));
        assert_eq!(authority.check(ours, remote), Err(Unauthorized::Remote));
    }
}
