use pinproof_corpora::{Entry, Purpose, Saved, Store};
use serde_json::{Value, json};
use std::fs;

fn entry(case: Value) -> Entry {
    Entry { case, choices: Some(vec![0, u64::MAX]) }
}

fn cases(store: &Store) -> Vec<Saved> {
    let contents = store.read("toy", |_| None);
    assert!(contents.damaged.is_empty(), "{:?}", contents.damaged);
    contents.cases
}

#[test]
fn a_case_comes_back_with_its_choices_and_a_later_save_without_them_keeps_them() {
    let folder = tempfile::tempdir().unwrap();
    let (store, saved) = (Store::at(folder.path().join("new é")), entry(json!({"text": "a"})));
    assert!(cases(&store).is_empty());
    store.save("toy", Purpose::Regression, &saved).unwrap();
    store.save("toy", Purpose::Regression, &Entry { choices: None, ..saved.clone() }).unwrap();
    assert_eq!(Vec::from_iter(cases(&store).into_iter().map(|saved| saved.entry)), [saved]);
}

#[test]
fn old_files_open_and_damaged_ones_are_named_beside_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::at(folder.path());
    let torn = store.save("toy", Purpose::Regression, &entry(json!(1))).unwrap();
    fs::write(&torn, "{\"schema_ver").unwrap();
    for (name, text) in [
        ("old.json", "\u{feff}{\r\n\"schema_version\": 1, \"case\": 2}\r\n"),
        ("newer.json", r#"{"schema_version": 9}"#),
        ("other.json", r#"{"schema_version": 1, "case": "x"}"#),
        ("README", "not a case"),
    ] {
        fs::write(folder.path().join("toy").join(name), text).unwrap();
    }
    let read = || store.read("toy", |case| case.is_string().then(|| "a string".into()));
    assert_eq!(read().cases[0].entry, Entry { case: json!(2), choices: None });
    let damaged = Vec::from_iter(read().damaged.iter().map(ToString::to_string)).join("\n");
    for words in
        [&format!("{} is not a saved case", torn.display()), "newer.json has format version 9", "toy: a string"]
    {
        assert!(damaged.contains(words), "{damaged}");
    }
    store.save("toy", Purpose::Regression, &entry(json!(1))).unwrap();
    assert_eq!((read().cases.len(), read().damaged.len()), (2, 2));
}

#[test]
fn minimising_keeps_every_feature_every_regression_and_what_was_not_measured() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::at(folder.path());
    // A case's letters are its features.
    for text in ["a", "ab", "abb", "bbbc", "zz", "", "aaaaa"] {
        store.save("toy", Purpose::Coverage, &entry(json!(text))).unwrap();
    }
    for text in ["aaaaaaz", "aaaaaaaz"] {
        store.save("toy", Purpose::Regression, &entry(json!(text))).unwrap();
    }
    let (before, text) = (cases(&store), |saved: &Saved| saved.entry.case.as_str().unwrap().to_owned());
    let measured = before.iter().chain(&before).filter(|saved| text(saved) != "aaaaa");
    assert_eq!(store.minimise("toy", measured.map(|saved| (saved, text(saved).into_bytes()))).unwrap(), 3);
    let mut left = Vec::from_iter(cases(&store).iter().map(text));
    left.sort();
    assert_eq!(left, ["", "aaaaa", "aaaaaaaz", "aaaaaaz", "ab", "bbbc"]);
}

#[test]
fn writers_and_minimisers_at_once_lose_no_feature_and_show_no_torn_file() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::at(folder.path());
    let feature = |saved: &Saved| saved.entry.case.as_u64().unwrap() % 10;
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let store = &store;
            scope.spawn(move || {
                for number in 0..20 {
                    store.save("toy", Purpose::Coverage, &entry(json!(number + 5 * writer))).unwrap();
                    store.minimise("toy", cases(store).iter().map(|saved| (saved, [feature(saved)]))).unwrap();
                }
            });
        }
    });
    assert_eq!(std::collections::BTreeSet::from_iter(cases(&store).iter().map(feature)).len(), 10);
}
