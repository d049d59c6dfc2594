//! A text on which the sides disagree, and the keyword that it comes down to.

use super::conversion::{Conversion, Fed};
use super::validity::{Reference, Validity};
use super::{SchemaCase, json_text, simplify, site};
use crate::grammar::gbnf::Gbnf;
use pinproof_core::{Difference, Result, Sides, digest, narrow};
use pinproof_reports::{Class, Observation, Signature};
use serde_json::Value;

/// A text that one side accepts and the other refuses at `offset`.
#[derive(Clone, PartialEq)]
pub struct Witness {
    schema: Value,
    text: String,
    pub head_accepts: bool,
    /// `None` in a candidate that may be refused anywhere.
    offset: Option<usize>,
}

impl Witness {
    pub fn new(schema: &Value, text: &str, [base, head]: [Fed; 2]) -> Option<Self> {
        let (head_accepts, offset) = (head.is_accepted, if head.is_accepted { base.bytes } else { head.bytes });
        (base.is_accepted != head.is_accepted).then(|| Self {
            schema: schema.clone(),
            text: text.into(),
            head_accepts,
            offset: Some(offset),
        })
    }

    pub fn result(&self) -> u64 {
        digest(&(&self.text, self.head_accepts))
    }

    pub fn offset(&self) -> usize {
        self.offset.unwrap_or_default()
    }

    /// The same witness under a simpler schema, or a part of it under the schema of that part.
    fn simpler(&self) -> Vec<Self> {
        let inner = json_text::part_at(&self.text, self.offset()).into_iter().flat_map(|part| {
            let (text, offset) =
                (self.text[part.span.clone()].to_owned(), self.offset().min(part.span.end) - part.span.start);
            let governing = simplify::governing(&self.schema, &part).into_iter();
            governing.map(move |schema| Self { schema, text: text.clone(), offset: Some(offset), ..*self })
        });
        let under = |schema, offset| Self { schema, text: self.text.clone(), offset, ..*self };
        // A side that refuses the text under every branch may get further under one than under another.
        let branches = simplify::branches(&self.schema).into_iter().map(|schema| under(schema, None));
        inner
            .chain(branches)
            .chain(simplify::edits(&self.schema).into_iter().map(|schema| under(schema, self.offset)))
            .collect()
    }
}

/// `was_valid` says whether the witness's schema is valid, which narrowing must then keep.
pub fn attributed(
    witness: Witness,
    was_valid: bool,
    conversions: &[Conversion; 2],
    sides: &mut Sides,
) -> Result<Difference<SchemaCase>> {
    let mut grammars = conversions.each_ref().map(|conversion| conversion.grammar.clone());

    // Whitespace is the cause if both sides accept the text without it. It is alike in every schema, so it needs no keyword.
    let (bare, mut witness) = (json_text::without_layout(&witness.text), witness);
    let mut is_about_layout = false;
    if bare != witness.text
        && let Some((fed, _)) = feed(&witness.schema, &bare, sides)?
    {
        let without = Witness::new(&witness.schema, &bare, fed);
        is_about_layout =
            without.is_none() && (fed[0].is_accepted || json_text::is_layout(&witness.text, witness.offset()));
        witness = without.unwrap_or(witness);
    }

    let simpler = |witness: &Witness| if is_about_layout { Vec::new() } else { witness.simpler() };
    let witness = narrow(witness, simpler, |candidate| {
        let Some((fed, texts)) = feed(&candidate.schema, &candidate.text, sides)? else { return Ok(None) };
        let again = Witness::new(&candidate.schema, &candidate.text, fed);
        let is_same = |again: &Witness| {
            again.head_accepts == candidate.head_accepts
                && candidate.offset.is_none_or(|offset| offset == again.offset())
        };
        let again = again.filter(is_same).filter(|again| !was_valid || Reference::new(&again.schema).schema_is_valid());
        Ok(again.inspect(|_| grammars = texts))
    })?;

    let (site, reference) = match is_about_layout {
        true => ("whitespace".into(), None),
        false => (site::site(&witness.schema), Some(Reference::new(&witness.schema))),
    };
    let (accepting, refusing) = (usize::from(witness.head_accepts), usize::from(!witness.head_accepts));
    let (mut summaries, mut is_wrong) = (["refuses", "refuses"].map(String::from), [false; 2]);
    summaries[accepting] = "accepts".into();
    // A grammar may refuse a valid instance without being wrong.
    if let Some(reference) = reference
        && let Validity::Invalid(keyword) = reference.judge(&witness.text)
    {
        summaries[accepting] = format!("accepts it, which breaks {keyword}");
        is_wrong[accepting] = true;
        is_wrong[refusing] = has_fault_of_its_own(&witness.schema, &reference, &grammars[refusing], refusing, sides)?;
    }
    // One cause tends to move a language both ways, so the direction is not part of the signature.
    let signature = Signature::new("language", &site, "one language", "another");
    let observations = [0, 1].map(|side| Observation::new(&summaries[side], &grammars[side]));
    let class = Class::of_difference(is_wrong[0], is_wrong[1]);
    let results = vec![witness.result()];
    Ok(Difference {
        results,
        ..Difference::new(signature, class, SchemaCase::on(witness.schema, witness.text), observations)
    })
}

/// How far one text gets on each side, and the grammars that it ran under.
fn feed(schema: &Value, text: &str, sides: &mut Sides) -> Result<Option<([Fed; 2], [String; 2])>> {
    let runs = Conversion::of_both(schema, &[text], sides)?;
    Ok(runs.and_then(|[base, head]| Some(([*base.fed.first()?, *head.fed.first()?], [base.grammar, head.grammar]))))
}

/// Whether `side` accepts an invalid text that the other side refuses.
fn has_fault_of_its_own(
    schema: &Value,
    reference: &Reference,
    grammar: &str,
    side: usize,
    sides: &mut Sides,
) -> Result<bool> {
    let suspects = Gbnf::parse(grammar, "root").map(|grammar| reference.suspects(schema, &grammar)).unwrap_or_default();
    let runs = Conversion::of_both(schema, &suspects.iter().map(String::as_str).collect::<Vec<_>>(), sides)?;
    Ok(runs.is_some_and(|runs| {
        runs[side].fed.iter().zip(&runs[1 - side].fed).any(|(ours, theirs)| ours.is_accepted && !theirs.is_accepted)
    }))
}
