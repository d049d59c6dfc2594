//! The saved cases that an audit replays, and those that come with pinproof.

use crate::shop::{PRICE, push, shop};
use pinproof_corpora::{Entry, Purpose, Store};
use pinproof_reports::Verdict;

#[test]
fn every_seed_is_a_case_of_its_suite() {
    for (suite, _, entry) in pinproof_corpora::seeds() {
        let check = pinproof_suites::ALL.iter().find(|check| check.name() == suite).unwrap();
        assert_eq!(check.flaw_of(&entry.case), None, "{}", entry.case);
    }
}

#[test]
fn an_audit_replays_what_the_nights_have_saved_and_names_a_damaged_case() {
    let place = shop("");
    push(&place, &format!("sed -i 's/- 10/- 10 - $1 \\/ 8000/' {PRICE}"));
    let entry = Entry { case: serde_json::json!({ "amount": 8000 }), choices: None };
    Store::at(place.path(".git/state/corpus")).save("price", Purpose::Coverage, &entry).unwrap();
    place.write(".git/state/corpus/price/torn.json", "{");
    assert_eq!(place.evidence("audit").verdict, Verdict::Clear);
    let run = place.run("audit --state .git/state");
    assert!(run.code == 1 && run.stdout.contains("torn.json is not a saved case"), "{}", run.stdout);
    assert_eq!(place.run("audit --state misspelt").code, 2);

    place.shell("mkdir pinproof-out/fuzz; mv .git/state/corpus pinproof-out/fuzz");
    assert_eq!(place.evidence("audit").verdict, Verdict::Blocked);
    place.shell("mkdir .pinproof; mv pinproof-out/fuzz/corpus .pinproof");
    assert_eq!(place.run("audit").code, 2, "a committed case must not be passed over");
}
