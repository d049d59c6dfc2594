//! One finding for each declaration that differs.

use super::NAME;
use super::change::{Breaks, Change};
use super::surface::{Declaration, Shape, Surface};
use super::uses::{self, Query};
use pinproof_core::{Difference, new_finding};
use pinproof_reports::{Finding, Observation, Signature};
use pinproof_scratch::source::Snapshot;
use pinproof_scratch::{Cache, Result};
use serde_json::json;
use std::collections::{BTreeSet, HashMap};

/// How many changes a summary names. The details have them all.
const SUMMARISED: usize = 8;
const MOST_PLACES: usize = 100;

pub struct Differing<'a> {
    /// One side has it at least.
    pub sides: [Option<&'a Declaration>; 2],
    /// Never empty.
    pub changes: Vec<Change>,
}

impl Differing<'_> {
    fn latest(&self) -> &Declaration {
        self.sides[1].or(self.sides[0]).expect("one side has it")
    }

    /// The first of the most harmful.
    fn worst(&self) -> &Change {
        self.changes.iter().rev().max_by_key(|change| change.breaks).expect("it has a change")
    }

    pub fn breaks(&self) -> Breaks {
        self.worst().breaks
    }

    fn observation(&self, side: usize) -> Observation {
        let (breaking, harmless): (Vec<_>, Vec<_>) =
            self.changes.iter().partition(|change| change.breaks > Breaks::Nothing);
        let told: Vec<&str> = [breaking, harmless]
            .concat()
            .iter()
            .map(|change| change.told[side].as_str())
            .filter(|told| !told.is_empty())
            .collect();
        let summary = match told.len() {
            0 => "has no such member".into(),
            1..=SUMMARISED => told.join(", "),
            count => format!("{} and {} more", told[..SUMMARISED].join(", "), count - SUMMARISED),
        };
        Observation::new(summary, self.sides[side].map(Declaration::text).unwrap_or_default())
    }

    /// The declarations that pass, return or contain this struct by value, and so change with it.
    fn holders<'s>(&self, base: &'s Surface) -> Vec<&'s str> {
        let Some(Declaration { name, shape: Shape::Record { .. }, .. }) = self.sides[0] else { return Vec::new() };
        let holds = |found: &&Declaration| match &found.shape {
            Shape::Symbol { of, .. } | Shape::Typedef(of) => found.name != *name && of.holds(name),
            Shape::Record { fields, .. } => fields.iter().any(|field| field.of.holds(name)),
            _ => false,
        };
        base.declarations.iter().filter(holds).map(|found| found.name.as_str()).collect()
    }

    fn finding(&self, holders: &[&str]) -> Finding {
        let (Declaration { name, shape, header, .. }, Change { breaks, why, .. }) = (self.latest(), self.worst());
        let kind = shape.kind();
        let [base, head] = match self.sides {
            [None, _] => ["absent", "declared"],
            [_, None] => ["declared", "absent"],
            _ if *breaks == Breaks::Nothing => ["declared", "compatible"],
            _ => ["declared", "different"],
        };
        let change = |change: &Change| json!({"base": change.told[0], "head": change.told[1], "breaks": change.breaks});
        let changes: Vec<_> = self.changes.iter().map(change).collect();
        let case = json!({"kind": kind, "name": name, "header": header, "breaks": breaks, "why": why, "changes": changes,
            "by_value_in": holders});
        let observations = [0, 1].map(|side| self.observation(side));
        let difference = Difference::new(Signature::new(kind, name, base, head), breaks.class(), case, observations);
        new_finding(NAME, format!("{kind} {name} {}", breaks.told()), difference)
    }

    /// Nothing uses what is merely new.
    fn query(&self, base: &Surface) -> Query {
        let Some(Declaration { name, shape, .. }) = self.sides[0] else { return Query::default() };
        let members: Vec<String> = self.changes.iter().flat_map(|change| change.members.clone()).collect();
        let names = vec![name.clone()];
        match shape {
            Shape::Enum { values, .. } => {
                let members = if self.sides[1].is_some() {
                    members
                } else {
                    values.iter().map(|(name, _)| name.clone()).collect()
                };
                // bindgen puts the enum's name in front.
                let prefixed = members.iter().map(|member| format!("{name}_{member}"));
                let names = if members.is_empty() { names } else { prefixed.chain(members.clone()).collect() };
                Query { names: if self.breaks() == Breaks::Nothing { Vec::new() } else { names }, ..Query::default() }
            }
            Shape::Record { fields, .. } => {
                let owners = self.holders(base).into_iter().map(str::to_owned).collect();
                Query { names, fields: members, owners, field_count: fields.len() }
            }
            Shape::Header(_) => Query::default(),
            Shape::Defaults(_) if members.is_empty() => Query::default(),
            Shape::Defaults(settings) => {
                Query { names, fields: members, owners: Vec::new(), field_count: settings.as_ref().map_or(0, Vec::len) }
            }
            _ => Query { names, ..Query::default() },
        }
    }
}

pub fn findings(differing: &[Differing], base: &Surface, head: &Snapshot, cache: &Cache) -> Result<Vec<Finding>> {
    let queries: Vec<Query> = differing.iter().map(|differing| differing.query(base)).collect();
    let folder = head.subject_folder.as_deref().unwrap_or_default();
    let mut texts = HashMap::new();
    let mut declared = |Declaration { place: (file, line), .. }: &Declaration| {
        let text = texts.entry(file.clone()).or_insert_with(|| head.subject.read_text(file, cache).unwrap_or_default());
        uses::place(
            &format!("{folder}{file}"),
            *line,
            text.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default(),
        )
    };
    let with_places = |(differing, uses): (&Differing, Vec<pinproof_reports::Place>)| {
        let inputs: BTreeSet<String> = uses.iter().map(|place| place.file.clone()).collect();
        let places = differing.sides[1].map(&mut declared).into_iter().chain(uses).take(MOST_PLACES).collect();
        Finding { inputs: inputs.into_iter().collect(), places, ..differing.finding(&differing.holders(base)) }
    };
    Ok(differing.iter().zip(uses::find(head, &queries, cache)?).map(with_places).collect())
}
