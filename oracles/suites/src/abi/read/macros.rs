//! Macros: which are constants that the compiler can evaluate, and the text of the others.

use crate::abi::c::{Macro, Preprocessed, Token, joined};
use crate::abi::surface::Shape;
use std::collections::HashSet;

/// Beyond this, macros probably refer to each other in a circle.
const DEEPEST: usize = 8;
const CAST_WORDS: [&str; 9] = ["char", "short", "int", "long", "unsigned", "signed", "float", "double", "size_t"];

/// The macro by its text. A function-like one does not depend on the names of its parameters.
pub fn as_text(name: &str, definition: &Macro) -> Shape {
    let Some(parameters) = &definition.parameters else { return Shape::Constant(joined(&definition.body)) };
    let listed: Vec<Token> = parameters.iter().map(|text| Token { text, line: 0 }).collect();
    let [listed, body] = [&listed, &definition.body].map(|tokens| with_numbered_parameters(tokens, parameters));
    Shape::Code(format!("#define {name}({listed}) {body}"))
}

pub fn with_numbered_parameters(tokens: &[Token], parameters: &[&str]) -> String {
    let word = |(at, token): (usize, &Token)| {
        let is_member = at > 0 && matches!(tokens[at - 1].text, "." | "->");
        let number = parameters.iter().position(|name| *name == token.text).filter(|_| token.is_word() && !is_member);
        number.map_or(token.text.to_owned(), |number| format!("${}", number + 1))
    };
    tokens.iter().enumerate().map(word).collect::<Vec<_>>().join(" ")
}

/// Whether the macro reads as an expression of literals and enumerators.
pub fn is_expression(definition: &Macro, unit: &Preprocessed, enumerators: &HashSet<&str>) -> bool {
    let mut has_value = false;
    definition.parameters.is_none() && fits(definition, unit, enumerators, DEEPEST, &mut has_value) && has_value
}

fn fits(
    definition: &Macro,
    unit: &Preprocessed,
    enumerators: &HashSet<&str>,
    depth: usize,
    has_value: &mut bool,
) -> bool {
    definition.body.iter().all(|token| match unit.macros.get(token.text) {
        _ if definition.parameters.iter().flatten().any(|name| *name == token.text) => true,
        Some(inner) => depth > 0 && fits(inner, unit, enumerators, depth - 1, has_value),
        None if token.is_word() => {
            let is_value = enumerators.contains(token.text) || ["true", "false", "sizeof"].contains(&token.text);
            *has_value |= is_value;
            is_value || CAST_WORDS.contains(&token.text) || token.text.ends_with("_t")
        }
        None => {
            *has_value |= token.text.contains(|letter: char| letter.is_ascii_digit() || "\"'".contains(letter));
            !["{", "}", "[", "]", ";", "=", "#", "##"].contains(&token.text)
        }
    })
}
