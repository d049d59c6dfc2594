//! What differs between the languages, besides their queries.

use super::{Forms, Language, Switch};

pub const LANGUAGES: [&Language; 7] = [&C, &CPP, &RUST, &DART, &KOTLIN, &PYTHON, &SHELL];

const BRACES: Forms = Forms {
    force: ["(($0) && false)", "(($0) || true)"],
    negate: "(!($0))",
    choose: "$new",
    skip: "{}",
    rethrow: "{ throw; }",
};

pub const C: Language = Language {
    name: "C",
    extensions: &["c"],
    interpreters: &[],
    grammar: || tree_sitter_c::LANGUAGE.into(),
    tags: concat!(include_str!("c_family.scm"), include_str!("c.scm")),
    plain: Forms { force: ["(($0) && 0)", "(($0) || 1)"], skip: "{ if (0) { $0 } else { $new } }", ..BRACES },
    switch: Switch {
        is_live: true,
        prelude: concat!(
            "#ifndef PINPROOF_SWITCH\n#define PINPROOF_MUTANTS $count\n#define PINPROOF_STRAY_BOARD $stray\n#endif\n",
            include_str!("switch.h"),
            "#line 1\n"
        ),
        on: "pinproof_on($id)",
        at: "",
        differs: "(pinproof_armed($id) && pinproof_step($id, !($old) != !($new)))",
        forms: Forms {
            force: ["pinproof_force($id, !!($0), 0)", "pinproof_force($id, !!($0), 1)"],
            negate: "($on != !!($0))",
            choose: "($on ? ($new) : ($0))",
            skip: "{ if (!$on) { $0 } else { $new } }",
            rethrow: "{ if ($on) { throw; } $0 }",
        },
    },
    empty_stage: "",
    build_error: Some(r"(?m)^([^\s:][^:\n]*):\d+:\d+: (?:fatal )?error: .*"),
};

pub const CPP: Language = Language {
    name: "C++",
    extensions: &["cc", "cpp", "cxx", "h", "hh", "hpp", "hxx"],
    grammar: || tree_sitter_cpp::LANGUAGE.into(),
    tags: concat!(include_str!("c_family.scm"), include_str!("cpp.scm")),
    ..C
};

pub const RUST: Language = Language {
    name: "Rust",
    extensions: &["rs"],
    interpreters: &[],
    grammar: || tree_sitter_rust::LANGUAGE.into(),
    tags: include_str!("rust.scm"),
    plain: Forms { skip: "{ if false { $0; } };", ..BRACES },
    switch: Switch {
        is_live: true,
        prelude: "",
        on: "pinproof_switch::when($id, true)",
        at: "",
        differs: "pinproof_switch::when($id, ($old) != ($new))",
        forms: Forms {
            force: ["pinproof_switch::force($id, $0, false)", "pinproof_switch::force($id, $0, true)"],
            negate: "($on != ($0))",
            // A block would end the lives of the temporaries in it.
            choose: "(match $on { false => $0, true => $new })",
            skip: "{ if !$on { $0; } };",
            rethrow: "",
        },
    },
    empty_stage: "",
    build_error: Some(r"(?m)^error(?:\[E\d+\])?: .*\n\s*--> ([^:\n]+):\d+"),
};

/// These keep what flow analysis learns from a null test.
const MARKING: Forms = Forms {
    force: ["(!$at && ($0) && !$on)", "($at || ($0) || $on)"],
    negate: "($on || ($0))",
    choose: "($on ? throw 0 : $0)",
    skip: "{ $on; $0 }",
    rethrow: "{ $on; $0 }",
};

const DART: Language = Language {
    name: "Dart",
    extensions: &["dart"],
    interpreters: &[],
    grammar: || tree_sitter_dart::LANGUAGE.into(),
    tags: include_str!("dart.scm"),
    // After a literal, the code that follows a null test would be dead, and would lose what the test has shown.
    plain: Forms {
        force: ["(($0) && identical(0, 1))", "(($0) || identical(0, 0))"],
        rethrow: "{ rethrow; }",
        ..BRACES
    },
    switch: Switch {
        is_live: false,
        prelude: "import 'dart:io' as pinproof_io;",
        on: "((pinproof_io.File($marks '/$id.changed')..createSync()).path == '')",
        at: "((pinproof_io.File($marks '/$id.reached')..createSync()).path == '')",
        differs: "($at || (($old) != ($new) && $on))",
        forms: MARKING,
    },
    empty_stage: "",
    build_error: Some(r"(?m)^\s*(?:file://)?([^\s:][^:\n]*\.dart):\d+:\d+: Error: .*"),
};

