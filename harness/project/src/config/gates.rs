//! The `[gate.NAME]` tables, and the `[[rule]]`s that add suites and gates where certain paths change.

use super::syntax::Timeout;
use super::{Pattern, Store, Text, is_plain_name, nearest, own_files};
use crate::{Error, Result};
use pinproof_reports::GateKind;
use pinproof_scratch::fixture::Inside;
use pinproof_scratch::{Cache, ContentId, Manifest};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use toml::Spanned;

const USUAL_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Written {
    run: Option<String>,
    receipt: Option<String>,
    #[serde(default)]
    paths: Vec<Pattern>,
    #[serde(default)]
    env: Vec<String>,
    #[serde(default)]
    uses: Vec<Inside>,
    timeout: Option<Timeout>,
    #[serde(default)]
    when: When,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum When {
    #[default]
    BeforeMerge,
    AfterMerge,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenRule {
    paths: Vec<Pattern>,
    #[serde(default)]
    suites: Vec<String>,
    #[serde(default)]
    gates: Vec<String>,
}

pub struct DeclaredGate {
    pub name: String,
    pub demand: Demand,
    /// Its own, and those of the rules that name it. With none, it applies to every change.
    pub paths: Vec<Pattern>,
    pub after_merge: bool,
    /// Of all the above.
    pub id: ContentId,
}

#[derive(Serialize)]
pub enum Demand {
    Command(GateCommand),
    /// What has to be attested.
    Receipt(String),
}

#[derive(Serialize)]
pub struct GateCommand {
    pub run: String,
    /// Variables that it gets from the runner's environment.
    pub env: Vec<String>,
    pub timeout: Duration,
    /// The files beside pinproof.toml that it names, in the cache.
    pub files: Manifest,
    /// Those of them that the command line itself names.
    pub scripts: Vec<String>,
}

/// Suites that run when certain paths change.
pub struct Rule {
    pub paths: Vec<Pattern>,
    pub suites: Vec<String>,
    text: Arc<Text>,
    place: usize,
}

impl DeclaredGate {
    pub fn command(&self) -> Option<&GateCommand> {
        if let Demand::Command(command) = &self.demand { Some(command) } else { None }
    }

    pub fn kind(&self) -> GateKind {
        if self.command().is_some() { GateKind::Command } else { GateKind::Receipt }
    }
}

impl Rule {
    pub fn mistake(&self, part: &str, message: &str) -> Error {
        self.text.mistake(self.text.find(part, self.place), message)
    }

    /// Each suite that it adds, with each pattern that adds it.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.suites.iter().flat_map(|suite| self.paths.iter().map(move |pattern| (suite.as_str(), pattern.text())))
    }
}

pub(super) fn read(
    gates: BTreeMap<Spanned<String>, Written>,
    rules: Vec<Spanned<WrittenRule>>,
    text: &Arc<Text>,
    store: &Store,
    cache: &Cache,
) -> Result<(Vec<DeclaredGate>, Vec<Rule>)> {
    for rule in &rules {
        let (place, WrittenRule { paths, suites, gates: named }) = (rule.span().start, rule.get_ref());
        if paths.is_empty() || (suites.is_empty() && named.is_empty()) {
            return Err(text.mistake(place, "a rule has `paths`, and the `suites` or `gates` that they add"));
        }
        if let Some(unknown) = named.iter().find(|name| !gates.contains_key(name.as_str())) {
            let meant = nearest(unknown, gates.keys().map(|name| name.get_ref().as_str()));
            let advice = meant.map_or(format!("add a [gate.{unknown}]"), |meant| format!("did you mean `{meant}`?"));
            return Err(text.mistake(text.find(unknown, place), &format!("there is no gate `{unknown}`; {advice}")));
        }
    }
    let gate = |(name, mut written): (Spanned<String>, Written)| {
        let (place, name) = (name.span().start, name.into_inner());
        let naming = rules.iter().map(Spanned::get_ref).filter(|rule| rule.gates.contains(&name));
        written.paths.extend(naming.flat_map(|rule| rule.paths.clone()));
        written.declared(name, store, cache, |part, flaw| text.mistake(text.find(part, place), &flaw))
    };
    let gates = gates.into_iter().map(gate).collect::<Result<_>>()?;
    let rule = |rule: Spanned<WrittenRule>| {
        let (place, WrittenRule { paths, suites, .. }) = (rule.span().start, rule.into_inner());
        Rule { paths, suites, text: text.clone(), place }
    };
    Ok((gates, rules.into_iter().map(rule).collect()))
}

impl Written {
    fn declared(
        self,
        name: String,
        store: &Store,
        cache: &Cache,
        mistake: impl Fn(&str, String) -> Error,
    ) -> Result<DeclaredGate> {
        let Self { run, receipt, paths, env, uses, timeout, when } = self;
        if !is_plain_name(&name) {
            return Err(mistake("", "a gate's name is that of its files; use only a-z, 0-9, - and _".into()));
        }
        let demand = match (run, receipt) {
            (Some(run), None) if !run.trim().is_empty() => {
                let scripts: Vec<String> = own_files::named_in(&run).map(String::from).collect();
                let named = scripts.iter().map(String::as_str).chain(uses.iter().map(|path| &**path));
                let files = own_files::gather(named, store, cache, &mistake)?;
                Demand::Command(GateCommand {
                    run,
                    env,
                    timeout: timeout.map_or(USUAL_TIMEOUT, |own| own.0),
                    files,
                    scripts,
                })
            }
            (None, Some(asks)) if env.is_empty() && uses.is_empty() && timeout.is_none() => Demand::Receipt(asks),
            (None, Some(_)) => return Err(mistake("", "`env`, `uses` and `timeout` are for a gate with `run`".into())),
            _ => {
                let flaw = "a gate has either `run`, a command that must pass, or `receipt`, what must be attested";
                return Err(mistake("", flaw.into()));
            }
        };
        let after_merge = when == When::AfterMerge;
        let id = ContentId::of_value(&(&demand, Vec::from_iter(paths.iter().map(Pattern::text)), after_merge));
        Ok(DeclaredGate { name, demand, paths, after_merge, id })
    }
}
