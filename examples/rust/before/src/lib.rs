pub fn slug(text: &str, limit: usize) -> String {
    let mut slug = String::new();
    for word in text.split_whitespace().take(limit) {
        if !slug.is_empty() {
            slug.push('-');
        }
        slug += &word.to_lowercase();
    }
    slug
}
