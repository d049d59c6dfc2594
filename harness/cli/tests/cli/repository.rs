//! Audits inside the repository that holds the change.

use crate::sources::{commit_all, git};
use crate::support::{NEW, SAMPLER, Workplace};
use pinproof_reports::Verdict;

#[test]
fn a_change_is_audited_against_its_merge_base_and_cannot_accept_itself() {
    let place = Workplace::new();
    place.unpack(NEW, "vendor/llama.cpp");
    let base = commit_all(&place, ".");
    let run = place.run("audit");
    assert!(run.code == 2 && run.stderr.contains("does not differ from its merge base"), "{}", run.stderr);

    git(&place, ".", "checkout -q -b feature");
    place.edit(&format!("vendor/llama.cpp/{SAMPLER}"), "ctx->token_count.clear();", "/* forgotten */");
    git(&place, ".", &format!("update-index --assume-unchanged vendor/llama.cpp/{SAMPLER}"));
    let (audit, index) = ("audit --suite sampler --cases 3000", std::fs::read(place.path(".git/index")).unwrap());
    let evidence = place.evidence(audit);
    assert_eq!(
        (evidence.verdict, evidence.base.unwrap().commit, evidence.head.dirty),
        (Verdict::Blocked, Some(base), true)
    );
    assert_eq!(std::fs::read(place.path(".git/index")).unwrap(), index);
    assert_eq!(git(&place, ".", "status --porcelain"), "", "the output is ignored");

    git(&place, ".", &format!("update-index --no-assume-unchanged vendor/llama.cpp/{SAMPLER}"));
    assert_eq!(place.run("accept sampler-zz --reason typo").code, 2);
    let id = &evidence.findings.iter().find(|finding| finding.blocks(false)).unwrap().id;
    assert_eq!(place.evidence(&format!("accept {} --reason intended", &id[..id.len() - 2])).verdict, Verdict::Clear);
    let evidence = place.evidence(audit);
    assert_eq!(evidence.verdict, Verdict::Clear, "the runner's own acceptance counts");
    assert_eq!(
        evidence.findings.iter().filter_map(|finding| finding.reason.as_deref()).collect::<Vec<_>>(),
        ["intended"]
    );

    let head = commit_all(&place, ".");
    assert_eq!(place.evidence(audit).verdict, Verdict::Pending);
    git(&place, ".", "archive -o pinproof-out/head.tar HEAD");
    assert_eq!(place.evidence(&format!("{audit} --base {NEW} --head pinproof-out/head.tar")).verdict, Verdict::Pending);
    assert_eq!(place.run(&format!("{audit} --approve 0000000")).code, 2);
    assert_eq!(place.evidence(&format!("{audit} --approve {head}")).verdict, Verdict::Clear);

    std::fs::rename(place.path(".pinproof/accepted"), place.path("notes")).unwrap();
    std::os::unix::fs::symlink("../notes", place.path(".pinproof/accepted")).unwrap();
    commit_all(&place, ".");
    assert_eq!(place.evidence(audit).verdict, Verdict::Pending, "a link to the acceptances commits them too");
}
