use super::*;
use crate::rewrite::{self, Places};
use pinproof_reports::Operator::{self, *};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::collections::BTreeSet;

/// The same guards in each language.
const SAMPLES: [(&str, &str); 7] = [
    (
        "a.c",
        "int f(int *v, int n, int m) {\n  assert(v);\n  if (n < 3 && v[0]) return -1;\n  sort(v, n);\n  return copy(n, m);\n}\n",
    ),
    (
        "a.cpp",
        "int f(V v, int n, int m) {\n  assert(m);\n  if (n < 3 && v.empty()) { throw E(); }\n  try { v.sort(); } catch (...) { return 0; }\n  \
         if (auto p = v.find(n)) return *p;\n  return copy(n, m);\n}\n",
    ),
    (
        "a.rs",
        "fn f(v: &mut V, n: u8, m: u8) -> u8 {\n  assert!(m > 0);\n  if n < 3 && v.is_empty() { return 0; }\n  v.sort();\n  \
         if let Some(x) = v.first() { x.go(); } else if let [] = v { stop(); }\n  copy(n, m)\n}\n",
    ),
    (
        "a.dart",
        "library a;\nint f(V v, int n, int m) {\n  assert(m > 0);\n  if (n < 3 && v.isEmpty) throw E();\n  \
         try { v.sort(); } on E { return 0; }\n  return copy(n, m);\n}\n",
    ),
    (
        "a.kt",
        "fun f(v: V, n: Int, m: Int): Int {\n  require(m > 0)\n  if (n < 3 && v.isEmpty()) return 0\n  \
         try { v.sort() } catch (e: E) { return 1 }\n  return copy(n, m)\n}\n",
    ),
    (
        "a.py",
        "def f(v, n, m):\n  assert m\n  if n < 3 and not v:\n    raise E()\n  try:\n    v.sort()\n  except E:\n    return 0\n  return copy(n, m)\n",
    ),
    (
        "a.sh",
        "f() {\n  [ -n \"$m\" ]\n  if [ \"$n\" -lt 3 ] && empty; then exit 1; fi\n  ls | sort\n  rm x || true\n}\n",
    ),
];

fn mutants(path: &str, text: &str) -> Vec<Mutant> {
    let found = find(&Arc::new(Source::new(path, path, text.into())));
    assert_eq!(found.unread, [0; 0], "{path}");
    found.mutants
}

fn changes(path: &str, text: &str) -> Vec<String> {
    mutants(path, text).iter().map(|mutant| format!("{} -> {}", mutant.original, mutant.replacement)).collect()
}

#[test]
fn each_language_has_each_operator_that_it_can() {
    let all = [
        ForceTrue,
        ForceFalse,
        Negate,
        DropClause,
        MoveBoundary,
        RemoveExit,
        RemoveAssertion,
        RemoveCatch,
        DropCall,
        ChangeConstant,
        SwapArguments,
    ];
    for (path, text) in SAMPLES {
        let found: BTreeSet<Operator> = mutants(path, text).iter().map(|mutant| mutant.operator).collect();
        let lacking: Vec<Operator> = all.into_iter().filter(|operator| !found.contains(operator)).collect();
        let expected = match path {
            "a.c" | "a.rs" => vec![RemoveCatch],
            "a.sh" => vec![SwapArguments],
            _ => vec![],
        };
        assert_eq!(lacking, expected, "{path}");
        assert!(mutants(path, text).iter().all(|mutant| mutant.function.as_deref() == Some("f")), "{path}");
    }
}

#[test]
fn what_guards_nothing_is_left_alone() {
    let quiet = [
        (
            "a.cpp",
            "void f() { if (n > 1) { LLAMA_LOG_WARN(\"%d\", a < b); } v.reserve(3); while (true) {} static_assert(A < 2); }",
        ),
        ("a.c", "#if A > 1\nint a[B < 2 ? 1 : 2];\n#endif\n"),
        (
            "a.rs",
            "#[cfg(test)]\nmod tests { fn f() { if a < 1 { g(); } } }\n#[test]\n#[ignore]\nfn t() { assert!(a); }\n",
        ),
        ("a.py", "if __name__ == '__main__':\n  print(1)\n"),
    ];
    for (path, text) in quiet {
        assert_eq!(changes(path, text), [""; 0], "{path}");
    }
}

