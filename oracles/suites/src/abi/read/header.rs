//! A header as it is written: what the preprocessor passed over, and under which conditions the rest stands.

use crate::abi::c::{Lexed, Preprocessed, Token, joined, lex};
use std::collections::BTreeSet;

pub struct Header<'a> {
    lexed: Lexed<'a>,
    /// Each stretch between conditional directives, by its first line, with the conditions that hold there.
    regions: Vec<(u32, String)>,
}

impl<'a> Header<'a> {
    pub fn new(text: &'a str) -> Self {
        let (lexed, mut open, mut regions) = (lex(text, 1), Vec::new(), vec![(0, String::new())]);
        for directive in &lexed.directives {
            match directive.get(1).map_or("", |verb| verb.text) {
                "if" | "ifdef" | "ifndef" => open.push(joined(directive)),
                "else" | "elif" | "elifdef" | "elifndef" => {
                    open.last_mut().into_iter().for_each(|condition| *condition += &joined(directive));
                }
                "endif" => _ = open.pop(),
                _ => continue,
            }
            regions.push((directive[0].line, open.join(" ")));
        }
        Self { lexed, regions }
    }

    fn region(&self, line: u32) -> usize {
        self.regions.partition_point(|(start, _)| *start <= line) - 1
    }

    pub fn conditions(&self, line: u32) -> &str {
        &self.regions[self.region(line)].1
    }

    /// The name and line of each `#define`, whether or not it is active.
    pub fn defines(&self) -> impl Iterator<Item = (&'a str, u32)> {
        self.lexed.directives.iter().filter_map(|directive| Some((defined_name(directive)?, directive[0].line)))
    }

    /// What this compiler did not see, or saw as nothing, and every directive but the macros that `is_judged`.
    pub fn unseen(
        &self,
        active_lines: &BTreeSet<u32>,
        unit: &Preprocessed,
        is_judged: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        let active: BTreeSet<usize> = active_lines.iter().map(|line| self.region(*line)).collect();
        let is_active = |token: &Token| active.contains(&self.region(token.line));
        let directives = self.lexed.directives.iter();
        let directives =
            directives.filter(|tokens| !(is_active(&tokens[0]) && defined_name(tokens).is_some_and(&is_judged)));
        let vanishes = |token: &Token| unit.macros.get(token.text).is_some_and(|found| found.body.is_empty());
        let code = self.lexed.code.iter().filter(|token| !is_active(token) || vanishes(token));
        let mut pieces: Vec<(u32, String)> = directives.map(|tokens| (tokens[0].line, joined(tokens))).collect();
        pieces.extend(code.map(|token| (token.line, token.text.to_owned())));
        pieces.sort_by_key(|(line, _)| *line);
        pieces.into_iter().map(|(_, text)| text).collect()
    }
}

fn defined_name<'a>(directive: &[Token<'a>]) -> Option<&'a str> {
    directive.get(2).filter(|_| directive[1].text == "define").map(|name| name.text.trim_end_matches('('))
}
