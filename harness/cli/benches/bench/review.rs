//! What a pull request's check waits for: a change to prose, `verify`, `pins`, and the audit after a push.

use crate::cost::seconds;
use crate::support::{NEW, SAMPLER, Workplace};
use pinproof_scratch::Cache;
use pinproof_scratch::source::Source;

pub const GIT: &str = "git -c user.name=bench -c user.email=bench@example.invalid -c protocol.file.allow=always";

/// A repository with every file of llama.cpp, its vocabularies too.
pub fn llama(place: &Workplace, folder: &str) {
    let cache = Cache::open(&crate::support::shared_cache()).unwrap();
    let snapshot = Source::parse(NEW).unwrap().list(&pinproof_llama::Llama, &cache).unwrap();
    let inner = snapshot.subject_folder.clone().unwrap();
    let files = snapshot.copy(|path| path.starts_with(&inner), &cache).unwrap().below(&inner);
    files.lay_out(&cache, &place.path(folder)).unwrap();
    place.shell(&format!("cd {folder}; git init -q -b main; git add -Af; {GIT} commit -qm start"));
    println!("the repository has {} files", files.0.len());
}

fn median(place: &Workplace, arguments: &str) -> f64 {
    let mut times = [(); 5].map(|()| seconds(|| assert_eq!(place.run(arguments).code, 0, "{arguments}")));
    times.sort_by(f64::total_cmp);
    times[2]
}

pub fn quick() {
    let caches = Workplace::new();
    let place = Workplace::new().with_cache(&caches.path("first"));
    llama(&place, ".");
    place.shell(&format!("git checkout -qb prose; echo more >> README.md; {GIT} commit -qam prose"));
    let cold = seconds(|| assert_eq!(place.run("audit").code, 0));
    let (warm, verify) = (median(&place, "audit"), median(&place, "verify"));
    println!("prose: {cold:.2} s from an empty cache, {warm:.2} s again; verify: {verify:.2} s (target 1 for each)");

    let app = Workplace::new().with_cache(&caches.path("second"));
    let pin = "git -C llama.cpp rev-parse HEAD > LLAMA_CPP_PIN; git add -A";
    app.shell(&format!(
        "git init -q -b main; {GIT} submodule add -q '{}' llama.cpp; git -C llama.cpp checkout -q HEAD~1; {pin}; {GIT} commit -qm start
         git checkout -qb bump; git -C llama.cpp checkout -q prose; {pin}; {GIT} commit -qm bump",
        place.path("").display()
    ));
    let cold = seconds(|| assert_eq!(app.run("audit --suite pins").code, 0));
    println!(
        "pins on a bump: {cold:.2} s from an empty cache, {:.2} s again (target 1)",
        median(&app, "audit --suite pins")
    );
}

pub fn delta() {
    let caches = Workplace::new();
    let place = Workplace::new().with_cache(&caches.path("first"));
    llama(&place, ".");
    place.shell(&format!("git checkout -qb change; echo '// a comment' >> {SAMPLER}; {GIT} commit -qam change"));
    let [cold, warm] = [(); 2].map(|()| seconds(|| assert_eq!(place.run("audit").code, 0)));
    println!("the first audit: {cold:.1} s from an empty cache, {warm:.1} s with its builds at hand");
    for file in ["README.md", "ggml/src/ggml-cuda/ggml-cuda.cu", "tools/server/server.cpp"] {
        place.shell(&format!("echo '// more' >> {file}; {GIT} commit -qam push"));
        let again = seconds(|| {
            let evidence = place.evidence("audit --since pinproof-out/audit");
            assert!(evidence.suites.iter().any(|suite| suite.reused), "{file}");
            assert!(evidence.suites.iter().all(|suite| suite.reused || suite.cases == 0), "{file}");
        });
        println!(
            "after a push to {file}: {again:.2} s, {:.0} and {:.0} times as fast (target 20)",
            cold / again,
            warm / again
        );
    }
}
