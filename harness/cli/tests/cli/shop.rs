//! A small project with a suite, in a repository with a branch to audit. It is in shell, which starts at once.

use crate::sources::{commit_all, git};
use crate::support::Workplace;
use pinproof_reports::{Evidence, GateStatus};

pub const PRICE: &str = "src/price.sh";
const CODE: &str = r#"price() {
    if [ "$1" -gt 100 ]; then
        echo $(($1 - 10))
    else
        echo $(($1 + 0))
    fi
}
"#;
const PROBE: &str = r#". ./src/price.sh
while IFS=':,}' read -r _ id _ _ amount _; do
    echo "{\"id\":$id,\"output\":$(price "$amount")}"
done
"#;
const SUITE: &str = "[suite.price]
paths = ['src']
run = 'sh {config_dir}/audit/probe.sh'
matrix = { amount = [0, 100, 101] }
";

/// A suite that sees nothing of the prices that matter.
pub const OTHER: &str =
    "[suite.other]\npaths = ['none']\nrun = 'sh {config_dir}/audit/probe.sh'\nmatrix = { amount = [1] }\n";

/// `more` follows the suite in pinproof.toml.
pub fn shop(more: &str) -> Workplace {
    let mut place = Workplace::new();
    place.cache = place.path(".git/cache");
    place.write(PRICE, CODE);
    place.write("audit/probe.sh", PROBE);
    place.write("app/main.sh", "echo start\n");
    place.write("README.md", "A shop.\n");
    place.write("pinproof.toml", format!("{SUITE}{more}"));
    commit_all(&place, ".");
    place.shell(
        "git config user.name auditor; git config user.email auditor@example.invalid; git checkout -q -b feature",
    );
    place
}

/// Commits what a script does.
pub fn push(place: &Workplace, script: &str) -> String {
    place.shell(script);
    commit_all(place, ".")
}

pub fn push_to_main(place: &Workplace, script: &str) -> String {
    git(place, ".", "checkout -q main");
    let commit = push(place, script);
    git(place, ".", "checkout -q feature");
    commit
}

pub const BREAK: &str = "sed -i s/-gt/-ge/ src/price.sh";
pub const MEND: &str = "sed -i s/-ge/-gt/ src/price.sh";
pub const REFACTOR: &str = "echo '# tidied' >> src/price.sh";

pub fn gates(evidence: &Evidence, status: GateStatus) -> Vec<&str> {
    evidence.gates.iter().filter(|gate| gate.status == status).map(|gate| gate.name.as_str()).collect()
}
