//! What the names and numbers in code say, in any language.

use regex::{Regex, RegexSet};
use std::sync::LazyLock;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

#[derive(Clone, Copy, PartialEq)]
pub enum Callee {
    /// Its wording is no behaviour, so neither it nor a branch that holds nothing else is a guard.
    Log,
    /// It prints or only saves time, and guards nothing.
    Idle,
    Assertion,
    Exit,
    /// It gives back what it is given, tidied.
    Tidying,
    /// Swapping its arguments changes nothing, or its type.
    Symmetric,
    Other,
}

/// The first that fits counts. A name is matched after the last `.`, `::` or `->`, unless it has one itself.
const CALLEES: [(Callee, &str); 10] = [
    (Callee::Exit, r"(?:[A-Z]+_)*(?:FATAL|ABORT|THROW|RETURN)(?:_[A-Z]+)*"),
    (Callee::Log, r"(?:[A-Z]+_)?(?:LOG|TRACE|DEBUG|PRINT_DEBUG)(?:_[A-Z]+)?|^(?:debug|trace|info|warn|dbg)"),
    (
        Callee::Log,
        r"_?(?i:log(?:ger|ging)?|tracing|warnings)(?:\.|::)(?:debug|trace|info|warn|warning|error|fine|[vdiwe])",
    ),
    (
        Callee::Idle,
        r"e?print(?:ln|f)?|fprintf|f?puts|perror|fflush|echo|reserve\w*|shrink_to_fit|\w*UNUSED\w*|super|true|:",
    ),
    (
        Callee::Assertion,
        r"\w*(?:assert|ASSERT)\w*|require(?:NotNull)?|check(?:NotNull|State|Argument)?|ensure|\w*CHECK\w*",
    ),
    (Callee::Exit, r"_?exit|exitProcess|abort|panic|bail|unreachable|die|fail|error|return|break|continue"),
    (Callee::Tidying, r"sorted\w*|distinct|reversed|trim(?:_start|_end|Left|Right|Start|End)?|[lr]?strip"),
    (Callee::Tidying, r"lower|upper|to(?:Lower|Upper)Case|lowercase|escape|quote|f?absf?"),
    (Callee::Symmetric, r"f?m(?:in|ax)f?|M(?:IN|AX)|swap|make_pair|gcd|hypot"),
    (Callee::Symmetric, r"eq|ne|\w*(?:same|equal)\w*"),
];

pub fn callee(text: &str) -> Callee {
    static NAMES: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSet::new(CALLEES.map(|(_, names)| format!(r"(?:^|\.|::|->)(?:{names})$"))).expect("valid patterns")
    });
    let plain = text.split('<').next().filter(|_| text.ends_with('>')).unwrap_or(text);
    NAMES.matches(plain.trim()).iter().next().map_or(Callee::Other, |place| CALLEES[place].0)
}

/// Whether evaluating this twice does no harm, as far as its text tells.
pub fn is_repeatable(code: &str) -> bool {
    static EFFECT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\+\+|--|[^=!<>]=[^=~]|<<=|>>=|\?|\b(?:await|yield|new)\b|\$\(|`|[>)\]]\(|[{|]\s*\w*\|")
    });
    static CALL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\w+)!?\s*\("));
    const HARMLESS: &[&str] =
        &["len", "size", "length", "strlen", "sizeof", "abs", "fabs", "fabsf", "min", "max", "back", "front"];
    !EFFECT.is_match(code) && CALL.captures_iter(code).all(|call| HARMLESS.contains(&&call[1]))
}

/// A name or a field, perhaps with its address taken.
pub fn is_place(code: &str) -> bool {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[&*]?[a-z_]\w*(?:(?:\.|->)\w+)*$"));
    PLACE.is_match(code) && !["true", "false", "null", "nullptr", "self", "this"].contains(&code)
}

/// The literal whose whole part is `change` of this one's, in the same notation.
pub fn changed_number(literal: &str, change: fn(u128) -> u128) -> Option<String> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(-?)(?:(0[xX])([[:xdigit:]_']+)|(0[bo])([0-7_']+)|([\d_']+))((?:\.\d*)?(?:[eE][-+]?\d+)?\w*)$")
    });
    let found = NUMBER.captures(literal)?;
    let prefix = found.get(2).or(found.get(4)).map_or("", |prefix| prefix.as_str());
    let digits = found.get(3).or(found.get(5)).or(found.get(6))?.as_str().replace(['_', '\''], "");
    let value = |radix| u128::from_str_radix(&digits, radix).ok().filter(|value| *value < u128::MAX).map(change);
    let digits = match prefix {
        "" => value(10)?.to_string(),
        "0b" => format!("{:b}", value(2)?),
        "0o" => format!("{:o}", value(8)?),
        _ => format!("{:X}", value(16)?),
    };
    Some(format!("{}{prefix}{digits}{}", if digits == "0" { "" } else { &found[1] }, &found[7]))
}

pub fn opposite_truth(literal: &str) -> Option<&'static str> {
    let pairs = [("true", "false"), ("false", "true"), ("True", "False"), ("False", "True")];
    pairs.into_iter().find(|(own, _)| *own == literal).map(|(_, opposite)| opposite)
}

pub fn other_boundary(operator: &str) -> Option<&'static str> {
    let pairs = [["<", "<="], [">", ">="], ["-lt", "-le"], ["-gt", "-ge"]];
    pairs.into_iter().find_map(|pair| Some(pair[1 - pair.iter().position(|own| *own == operator)?]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_notation() {
        let pairs = [("0", "1"), ("0xFFu", "0x100u"), ("1_999i64", "2000i64"), ("0.5f", "1.5f"), ("1e-6", "2e-6")];
        for (literal, next) in pairs.into_iter().chain([("0b11", "0b100"), ("-1", "-2")]) {
            assert_eq!(changed_number(literal, |value| value + 1).as_deref(), Some(next));
        }
        assert_eq!(changed_number("(1 << 4)", |value| value + 1), None);
    }

    #[test]
    fn only_code_without_effects_is_repeatable() {
        assert!(["a.len() <= b[i]", "*p >= '0'", "x != 3", "n < (int) v.size()"].into_iter().all(is_repeatable));
        assert!(!["i++ < n", "(c = *p) > 0", "next() < 3", "f<int>(x) < 1", "x? < 1"].into_iter().any(is_repeatable));
    }
}
