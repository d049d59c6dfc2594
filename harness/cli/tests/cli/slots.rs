//! The real llama-server's slots, pages and adapters. `./dev bench slots-patches` runs the same at the default budget.

use crate::server_patches::{ERASE, SIDECAR, TRUSTING, patched};
use crate::support::{NEW, Workplace, lines};
use pinproof_reports::{Class, Evidence, SuiteStatus, Verdict};
use serde_json::{Value, json};

fn ask(lora: [i8; 2]) -> Value {
    json!({ "ask": { "conversation": 0, "prompt": { "continue": 2 }, "slot": 0, "lora": lora, "manner": "plain" } })
}

/// An audit of just these histories.
fn audit(place: &Workplace, histories: &[Vec<Value>]) -> Evidence {
    for (number, steps) in histories.iter().enumerate() {
        let server = json!({
            "slots": 1, "adapters": true, "ram_cache": false, "kv_unified": false, "flash_attn": false,
            "swa_full": false, "cache_reuse": false, "small_batches": false,
        });
        let case = json!({ "model": "plain", "server": server, "steps": steps, "upgrade": number == 0 });
        place.write(&format!("histories/{number}.history"), case.to_string());
    }
    place.evidence(&format!("audit --base {NEW} --head head --suite slots --cases 1 --inputs histories"))
}

fn through_a_page(then: [i8; 2]) -> Vec<Value> {
    let [save, restore] = ["save", "restore"].map(|action| json!({ action: { "slot": 0, "page": 0 } }));
    vec![ask([2, 0]), save, json!("restart"), restore, ask(then)]
}

fn is_running_in(place: &Workplace) -> bool {
    let folders =
        std::fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.path().join("cwd").read_link().ok());
    folders.into_iter().any(|folder| folder.starts_with(&place.cache))
}

#[test]
fn a_sidecar_fixes_the_dropped_page_and_is_a_change() {
    let told = lines(&audit(&patched(SIDECAR), &[through_a_page([2, 0])]).findings);
    for (start, end) in [
        ("fixed at a restored page under the same adapters", "cache_n 26 and the tokens of a cold run"),
        ("changed at a save", "writes PAGE | writes PAGE, PAGE.lora"),
        ("changed at a restore", "refuses the pages that base saved"),
    ] {
        assert!(told.iter().any(|line| line.starts_with(start) && line.ends_with(end)), "{start}: {told:#?}");
    }
    assert!(told.iter().all(|line| !line.starts_with("regressed")), "{told:#?}");
}

#[test]
fn a_cache_under_the_wrong_adapter_and_a_death_are_regressions() {
    let dies = (ERASE, r#"const size_t n_erased = 0; fputs("out of erasers\n", stderr); abort();"#);
    let place = patched(&[TRUSTING, &[dies]].concat());
    let evidence = audit(&place, &[through_a_page([0, 2]), vec![json!({ "erase": { "slot": 0 } })]]);
    let regressed = |site: &str| {
        let mut found = evidence.blocking().filter(|finding| finding.class == Class::Regressed);
        found
            .find(|finding| finding.signature.site == site)
            .unwrap_or_else(|| panic!("{:#?}", lines(&evidence.findings)))
    };
    let wrong = regressed("a restored page under other adapters");
    assert!(wrong.head.summary.starts_with("cache_n 26 and wrong"), "{}", wrong.head.summary);
    assert_eq!(wrong.case["steps"].as_array().unwrap().len(), 4, "{}", wrong.title);
    let death = regressed("an erasure");
    assert_eq!(death.head.summary, "crashes (abort)");
    assert!(death.head.log.ends_with("out of erasers"), "{}", death.head.log);
}

/// An install prefix whose server is this script.
fn prefix(script: &str) -> Workplace {
    let place = Workplace::with_empty_cache();
    ["include/llama.h", "lib/libllama.so"].into_iter().for_each(|file| place.write(&format!("prefix/{file}"), ""));
    place.write("prefix/bin/llama-server", format!("#!/bin/sh\n{script}\n"));
    place
}

#[test]
fn a_server_that_starts_on_neither_side_proves_nothing() {
    let evidence = prefix("echo 'no licence found'; exit 3").evidence("check prefix --suite slots --cases 1");
    let suite = evidence.suites.iter().find(|suite| suite.name == "slots").unwrap();
    assert_ne!(evidence.verdict, Verdict::Clear);
    assert_eq!(suite.status, SuiteStatus::Failed);
    assert!(suite.reason.ends_with("crashes (exit 3). Its log ends: no licence found"), "{}", suite.reason);
}

#[test]
fn no_server_outlives_a_killed_run() {
    let place = prefix("exec sleep 600");
    let mut run = place.command("check prefix --suite slots").stderr(std::process::Stdio::null()).spawn().unwrap();
    let waits_until = |wanted| {
        (0..3000).any(|_| (std::thread::sleep(std::time::Duration::from_millis(10)), is_running_in(&place) == wanted).1)
    };
    assert!(waits_until(true));
    run.kill().and_then(|()| run.wait()).unwrap();
    assert!(waits_until(false));
}

#[test]
fn only_what_a_slot_is_kept_with_selects_it() {
    let place = patched(&[]);
    let plan_after = |file: &str| {
        let path = format!("head/{file}");
        place.write(&path, place.read(&path) + "// more\n");
        let plan: Value =
            place.run(&format!("audit --base {NEW} --head head --dry-run --json")).stdout.parse().unwrap();
        plan["suites"].as_array().unwrap().iter().find(|suite| suite["name"] == "slots").unwrap().to_string()
    };
    let idle = plan_after("src/llama-sampler.cpp");
    assert!(idle.contains("for other suites to examine"), "{idle}");
    let due = plan_after("tools/server/server-queue.cpp");
    assert!(due.contains("which its probe compiles"), "{due}");
}

#[test]
fn a_head_that_has_lost_its_server_is_not_passed_over() {
    let place = prefix("exit 1");
    place.shell("cp -r prefix head && rm head/bin/llama-server");
    let plan: Value = place.run("audit --base prefix --head head --dry-run --json").stdout.parse().unwrap();
    let slots = plan["suites"].as_array().unwrap().iter().find(|suite| suite["name"] == "slots").unwrap();
    assert!(slots.to_string().contains("failed"), "{slots}");
}
