//! Nights against a moving branch: alone, in shards on Slurm, killed, and on a full disk.

use crate::support::{NEW, SAMPLER, Workplace, example};
use pinproof_corpora::Store;
use pinproof_reports::{Evidence, Finding, Novelty, SuiteStatus, Verdict};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;

const NIGHT: &str = "--head main --suite sampler --seed 1 --time 10s";
/// Of tied tokens, a greedy draw takes the last. No canary has a tie.
const FAULT: [&str; 2] =
    ["data[i].logit > cur_p->data[cur_p->selected].logit", "data[i].logit >= cur_p->data[cur_p->selected].logit"];
/// It takes the worst token, which a canary notices.
const GROSS_FAULT: &str = "data[i].logit < cur_p->data[cur_p->selected].logit";

struct Branch(Workplace);

impl Branch {
    fn new() -> Self {
        let branch = Self(Workplace::new());
        branch.0.unpack(NEW, ".");
        branch.0.shell("git init -q -b main");
        branch.commit("start");
        branch
    }

    fn commit(&self, subject: &str) -> String {
        let git = "git -c user.name=bench -c user.email=bench@example.invalid";
        let script = format!(
            "echo {subject} >> NEWS.md; git add -f -u; git add .; {git} commit -qm {subject}; git rev-parse HEAD"
        );
        self.0.shell(&script).trim().into()
    }

    /// Among other commits. Returns the one that edits the sampler.
    fn push(&self, from: &str, to: &str) -> String {
        self.commit("before");
        self.0.edit(SAMPLER, from, to);
        let commit = self.commit("edit");
        self.commit("after");
        commit
    }

    fn night(&self) -> Evidence {
        self.0.evidence(&format!("fuzz {NIGHT} --state state"))
    }
}

fn with(evidence: &Evidence, novelty: Novelty) -> Vec<&Finding> {
    evidence.findings.iter().filter(|finding| finding.novelty() == Some(novelty)).collect()
}

fn tell(name: &str, evidence: &Evidence) {
    let counts = [Novelty::New, Novelty::Returning, Novelty::Known].map(|novelty| with(evidence, novelty).len());
    evidence
        .suites
        .iter()
        .filter(|suite| suite.status == SuiteStatus::Failed)
        .for_each(|suite| println!("  {}", suite.reason));
    let [gone, unchecked] = evidence.delta.as_ref().map_or([0, 0], |delta| [delta.gone.len(), delta.unchecked.len()]);
    println!(
        "{name}: {:?}; new, returning and known: {counts:?}; {gone} gone, {unchecked} unchecked",
        evidence.verdict
    );
}

fn assert_blames(evidence: &Evidence, commit: &str) {
    assert_eq!(evidence.verdict, Verdict::Blocked);
    let named = Vec::from_iter(evidence.blocking().filter_map(|finding| finding.remembered.as_ref()?.commit.as_ref()));
    assert!(!named.is_empty() && named.iter().all(|named| *named == commit), "{named:?}");
}

pub fn three() {
    let branch = Branch::new();
    let start = branch.0.evidence(&format!("fuzz {NIGHT} --state state --base main"));
    tell("the sound branch", &start);
    assert_eq!(start.verdict, Verdict::Clear);

    let culprit = branch.push(FAULT[0], FAULT[1]);
    let first = branch.night();
    tell("a regression", &first);
    assert_blames(&first, &culprit);

    branch.commit("quiet");
    let second = branch.night();
    tell("the night after", &second);
    let known = with(&second, Novelty::Known);
    assert_eq!((second.verdict, known.len()), (Verdict::Clear, first.blocking().count()));
    assert_eq!(branch.0.run(&format!("replay {}", known[0].id)).code, 1);

    let include = "#include \"llama-sampler.h\"";
    branch.push(include, "#include \"missing.h\"");
    let broken = branch.night();
    tell("a head that does not build", &broken);
    assert_eq!((broken.verdict, broken.delta.unwrap().unchecked.len()), (Verdict::Inconclusive, known.len()));
    branch.push("#include \"missing.h\"", include);

    branch.push(FAULT[1], FAULT[0]);
    let third = branch.night();
    tell("the fix", &third);
    assert_eq!(third.base.as_ref().unwrap().commit, second.head.commit);
    assert_eq!((third.verdict, third.delta.unwrap().gone.len()), (Verdict::Clear, known.len()));

    let culprit = branch.push(FAULT[0], FAULT[1]);
    let shard = |number| branch.0.evidence(&format!("fuzz {NIGHT} --state state --shard {number}/2 --out s{number}"));
    let early = shard(1);
    branch.commit("meanwhile");
    assert_eq!(shard(2).head, early.head);
    for _ in 0..2 {
        let again = branch.0.evidence("merge s1 s2");
        tell("its return, in shards that the branch moves between", &again);
        assert_blames(&again, &culprit);
        assert!(!with(&again, Novelty::Returning).is_empty());
    }
}

