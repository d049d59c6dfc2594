//! Generating the tokens that a pipeline is given to accept.

use crate::sampler::case::Stage;
use pinproof_core::Choices;
use pinproof_llama::vocabulary::Token;

/// Few distinct tokens, often as a repeated phrase with a break near its end: what the repetition penalties look for.
pub fn history(choices: &mut Choices) -> Vec<u32> {
    let last_word = Token::END.id() - 1;
    let phrase = choices.list(1..=6, 60, |choices| choices.pick_or_any(&[0, 1, 2, 3, 0, 1, 12], 0..=last_word));
    let length = choices.span(|choices| match choices.weighted(&[50, 42, 8]) {
        0 => phrase.len() as u32,
        1 => choices.range(2..=14),
        _ => choices.range(60..=150),
    });
    let length = choices.or_any(length, 1..=300);
    let mut tokens: Vec<u32> = phrase.into_iter().cycle().take(length as usize).collect();
    if let Some(place) = choices.maybe(40, |choices| choices.range(0..=4) as usize) {
        tokens.insert(tokens.len().saturating_sub(place), choices.range(0..=3));
    }
    tokens
}

/// One that suits the first of the stages that looks for repeated sequences.
pub fn history_for(choices: &mut Choices, stages: &[Stage]) -> Vec<u32> {
    let breakers =
        stages.iter().find_map(|stage| if let Stage::Dry { breakers, .. } = stage { Some(breakers) } else { None });
    match (breakers, choices.weighted(&[30, 15, 55])) {
        // Two tokens at random make repeats that overlap and nest.
        (Some(_), 1) => choices.list(4..=24, 90, |choices| choices.range(0..=1)),
        (Some(breakers), 2) if !breakers.is_empty() => {
            let breaker =
                if choices.chance(50) { choices.pick(breakers) } else { breakers[breakers.len() - 1].clone() };
            around(choices, &breaker)
        }
        _ => history(choices),
    }
}

/// A repeated phrase that holds the breaker, or nearly.
fn around(choices: &mut Choices, breaker: &str) -> Vec<u32> {
    let mut phrase = choices.list(2..=4, 50, |choices| choices.range(0..=2));
    let ending = choices.range(1..=phrase.len() as u32) as usize;
    let mut spelt = spell(breaker);
    match choices.weighted(&[55, 20, 25]) {
        1 => _ = spelt.pop(),
        // A longer word in its first place, which may end as the breaker starts.
        2 if !spelt.is_empty() => spelt[0] = choices.range(8..=11),
        _ => {}
    }
    phrase.extend(spelt);
    phrase.iter().cycle().take(2 * phrase.len() + ending).copied().collect()
}

/// By the longest word at each place.
fn spell(text: &str) -> Vec<u32> {
    let mut rest = text.as_bytes();
    let next = || {
        let word =
            Token::words().filter(|word| rest.starts_with(word.piece())).max_by_key(|word| word.piece().len())?;
        rest = &rest[word.piece().len()..];
        Some(word.id())
    };
    std::iter::from_fn(next).collect()
}
