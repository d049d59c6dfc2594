//! Every combination of some values, and how to tell a part of them in words.

use pinproof_core::Choices;
use pinproof_core::probe::FIXTURE_KEY;
use pinproof_scratch::fixture::Fixture;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const BOXES_SHOWN: usize = 3;
const VALUES_SHOWN: usize = 4;

#[derive(Clone, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    /// The fields that it gives a case, or the whole case.
    #[serde(skip)]
    pub value: Value,
    /// A name that it shares with others of its axis, for a region that holds them all.
    pub group: Option<String>,
}

impl Choice {
    pub fn field(name: &str, value: Value) -> Self {
        Self {
            label: value.as_str().map_or_else(|| value.to_string(), String::from),
            value: json!({ name: value }),
            group: None,
        }
    }

    pub fn fixture(name: &str, label: &str, fixture: &Fixture) -> Self {
        let group = fixture.is_unlistable().then(|| "unlistable directory".into());
        Self { label: label.into(), value: json!({ name: fixture_value(fixture) }), group }
    }
}

/// What stands for a fixture's path in a case.
pub fn fixture_value(fixture: &Fixture) -> Value {
    json!({ FIXTURE_KEY: fixture })
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Axis {
    /// `None` if the labels speak for themselves.
    pub name: Option<String>,
    pub choices: Vec<Choice>,
}

/// Its cases are numbered with the last axis running fastest.
#[derive(Clone, Serialize, Deserialize)]
pub struct Matrix(pub Vec<Axis>);

impl Matrix {
    pub fn size(&self) -> u64 {
        size_of(&self.0)
    }

    /// The choices from which `case` makes case number `index`.
    pub fn choices_of(&self, index: u64) -> impl Iterator<Item = u64> {
        self.0
            .iter()
            .enumerate()
            .map(move |(place, axis)| index / size_of(&self.0[place + 1..]) % axis.choices.len() as u64)
    }

    pub fn case(&self, choices: &mut Choices) -> Value {
        let mut case = Value::Null;
        for axis in &self.0 {
            let value = axis.choices[choices.range(0..=axis.choices.len() as u32 - 1) as usize].value.clone();
            match (&mut case, value) {
                (Value::Object(fields), Value::Object(more)) => fields.extend(more),
                (case, value) => *case = value,
            }
        }
        case
    }

    /// Exactly the cases with these numbers, which are in order, as a few boxes.
    pub fn region(&self, indices: &[u64]) -> String {
        let mut boxes = boxes(&self.0, indices);
        boxes.sort_by_key(|sides| std::cmp::Reverse(sides.iter().map(|side| side.len() as u64).product::<u64>()));
        let describe = |sides: &Vec<Vec<usize>>| {
            let limits: Vec<String> = self.0.iter().zip(sides).filter_map(|(axis, side)| axis.describe(side)).collect();
            if limits.is_empty() { "every case".into() } else { limits.join(", ") }
        };
        let mut parts: Vec<String> = boxes.iter().take(BOXES_SHOWN).map(describe).collect();
        parts.extend((boxes.len() > BOXES_SHOWN).then(|| format!("and {} smaller regions", boxes.len() - BOXES_SHOWN)));
        parts.join("; ")
    }
}

fn size_of(axes: &[Axis]) -> u64 {
    axes.iter().fold(1, |size: u64, axis| size.saturating_mul(axis.choices.len() as u64))
}

/// Disjoint boxes that hold just these cases. A box lists its values on each axis.
fn boxes(axes: &[Axis], indices: &[u64]) -> Vec<Vec<Vec<usize>>> {
    let Some((_, rest)) = axes.split_first() else { return vec![Vec::new()] };
    let step = size_of(rest);
    let mut values_by_rest = BTreeMap::<Vec<u64>, Vec<usize>>::new();
    for slice in indices.chunk_by(|a, b| a / step == b / step) {
        values_by_rest
            .entry(slice.iter().map(|index| index % step).collect())
            .or_default()
            .push((slice[0] / step) as usize);
    }
    let extend = |(inner, values): (Vec<u64>, Vec<usize>)| {
        boxes(rest, &inner).into_iter().map(move |sides| [values.clone()].into_iter().chain(sides).collect())
    };
    values_by_rest.into_iter().flat_map(extend).collect()
}

impl Axis {
    /// `None` for all of its values.
    fn describe(&self, chosen: &[usize]) -> Option<String> {
        let others: Vec<usize> = (0..self.choices.len()).filter(|place| chosen.binary_search(place).is_err()).collect();
        let (own, rest) = (self.labels(chosen), self.labels(others.first().map(|_| &others)?));
        let (relation, labels) = if rest.len() < own.len() { ("not ", rest) } else { ("", own) };
        let more =
            if labels.len() > VALUES_SHOWN { format!("|{} more", labels.len() - VALUES_SHOWN) } else { String::new() };
        let name = self.name.as_ref().map(|name| format!("{name} ")).unwrap_or_default();
        Some(format!("{name}{relation}{}{more}", labels[..labels.len().min(VALUES_SHOWN)].join("|")))
    }

    fn labels(&self, chosen: &[usize]) -> Vec<&str> {
        // By group, how many of its members are chosen, and how many it has.
        let mut counts = BTreeMap::<&str, (usize, usize)>::new();
        for (place, choice) in self.choices.iter().enumerate() {
            if let Some(group) = &choice.group {
                let (taken, all) = counts.entry(group).or_default();
                (*taken, *all) = (*taken + usize::from(chosen.binary_search(&place).is_ok()), *all + 1);
            }
        }
        let is_whole = |group: &str| matches!(counts[group], (taken, all) if all > 1 && taken == all);
        let (mut labels, mut groups) = (Vec::new(), Vec::new());
        for choice in chosen.iter().map(|place| &self.choices[*place]) {
            match choice.group.as_deref().filter(|group| is_whole(group)) {
                Some(group) if groups.contains(&group) => {}
                Some(group) => groups.push(group),
                None => labels.push(&*choice.label),
            }
        }
        [groups, labels].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    fn matrix() -> Matrix {
        let axis = |name: &str, count: u32| Axis {
            name: Some(name.into()),
            choices: (0..count).map(|value| Choice::field(name, value.into())).collect(),
        };
        Matrix(vec![axis("a", 3), axis("b", 4), axis("c", 2)])
    }

    #[test]
    fn a_region_names_only_the_axes_that_limit_it() {
        let matrix = matrix();
        let region = |holds: fn(&Value) -> bool| {
            let case = |index| matrix.case(&mut Choices::replaying(&matrix.choices_of(index).collect::<Vec<_>>()));
            matrix.region(&(0..matrix.size()).filter(|index| holds(&case(*index))).collect::<Vec<_>>())
        };
        assert_eq!(region(|case| case["a"] == 1 && case["b"] != 2), "a 1, b not 2");
        assert_eq!(region(|case| case["a"] == 0 || (case["b"] == 3 && case["c"] == 1)), "a 0; a not 0, b 3, c 1");
        assert_eq!(region(|_| true), "every case");
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

        #[test]
        fn boxes_hold_each_case_once_and_no_other(indices in proptest::collection::btree_set(0..24u64, 1..24)) {
            let indices = Vec::from_iter(indices);
            let mut held = Vec::new();
            for sides in boxes(&matrix().0, &indices) {
                for (a, b) in sides[0].iter().flat_map(|a| sides[1].iter().map(move |b| (a, b))) {
                    held.extend(sides[2].iter().map(|c| (a * 8 + b * 2 + c) as u64));
                }
            }
            held.sort_unstable();
            prop_assert_eq!(held, indices);
        }
    }
}
