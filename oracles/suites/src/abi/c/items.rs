//! Preprocessed code as a list of top-level declarations.

use super::{Token, closing, joined};
use std::ops::RangeInclusive;

const ATTRIBUTES: [&str; 7] = ["__attribute__", "__attribute", "alignas", "_Alignas", "asm", "__asm", "__asm__"];
const TAGS: [&str; 4] = ["struct", "union", "enum", "class"];
const QUALIFIERS: [&str; 5] = ["const", "volatile", "restrict", "__restrict", "__restrict__"];
const BUILT_IN: [&str; 10] = ["void", "bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form<'a> {
    Prototype(&'a str),
    Definition(&'a str),
    Variable(&'a str),
    /// A typedef, struct, union or enum.
    Type,
    Other,
}

pub struct Item<'a> {
    /// By its path in the build.
    pub file: &'a str,
    pub tokens: &'a [Token<'a>],
    /// The tokens without attributes.
    pub bare: Vec<Token<'a>>,
    pub attributes: Vec<String>,
    pub has_c_linkage: bool,
    pub form: Form<'a>,
}

impl<'a> Item<'a> {
    /// `file_of` takes a token's index.
    pub fn split(code: &'a [Token<'a>], file_of: impl Fn(usize) -> &'a str) -> Vec<Self> {
        let (mut items, mut linkages, mut at) = (Vec::new(), Vec::new(), 0);
        while at < code.len() {
            let text = |ahead: usize| code.get(at + ahead).map_or("", |token| token.text);
            let own_linkage = (text(0) == "extern" && text(1).starts_with('"')).then(|| text(1) == "\"C\"");
            if let Some(is_c) = own_linkage.filter(|_| text(2) == "{") {
                linkages.push(is_c);
                at += 3;
            } else if matches!(text(0), "}" | ";") {
                linkages.truncate(linkages.len().saturating_sub(usize::from(text(0) == "}")));
                at += 1;
            } else {
                let tokens = &code[at..=at + last_of_item(&code[at..])];
                let (bare, attributes) = without_attributes(&tokens[own_linkage.map_or(0, |_| 2).min(tokens.len())..]);
                let has_c_linkage = own_linkage.or(linkages.last().copied()).unwrap_or(false);
                items.push(Self { file: file_of(at), tokens, form: form(&bare), bare, attributes, has_c_linkage });
                at += tokens.len();
            }
        }
        items
    }

    pub fn lines(&self) -> RangeInclusive<u32> {
        self.tokens[0].line..=self.tokens[self.tokens.len() - 1].line
    }

    pub fn has(&self, text: &str) -> bool {
        self.bare.iter().any(|token| token.text == text)
    }

    /// The names that other code can know it by.
    pub fn names(&self) -> Vec<&'a str> {
        match self.form {
            Form::Prototype(name) | Form::Definition(name) | Form::Variable(name) => vec![name],
            Form::Type => {
                let members = self.bare.windows(2).filter(|pair| self.is_enum() && matches!(pair[0].text, "{" | ","));
                let is_tag = |pair: &&[Token]| TAGS.contains(&pair[0].text) && !TAGS.contains(&pair[1].text);
                let tagged = self.bare.windows(2).take(3).find(is_tag);
                members.chain(tagged).map(|pair| pair[1].text).chain(declared_name(&self.bare)).collect()
            }
            Form::Other => Vec::new(),
        }
    }

    fn is_enum(&self) -> bool {
        self.bare.iter().take(2).any(|token| token.text == "enum")
    }

    /// Whether a type has nothing but data, so that its layout tells all of it.
    pub fn is_plain_type(&self) -> bool {
        let body = self.bare.iter().position(|token| token.text == "{").map_or(&[][..], |start| &self.bare[start..]);
        let has_code = !self.is_enum() && (function_name(body).is_some() || self.has("="));
        let is_cxx = ["class", "public", "private", "protected", "static", "using"].iter().any(|word| self.has(word));
        self.attributes.is_empty() && !has_code && !is_cxx
    }
}

fn last_of_item(tokens: &[Token]) -> usize {
    let (mut at, mut has_parameters, mut has_initializer) = (0, false, false);
    while let Some(token) = tokens.get(at) {
        let previous = at.checked_sub(1).map_or("", |previous| tokens[previous].text);
        match token.text {
            ";" => return at,
            "=" => has_initializer |= previous != "operator" && tokens[0].text != "template",
            "(" | "[" => {
                has_parameters |= token.text == "(" && !ATTRIBUTES.contains(&previous);
                at = closing(tokens, at);
            }
            "{" => {
                at = closing(tokens, at);
                let goes_on = tokens.get(at + 1).is_some_and(|next| matches!(next.text, "," | "{"));
                let is_namespace = tokens.iter().take(2).any(|token| token.text == "namespace");
                if is_namespace || (has_parameters && !has_initializer && !goes_on) {
                    return at;
                }
            }
            _ => {}
        }
        at += 1;
    }
    tokens.len() - 1
}

