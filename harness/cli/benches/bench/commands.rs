//! Every command and every suite, from an empty cache and again, on inputs that no other section uses.

use crate::cost::Cost;
use crate::review::{GIT, llama};
use crate::support::{Workplace, example};

const BASE: &str = "pypi:llama-cpp-python@0.3.33";
const HEAD: &str = "pypi:llama-cpp-python@0.3.34";
const GATE: &str = "[gate.device]\nreceipt = 'a run'\nwhen = 'after-merge'\n";

/// The Python example, on a branch of eight commits. The sixth has a fault.
fn add_change(place: &Workplace) {
    let [before, after, audit] =
        ["before/shop", "after/shop", "audit/."].map(|part| example(&format!("python/{part}")));
    place.shell(&format!(
        "git init -q -b main; cp -R '{before}' '{audit}' .; echo \"paths = ['shop']\" > paths
         sed -i '1r paths' pinproof.toml; rm paths; echo \"{GATE}\" >> pinproof.toml; git add -A; {GIT} commit -qm shop
         git checkout -qb change; cp -R '{after}' .
         for n in 1 2 3 4 5 6 7 8; do
             echo \"# $n\" >> shop/postage.py; [ $n != 6 ] || sed -i 's/grams > 2000/grams >= 2000/' shop/postage.py
             git add -A; {GIT} commit -qm $n
         done"
    ));
}

pub fn each() {
    for is_large in [false, true] {
        let caches = Workplace::new();
        let place = Workplace::new().with_cache(&caches.path("cache"));
        println!("in a {} repository", if is_large { "large" } else { "small" });
        if is_large {
            llama(&place, ".");
        }
        add_change(&place);
        let id = place.evidence("audit").findings.remove(0).id;
        for command in [
            "audit --dry-run",
            "audit",
            "audit --since pinproof-out/audit",
            "verify",
            "verify --rerun",
            "report --format html",
            &format!("replay {id}"),
            &format!("bisect {id}"),
            "attest device pinproof.toml --by bench",
            "audit --shard 1/2 --out one",
            "audit --shard 2/2 --out two",
            "merge one two",
            &format!("accept {id} --reason intended --out pinproof-out/audit"),
            "mutate --file shop/postage.py",
            "cache",
            "cache prune",
            "schema",
            "completions bash",
        ] {
            caches.shell("rm -rf cache");
            let [cold, warm] = [(); 2].map(|()| Cost::of(&place, command));
            println!("  {command}: {cold}; again {warm}");
        }
        place.shell("rm pinproof.toml probe.py; touch pyproject.toml");
        println!("  init: {}", Cost::of(&place, "init"));
    }
}

/// The suites share a cache that starts empty, as in one `--full` audit: each builds only what the earlier ones lack.
pub fn suites() {
    let (place, pair) = (Workplace::with_empty_cache(), format!("--base {BASE} --head {HEAD}"));
    println!("fetching and reading both sources: {}", Cost::of(&place, &format!("audit {pair} --dry-run")));
    let audit = |suite| format!("audit {pair} --suite {suite}");
    let commands = ["pins", "abi", "loader", "grammar", "sampler"].map(audit).into_iter();
    let others = [format!("check {HEAD} --suite grammar,sampler"), format!("fuzz {pair} --suite grammar --time 10s")];
    for command in commands.chain(others).chain(["kernels", "state", "slots", "runtime"].map(audit)) {
        let [cold, warm] = [(); 2].map(|()| Cost::of(&place, &command));
        println!("{command}\n  first: {cold}\n  again: {warm}");
    }
}
