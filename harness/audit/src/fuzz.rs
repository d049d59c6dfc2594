//! `fuzz`: an audit whose cases a fuzzer makes, on sanitized builds.

use crate::output::Written;
use crate::request::Claim;
use crate::{Audit, Context, Error, Prebuilt, Result, Selection, audit, night, pair, prebuild};
use pinproof_reports::GUARDS;

/// `request` is `guided`.
pub fn fuzz(context: &Context, request: &Audit, claim: &Claim) -> Result<Written> {
    check_suites(context, request)?;
    match &request.state {
        Some(state) => night::run(context, request, state, claim),
        None => audit(context, &Audit { trees: pair::for_fuzzer(context, request)?, ..request.clone() }, claim),
    }
}

/// `fuzz --build-only`.
pub fn prebuild_fuzz(context: &Context, request: &Audit) -> Result<Prebuilt> {
    check_suites(context, request)?;
    match &request.state {
        Some(state) => night::prepare(context, request, state),
        None => prebuild(context, &Audit { trees: pair::for_fuzzer(context, request)?, ..request.clone() }),
    }
}

fn check_suites(context: &Context, request: &Audit) -> Result<()> {
    let fuzzed = Vec::from_iter(context.checks.iter().filter(|check| check.is_fuzzed()).map(|check| check.name()));
    let named = if let Selection::Named(names) = &request.selection { &names[..] } else { &[] };
    let mut named = named.iter().map(String::as_str).chain(request.guards.then_some(GUARDS));
    if let Some(name) = named.find(|name| !fuzzed.contains(name)) {
        return Err(Error::Usage(format!("`{name}` cannot be fuzzed; the suites that can are {}", fuzzed.join(", "))));
    }
    Ok(())
}
