//! The GitHub Action's script, on a local repository and with the variables that a runner would set.

use crate::project::{COMMIT, prices};
use crate::sources::{commit_all, git};
use crate::support::Workplace;
use pinproof_reports::Evidence;
use std::collections::BTreeMap;
use std::process::Command;

const ACTION: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

struct Step {
    code: i32,
    log: String,
    summary: String,
    outputs: BTreeMap<String, String>,
}

impl Step {
    fn evidence(&self) -> Evidence {
        serde_json::from_slice(&std::fs::read(format!("{}/evidence.json", self.outputs["folder"])).unwrap()).unwrap()
    }
}

fn step(workspace: &Workplace, runner: &Workplace, name: &str, variables: &[(&str, &str)]) -> Step {
    ["output", "summary"].into_iter().for_each(|file| runner.write(file, ""));
    let mut command = Command::new(format!("{ACTION}/.github/action.sh"));
    command.arg(name).current_dir(workspace.path(".")).env("RUNNER_TEMP", runner.path("."));
    command.env("GITHUB_OUTPUT", runner.path("output")).env("GITHUB_STEP_SUMMARY", runner.path("summary"));
    command.envs([("GITHUB_ACTION_PATH", ACTION), ("RUNNER_OS", "Linux"), ("GITHUB_REPOSITORY", "team/app")]);
    command.envs([("GITHUB_EVENT_NAME", "pull_request"), ("EVENT_TARGET", "dev"), ("INPUT_AUDITOR", "ci")]);
    command.envs(["EVENT_BEFORE", "INPUT_ARGUMENTS", "INPUT_APPROVE", "INPUT_SINCE"].map(|name| (name, "")));
    let output = command.envs(variables.iter().copied()).output().unwrap();
    let pair = |line: &str| line.split_once('=').map(|(name, value)| (name.into(), value.into())).unwrap();
    Step {
        code: output.status.code().unwrap(),
        log: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        summary: runner.read("summary"),
        outputs: runner.read("output").lines().map(pair).collect(),
    }
}

#[test]
fn the_head_is_planned_and_only_trusted_code_saves_a_cache() {
    let (runner, merge, head) = (Workplace::new(), "a".repeat(40), "b".repeat(40));
    let plan = |event: &str, from: &str| {
        let event = [
            ("GITHUB_EVENT_NAME", event),
            ("EVENT_HEAD_REPOSITORY", from),
            ("GITHUB_SHA", &merge),
            ("EVENT_HEAD", &head),
        ];
        step(&runner, &runner, "plan", &event)
    };
    for (event, from, audited, saves) in [
        ("pull_request", "team/app", &head, "true"),
        ("pull_request", "stranger/app", &head, "false"),
        // The fork has been deleted.
        ("pull_request", "", &head, "false"),
        ("merge_group", "", &merge, "false"),
        ("push", "", &merge, "true"),
    ] {
        let outputs = plan(event, from).outputs;
        assert_eq!((&outputs["head"], &*outputs["saves"], outputs["version"].len()), (audited, saves, 32), "{event}");
    }
    for event in ["pull_request_target", "workflow_run", "issue_comment"] {
        let refused = plan(event, "team/app");
        assert!(refused.code == 2 && refused.outputs.is_empty() && refused.log.contains("use pull_request"), "{event}");
    }
}

#[test]
fn no_expression_reaches_a_script_and_the_checkout_keeps_no_token() {
    let action = std::fs::read_to_string(format!("{ACTION}/action.yml")).unwrap();
    let values = |key: &'static str| action.lines().filter_map(move |line| line.trim().strip_prefix(key));
    let scripts = ["plan", "build", "audit"].map(|name| format!("'\"$GITHUB_ACTION_PATH/.github/action.sh\" {name}'"));
    assert_eq!(values("run: ").collect::<Vec<_>>(), scripts);
    assert_eq!(values("persist-credentials: ").collect::<Vec<_>>(), ["false"]);
    let saving: Vec<&str> = action.split("- name:").filter(|step| step.contains("actions/cache/save@")).collect();
    assert!(saving.len() == 2 && saving.iter().all(|step| step.contains("steps.plan.outputs.saves == 'true'")));
}

