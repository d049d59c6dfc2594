//! What the path of a file tells of it.

use regex::Regex;
use std::path::Path;
use std::sync::LazyLock;

const PROSE_EXTENSIONS: &[&str] = &["md", "rst", "adoc", "png", "jpg", "jpeg", "gif", "svg", "pdf"];
const PROSE_NAMES: &[&str] =
    &["README", "LICENSE", "LICENCE", "COPYING", "NOTICE", "AUTHORS", "CHANGELOG", "CODEOWNERS", "PKG-INFO"];

static TEST_FILE: LazyLock<Regex> = LazyLock::new(|| {
    let folder = r"(?:tests?|testing|benches|androidTest|\w+Test|integration_test)/";
    let file = r"(?:(?:run[-_])?tests?(?:[-_][^/]*)?|conftest|[^/]*(?:[-_.]tests?|Tests?))\.\w+$";
    Regex::new(&format!("(?:^|/)(?:{folder}|{file})")).expect("a valid pattern")
});

pub fn is_test(path: &str) -> bool {
    TEST_FILE.is_match(path)
}

/// Anything that is not known to be prose or a picture counts as code.
pub fn is_prose(path: &str) -> bool {
    let (name, extension) = (Path::new(path).file_stem(), Path::new(path).extension());
    let is_among = |part: Option<&std::ffi::OsStr>, known: &[&str]| {
        part.is_some_and(|part| known.iter().any(|known| part == *known))
    };
    is_among(extension, PROSE_EXTENSIONS)
        || (is_among(name, PROSE_NAMES) && extension.is_none_or(|extension| extension == "txt"))
}
