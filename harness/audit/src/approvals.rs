//! What a change does to the checks that judge it. Each such thing waits for the runner's `--approve`.

use crate::command_lines::{Named, named_in};
use crate::corpus;
use crate::policy::Policy;
use crate::sides::Resolved;
use pinproof_project::config::{Config, DeclaredGate, FILE_NAME, Pin, Rule};
use pinproof_reports::{GUARDS, Gate, GateKind, GateStatus};
use pinproof_scratch::build::normalized;
use pinproof_scratch::{Cache, Kind};
use std::collections::BTreeSet;

const MOST_LINKS: usize = 40;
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
    let [timing_before, timing_after] = [base, head].map(|config| config.timing.clone().unwrap_or_default());
    let tables = [
        (GUARDS, base.guards.is_weakened_by(&head.guards)),
        ("rule", !rules_before.is_subset(&rules_after)),
        ("runtime", timing_before.is_weakened_by(&timing_after)),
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
pub fn for_files(policy: &Policy, [base, head]: &[Resolved; 2], is_approved: bool, cache: &Cache) -> Vec<Gate> {
    let (before, after) = (&base.snapshot.files, &head.snapshot.files);
    let in_line = |line: &str, folder: &str| named_in(line, folder, |path| before.has(path));
    let mut named = BTreeSet::new();
    for definition in policy.suites.iter().map(|suite| &suite.script.definition) {
        let Named { scripts, arguments } = in_line(&definition.run, &definition.folder());
        named.extend(scripts.into_iter().chain(arguments));
        // A set-up also names the code under test.
        let Named { scripts, arguments } =
            definition.setup.as_ref().map(|setup| in_line(setup, &definition.folder())).unwrap_or_default();
        let is_probe = |path: &String| !definition.is_about(path) || path.to_lowercase().contains("probe");
        named.extend(scripts.into_iter().chain(arguments).filter(is_probe));
    }
    let trusted = policy.gates.iter().filter(|gate| !policy.untrusted_gates.contains(&gate.name));
    named.extend(trusted.filter_map(DeclaredGate::command).flat_map(|command| in_line(&command.run, "").scripts));

    let is_link = |path: &String| before.0.get(path).is_some_and(|entry| entry.kind == Kind::Link);
    let target = |link: &String| {
        let target = is_link(link).then(|| base.snapshot.read_text(link, cache))??;
        Some(normalized(&format!("{link}/../{target}")))
    };
    let behind_links = named.into_iter().flat_map(|path| std::iter::successors(Some(path), target).take(MOST_LINKS));
    let differs = |path: &str| before.0.get(path) != after.0.get(path);
    // A link that cannot be read may lead to an edited file.
    let may_be_edited = |path: &String| differs(path) || (is_link(path) && target(path).is_none());
    let edited = BTreeSet::from_iter(behind_links).into_iter().filter(may_be_edited);
    let dropped = before.paths().filter(|path| path.starts_with(corpus::FOLDER) && differs(path));
    let edited = edited.map(|path| approval(path, "head changes this file of a check", is_approved));
    edited.chain(dropped.map(|path| approval(path, "head changes or removes this saved case", is_approved))).collect()
}
