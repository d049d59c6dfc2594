//! The little syntax that manifests, build files and programming languages share.

use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

/// What stands between a name and its value: `=`, `?=`, `:`, `: String =`, `>`, `:-` or a space, and any quotes.
const ASSIGNS: &str = r#"(?:\[\])?["']?(?:[ \t]*:[ \t]*&?[\w?' ]+?\s*(?:get\(\)\s*)?=\s*|\s*[?:+]?=>?\s*|[ \t]*:-?[ \t]*|>\s*|,[ \t]*|[ \t]+)"#;
const QUOTES: &str = r#"[@\\]?["'`]?(?:refs/tags/)?"#;
/// How far before a value its name may start.
const REACH: usize = 120;

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// The line that holds `place`, without its end.
pub fn line_at(text: &str, place: usize) -> Range<usize> {
    let start = text[..place].rfind('\n').map_or(0, |end| end + 1);
    start..text[place..].find('\n').map_or(text.len(), |length| place + length)
}

/// The name that is given the value at `place`.
pub fn name_before(text: &str, place: usize) -> Option<&str> {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r"(?-u)(?:-D)?([A-Za-z_][\w.-]*){ASSIGNS}{QUOTES}$")));
    let before = &text[text.ceil_char_boundary(place.saturating_sub(REACH))..place];
    Some(NAME.captures(before)?.get(1)?.as_str())
}

/// The literals that `name` is given. One without quotes counts only if it fills the rest of its line or call.
pub fn values_of(text: &str, name: &str) -> Vec<Range<usize>> {
    let value = r#"(?:[@\\]?["']([^"'\\\n]*)\\?["']|([\w./-]+)[ \t\r]*(?:$|[#)<;,}]))"#;
    let Ok(assignment) = Regex::new(&format!(r"(?m)(?:^|-D|[^\w-]){}(?-u:{ASSIGNS}){value}", regex::escape(name)))
    else {
        return Vec::new();
    };
    assignment.captures_iter(text).filter_map(|found| Some(found.get(1).or(found.get(2))?.range())).collect()
}

/// The comments of a text, in order.
pub struct Comments(Vec<Range<usize>>);

impl Comments {
    pub fn of(text: &str, is_markup: bool) -> Self {
        static MARKUP: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)<!--.*?-->"));
        // A block must start its line or end on it, or a glob such as `**/*` would open one.
        static CODE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"(?m)<!--(?s:.*?)-->|^[ \t]*/\*(?s:.*?)\*/|[ \t]/\* .*?\*/|(?:^|[ \t;,])(?://|#).*")
        });
        static DEFINE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?-u)^\s*#(?:define|[ \t]+define[ \t]+[A-Z][A-Z0-9]*_)"));
        let found = if is_markup { &MARKUP } else { &CODE }.find_iter(text);
        let comments = found.filter_map(|found| match DEFINE.is_match(found.as_str()) {
            true => found.as_str().find(" //").map(|start| found.start() + start..found.end()),
            false => Some(found.range()),
        });
        Self(comments.collect())
    }

    pub fn hold(&self, place: usize) -> bool {
        self.0
            .get(self.0.partition_point(|comment| comment.end <= place))
            .is_some_and(|comment| comment.contains(&place))
    }
}

/// The lines of the call, table or paragraph around a value.
pub struct Block<'a> {
    /// The line that opens it, if that is near.
    pub opener: Option<&'a str>,
    /// The value's own line, those before it from the nearest on, and those after it.
    pub lines: Vec<&'a str>,
}

impl<'a> Block<'a> {
    const LINES: usize = 6;

    pub fn around(text: &'a str, place: usize) -> Self {
        let own = line_at(text, place);
        let line = &text[own.clone()];
        let indent = |line: &str| line.len() - line.trim_start().len();
        let starts = |line: &str| ["- ", "["].iter().any(|start| line.trim_start().starts_with(start));
        let ends = |line: &str| {
            let closes = line.matches([')', '}']).count() > line.matches(['(', '{']).count();
            closes || line.trim().is_empty() || line.trim() == "end"
        };
        let is_whole_call = |line: &str| line.contains('(') && line.trim_end().ends_with(')') && !line.contains('=');
        let mut block = Self { opener: None, lines: vec![line] };
        for earlier in text[..own.start].lines().rev().take(Self::LINES).take_while(|_| !starts(line)) {
            if ends(earlier) || is_whole_call(earlier) && !is_whole_call(line) {
                break;
            }
            block.lines.push(earlier);
            if starts(earlier) || indent(earlier) < indent(line) {
                block.opener = Some(earlier);
                break;
            }
        }
        let later = text[own.end..].lines().skip(1).take(Self::LINES / 2).take_while(|_| !ends(line));
        let is_inside = |later: &&str| !later.trim().is_empty() && !starts(later) && indent(later) == indent(line);
        block.lines.extend(later.take_while(is_inside));
        block
    }

    /// The nearest repository that it names, as a URL or as `owner/name`.
    pub fn repository(&self) -> Option<String> {
        static URL: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?-u:(?:https?|ssh|git|file)://|git@)[^\s"'`)<>\\]+"#));
        static NAMED: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r#"(?i-u:repo(?:sitory)?|upstream|remote)["']?(?:[ \t]*[?:]?[=:][ \t]*|[ \t]+)["']?([^\s"'`)<>;,$]+)"#,
            )
        });
        let code = self.lines.iter().filter(|line| !["#", "//"].iter().any(|mark| line.trim_start().starts_with(mark)));
        code.into_iter().find_map(|line| {
            let named = || {
                NAMED
                    .captures(line)
                    .map(|found| found[1].to_owned())
                    .filter(|name| name.contains(['/', '.']) || line.contains('"'))
            };
            URL.find(line).map(|url| url.as_str().to_owned()).or_else(named)
        })
    }
}