#[test]
fn what_only_looks_quiet_is_mutated() {
    for (path, text, change) in [
        ("a.py", "if n:\n  log.append(1)\n", "n -> true"),
        ("a.c", "void f() { if (n) LOG_FATAL(\"x\"); }", "n -> true"),
        ("a.sh", "echo \"$1\" | sha256sum -c\n", "echo \"$1\" | sha256sum -c -> true"),
        ("a.sh", ": \"${2:?}\"\n", ": \"${2:?}\" -> nothing"),
        ("a.rs", "fn f() { match n { 0 => return, _ => {} } g() }", "return -> nothing"),
    ] {
        assert!(changes(path, text).contains(&change.into()), "{:?}", changes(path, text));
    }
}

#[test]
fn an_exit_is_removed_only_where_the_code_can_go_on() {
    let exits = |text: &str| mutants("a.cpp", text).iter().filter(|mutant| mutant.operator == RemoveExit).count();
    assert_eq!(exits("int f() { if (a) return x; else if (b) return y; else throw E(); }"), 0);
    assert_eq!(exits("int f() { if (a) return x; else if (b) return y; return z; }"), 2);
    assert_eq!(exits("void f() { for (;;) { if (a) { g(); break; } } }"), 1);
}

#[test]
fn attribute_macros_do_not_hide_guards() {
    let text = "API void f(float * RESTRICT x, const float * RESTRICT y) { if (x) g(); }\n";
    assert_eq!(changes("a.c", text), ["x -> true", "x -> false", "x -> its opposite", "g(); -> nothing"]);
}

#[test]
fn an_id_lapses_when_its_guard_gains_a_twin() {
    let ids = |text: &str| mutants("a.py", text).into_iter().map(|mutant| mutant.id).collect::<BTreeSet<_>>();
    let (one, two) = (ids("def f():\n  g()\n"), ids("def f():\n  g()\n  g()\n"));
    assert!(one.len() == 1 && two.len() == 2 && one.is_disjoint(&two));
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn ids_survive_moved_lines_and_the_way_a_file_is_saved(sample in 0..SAMPLES.len(), lines in 0..40usize, has_mark: bool, is_windows: bool) {
        let (path, text) = SAMPLES[sample];
        let moved = format!("{}{}{text}", if has_mark { "\u{feff}" } else { "" }, "\n".repeat(lines));
        let saved = if is_windows && path != "a.sh" { moved.replace('\n', "\r\n") } else { moved };
        let places = |text: &str, shift: usize| -> Vec<_> {
            mutants(path, text).into_iter().map(|mutant| (*mutant.lines.start() as usize + shift, mutant.id)).collect()
        };
        prop_assert_eq!(places(&saved, 0), places(text, lines));
    }

    #[test]
    fn any_mutant_and_any_choice_of_switches_is_valid_syntax(sample in 0..SAMPLES.len(), chosen: u64) {
        let (path, text) = SAMPLES[sample];
        let all = mutants(path, text);
        let is_chosen = |(number, mutant): &(usize, &Mutant)| chosen >> number & 1 == 1 && mutant.is_watchable();
        let chosen: Vec<_> = all.iter().enumerate().filter(is_chosen).collect();
        let switched = rewrite::switched(&chosen, &Places { count: all.len(), outside: "/a b".as_ref() });
        let switched = switched.into_values().map(|file| file.text[file.start..].to_vec());
        for changed in all.iter().flat_map(|mutant| rewrite::edited(mutant).into_values()).chain(switched) {
            prop_assert!(changed != text.as_bytes() && !breaks_syntax(&all[0].source, &changed), "{}", String::from_utf8_lossy(&changed));
        }
    }
}
