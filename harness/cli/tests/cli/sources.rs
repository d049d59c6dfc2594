//! The kinds of `SRC`. Equal trees need no build, so two files stand for llama.cpp here.

use crate::support::Workplace;
use std::io::Write;
use std::process::Command;

pub const FILES: [(&str, &str); 2] = [("CMakeLists.txt", "project(llama)\n"), ("include/llama.h", "// header\n")];

pub fn write_tree(place: &Workplace, folder: &str) {
    FILES.iter().for_each(|(name, text)| place.write(&format!("{folder}/{name}"), text));
}

/// Names are written as they are, which the tar crate's own setters would refuse.
pub fn tar_gz(top: &str) -> Vec<u8> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (name, text) in FILES {
        let (mut header, name) = (tar::Header::new_ustar(), format!("{top}/{name}"));
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(text.len() as u64);
        header.set_cksum();
        archive.append(&header, text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

pub fn git(place: &Workplace, folder: &str, arguments: &str) -> String {
    let mut command = Command::new("git");
    command.args(
        "-c user.name=test -c user.email=test@example.invalid -c protocol.file.allow=always -c init.defaultBranch=main"
            .split(' '),
    );
    let output = command.args(shlex::split(arguments).unwrap()).current_dir(place.path(folder)).output().unwrap();
    assert!(output.status.success(), "git {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

pub fn commit_all(place: &Workplace, folder: &str) -> String {
    ["init -q", "add -A", "commit -q -m change"].iter().for_each(|step| _ = git(place, folder, step));
    git(place, folder, "rev-parse HEAD")
}

#[test]
fn every_kind_of_source_gives_the_same_identity() {
    let place = Workplace::with_empty_cache();
    write_tree(&place, "plain");
    place.write("plain/build/CMakeCache.txt", "a build folder is not source");
    write_tree(&place, "checkout");
    let commit = commit_all(&place, "checkout");
    git(&place, "checkout", "commit -q --allow-empty -m later");
    place.write("packed.crate", [tar_gz("llama-1.0"), vec![0; 512]].concat());
    let mut zip = zip::ZipWriter::new(std::fs::File::create(place.path("packed.zip")).unwrap());
    for (name, text) in FILES {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap();

    let short = format!("git+checkout#{}", &commit[..8]);
    for head in
        ["checkout", "packed.crate", "packed.zip", "git+checkout#main", &format!("git+checkout#{commit}"), &short]
    {
        let evidence = place.evidence(&format!("audit --base plain --head {head}"));
        assert_eq!(evidence.head.tree, evidence.base.unwrap().tree, "{head}");
    }
}

#[test]
fn a_submodule_is_found_checked_out_in_a_revision_and_at_its_remote() {
    let place = Workplace::with_empty_cache();
    write_tree(&place, "engine");
    let pinned = commit_all(&place, "engine");
    write_tree(&place, "vendoring/third_party/engine");
    place.write("app/main.c", "");
    commit_all(&place, "app");
    git(&place, "app", "submodule add -q ../engine third_party/engine");
    commit_all(&place, "app");
    git(&place, ".", "clone -q app without-submodule");
    git(&place, "without-submodule", "remote remove origin");

    for head in ["app", "git+app#main", "without-submodule"] {
        let evidence = place.evidence(&format!("audit --base vendoring --head {head}"));
        assert_eq!(evidence.head.subject_tree, evidence.base.unwrap().subject_tree, "{head}");
        assert_eq!((evidence.head.llama_cpp.as_deref(), evidence.head.dirty), (Some(&pinned[..9]), false));
    }
    let mut in_app = place.command("audit --base HEAD --json");
    let evidence: serde_json::Value =
        serde_json::from_slice(&in_app.current_dir(place.path("app/third_party")).output().unwrap().stdout).unwrap();
    assert!(evidence["base"]["tree"].is_string() && evidence["base"]["tree"] == evidence["head"]["tree"], "{evidence}");
}

#[test]
fn a_wrong_source_gives_exit_2_and_its_cause() {
    let place = Workplace::with_empty_cache();
    write_tree(&place, "good");
    commit_all(&place, "good");
    place.write("other/main.c", "");
    place.write("text.tar.gz", "not an archive");
    place.write("cut.tar.gz", &tar_gz("top")[..90]);
    let mut flipped = tar_gz("top");
    let checksum = flipped.len() - 8;
    flipped[checksum] ^= 1;
    place.write("flipped.tar.gz", flipped);
    let mut huge = tar::Header::new_ustar();
    huge.set_path("top/huge").unwrap();
    huge.set_size(8 << 30 | 1);
    huge.set_cksum();
    place.write("huge.tar", huge.as_bytes());
    place.write("escaping.tar.gz", tar_gz("../escaped"));
    for (head, cause) in [
        ("absent", "no such file"),
        ("other", "no llama.cpp in it"),
        ("text.tar.gz", "not a tar"),
        ("cut.tar.gz", "cannot read the archive"),
        ("flipped.tar.gz", "checksum"),
        ("huge.tar", "over 8 GiB"),
        ("escaping.tar.gz", "leads out"),
        ("pypi:llama-cpp-python", "NAME@VERSION"),
        ("git+good", "git+URL#REV"),
        ("git+good#nothing", "no revision `nothing`"),
        ("git+nowhere#main", "does not appear to be a git repository"),
    ] {
        assert_eq!(place.run("audit --base good --head good").code, 0);
        let run = place.run(&format!("audit --base good --head {head}"));
        assert!(
            run.code == 2 && run.stderr.contains(&format!("--head {head}")) && run.stderr.contains(cause),
            "{head}: {}",
            run.stderr
        );
        assert!(!place.path("pinproof-out/audit/evidence.json").exists(), "an earlier clear must not stay");
    }
    assert!(
        place.run("audit --base good --head good --suite grammer").stderr.contains("the suites are grammar, sampler")
    );
}

#[test]
fn a_link_to_a_file_elsewhere_counts_by_that_files_content() {
    let place = Workplace::with_empty_cache();
    ["plain", "linked", "elsewhere"].into_iter().for_each(|folder| write_tree(&place, folder));
    std::fs::remove_file(place.path("linked/include/llama.h")).unwrap();
    std::os::unix::fs::symlink(place.path("elsewhere/include/llama.h"), place.path("linked/include/llama.h")).unwrap();
    let evidence = place.evidence("audit --base plain --head linked");
    assert_eq!(evidence.head.tree, evidence.base.unwrap().tree);
}

#[test]
fn an_unusable_cache_leaves_no_earlier_verdict() {
    let mut place = Workplace::with_empty_cache();
    write_tree(&place, "good");
    assert_eq!(place.run("audit --base good --head good").code, 0);
    place.cache = place.path("good/CMakeLists.txt");
    let run = place.run("audit --base good --head good");
    assert!(run.code == 2 && run.stderr.contains("PINPROOF_CACHE_DIR"), "{}", run.stderr);
    assert!(!place.path("pinproof-out/audit/evidence.json").exists());
}

#[test]
fn locks_that_a_killed_git_left_in_the_cache_stop_no_fetch() {
    let place = Workplace::with_empty_cache();
    write_tree(&place, "good");
    commit_all(&place, "good");
    let audit = "audit --base good --head git+good#main";
    assert_eq!(place.run(audit).code, 0);
    place.shell("cd own*/*/repositories/*; touch config.lock shallow.lock");
    git(&place, "good", "commit -q --allow-empty -m later");
    assert_eq!(place.run(audit).code, 0);
}

#[test]
fn a_damaged_cache_mends_itself() {
    let place = Workplace::with_empty_cache();
    place.write("packed.tar.gz", tar_gz("top"));
    let audit = "audit --base packed.tar.gz --head packed.tar.gz";
    let before = place.evidence(audit).head;
    let entries = || {
        ["blobs", "records"]
            .into_iter()
            .flat_map(|area| place.cache.join("pinproof-v1").join(area).read_dir().unwrap().flatten())
    };
    entries().for_each(|entry| std::fs::write(entry.path(), "damage").unwrap());
    assert_eq!(place.evidence(audit).head, before);
    assert!(entries().all(|entry| std::fs::read(entry.path()).unwrap() != b"damage"));
}

#[test]
fn a_file_whose_name_is_not_utf_8_counts() {
    let place = Workplace::with_empty_cache();
    ["base", "head"].into_iter().for_each(|folder| write_tree(&place, folder));
    place.shell(r#"for side in base head; do mkdir "$side/$(printf 'd\351')"; echo $side > "$side/$(printf 'd\351/\351').py"; done"#);
    assert_eq!(place.evidence("audit --base base --head head").uncovered, ["d\u{fffd}/\u{fffd}.py"]);
}

#[test]
fn a_branch_that_is_gone_is_not_taken_from_the_cache() {
    let place = Workplace::with_empty_cache();
    write_tree(&place, "remote");
    commit_all(&place, "remote");
    git(&place, "remote", "branch topic");
    assert_eq!(place.run("audit --base remote --head git+remote#topic~0").code, 0);
    git(&place, "remote", "branch -D topic");
    assert!(place.run("audit --base remote --head git+remote#topic").stderr.contains("no revision `topic`"));
}
