//! What a change does to the checks that judge it. Each such thing waits for the runner's `--approve`.

use crate::corpus;
use crate::policy::Policy;
use crate::sides::Resolved;
use pinproof_project::config::{Config, DeclaredGate, FILE_NAME, Pin, Rule};
use pinproof_reports::{GUARDS, Gate, GateKind, GateStatus};
use pinproof_scratch::build::normalized;
use std::collections::BTreeSet;

const ALTERED: &str = "head changes or removes it";
const ASKS_FOR_VARIABLES: &str = "head adds it, and asks for variables of the runner's";

pub fn approval(name: impl Into<String>, reason: &str, is_approved: bool) -> Gate {
    Gate::new(name, GateKind::Approval, if is_approved { GateStatus::Passed } else { GateStatus::Pending }, reason)
}

pub fn for_config(base: &Config, head: &Config, is_approved: bool) -> Vec<Gate> {
    let [before, after] = [base, head].map(|config| {
        let suites =
            config.scripts.iter().map(|own| (format!("suite.{}", own.name), own.id, !own.definition.env.is_empty()));
        let gates = config.gates.iter().map(|own| {
            let has_variables = own.command().is_some_and(|command| !command.env.is_empty());
            (format!("gate.{}", own.name), own.id, has_variables)
        });
        Vec::from_iter(suites.chain(gates))
    });
    let altered = before.iter().filter(|check| !after.contains(check)).map(|(name, ..)| (name.clone(), ALTERED));
    let added =
        after.iter().filter(|(name, _, has_variables)| *has_variables && before.iter().all(|own| own.0 != *name));
    let mut waiting: Vec<_> = altered.chain(added.map(|(name, ..)| (name.clone(), ASKS_FOR_VARIABLES))).collect();

    let [rules_before, rules_after] =
        [base, head].map(|config| BTreeSet::from_iter(config.rules.iter().flat_map(Rule::pairs)));
    let tables = [
        (GUARDS, base.guards.is_weakened_by(&head.guards)),
        ("rule", !rules_before.is_subset(&rules_after)),
        ("base", base.base.is_some() && base.base != head.base),
    ];
    waiting.extend(tables.into_iter().filter(|(_, is_weakened)| *is_weakened).map(|(name, _)| (name.into(), ALTERED)));
    waiting.extend(
        base.pins.iter().filter(|pin| !head.pins.contains(pin)).map(|pin| (format!("pin.{}", pin.name), ALTERED)),
    );
    let is_new = |pin: &&Pin| base.pins.iter().all(|own| own.name != pin.name);
    let steering = head.pins.iter().filter(is_new).filter(|pin| pin.can_weaken(head.pins.len() - 1));
    waiting.extend(steering.map(|pin| (format!("pin.{}", pin.name), "head adds it, and it could hide a stale copy")));
    waiting.into_iter().map(|(name, reason)| approval(format!("{FILE_NAME}: {name}"), reason, is_approved)).collect()
}

/// A probe or a gate's script that a command starts from the tree itself is each side's own, so head could edit it to
/// hide a change. It could also drop the saved case that would show one.
pub fn for_files(policy: &Policy, [base, head]: &[Resolved; 2], is_approved: bool) -> Vec<Gate> {
    let mut named = BTreeSet::new();
    for definition in policy.suites.iter().map(|suite| &suite.script.definition) {
        let folder = definition.folder();
        named.extend(paths_in(&definition.run, &folder));
        // A set-up also names the code under test.
        let is_probe = |path: &String| !definition.is_about(path) || path.to_lowercase().contains("probe");
        named.extend(definition.setup.iter().flat_map(|setup| paths_in(setup, &folder)).filter(is_probe));
    }
    named.extend(policy.gates.iter().filter_map(DeclaredGate::command).flat_map(|command| scripts_in(&command.run)));
    let (before, after) = (&base.snapshot.files, &head.snapshot.files);
    let differs = |path: &str| before.has(path) && before.0.get(path) != after.0.get(path);
    let edited = named.into_iter().filter(|path| differs(path) && after.has(path));
    let dropped = before.paths().filter(|path| path.starts_with(corpus::FOLDER) && differs(path));
    let edited = edited.map(|path| approval(path, "head edits this file of a check", is_approved));
    edited.chain(dropped.map(|path| approval(path, "head changes or removes this saved case", is_approved))).collect()
}

/// Each word of a command as a path, and as the file of a Python module.
fn paths_in(command: &str, folder: &str) -> Vec<String> {
    let words: Vec<&str> = command.split(|c: char| c.is_whitespace() || "\"';&|<>()=".contains(c)).collect();
    let quoted = shlex::split(command).unwrap_or_default();
    let modules =
        words.windows(2).filter(|pair| pair[0] == "-m").map(|pair| format!("{}.py", pair[1].replace('.', "/")));
    let all = words.iter().map(|word| (*word).to_owned()).chain(quoted).chain(modules);
    all.map(|word| normalized(&format!("{folder}{word}"))).collect()
}

/// What a command line runs, as opposed to the files that it checks: each command's program, and an interpreter's script.
fn scripts_in(line: &str) -> Vec<String> {
    const STARTERS: &[&str] =
        &["sh", "bash", "dash", "zsh", "python", "node", "perl", "ruby", "dart", "env", "exec", "source", "."];
    let (mut folder, mut scripts) = (String::new(), Vec::new());
    for command in line.split([';', '&', '|', '\n', '(', ')']) {
        let words = shlex::split(command).unwrap_or_else(|| command.split_whitespace().map(String::from).collect());
        let is_aside =
            |word: &&String| word.contains('=') || word.starts_with('-') || ["!", "run"].contains(&word.as_str());
        let is_starter = |word: &&String| {
            let name = word.rsplit('/').next().unwrap_or(word);
            STARTERS.contains(&name)
                || STARTERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
        };
        let mut words = words.iter().filter(|word| !is_aside(word)).skip_while(is_starter);
        match words.next().map(String::as_str) {
            Some("cd") => folder = format!("{folder}{}/", words.next().map_or("", String::as_str)),
            Some("make") => scripts.push(normalized(&format!("{folder}Makefile"))),
            Some(program) => scripts.extend(
                [program, &format!("{}.py", program.replace('.', "/"))]
                    .map(|path| normalized(&format!("{folder}{path}"))),
            ),
            None => {}
        }
    }
    scripts
}

#[cfg(test)]
mod tests {
    use super::scripts_in;

    #[test]
    fn a_gates_scripts_are_told_from_the_files_that_it_checks() {
        for (line, script) in [
            ("./gradlew check src/a.kt", "gradlew"),
            ("cd android && CI=1 ./gradlew check ../src/a.kt", "android/gradlew"),
            ("grep -q x src/a.kt; /bin/sh -e 'my tools/check.sh' src/a.kt", "my tools/check.sh"),
            ("env A=1 python3.11 -m tools.check src/a.kt", "tools/check.py"),
            ("dart run tool/check.dart src/a.kt | tee log", "tool/check.dart"),
            ("make check", "Makefile"),
        ] {
            let scripts = scripts_in(line);
            assert!(scripts.contains(&script.into()) && !scripts.contains(&"src/a.kt".into()), "{line}: {scripts:?}");
        }
    }
}
