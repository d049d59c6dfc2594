//! Suites as killers, and the `guards` suite of an audit.

use crate::project::{COMMIT, prices};
use crate::support::{GRAMMAR, NEW, Workplace, fates};
use pinproof_reports::{GUARDS, MutantStatus, SuiteStatus, Verdict};

#[test]
fn a_search_kills_what_the_planned_cases_miss_and_its_cases_are_kept() {
    let place = Workplace::new();
    let mutate =
        format!("mutate --head {NEW} --file {GRAMMAR} --function parse_hex,match_char --suite grammar --cases 300");
    let first = place.evidence(&mutate);
    let found: Vec<_> = first.mutants.iter().filter(|mutant| mutant.saved.is_some()).collect();
    assert!(
        !found.is_empty() && found.iter().all(|mutant| place.path(mutant.saved.as_ref().unwrap()).is_file()),
        "{:#?}",
        fates(&first)
    );
    let killed = first
        .mutants
        .iter()
        .filter(|mutant| mutant.killed_by.as_ref().is_some_and(|case| case.starts_with("grammar: ")));
    assert!(killed.count() * 4 > first.mutants.len() * 3, "{:#?}", fates(&first));

    let second = place.evidence(&format!("{mutate} --no-search --jobs 1"));
    let caught = |evidence: &pinproof_reports::Evidence| {
        Vec::from_iter(evidence.mutants.iter().map(|mutant| mutant.status.is_caught()))
    };
    assert_eq!(caught(&first), caught(&second));
}

#[test]
fn a_survivor_blocks_under_the_listed_paths_and_advises_elsewhere() {
    let place = prices();
    place.edit("prices.py", "    return", "    if count > 1000:\n        return 0\n    return");
    let advised = place.evidence("audit --suite guards");
    assert_eq!(advised.verdict, Verdict::Clear);
    let told = fates(&advised);
    assert!(told[0].starts_with("2 count > 1000 -> true: killed by prices: "), "{told:#?}");
    assert!(
        told.contains(&"2 count > 1000 -> false: survived, never-changed".into())
            && told.contains(&"3 return 0 -> nothing: unreached".into())
    );
    let unasked = place.evidence("audit");
    assert!(unasked.suites.iter().any(|suite| (&*suite.name, suite.status) == (GUARDS, SuiteStatus::NotSelected)));

    let listed = format!("{}[guards]\npaths = ['*.py']\n", place.read("pinproof.toml"));
    place.write("pinproof.toml", &listed);
    place.shell(COMMIT);
    let blocked = place.evidence("audit");
    assert_eq!(blocked.verdict, Verdict::Blocked);

    // A change cannot declare its own survivors away.
    let ids: Vec<&String> = blocked.blocking_mutants().map(|mutant| &mutant.id).collect();
    place.write("pinproof.toml", format!("{listed}[[guards.equivalent]]\nreason = 'trust me'\nmutants = {ids:?}\n"));
    let commit = place.shell(&format!("{COMMIT} && git rev-parse HEAD"));
    assert_eq!(place.evidence("audit").verdict, Verdict::Pending);
    let approved = place.evidence(&format!("audit --approve {commit}"));
    assert!(
        approved.verdict == Verdict::Clear
            && approved.mutants.iter().any(|mutant| mutant.status == MutantStatus::Equivalent)
    );
}
