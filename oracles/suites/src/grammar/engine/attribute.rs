//! Naming the cause of a difference: strip the script of all that the symptom can do without, and
//! see which construct is left.

use super::judge::{Found, Symptom, has_broken_text, keeps_to_masks};
use super::script::{ROOT, Script, Step, shown_token};
use super::trace::{LOADS, REFUSES, Trace};
use crate::grammar::gbnf::{Construct, Gbnf, lexemes};
use pinproof_core::probe::Ending;
use pinproof_core::{Difference, Result, Sides, narrow};
use pinproof_reports::{Class, Observation, Signature};
use std::cmp::Reverse;
use std::ops::Range;

pub fn attribute(mut found: Found, sides: &mut Sides) -> Result<Difference<Script>> {
    let class = found.class();
    let (check, kinds) = match &found.symptom {
        Symptom::Loading(kinds) => ("loading", kinds.clone()),
        Symptom::Running(kinds) => ("accepting", kinds.clone()),
        Symptom::Mask { allowed, .. } => {
            ("mask", allowed.map(|allowed| if allowed { "allows" } else { "refuses" }.to_owned()))
        }
    };
    let fault = |script: &Script| Gbnf::parse(&script.grammar, &script.start).err();
    // Only the reference can tell a shared wrong mask, and simpler scripts would have the right one.
    let is_shared_mask = class == Class::Preexisting && check == "mask";
    // A malformed grammar's site is known already, and each step would wait for the hang again.
    let is_costly = kinds.contains(&Ending::Exhausted.describe()) && fault(&found.script).is_some();
    if !is_shared_mask && !is_costly {
        let (original, steps) = (fault(&found.script), found.script.steps.clone());
        if check == "loading" {
            found.script.steps.clear();
        }
        let keep =
            |script: Script| Ok((fault(&script) == original && shows(&script, &found, sides)?).then_some(script));
        found.script = narrow(found.script.clone(), simpler, keep)?;
        // The steps are what shows that a side which loads the grammar gets it wrong.
        if check == "loading" && (0..2).any(|side| kinds[side] == LOADS && found.is_wrong[side]) && original.is_none() {
            found.script.steps = steps;
        }
    }
    if let Symptom::Mask { token, .. } = found.symptom {
        found.script.next = Some(token);
    }
    let observe = |side: usize| {
        let token = if let Symptom::Mask { token, .. } = found.symptom {
            format!(" {}", shown_token(token))
        } else {
            String::new()
        };
        let is_misread = kinds[side] == LOADS && found.is_wrong[side] && !found.script.steps.is_empty();
        Observation::new(format!("{}{token}{}", kinds[side], if is_misread { ", then masks wrongly" } else { "" }), "")
    };
    // A crash on a grammar that only one side loads is the worst case of that difference in loading.
    let signature = if check == "accepting" && kinds.iter().any(|kind| kind == REFUSES) {
        let [base, head] = kinds.each_ref().map(|kind| if kind == REFUSES { REFUSES } else { LOADS });
        Signature::new("loading", site(&found), base, head)
    } else {
        Signature::new(check, site(&found), &kinds[0], &kinds[1])
    };
    Ok(Difference::new(signature, class, found.script.clone(), [0, 1].map(observe)))
}

fn shows(script: &Script, found: &Found, sides: &mut Sides) -> Result<bool> {
    let every_mask = matches!(found.symptom, Symptom::Running(_));
    let Some(traces) = Trace::of_both(script, every_mask, sides)? else { return Ok(false) };
    Ok(match &found.symptom {
        Symptom::Loading(kinds) => traces.each_ref().map(Trace::loading) == *kinds,
        Symptom::Running(kinds) => (0..2).all(|side| {
            let trace = &traces[side];
            if kinds[side] == REFUSES {
                return trace.is_parsed == Some(false);
            }
            trace.is_parsed == Some(true)
                && trace.running() == kinds[side]
                && (!found.is_wrong[side] || keeps_to_masks(script, trace))
        }),
        Symptom::Mask { token, allowed } => {
            traces.each_ref().map(|trace| Some(trace.last_mask()?.allows(*token))) == allowed.map(Some)
        }
    })
}

