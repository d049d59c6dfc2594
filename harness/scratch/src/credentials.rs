//! Keeping passwords and tokens out of what is shown or stored.

use regex::Regex;
use std::sync::LazyLock;

/// Removes the user name and password from every HTTP URL in a text, and the password from other URLs.
pub fn without_credentials(text: &str) -> String {
    static CREDENTIALS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(https?://)[^/\s]*@|(\w+://)[^/\s:@]*:[^/\s]*@").expect("a valid pattern"));
    CREDENTIALS.replace_all(text, "$1$2").into_owned()
}