fn without_attributes<'a>(tokens: &[Token<'a>]) -> (Vec<Token<'a>>, Vec<String>) {
    let (mut bare, mut attributes, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(token) = tokens.get(at) {
        let end = match (token.text, tokens.get(at + 1).map(|next| next.text)) {
            ("[", Some("[")) => closing(tokens, at),
            (word, Some("(")) if ATTRIBUTES.contains(&word) => closing(tokens, at + 1),
            _ => at,
        };
        if end == at {
            bare.push(*token);
        } else {
            attributes.push(joined(&tokens[at..=end]).replace(' ', ""));
        }
        at = end + 1;
    }
    (bare, attributes)
}

fn form<'a>(bare: &[Token<'a>]) -> Form<'a> {
    let (Some(first), Some(last)) = (bare.first(), bare.last()) else { return Form::Other };
    let head = &bare[..bare.iter().position(|token| matches!(token.text, "{" | "=" | ";")).unwrap_or(bare.len())];
    let is_other = |word: &str| ["template", "namespace", "using", "static_assert", "_Static_assert"].contains(&word);
    if head.iter().any(|token| is_other(token.text) || token.text == "operator") {
        return Form::Other;
    }
    if first.text == "typedef" {
        return Form::Type;
    }
    if let Some(at) = function_name(head) {
        return match (head[..at].last().map(|token| token.text), last.text) {
            (None | Some("::" | "~"), _) => Form::Other,
            (_, ";") => Form::Prototype(head[at].text),
            _ => Form::Definition(head[at].text),
        };
    }
    let has_body = bare.get(head.len()).is_some_and(|token| token.text == "{");
    if TAGS.contains(&first.text) && (has_body || head.len() <= 2) {
        return Form::Type;
    }
    declared_name(head).filter(|_| split_at_commas(head).len() == 1).map_or(Form::Other, Form::Variable)
}

/// The first word that is followed by a list of parameters.
fn function_name(tokens: &[Token]) -> Option<usize> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let is_name = |at: &usize| tokens[*at].is_word() && !["sizeof", "decltype", "alignof"].contains(&text(*at));
    (0..tokens.len()).filter(is_name).find(|at| text(at + 1) == "(" && text(at + 2) != "*")
}

/// The name of a variable, parameter or typedef, unless it has none.
fn declared_name<'a>(tokens: &[Token<'a>]) -> Option<&'a str> {
    let tokens = &tokens[tokens.iter().rposition(|token| token.text == "}").unwrap_or(0)..];
    let end = tokens.iter().position(|token| matches!(token.text, "[" | ")" | "=" | ";")).unwrap_or(tokens.len());
    let is_filler = |token: &&Token| QUALIFIERS.contains(&token.text) || TAGS.contains(&token.text);
    let rest: Vec<&Token> = tokens[..end].iter().filter(|token| !is_filler(token)).collect();
    rest.last().filter(|last| rest.len() > 1 && last.is_word() && !BUILT_IN.contains(&last.text)).map(|last| last.text)
}

pub fn split_at_commas<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(token) = tokens.get(at) {
        match token.text {
            "(" | "[" | "{" => at = closing(tokens, at),
            "," => parts.push(&tokens[std::mem::replace(&mut start, at + 1)..at]),
            _ => {}
        }
        at += 1;
    }
    parts.push(&tokens[start..]);
    parts
}

/// The names of the parameters of the function or function pointer `name`; empty for one that has none.
pub fn parameter_names<'a>(tokens: &[Token<'a>], name: &str) -> Vec<&'a str> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let mut after_name =
        (0..tokens.len()).filter(|at| text(*at) == name).map(|at| at + 1 + usize::from(text(at + 1) == ")"));
    let list =
        after_name.find(|at| text(*at) == "(").and_then(|opening| tokens.get(opening + 1..closing(tokens, opening)));
    list.map(split_at_commas).into_iter().flatten().map(|part| declared_name(part).unwrap_or_default()).collect()
}

#[cfg(test)]
mod tests {
    use super::super::lex;
    use super::*;

    #[test]
    fn declarations_are_told_apart() {
        let code = r#"extern "C" {
            struct s; typedef struct __attribute__((packed)) { void (*call)(int); } t;
            __attribute__((visibility("default"))) struct s make(int (*less)(int a), const t *, unsigned n[2]);
            extern const float table[4]; extern void (*hook)(int); extern int a, b;
            static inline int twice(int x) { return 2 * x; }
            }
            namespace n { int f(); } int n::f() { return 1; } int mangled(int x = 1);"#;
        let lexed = lex(code, 1);
        let items = Item::split(&lexed.code, |_| "");
        use Form::*;
        let forms = [Type, Type, Prototype("make"), Variable("table"), Variable("hook"), Other, Definition("twice")];
        let outside = [Other, Other, Prototype("mangled")];
        assert_eq!(items.iter().map(|item| item.form).collect::<Vec<_>>(), [&forms[..], &outside].concat());
        assert_eq!(items.iter().filter(|item| item.has_c_linkage).count(), forms.len());
        assert_eq!(parameter_names(&items[2].bare, "make"), ["less", "", "n"]);
        assert!(items[0].is_plain_type() && !items[1].is_plain_type());
    }
}
