//! `--build-only`: fill the cache with an audit's probes, so that its shards need not each build them.

use crate::probes::Probes;
use crate::review::{Review, review};
use crate::{Audit, Context, Error, Result};
use pinproof_reports::Side;
use serde::Serialize;

#[derive(Serialize)]
pub struct Prebuilt {
    pub base: Option<Side>,
    pub head: Side,
    pub suites: Vec<&'static str>,
}

pub fn prebuild(context: &Context, request: &Audit) -> Result<Prebuilt> {
    review(context, request, build)
}

fn build(review: &Review) -> Result<Prebuilt> {
    let (toolchain, inputs, trees) = (review.toolchain()?, review.inputs()?, review.trees()?);
    let (mut choices, trees) = (review.choose(&toolchain, |name| inputs.contains_key(name))?, trees.each_ref());
    let mut probes = Probes::new(review.context, &toolchain, Default::default());
    let due = probes.build_due(trees, &review.change.in_subject, &mut choices.suites)?;
    for check in &due {
        if let Err(failure) = probes.supply_helper(*check, trees[1])?.and_then(|()| probes.pair(trees, *check)) {
            return Err(Error::Inconclusive(format!("{}: {}", check.name(), failure.reason)));
        }
    }
    Ok(Prebuilt {
        base: (!review.request.is_single()).then(|| review.sides[0].record.clone()),
        head: review.sides[1].record.clone(),
        suites: due.iter().map(|check| check.name()).collect(),
    })
}
