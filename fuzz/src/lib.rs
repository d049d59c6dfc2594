//! Coverage-guided search, over the same generators and judges as an audit.
//!
//! A [`Campaign`] starts workers. In each, libFuzzer keeps the corpus and picks the case to vary next; an input is the
//! bytes of a generator's choices. The subject runs in probes, which tell what it ran and compared through shared
//! memory, so its crashes cost the worker nothing. What the workers find is shrunk and confirmed by the suite's usual run.

mod aim;
mod branches;
mod campaign;
mod driver;
mod feedback;
mod job;
mod knobs;
mod lab;
mod novelty;
mod shelf;
mod solve;
mod triage;
mod vary;
mod worker;

pub use aim::OwnLines;
pub use branches::BRANCHES;
pub use campaign::{CPU_SECONDS, Campaign};
pub use feedback::Feedback;
pub use worker::{WORKER_COMMAND, work};
