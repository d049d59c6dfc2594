//! How two types in one place differ.

use super::change::*;
use super::surface::{Call, Type};
use std::collections::HashSet;

/// The names of head's typedefs.
pub type Typedefs<'a> = HashSet<&'a str>;

/// Which way a value goes, as the library sees it.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    In,
    Out,
    /// A field, a typedef, or any part of a callback, whose type must match exactly.
    Both,
}

/// A typedef that changes has a finding of its own, and leaves its users as they are written.
pub fn types(name: &str, sides @ [base, head]: [&Type; 2], flow: Flow, typedefs: &Typedefs) -> Vec<Change> {
    let told = |effect: Effect| vec![effect.between(base.declaring(name, ""), head.declaring(name, ""))];
    let is_pointer = base.meaning.ends_with('*');
    match (&base.call, &head.call) {
        (Some(old), Some(new)) if is_pointer == head.meaning.ends_with('*') => {
            calls(name, [old, new], is_pointer || flow == Flow::Both, typedefs)
        }
        _ if base.written == head.written => Vec::new(),
        _ if base.meaning != head.meaning => told(RETYPED),
        _ if purpose(head).is_some() && !keeps_purpose(sides, typedefs) => told(REPURPOSED),
        _ if !is_const_compatible(sides, flow) => told(QUALIFIED),
        _ => told(RESPELLED),
    }
}

/// What a plain number or pointer stands for, such as `llama_pos`. A struct says so itself.
fn purpose(of: &Type) -> Option<&String> {
    of.aliases.last().filter(|_| of.tag.is_none())
}

/// A typedef that is gone from head has only been renamed.
fn keeps_purpose([base, head]: [&Type; 2], typedefs: &Typedefs) -> bool {
    purpose(base).is_none_or(|old| head.aliases.contains(old) || !typedefs.contains(old.as_str()))
}

fn is_const_compatible([base, head]: [&Type; 2], flow: Flow) -> bool {
    // C adds `const` unasked only to what a pointer points to directly.
    let converts = |from: &Type, to: &Type| {
        let mut levels = from.const_pointees.iter().zip(&to.const_pointees).enumerate();
        levels.all(|(depth, (had, has))| had == has || depth == 0 && *has)
    };
    match flow {
        Flow::In => converts(base, head),
        Flow::Out => converts(head, base),
        Flow::Both => base.const_pointees == head.const_pointees && (base.is_const || !head.is_const),
    }
}

fn calls(name: &str, sides @ [base, head]: [&Call; 2], is_callback: bool, typedefs: &Typedefs) -> Vec<Change> {
    let names = |call: &Call| -> Vec<String> {
        call.parameters.iter().map(|(name, of)| if name.is_empty() { &of.written } else { name }.clone()).collect()
    };
    let [old, new] = sides.map(names);
    let [inward, outward] = if is_callback { [Flow::Both; 2] } else { [Flow::In, Flow::Out] };
    let mut changes = types(&format!("{name}()"), [&base.result, &head.result], outward, typedefs);
    if old.len() != new.len() || names_trade_places(sides) || a_purpose_moves(sides) {
        changes.push(ARGUMENTS.between(format!("{name}({})", old.join(", ")), format!("{name}({})", new.join(", "))));
    } else {
        let pairs = base.parameters.iter().zip(&head.parameters);
        changes.extend(pairs.flat_map(|((_, old), (name, new))| types(name, [old, new], inward, typedefs)));
    }
    changes
}

/// Whether some names are permuted among their own places. `p0, p1` to `p1, p2` is a renaming.
fn names_trade_places([base, head]: [&Call; 2]) -> bool {
    let destination = |at: &usize| {
        let name = &base.parameters[*at].0;
        head.parameters.iter().position(|(other, _)| other == name).filter(|to| !name.is_empty() && to != at)
    };
    let count = base.parameters.len();
    (0..count).any(|start| std::iter::successors(destination(&start), destination).take(count).any(|at| at == start))
}

/// Whether a typedef leaves one parameter and comes to another, whatever they are called.
fn a_purpose_moves([base, head]: [&Call; 2]) -> bool {
    let pairs = base.parameters.iter().zip(&head.parameters).map(|((_, old), (_, new))| [purpose(old), purpose(new)]);
    let changed: Vec<_> = pairs.filter(|[old, new]| old != new).collect();
    changed.iter().any(|[left, _]| left.is_some() && changed.iter().any(|[_, came]| came == left))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An `int`, under the subject's typedef unless it is written so, with `const` and `*` from left to right.
    fn of(written: &str) -> Type {
        let mut of = Type { written: written.into(), meaning: "int32".into(), ..Type::default() };
        for word in written.split(' ') {
            match word {
                "const" => of.is_const = true,
                "*" => {
                    of.const_pointees.insert(0, std::mem::take(&mut of.is_const));
                    of.meaning.push('*');
                }
                "int" => {}
                alias => of.aliases.push(alias.into()),
            }
        }
        of
    }

    fn worst(changes: Vec<Change>) -> Option<Breaks> {
        changes.iter().map(|change| change.breaks).max()
    }

    #[test]
    fn typedefs_and_const_break_by_the_way_that_a_value_goes() {
        use Breaks::{Nothing, Silently, Source};
        let cases = [
            ("pos", "seq", [Silently; 3]),
            ("pos *", "seq *", [Silently; 3]),
            ("gone", "seq", [Nothing; 3]),
            ("int", "pos", [Nothing; 3]),
            ("pos", "int", [Nothing; 3]),
            ("const int *", "int *", [Source, Nothing, Source]),
            ("int *", "const int *", [Nothing, Source, Source]),
            ("int * *", "const int * *", [Source; 3]),
            ("int", "const int", [Nothing, Nothing, Source]),
        ];
        for (base, head, expected) in cases {
            let found = [Flow::In, Flow::Out, Flow::Both]
                .map(|flow| worst(types("", [&of(base), &of(head)], flow, &["pos", "seq"].into())));
            assert_eq!(found, expected.map(Some), "{base} to {head}");
        }
    }

    #[test]
    fn parameters_that_move_are_told_from_those_that_are_renamed() {
        let call = |list: &str| {
            let parameter = |text: &str| text.rsplit_once(' ').map(|(written, name)| (name.into(), of(written)));
            Call { result: of("int"), parameters: list.split(", ").filter_map(parameter).collect() }
        };
        let cases = [
            ("seq id, pos p0, pos p1", "pos begin, pos end, seq which", Some(Breaks::Silently)),
            ("seq id, int n", "int count, seq which", Some(Breaks::Silently)),
            ("int a, int b, int c", "int b, int a, int d", Some(Breaks::Silently)),
            ("int a, int b, int c", "int b, int c, int a", Some(Breaks::Silently)),
            ("pos p0, pos p1", "pos p1, pos p2", None),
        ];
        for (base, head, expected) in cases {
            let changes = calls("", [&call(base), &call(head)], false, &["pos", "seq"].into());
            assert_eq!(worst(changes), expected, "{base} to {head}");
        }
    }
}
