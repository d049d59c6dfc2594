use super::*;
use crate::grammar::engine::script::Triggers;
use pinproof_core::probe::Ending;
use pinproof_llama::vocabulary::SIZE;

const XX: &str = "root ::= [\\x01] [\\x01]";
/// The reference has no opinion on it.
const TOKENS: &str = "root ::= <[5]>";

/// `$` stands for the end, `x` for a character that starts no longer token, and `%` for a byte that is no text.
fn token(sign: char) -> Token {
    match sign {
        '$' => Token::END,
        'x' => Token::byte(1),
        '%' => Token::byte(0xFF),
        _ => Token::byte(sign as u8),
    }
}

/// Words: `[ab]` is a mask, `+a` accepts, and the others name themselves. A side that neither loads nor refuses never came back.
fn trace(words: &str) -> Trace {
    let mut trace = Trace { is_parsed: None, events: Vec::new(), ending: Ending::Returned };
    for word in words.split(' ') {
        match word {
            "refuses" => trace.is_parsed = Some(false),
            "crashes" => trace.ending = Ending::Crashed("abort".into()),
            "hangs" => trace.ending = Ending::Exhausted,
            "throws" => trace.ending = Ending::Threw("error".into()),
            "reset" => trace.events.push(Event::Action(Action::Reset)),
            "clone" => trace.events.push(Event::Action(Action::Clone)),
            _ if word.starts_with('+') => {
                trace.events.push(Event::Action(Action::Accept(token(word.chars().nth(1).unwrap()))))
            }
            _ => {
                let mut bits = vec![0u8; SIZE.div_ceil(8)];
                let has = |own: &Token| {
                    word.chars().any(|sign| !"[]".contains(sign) && token(sign) == *own || sign == '$' && own.is_end())
                };
                let allowed = Token::all().filter(has).map(|own| own.id() as usize);
                allowed.for_each(|id| bits[id / 8] |= 1 << (id % 8));
                trace.events.push(Event::Mask(borsh::from_slice(&borsh::to_vec(&bits).unwrap()).unwrap()));
                trace.is_parsed = Some(true);
            }
        }
    }
    trace
}

fn told_of(script: &Script, sides: [&str; 2]) -> String {
    let line = |found: Found| {
        let what = match &found.symptom {
            Symptom::Loading(kinds) | Symptom::Running(kinds) => kinds.join("/"),
            Symptom::Mask { token: own, .. } => {
                "$%acdx".chars().find(|sign| token(*sign) == *own).unwrap_or('?').into()
            }
        };
        format!("{} {what} after {}", found.class().name(), found.script.steps.len())
    };
    judge(script, &sides.map(trace)).into_iter().map(line).collect::<Vec<_>>().join("; ")
}

fn told(grammar: &str, sides: [&str; 2]) -> String {
    told_of(&Script::of(grammar.into(), Vec::new()), sides)
}

#[test]
fn loading_is_judged_by_the_definition() {
    let deep = format!("root ::= {}\"x\"{}", "(".repeat(5000), ")".repeat(5000));
    for (grammar, sides, expected) in [
        (XX, ["[x]", "refuses"], "regressed loads/refuses after 0"),
        (XX, ["refuses", "[x]"], "fixed refuses/loads after 0"),
        (XX, ["refuses", "[xc]"], "changed refuses/loads after 0"),
        (XX, ["refuses", "[x%]"], "fixed refuses/loads after 0"),
        (XX, ["refuses", "[x] +% [x] +x [c]"], "fixed refuses/loads after 0"),
        (XX, ["refuses", "refuses"], ""),
        (XX, ["throws", "throws"], ""),
        (XX, ["crashes", "crashes"], "preexisting crashes (abort)/crashes (abort) after 0"),
        ("root ::= (", ["[x]", "refuses"], "fixed loads/refuses after 0"),
        ("root ::= (", ["throws", "refuses"], "changed throws error/refuses after 0"),
        ("root ::= (", ["throws", "[x]"], "regressed throws error/loads after 0"),
        ("root ::= (", ["refuses", "crashes"], "regressed refuses/crashes (abort) after 0"),
        (TOKENS, ["[x]", "refuses"], "changed loads/refuses after 0"),
        (TOKENS, ["refuses", "[a] +a crashes"], "regressed refuses/crashes (abort) after 0"),
        (TOKENS, ["refuses", "[a] +c crashes"], "changed refuses/loads after 0"),
        (TOKENS, ["refuses", "[a] +a hangs"], "regressed refuses/loads after 0"),
        (TOKENS, ["throws", "[a] +a crashes"], "regressed throws error/loads after 0"),
        (TOKENS, ["refuses", "refuses crashes"], ""),
        (&deep, ["[x]", "refuses"], "changed loads/refuses after 0"),
    ] {
        assert_eq!(told(grammar, sides), expected, "{sides:?} on {grammar:.20}");
    }
}

