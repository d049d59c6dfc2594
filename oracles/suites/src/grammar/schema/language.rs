//! Schemas that work on both sides: do the two grammars accept the same texts, and only valid ones?

use super::conversion::{Conversion, Fed};
use super::validity::{Reference, Validity};
use super::{SchemaCase, json_text, simplify};
use crate::grammar::gbnf::{self, Gbnf};
use pinproof_core::probe::Ending;
use pinproof_core::{Difference, Examination, Result, Sides, digest, narrow};
use pinproof_reports::{Class, Observation, Signature};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

/// Unlike witnesses to follow up in one schema.
const MOST_WITNESSES: usize = 12;
/// More than one, because an engine may read a grammar otherwise than we do.
const TEXTS_PER_PLACE: usize = 2;
/// Ordinary texts that are run on both engines, in case those differ where the grammars do not.
const ENGINE_TEXTS: usize = 12;

/// A text that one side accepts and the other refuses at `offset`.
#[derive(Clone, PartialEq)]
struct Witness {
    schema: Value,
    text: String,
    head_accepts: bool,
    /// `None` in a candidate that may be refused anywhere.
    offset: Option<usize>,
}

impl Witness {
    fn new(schema: &Value, text: &str, [base, head]: [Fed; 2]) -> Option<Self> {
        let (head_accepts, offset) = (head.is_accepted, if head.is_accepted { base.bytes } else { head.bytes });
        (base.is_accepted != head.is_accepted).then(|| Self {
            schema: schema.clone(),
            text: text.into(),
            head_accepts,
            offset: Some(offset),
        })
    }

    fn result(&self) -> u64 {
        digest(&(&self.text, self.head_accepts))
    }

    fn offset(&self) -> usize {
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

pub fn examine(case: &SchemaCase, conversions: &[Conversion; 2], sides: &mut Sides) -> Result<Examination<SchemaCase>> {
    let (schema, reference) = (&case.schema, Reference::new(&case.schema));
    let grammars = conversions.each_ref().map(|conversion| Gbnf::parse(&conversion.grammar, "root").ok());
    let is_renaming = matches!(&grammars, [Some(base), Some(head)] if base.is_renaming_of(head) || (base.is_empty() && head.is_empty()));
    let texts = case
        .witness
        .clone()
        .map_or_else(|| candidates(case, &reference, &grammars, is_renaming), |witness| vec![witness]);
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let Some(runs) = Conversion::of_both(schema, &texts, sides)? else { return Ok(Examination::not_compared()) };

    let observe =
        |summaries: [&str; 2]| [0, 1].map(|side| Observation::new(summaries[side], &conversions[side].grammar));
    let (mut differences, mut followed, mut shared) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
    for ((text, base), head) in texts.iter().zip(&runs[0].fed).zip(&runs[1].fed) {
        match (Witness::new(schema, text, [*base, *head]), reference.judge(text)) {
            (Some(witness), _) => {
                // A text that is not JSON has no parts to narrow by, so it speaks only where no other does.
                if !json_text::is_json(text) && followed.iter().any(|(_, place): &(bool, Option<_>)| place.is_some()) {
                    continue;
                }
                let place = place(text, witness.offset(), &reference);
                if followed.len() < MOST_WITNESSES && followed.insert((witness.head_accepts, place)) {
                    let given = case.witness.as_ref().map(|_| witness.result());
                    let mut difference = attributed(witness, reference.schema_is_valid(), conversions, sides)?;
                    // A given text may narrow otherwise on other trees, which still gave this result on it.
                    difference.results.extend(given);
                    differences.push(difference);
                }
            }
            (None, Validity::Invalid(keyword)) if base.is_accepted && shared.insert(keyword.clone()) => {
                let signature = Signature::new("only valid instances", &keyword, "accepts", "accepts");
                let observations = observe([&format!("accepts it, which breaks {keyword}"); 2].map(String::as_str));
                differences.push(Difference::new(
                    signature,
                    Class::Preexisting,
                    SchemaCase::on(schema.clone(), (*text).into()),
                    observations,
                ));
            }
            _ => {}
        }
    }

    let fed = runs[0].fed.len().min(runs[1].fed.len());
    let endings = runs.each_ref().map(|run| if run.fed.len() == fed { run.ending.clone() } else { Ending::Returned });
    if let Some(text) = texts.get(fed).filter(|_| endings[0] != endings[1]) {
        let [base, head] = endings.each_ref().map(Ending::describe);
        let class = Class::of_difference(endings[0] != Ending::Returned, endings[1] != Ending::Returned);
        let case = SchemaCase::on(schema.clone(), (*text).into());
        differences.push(Difference::new(
            Signature::new("matching", "a converted grammar", &base, &head),
            class,
            case,
            observe([&base, &head]),
        ));
    }

    let has_witness = differences.iter().any(|difference| difference.class != Class::Preexisting);
    if conversions[0].grammar != conversions[1].grammar && (is_renaming || !has_witness) {
        let (site, class) =
            if is_renaming { ("rule names", Class::Benign) } else { ("no witness found", Class::Changed) };
        let mut difference = Difference::new(
            Signature::new("text", site, "differs", "differs"),
            class,
            case.clone(),
            observe(["this text", "another text"]),
        );
        difference.results = vec![digest(&(&conversions[0].grammar, &conversions[1].grammar))];
        // One witness says nothing of the rest of the language, so it settles only itself.
        difference.class = if case.witness.is_some() { Class::Benign } else { difference.class };
        differences.push(difference);
    }
    Ok(Examination::of(differences))
}

/// Where in an instance a text is refused, and whether it is invalid. `None` for whitespace, which is alike everywhere.
fn place(text: &str, offset: usize, reference: &Reference) -> Option<(Vec<Option<String>>, bool)> {
    (!json_text::is_layout(text, offset))
        .then(|| (json_text::path_to(text, offset), reference.judge(text).is_invalid()))
}

/// The texts worth running on both sides: JSON first, and the shortest first.
fn candidates(
    case: &SchemaCase,
    reference: &Reference,
    grammars: &[Option<Gbnf>; 2],
    is_renaming: bool,
) -> Vec<String> {
    let mut texts: Vec<String> = case.instances.iter().map(|instance| instance.text.clone()).collect();
    if let ([Some(base), Some(head)], false) = (grammars, is_renaming) {
        let mut found = gbnf::disagreements([base, head]);
        found.sort_by_key(|disagreement| disagreement.text.len());
        let mut kinds = FxHashMap::<_, usize>::default();
        for found in found {
            let count = kinds.entry((found.accepted_by, place(&found.text, found.offset, reference))).or_default();
            *count += 1;
            texts.extend((*count <= TEXTS_PER_PLACE).then_some(found.text));
        }
    }
    if let Some(head) = &grammars[1] {
        texts.extend(reference.suspects(&case.schema, head));
        if is_renaming {
            texts.extend(gbnf::Sentences::new(head).at_bounds(&[2]).into_iter().take(ENGINE_TEXTS));
        }
    }
    texts.sort_by_cached_key(|text| (!json_text::is_json(text), text.len(), text.clone()));
    texts.dedup();
    texts
}

/// `was_valid` says whether the witness's schema is valid, which narrowing must then keep.
fn attributed(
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
        false => (simplify::site(&witness.schema), Some(Reference::new(&witness.schema))),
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
