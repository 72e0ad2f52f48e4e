//! A stand-in for an SSH tunnel to the page's server, on loopback, which can stall.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::spawn;

use crate::page::Page;

/// Says of some bytes from the browser whether they must wait.
type Stall = fn(&str) -> bool;

#[derive(Clone)]
pub struct Tunnel {
    /// The page's address at the near end.
    pub address: String,
    stall: Arc<(Mutex<Stall>, Condvar)>,
}

impl Tunnel {
    pub fn to(page: &Page) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = page.address.replace(&page.host, &listener.local_addr().unwrap().to_string());
        let stall = Arc::new((Mutex::new((|_| false) as Stall), Condvar::new()));
        let (tunnel, host) = (Self { address, stall }, page.host.clone());
        let shared = tunnel.clone();
        spawn(move || {
            for near in listener.incoming().map_while(Result::ok) {
                let (tunnel, host) = (shared.clone(), host.clone());
                spawn(move || tunnel.carry(near, &host));
            }
        });
        tunnel
    }

    /// From now on holds back the requests that `stall` picks, and lets any others go on.
    pub fn stall(&self, stall: Stall) {
        *self.stall.0.lock().unwrap() = stall;
        self.stall.1.notify_all();
    }

    fn carry(&self, mut near: TcpStream, host: &str) -> std::io::Result<()> {
        let (mut far, mut buffer) = (TcpStream::connect(host)?, [0; 4096]);
        let (mut answers, mut back) = (far.try_clone()?, near.try_clone()?);
        // While a request is held back, the browser is not told that the server has closed either.
        let holding = Arc::new(Mutex::new(()));
        let held = holding.clone();
        spawn(move || {
            std::io::copy(&mut answers, &mut back)?;
            drop(held.lock());
            back.shutdown(Shutdown::Both)
        });
        while let length @ 1.. = near.read(&mut buffer)? {
            let (text, (stall, changed)) =
                (String::from_utf8_lossy(&buffer[..length]), &*self.stall);
            let _holding = holding.lock();
            drop(changed.wait_while(stall.lock().unwrap(), |stall| stall(&text)).unwrap());
            far.write_all(&buffer[..length])?;
        }
        far.shutdown(Shutdown::Write)
    }
}