#[test]
fn masks_are_judged_by_the_definition_and_else_by_each_other() {
    for (grammar, sides, expected) in [
        (XX, ["[x] +x [x] +x [$]"; 2], ""),
        (XX, ["[x] +x [x]", "[x] +x [xcd]"], "regressed c after 1"),
        (XX, ["[xc]", "[x]"], "fixed c after 0"),
        (XX, ["[xc] +x [xd]"; 2], "preexisting c after 0"),
        (XX, ["[x]", "[c]"], "regressed x after 0; regressed c after 0"),
        // Whole text stands for its fragments, and not the other way round.
        (XX, ["[x]", "[xc%]"], "regressed c after 0"),
        (XX, ["[x] +x [x]", "[x%] +x [xc%]"], "regressed % after 0; regressed c after 1"),
        (XX, ["[x] +x [x]", "[x%] +x [x%]"], "regressed % after 0"),
        // The walks part.
        (TOKENS, ["[a] +a [a]", "[c] +c [d] crashes"], "changed a after 0; changed c after 0"),
        (TOKENS, ["[a] +a [c] reset [a]", "[a] +a [c] reset [ac]"], "regressed c after 2"),
        (TOKENS, ["[a] +a [c] clone [c]", "[a] +a [c] clone []"], "regressed c after 2"),
        (TOKENS, ["[a] clone [c]"; 2], "preexisting a after 1; preexisting c after 1"),
    ] {
        assert_eq!(told(grammar, sides), expected, "{sides:?}");
    }
}

#[test]
fn text_is_broken_by_an_accepted_token_too() {
    let after = |sign| Found {
        script: Script::of(XX.into(), vec![Step::Accept(token(sign))]),
        symptom: Symptom::Mask { token: token('c'), allowed: [true; 2] },
        is_wrong: [true; 2],
    };
    assert_eq!(['%', 'x'].map(|sign| has_broken_text(&after(sign))), [true, false]);
}

#[test]
fn a_script_may_ask_for_one_token_of_its_last_mask() {
    let script = Script { next: Some(token('d')), ..Script::of(XX.into(), Vec::new()) };
    assert_eq!(told_of(&script, ["[x] +x [x]", "[xd] +x [xcd]"]), "regressed d after 1");
}

#[test]
fn an_ending_is_wrong_only_after_tokens_that_the_masks_allowed() {
    for (sides, expected) in [
        (["[a] +a [a]", "[a] +a crashes"], "regressed goes on/crashes (abort) after 1"),
        (["[a] +a throws", "[a] +a [a] +a crashes"], "fixed throws error/goes on after 1"),
        (["[a] +c [a]", "[a] +c crashes"], "changed goes on/crashes (abort) after 1"),
        (["[a] reset +a [a]", "[a] reset +a crashes"], "changed goes on/crashes (abort) after 2"),
        (["[a] +a crashes"; 2], "preexisting crashes (abort)/crashes (abort) after 1"),
        (["[a] +c crashes"; 2], ""),
        (["[a] +a throws"; 2], ""),
    ] {
        assert_eq!(told(TOKENS, sides), expected, "{sides:?}");
    }
    let lazy = Script {
        lazy: Some(Triggers { patterns: Vec::new(), tokens: Vec::new() }),
        ..Script::of(XX.into(), Vec::new())
    };
    assert_eq!(told_of(&lazy, ["[a] +a [a]", "[a] +a crashes"]), "changed goes on/crashes (abort) after 1");
}