const KOTLIN: Language = Language {
    name: "Kotlin",
    extensions: &["kt", "kts"],
    interpreters: &[],
    grammar: || tree_sitter_kotlin_ng::LANGUAGE.into(),
    tags: include_str!("kotlin.scm"),
    plain: Forms { skip: "Unit", rethrow: "{ throw $new }", ..BRACES },
    switch: Switch {
        is_live: false,
        prelude: "",
        on: "(java.io.File($marks, \"$id.changed\").createNewFile() && false)",
        at: "(java.io.File($marks, \"$id.reached\").createNewFile() && false)",
        differs: "($at || (($old) != ($new) && $on))",
        forms: Forms {
            choose: "(if ($on) TODO() else $0)",
            skip: "when { $on -> TODO(); else -> $0 }",
            rethrow: "{ when { $on -> TODO(); else -> $0 } }",
            ..MARKING
        },
    },
    empty_stage: "",
    build_error: Some(
        r"(?m)^(?:(?:e:|\[ERROR\]) (?:file://)?([^:\n]+\.kts?):.*|(?:([^\s:][^:\n]*\.kts?):\d+:\d+: error: .*))",
    ),
};

const PYTHON: Language = Language {
    name: "Python",
    extensions: &["py"],
    interpreters: &["python"],
    grammar: || tree_sitter_python::LANGUAGE.into(),
    tags: include_str!("python.scm"),
    plain: Forms {
        force: ["(($0) and False)", "(($0) or True)"],
        negate: "(not ($0))",
        choose: "$new",
        skip: "pass",
        rethrow: "raise",
    },
    switch: Switch {
        is_live: false,
        prelude: "",
        on: "__import__('pathlib').Path($marks, '$id.changed').touch()",
        at: "__import__('pathlib').Path($marks, '$id.reached').touch()",
        differs: "($at or (($old) != ($new) and $on))",
        forms: Forms {
            force: ["(lambda v: ($on if v else $at) or v)($0)", "(lambda v: ($at if v else $on) or v)($0)"],
            negate: "($on or ($0))",
            choose: "($on or ($0))",
            skip: "$on; $0",
            rethrow: "$on$break$0",
        },
    },
    empty_stage: "",
    build_error: Some(
        r#"(?m)^[E ]*File "([^"\n]+)", line \d+\n(?:.*\n){0,3}?[E ]*(?:Syntax|Indentation|Tab)Error: .*"#,
    ),
};

/// A line break follows the wrapped code, which may end in a here-document.
pub const SHELL: Language = Language {
    name: "shell",
    extensions: &["sh", "bash"],
    interpreters: &["sh", "bash", "dash"],
    grammar: || tree_sitter_bash::LANGUAGE.into(),
    tags: include_str!("shell.scm"),
    plain: Forms {
        force: ["{ { $0\n} && false; }", "{ { $0\n} || true; }"],
        negate: "{ ! { $0\n}; }",
        choose: "$new",
        skip: ":",
        rethrow: "false",
    },
    switch: Switch {
        is_live: false,
        prelude: "",
        on: "! : >>$marks/$id.changed",
        at: "! : >>$marks/$id.reached",
        differs: "{ $at; if $old; then $new || $on; else $new && $on; fi; false; }",
        forms: Forms {
            force: ["{ $at; { $0\n} && { $on; true; }; }", "{ $at; { $0\n} || $on; }"],
            negate: "{ $on || { $0\n}; }",
            choose: "{ $on || $0\n}",
            skip: "{ $on || $0\n}",
            rethrow: "{ $on || $0\n}",
        },
    },
    empty_stage: "cat",
    build_error: Some(r"(?mi)^([^\s:][^:\n]*): (?:line )?\d+: syntax error.*"),
};
