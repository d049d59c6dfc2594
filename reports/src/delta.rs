//! What has become of an earlier audit's findings.

use crate::{Class, Evidence, Finding, Side, SuiteStatus, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Delta {
    pub since: Earlier,
    /// Ids of today's findings that the earlier audit lacked, or had in another class.
    pub new: Vec<String>,
    pub unchanged: Vec<String>,
    pub gone: Vec<Former>,
    /// Earlier findings whose suite failed or was left out this time.
    pub unchecked: Vec<Former>,
}

/// The earlier audit. It is provenance only: no verdict rests on it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Earlier {
    /// Its copy, from the output folder. For a night, the memory that it left.
    pub file: String,
    pub verdict: Verdict,
    pub base: Option<Side>,
    pub head: Side,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Former {
    pub id: String,
    pub class: Class,
    pub title: String,
}

impl From<&Finding> for Former {
    fn from(Finding { id, class, title, .. }: &Finding) -> Self {
        Self { id: id.clone(), class: *class, title: title.clone() }
    }
}

impl Delta {
    /// `file` is where the earlier evidence is kept.
    pub fn between(earlier: &Evidence, file: String, now: &Evidence) -> Self {
        let known: BTreeSet<_> = earlier.findings.iter().map(|finding| (&finding.id, finding.class)).collect();
        let (unchanged, new): (Vec<_>, Vec<_>) =
            now.findings.iter().partition(|finding| known.contains(&(&finding.id, finding.class)));
        let shown: BTreeSet<_> = now.findings.iter().map(|finding| &finding.id).collect();
        let was_checked = |finding: &&Finding| {
            let suite = now.suites.iter().find(|suite| suite.name == finding.suite);
            // A suite that is the same on both sides can have no difference, but may still be wrong on both.
            suite.is_some_and(|suite| match suite.status {
                SuiteStatus::Ran => true,
                SuiteStatus::Unchanged => finding.class != Class::Preexisting,
                _ => false,
            })
        };
        let (gone, unchecked): (Vec<_>, Vec<_>) =
            earlier.findings.iter().filter(|finding| !shown.contains(&finding.id)).partition(was_checked);
        let ids = |findings: Vec<&Finding>| findings.into_iter().map(|finding| finding.id.clone()).collect();
        let former = |findings: Vec<&Finding>| findings.into_iter().map(Former::from).collect();
        let since = Earlier { file, verdict: earlier.verdict, base: earlier.base.clone(), head: earlier.head.clone() };
        Self { since, new: ids(new), unchanged: ids(unchanged), gone: former(gone), unchecked: former(unchecked) }
    }
}
