pub fn slug(text: &str, limit: usize) -> String {
    text.split_whitespace().take(limit).collect::<Vec<_>>().join("-").to_lowercase()
}
