//! A program of the subject's own in place of a probe. The suite's driver starts it, asks it and stops it.

use super::{Reply, Request};
use crate::Result;
use pinproof_scratch::build::Executable;
use std::time::Duration;

/// What a service that is built from a part of the subject is linked with.
pub const SERVICE_FILES: [(&str, &str); 1] = [("service.cpp", include_str!("service.cpp"))];

/// Must equal `mark` in service.cpp.
const UNBUILT: &str = "pinproof needs the unbuilt symbol ";

/// Serves one request within a time limit, and gives the reply with the end of the service's log.
pub type Driver = fn(&Executable, request: &[u8], limit: Duration) -> Result<(Reply, String)>;

pub(super) fn exchange(
    service: &Executable,
    requests: &[Request],
    factor: u32,
    log: &mut String,
) -> Result<Vec<Reply>> {
    let serve = |request: &Request| {
        let driver = request.driver.expect("a suite that builds a service drives it");
        let reply;
        (reply, *log) = driver(service, &request.bytes, request.cpu_limit * factor)?;
        Ok(reply)
    };
    requests.iter().map(serve).collect()
}

/// What a service died for want of, by its log.
pub fn unbuilt_symbol(log: &str) -> Option<&str> {
    log.split_once(UNBUILT)?.1.lines().next()
}