pub fn on_slurm() {
    let (branch, cluster) = (Branch::new(), tempfile::tempdir().unwrap());
    // The script keeps its cache in its folder.
    let folder = cluster.path().join("nightly");
    std::fs::create_dir(&folder).unwrap();
    std::os::unix::fs::symlink(&branch.0.cache, folder.join("cache")).unwrap();
    let night = |name: &str, arguments: &str| {
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.map(|listener| listener.local_addr().unwrap().port().to_string());
        let mut command = Command::new("unshare");
        command
            .args(["--uts", "bash", "-c", include_str!("one_node.sh"), "one_node.sh"])
            .arg(cluster.path())
            .args(ports);
        command
            .arg(example("slurm/nightly.sh"))
            .arg("3")
            .arg(&folder)
            .args(format!("{NIGHT} {arguments}").split_whitespace());
        command
            .env("PINPROOF", env!("CARGO_BIN_EXE_pinproof"))
            .env("CPUS_PER_SHARD", "1")
            .current_dir(branch.0.path(""));
        let output = command.stderr(Stdio::inherit()).output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        let report = printed.split_once("Report: ").unwrap_or_else(|| panic!("{printed}")).1.trim();
        let evidence = std::fs::read(report.replace("report.md", "evidence.json")).unwrap();
        let evidence: Evidence = serde_json::from_slice(&evidence).unwrap();
        assert_eq!(output.status.code(), Some(evidence.verdict.exit_code().into()));
        tell(name, &evidence);
        evidence
    };
    let culprit = branch.push(FAULT[0], GROSS_FAULT);
    assert_blames(&night("a regression, in an array of 3", "--base main~3"), &culprit);
    let second = night("the night after", "");
    assert!(second.verdict == Verdict::Clear && !with(&second, Novelty::Known).is_empty());
}

pub fn mishaps() {
    let branch = Branch::new();
    branch.push(FAULT[0], GROSS_FAULT);
    let (place, store) = (&branch.0, Store::at(branch.0.path("state/corpus")));
    let night = "fuzz --base main~3 --head main --suite sampler --state state";
    assert_eq!(place.run(&format!("{night} --build-only")).code, 0);
    let (mut saved, kills) = (store.paths(), 12);
    for kill in 0..kills {
        let mut run = place.command(&format!("{night} --time 1h")).stdout(Stdio::null()).spawn().unwrap();
        // Every other kill comes as soon as cases are being saved.
        std::thread::sleep(Duration::from_millis(170 * kill));
        for _ in (0..600).take_while(|_| kill % 2 == 1 && store.paths().len() == saved.len()) {
            std::thread::sleep(Duration::from_millis(50));
        }
        run.kill().unwrap();
        assert_eq!(run.wait().unwrap().code(), None, "it had ended by itself");
        assert!(saved.is_subset(&store.paths()) && store.read("sampler", |_| None).damaged.is_empty());
        saved = store.paths();
    }
    println!("{kills} runs killed: {} cases saved, none lost or damaged", saved.len());

    // So that the run has cases to save, and none whose removal would make room.
    place.shell("rm -r state/corpus/sampler/coverage");
    saved = store.paths();
    // A small file system, in a mount namespace that ends with the script.
    let script = format!(
        "mv state kept; mkdir state; mount -t tmpfs -o size=64m none state; cp -a kept/. state
         cat /dev/zero > state/filler 2>/dev/null || true
         code=0; \"$0\" {night} --time 10s --out full > full.log 2>&1 || code=$?; echo $code > full.code
         rm state/filler; cp -a state after"
    );
    let mut full = Command::new("unshare");
    full.args(["--map-root-user", "--mount", "sh", "-ec", &script, env!("CARGO_BIN_EXE_pinproof")]);
    assert!(full.current_dir(place.path("")).env("PINPROOF_CACHE_DIR", &place.cache).status().unwrap().success());
    place.shell("rmdir state; mv after state");
    let log = place.read("full.log");
    println!("on a full disk, exit {}: {}", place.read("full.code").trim(), log.lines().last().unwrap());
    assert!(log.contains("No space left") && store.read("sampler", |_| None).damaged.is_empty(), "{log}");
    assert_eq!(store.paths(), saved);

    place.write("state/corpus/sampler/torn.json", "{\"schema_ver");
    let next = place.evidence(&format!("{night} --time 10s"));
    tell("the next night", &next);
    assert_eq!(next.verdict, Verdict::Blocked, "no run so far has been remembered");
    assert!(next.suites.iter().flat_map(|suite| &suite.caveats).any(|caveat| caveat.contains("torn.json")));
    let audit = place.evidence("audit --base main~3 --head main --suite sampler --cases 1 --state state");
    assert!(audit.blocking().any(|own| next.blocking().any(|found| found.id == own.id)));
}
