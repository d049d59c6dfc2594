//! Which files of a tree a shell command names. It reads the line, and runs nothing.

use pinproof_scratch::build::normalized;

const INTERPRETERS: &[&str] =
    &["sh", "bash", "dash", "zsh", "python", "node", "perl", "ruby", "dart", "php", "source", "."];
/// A program follows these, after their own options.
const WRAPPERS: &[&str] = &[
    "env", "exec", "command", "time", "timeout", "nice", "xargs", "if", "then", "else", "elif", "while", "do", "!", "{",
];
const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

#[derive(Debug, Default)]
pub struct Named {
    /// What it runs: programs, scripts and makefiles.
    pub scripts: Vec<String>,
    /// The other files, which it may be checking.
    pub arguments: Vec<String>,
}

/// `folder` is where the line starts: empty, or ending in `/`.
pub fn named_in(line: &str, folder: &str, exists: impl Fn(&str) -> bool) -> Named {
    let (mut folder, mut named) = (folder.to_owned(), Named::default());
    for command in line.split([';', '&', '|', '\n', '(', ')', '`']) {
        let words = words_of(command);
        let value_of = |option: &str| words.windows(2).find(|pair| pair[0] == option).map(|pair| pair[1].as_str());
        let below = |inner: Option<&str>| inner.map_or(folder.clone(), |inner| format!("{folder}{inner}/"));
        let here = below(value_of("-C"));
        let path = |word: &str| normalized(&format!("{here}{word}"));
        // Until a program is known, and then again until an interpreter's script is.
        let (mut awaits_script, mut is_first) = (true, true);
        for (place, word) in words.iter().enumerate() {
            let name = word.rsplit('/').next().unwrap_or(word);
            let is_interpreter = INTERPRETERS
                .contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
                || (is_first && word == ".");
            if place > 0 && words[place - 1] == "-m" && awaits_script {
                named
                    .scripts
                    .extend([".py", "/__main__.py"].map(|end| path(&format!("{}{end}", word.replace('.', "/")))));
                awaits_script = false;
            } else if exists(&path(word)) {
                if awaits_script { &mut named.scripts } else { &mut named.arguments }.push(path(word));
                awaits_script = is_interpreter;
            } else if name == "make" {
                named.scripts.extend(value_of("-f").map_or(MAKEFILES.to_vec(), |own| vec![own]).into_iter().map(path));
                awaits_script = false;
            } else if is_interpreter || (is_first && WRAPPERS.contains(&name)) {
                awaits_script = true;
                is_first &= !is_interpreter;
            } else if is_first && word.starts_with(|c: char| c.is_alphabetic() || c == '/') && !word.contains('=') {
                (awaits_script, is_first) = (false, false);
            }
        }
        folder = below(value_of("cd"));
    }
    named
}

/// A quoted word may be a path, or a line for another shell, so it is given as both.
fn words_of(command: &str) -> Vec<String> {
    let plain = |text: &str| {
        let words = text.split(|c: char| c.is_whitespace() || "\"'<>".contains(c));
        Vec::from_iter(words.filter(|word| !word.is_empty()).map(String::from))
    };
    let with_parts = |word: String| {
        let value = word.split_once('=').map(|(_, value)| value.to_owned()).filter(|_| word.starts_with('-'));
        let parts = Some(plain(&word)).filter(|parts| *parts != [word.as_str()]).unwrap_or_default();
        [word].into_iter().chain(parts).chain(value)
    };
    shlex::split(command).unwrap_or_else(|| plain(command)).into_iter().flat_map(with_parts).collect()
}

#[cfg(test)]
mod tests {
    use super::named_in;

    #[test]
    fn what_a_line_runs_is_told_from_the_files_that_it_checks() {
        for (line, script) in [
            ("./gradlew check src/a.kt", "gradlew"),
            ("cd android && CI=1 ./gradlew check ../src/a.kt", "android/gradlew"),
            ("grep -q x src/a.kt; /bin/sh -e 'my tools/check.sh' src/a.kt", "my tools/check.sh"),
            ("env A=1 python3.11 -m tools.check src/a.kt", "tools/check.py"),
            ("dart run tool/check.dart src/a.kt | tee log", "tool/check.dart"),
            ("bash -eo pipefail ci/check.sh src/a.kt", "ci/check.sh"),
            ("timeout 60 ci/check src/a.kt", "ci/check"),
            ("uv run python ci/check.py src/a.kt", "ci/check.py"),
            ("bash -c \"cd ci && sh check.sh ../src/a.kt\"", "ci/check.sh"),
            ("if cat src/a.kt; then . ci/check.sh; fi", "ci/check.sh"),
            ("make -C ci check; wc src/a.kt", "ci/GNUmakefile"),
            ("make -f rules.mk src/a.kt", "rules.mk"),
        ] {
            let named = named_in(line, "", |path| [script, "src/a.kt"].contains(&path));
            assert!(
                named.scripts.contains(&script.into()) && !named.scripts.contains(&"src/a.kt".into()),
                "{line}: {named:?}"
            );
        }
    }
}