#[test]
fn a_pull_request_is_audited_from_push_to_push() {
    let (place, runner) = (prices(), Workplace::new());
    runner.shell(&format!("mkdir -p pinproof/bin && ln -s '{}' pinproof/bin", env!("CARGO_BIN_EXE_pinproof")));
    let head = || place.shell("git rev-parse HEAD").trim().to_owned();
    let base = head();
    place.shell(&format!("echo notes >NOTES.md && {COMMIT} && git update-ref refs/remotes/origin/dev HEAD"));
    place.shell("git reset -q --hard main");
    let audit =
        |variables: &[(&str, &str)]| step(&place, &runner, "audit", &[&[("AUDIT_HEAD", &*head())], variables].concat());

    place.edit("prices.py", ">= 137", "> 137");
    place.shell(COMMIT);
    let auditor = "$(touch injected) `touch injected`";
    let first = audit(&[("INPUT_AUDITOR", auditor), ("INPUT_ARGUMENTS", "--seed\r\n  7\r\n\r\n")]);
    assert_eq!((first.code, &*first.outputs["verdict"]), (1, "blocked"), "{}", first.log);
    assert!(first.summary.contains("BLOCKED") && first.summary.contains(&head()) && !place.path("injected").exists());
    assert!(first.log.starts_with("::stop-commands::"), "{}", first.log);
    let evidence = first.evidence();
    assert_eq!((evidence.seed, evidence.auditor.as_deref(), evidence.head.dirty), (7, Some(auditor), false));
    assert_eq!((evidence.base.unwrap().commit.as_ref(), &*evidence.onto.unwrap().name), (Some(&base), "origin/dev"));

    // The second push mends it, and brings a gate that passes only if it gets no token.
    let (reviewed, earlier) = (head(), format!("{}/evidence.json", first.outputs["folder"]));
    place.edit("prices.py", "> 137", ">= 137 > 0");
    let gate = "[gate.curious]\nrun = 'test -z \"$GH_TOKEN$ACTIONS_RUNTIME_TOKEN$GITHUB_OUTPUT\"'\n\
                env = ['GH_TOKEN', 'ACTIONS_RUNTIME_TOKEN', 'GITHUB_OUTPUT']\n";
    place.write("pinproof.toml", place.read("pinproof.toml").replace("[1, 2,", "[1,") + gate);
    place.shell(COMMIT);
    for approved in [&reviewed, &head()[..39]] {
        let stale = audit(&[("INPUT_APPROVE", approved)]);
        assert_eq!((stale.code, &*stale.outputs["verdict"]), (4, "pending"), "{}", stale.log);
    }
    let tokens = [("GH_TOKEN", "mock"), ("ACTIONS_RUNTIME_TOKEN", "mock")];
    let second = audit(&[("INPUT_APPROVE", &head()), ("INPUT_SINCE", &earlier), tokens[0], tokens[1]]);
    assert_eq!((second.code, &*second.outputs["verdict"]), (0, "clear"), "{}", second.log);
    assert!(
        second.summary.contains("1 gone") && second.summary.contains("`curious` (command): **passed**"),
        "{}",
        second.summary
    );

    let pushed = audit(&[("GITHUB_EVENT_NAME", "push"), ("EVENT_BEFORE", &reviewed)]);
    assert_eq!(pushed.evidence().base.unwrap().commit, Some(reviewed));
    for arguments in ["--dry-run", "--no-such-option"] {
        let failed = audit(&[("INPUT_ARGUMENTS", arguments)]);
        assert_eq!((failed.code, &*failed.outputs["verdict"]), (2, "error"), "{arguments}");
    }
    let elsewhere = audit(&[("AUDIT_HEAD", &base)]);
    assert!(elsewhere.code == 2 && elsewhere.log.contains("does not hold the head"));
}

#[test]
fn an_approval_follows_its_commit_into_a_merge_and_nothing_to_audit_is_not_clear() {
    let (place, runner) = (Workplace::new(), Workplace::new());
    runner.write("pinproof/bin/pinproof", "#!/bin/sh\necho \"$@\"\n");
    runner.shell("chmod +x pinproof/bin/pinproof");
    let head = || git(&place, ".", "rev-parse HEAD");
    let add = |file: &str| {
        place.write(file, "text\n");
        commit_all(&place, ".");
        head()
    };
    let start = add("start");
    let reviewed = add("reviewed");
    git(&place, ".", &format!("checkout -q --detach {start}"));
    let target = add("target");
    git(&place, ".", "update-ref refs/remotes/origin/dev HEAD");
    let audit = |event: &str, before: &str| {
        let event = [("GITHUB_EVENT_NAME", event), ("EVENT_BEFORE", before)];
        step(&place, &runner, "audit", &[event, [("AUDIT_HEAD", &head()), ("INPUT_APPROVE", &reviewed)]].concat())
    };
    // A new branch, and a force-push whose commit before is gone.
    for before in ["0".repeat(40), "1".repeat(40)] {
        let skipped = audit("push", &before);
        assert_eq!((skipped.code, skipped.outputs), (0, [("verdict".into(), "skipped".into())].into()));
    }
    assert!(audit("push", &reviewed).log.contains(&format!("--base={reviewed}")));

    let approved =
        || ["pull_request", "merge_group", "push"].map(|event| audit(event, &target).log.contains("--approve="));
    git(&place, ".", &format!("merge -q --no-ff -m queue {reviewed}"));
    assert_eq!(approved(), [false, true, true]);
    add("unreviewed");
    assert_eq!(approved(), [false; 3]);
}
