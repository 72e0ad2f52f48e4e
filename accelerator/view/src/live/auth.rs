//! Access control for the page, which can move the robot.
//!
//! The token keeps out other users of the machine, and other sites in the same browser. Checking
//! `Host` prevents DNS rebinding, and checking `Origin` keeps out a site that has learnt the token.

use hyper::Request;
use hyper::header::{HOST, HeaderName, ORIGIN};

/// Any port will do, since an SSH tunnel may have another at its near end.
const OUR_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

pub(super) struct Auth {
    token: String,
}

/// The value of a field of the request's query. Ours are all digits and letters.
pub(super) fn field<'a, B>(request: &'a Request<B>, name: &str) -> Option<&'a str> {
    let mut fields = request.uri().query()?.split('&');
    fields.find_map(|field| field.strip_prefix(name)?.strip_prefix('='))
}

/// A constant-time comparison.
fn constant_time_eq(given: &str, secret: &str) -> bool {
    let differences = given.bytes().zip(secret.bytes()).fold(0, |all, (a, b)| all | (a ^ b));
    std::hint::black_box(differences) == 0 && given.len() == secret.len()
}

impl Auth {
    pub fn new() -> Self {
        Self { token: format!("{:032x}", rand::random::<u128>()) }
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    /// Says why `request` is refused, if it is.
    pub fn check<B>(&self, request: &Request<B>) -> Result<(), &'static str> {
        let header = |name: HeaderName| {
            request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
        };
        let host = header(HOST).unwrap_or_default();
        let port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
        if !OUR_NAMES.contains(&port.map_or(host, |(name, _)| name)) {
            return Err("This page answers only as 127.0.0.1 or localhost.");
        }
        if header(ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            return Err("Requests from other sites are refused.");
        }
        if !field(request, "token").is_some_and(|token| constant_time_eq(token, &self.token)) {
            return Err("Open the whole address that Sidestep printed, with its token.");
        }
        Ok(())
    }
}