fn site(found: &Found) -> &'static str {
    let script = &found.script;
    let construct = match Gbnf::parse(&script.grammar, &script.start) {
        Ok(grammar) => grammar.leading_construct(),
        Err(malformed) => return malformed.0,
    };
    let is_loaded = !matches!(found.symptom, Symptom::Loading(_));
    let is_narrowed_mask = found.class() != Class::Preexisting && matches!(found.symptom, Symptom::Mask { .. });
    match construct {
        Construct::Token | Construct::TokenSet if is_narrowed_mask => construct.name(),
        _ if is_loaded && has_broken_text(found) => "partial UTF-8",
        _ if is_loaded && script.steps.contains(&Step::Clone) => "clone",
        _ if is_loaded && script.steps.contains(&Step::Reset) => "reset",
        _ if script.lazy.is_some() => "lazy trigger",
        _ if script.start != ROOT => "start symbol",
        construct => construct.name(),
    }
}

/// The script with one thing less, the largest things first.
fn simpler(script: &Script) -> Vec<Script> {
    let mut scripts = Vec::new();
    let mut edit = |change: &dyn Fn(&mut Script)| {
        let mut edited = script.clone();
        change(&mut edited);
        scripts.extend((edited != *script).then_some(edited));
    };
    if let Some(reset) = script.steps.iter().rposition(|step| *step == Step::Reset) {
        edit(&|script| _ = script.steps.drain(..=reset));
    }
    edit(&|script| script.steps.retain(|step| *step != Step::Clone));
    edit(&|script| script.lazy = None);
    edit(&|script| {
        let start = std::mem::replace(&mut script.start, ROOT.into());
        let swapped = |word: &str| match word.trim_end() {
            name if name == start => word.replace(name, ROOT),
            ROOT => word.replace(ROOT, &start),
            _ => word.to_owned(),
        };
        script.grammar = lexemes(&script.grammar).into_iter().map(swapped).collect();
    });
    for place in 0..script.steps.len().min(12) {
        edit(&|script| _ = script.steps.remove(place));
    }
    // Whether a grammar loads often hangs on one token terminal, and this spares the many cuts that lead to it.
    let terminals = lexemes(&script.grammar).into_iter().filter(|word| script.steps.is_empty() && word.contains("<["));
    let alone = terminals.take(4).map(|terminal| format!("{} ::= {}", script.start, terminal.trim_end()));
    for grammar in alone.filter(|alone| alone.len() < script.grammar.len()).chain(smaller_grammars(&script.grammar)) {
        edit(&|script| script.grammar.clone_from(&grammar));
    }
    scripts
}

fn smaller_grammars(text: &str) -> Vec<String> {
    const MOST: usize = 120;
    let words = lexemes(text);
    let is = |place: usize, signs: &[&str]| signs.contains(&words[place].trim_end_matches([' ', '\t']));
    // A cut runs from one word to the end of its item, its alternative or its line, without splitting a group.
    let mut cuts = Vec::new();
    for start in (0..words.len()).take(MOST) {
        let mut depth = 0;
        for end in start..words.len() {
            depth += i32::from(is(end, &["("])) - i32::from(is(end, &[")"]));
            let ends_part = is(end, &["|", "\n"]) || end + 1 == words.len() || is(end + 1, &["|", ")", "\n"]);
            if depth == 0 && (ends_part || end <= start + 1 || is(end, &[")"])) {
                cuts.push(start..end + 1);
            }
            if depth < 0 || is(end, &["\n"]) {
                break;
            }
        }
    }
    cuts.sort_by_key(|cut| Reverse(cut.len()));
    let keeps_rules_whole = |cut: &Range<usize>| {
        cut.start == 0 || is(cut.start - 1, &["\n"]) || !words[cut.clone()].iter().any(|word| word.starts_with("::="))
    };
    cuts.into_iter()
        .filter(keeps_rules_whole)
        .take(MOST)
        .map(|cut| [&words[..cut.start], &words[cut.end..]].concat().concat())
        .collect()
}
