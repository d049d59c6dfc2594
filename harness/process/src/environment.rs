//! The variables that a project's own commands get.

use std::env;
use std::ffi::OsString;
use std::path::Path;

/// What toolchains need to find themselves and their packages.
const TOOL_VARIABLES: &[&str] = &[
    "HOME",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
    "PUB_CACHE",
    "PUB_HOSTED_URL",
    "PYENV_ROOT",
    "PYENV_VERSION",
    "VIRTUAL_ENV",
    "JAVA_HOME",
    "GOPATH",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CARGO_HTTP_CAINFO",
];

/// For commands that run in `folder`, a scratch copy below `ceiling`. `passed` names more of the runner's variables.
pub fn project_environment(
    folder: &Path,
    temporary: &Path,
    ceiling: &Path,
    passed: &[String],
) -> Vec<(String, OsString)> {
    let names = TOOL_VARIABLES.iter().copied().chain(passed.iter().map(String::as_str));
    let fixed = [
        ("LC_ALL", OsString::from("C.UTF-8")),
        ("GIT_CEILING_DIRECTORIES", ceiling.into()),
        ("TMPDIR", temporary.into()),
        // The side's own modules come before any installed copy, and sets iterate alike on both sides.
        ("PYTHONPATH", env::join_paths([folder, &folder.join("src")]).unwrap_or_default()),
        ("PYTHONHASHSEED", "0".into()),
        ("PYTHONUNBUFFERED", "1".into()),
    ];
    let all = fixed.into_iter().chain(names.filter_map(|name| Some((name, env::var_os(name)?))));
    all.map(|(name, value)| (name.into(), value)).collect()
}
