//! Which shard of which run a folder holds, and whether some folders are all the shards of one run.

use super::Work;
use crate::acceptance::Acceptances;
use crate::night::Shift;
use crate::request::Claim;
use crate::review::Review;
use crate::{Error, Result, audit};
use pinproof_reports::{Asked, Environment, SCHEMA_VERSION, Shard, Side, text};
use pinproof_scratch::ContentId;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::collections::HashMap;
use std::path::Path;

const MISSING_SHOWN: usize = 10;

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub schema_version: u32,
    pub shard: Shard,
    /// What all shards of a run have in common, each under the words that name it to the user.
    pub run: Map<String, Value>,
    /// A pool of machines may have several kinds.
    pub cpu: String,
    /// The copy of the evidence that `--since` named.
    pub since: Option<String>,
    pub shift: Option<Shift>,
}

impl Header {
    pub fn of(
        review: &Review,
        claim: &Claim,
        work: &Work,
        options: impl Serialize,
        shift: Option<Shift>,
    ) -> Result<Self> {
        let (evidence, since) = (work.evidence(), claim.since.as_ref().map(|since| since.copy.clone()));
        let shard = evidence.shard.expect("only a shard has a header");
        let Environment { pinproof, compiler, flags, os, target, runner, device, model, cpu, .. } =
            &evidence.environment;
        let Asked { suites, full, cases, seconds, ops, inputs, approve, expect_fixed, policy, .. } =
            audit::asked(review, claim);
        let side = |side: &Side| json!([side.commit, side.tree, side.subject_tree, side.dirty]);
        let given = review.inputs()?;
        let given = Vec::from_iter(given.values().flatten().map(|input| (&input.file, &input.case)));
        let mut run: Map<String, Value> = [
            ("the version of pinproof", json!(pinproof)),
            ("the command", json!(claim.command)),
            ("the number of shards", json!(shard.count)),
            ("head", side(&evidence.head)),
            ("base", json!(evidence.base.as_ref().map(side))),
            ("the seed", json!((!review.request.has_drawn_seed).then_some(evidence.seed))),
            ("--state", json!(shift.as_ref().map(Shift::stamp))),
            ("--suite or --full", json!([suites, full])),
            ("--cases", json!(cases)),
            ("--time", json!(seconds)),
            ("--exact", json!(evidence.exact)),
            ("--op", json!(ops)),
            ("--inputs", json!([inputs, ContentId::of_value(&given)])),
            ("--approve", json!(approve)),
            ("--since or --expect-fixed", json!([since, expect_fixed])),
            ("--model", json!(model.as_ref().map(|model| &model.sha256))),
            ("the compiler or its flags", json!([compiler, flags])),
            ("the platform", json!([os, target, runner, device])),
            ("pinproof.toml", json!(policy)),
            ("the acceptances", json!(Acceptances::load()?.id())),
            ("the auditor", json!(evidence.auditor)),
            ("the command's own options", json!(ContentId::of_value(&options))),
        ]
        .into_iter()
        .map(|(name, value)| (name.into(), value))
        .collect();
        // A fuzzer's shards share out no numbered cases.
        if let (Work::Audit(gathered), false) = (work, review.request.guided) {
            run.extend(gathered.checks.iter().filter_map(|checked| {
                let name = format!("the saved or generated cases of {}", checked.report.name);
                Some((name, json!(checked.part.as_ref()?.basis)))
            }));
        }
        Ok(Self { schema_version: SCHEMA_VERSION, shard, run, cpu: cpu.clone(), since, shift })
    }
}

/// The shards are in the order of their numbers.
pub fn check_whole(shards: &[(&Path, Header)]) -> Result<()> {
    let refuse = |reason: String| Err(Error::Usage(reason));
    // A suite that did not build in one shard has no cases there, so each fact is compared where it is known.
    let mut known = HashMap::new();
    for (folder, header) in shards {
        for (name, value) in &header.run {
            let (first, expected) = *known.entry(name).or_insert((folder, value));
            if value != expected {
                let [one, other] = [expected, value].map(|value| text::line(&value.to_string(), 200));
                let (first, folder) = (first.display(), folder.display());
                return refuse(format!(
                    "{first} and {folder} are not of one run: they differ in {name}, {one} and {other}"
                ));
            }
        }
    }
    let count = shards[0].1.shard.count;
    if let Some((folder, _)) =
        shards.iter().find(|(_, own)| own.shard.count != count || !(1..=count).contains(&own.shard.number))
    {
        return refuse(format!("{} is none of the {count} shards", folder.display()));
    }
    if let Some([(one, header), (other, _)]) = shards.windows(2).find(|pair| pair[0].1.shard == pair[1].1.shard) {
        return refuse(format!("{} is there twice: in {} and in {}", header.shard, one.display(), other.display()));
    }
    let is_missing = |number: &u32| shards.binary_search_by_key(number, |(_, header)| header.shard.number).is_err();
    let shown = Vec::from_iter((1..=count).filter(is_missing).take(MISSING_SHOWN).map(|number| number.to_string()));
    match count as usize - shards.len() {
        0 => Ok(()),
        1 => refuse(format!("shard {} of {count} is missing; run it, and merge again", shown[0])),
        missing => {
            let more = if missing > shown.len() { ", ..." } else { "" };
            refuse(format!(
                "{missing} of {count} shards are missing: {}{more}; run them, and merge again",
                shown.join(", ")
            ))
        }
    }
}
