//! The preprocessor's output: the subject's own code with its files and lines, and every macro.

use super::{Item, Token, closing, lex};
use pinproof_scratch::build::normalized;
use std::collections::{BTreeMap, BTreeSet, HashMap};

pub struct Macro<'a> {
    /// `None` for an object-like macro.
    pub parameters: Option<Vec<&'a str>>,
    pub body: Vec<Token<'a>>,
}

#[derive(Default)]
pub struct Preprocessed<'a> {
    code: Vec<Token<'a>>,
    /// Each stretch of `code`, by its first index, with its file's path in the build.
    stretches: Vec<(usize, String)>,
    /// As they stand at the end.
    pub macros: HashMap<&'a str, Macro<'a>>,
    /// For each file that is no system header, the lines that gave code or a macro.
    pub active_lines: BTreeMap<String, BTreeSet<u32>>,
}

impl<'a> Preprocessed<'a> {
    pub fn parse(output: &'a str) -> Self {
        let (mut parsed, mut place, mut start, mut end) = (Self::default(), (1, "<built-in>"), 0, 0);
        for line in output.split_inclusive('\n') {
            if let Some(next) = line_marker(line) {
                parsed.add(&output[start..end], place);
                (place, start) = (next, end + line.len());
            }
            end += line.len();
        }
        parsed.add(&output[start..], place);
        parsed
    }

    fn add(&mut self, text: &'a str, (line, file): (u32, &str)) {
        if file.starts_with(['/', '<']) {
            let directives = text.lines().filter(|line| line.starts_with('#')).flat_map(|line| lex(line, 0).directives);
            return directives.for_each(|directive| self.obey(&directive));
        }
        let (lexed, file) = (lex(text, line), normalized(file));
        let lines = lexed.code.iter().chain(lexed.directives.iter().map(|directive| &directive[0]));
        self.active_lines.entry(file.clone()).or_default().extend(lines.map(|token| token.line));
        lexed.directives.iter().for_each(|directive| self.obey(directive));
        self.stretches.push((self.code.len(), file));
        self.code.extend(lexed.code);
    }

    fn obey(&mut self, directive: &[Token<'a>]) {
        let [_, verb, name, rest @ ..] = directive else { return };
        match (verb.text, name.text.strip_suffix('(')) {
            ("undef", _) => _ = self.macros.remove(name.text),
            ("define", None) => _ = self.macros.insert(name.text, Macro { parameters: None, body: rest.to_vec() }),
            ("define", Some(bare)) => {
                let listed = [&[Token { text: "(", line: 0 }], rest].concat();
                let (parameters, body) = listed.split_at(closing(&listed, 0) + 1);
                let parameters = parameters.iter().filter(|token| token.is_word() || token.text == "...");
                let parameters = Some(parameters.map(|token| token.text).collect());
                self.macros.insert(bare, Macro { parameters, body: body.to_vec() });
            }
            _ => {}
        }
    }

    pub fn items(&self) -> Vec<Item<'_>> {
        let file_of = |at| self.stretches[self.stretches.partition_point(|(start, _)| *start <= at) - 1].1.as_str();
        Item::split(&self.code, file_of)
    }
}

/// Reads `# LINE "FILE" FLAGS`.
fn line_marker(line: &str) -> Option<(u32, &str)> {
    let (number, rest) = line.strip_prefix("# ")?.split_once(" \"")?;
    Some((number.parse().ok()?, rest.rsplit_once('"')?.0))
}
