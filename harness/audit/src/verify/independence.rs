//! Whether the auditor is someone other than the change's authors. It compares names, and proves no identity.

use super::{Flaw, Remarks, Verification};
use crate::review::Review;
use crate::{Error, Result};
use pinproof_reports::Evidence;

pub fn check(review: &Review, evidence: &Evidence, verification: &Verification, remarks: &mut Remarks) -> Result<()> {
    if !verification.independent {
        return Ok(());
    }
    let [base, head] = review.sides;
    let history = head.snapshot.repository().zip(base.record.commit.as_ref().zip(head.record.commit.as_ref()));
    let of_commits = history.map(|(repository, (base, head))| repository.authors(base, head)).transpose()?;
    let authors = [of_commits.unwrap_or_default(), verification.authors.clone()].concat();
    if authors.is_empty() {
        return Err(Error::Usage("these sources do not tell who wrote the change; say so with --author".into()));
    }
    match evidence.auditor.as_ref().filter(|auditor| names(auditor).next().is_some()) {
        None => remarks.refuse(Flaw::NotIndependent, "it names no auditor; audit again with --auditor"),
        Some(auditor) => match authors.iter().find(|author| are_same(auditor, author)) {
            Some(author) => {
                remarks.refuse(Flaw::NotIndependent, format!("its auditor, {auditor}, is the author {author}"))
            }
            None => remarks.notes.push(format!("its auditor, {auditor}, is none of the authors by name")),
        },
    }
    Ok(())
}

/// The name and the address in "Name <address>", and the account in GitHub's stand-in for an address.
fn names(person: &str) -> impl Iterator<Item = String> {
    let parts = person.split(['<', '>']).map(|part| Vec::from_iter(part.split_whitespace()).join(" ").to_lowercase());
    let with_account = |part: String| {
        let account = part.strip_suffix("@users.noreply.github.com").and_then(|user| user.rsplit('+').next());
        [account.map(String::from), Some(part.trim_start_matches('@').into())]
    };
    parts.flat_map(with_account).flatten().filter(|name| !name.is_empty())
}

fn are_same(one: &str, other: &str) -> bool {
    names(one).any(|name| names(other).any(|own| own == name))
}

#[cfg(test)]
mod tests {
    use super::are_same;

    #[test]
    fn one_person_is_known_under_each_of_their_names() {
        let author = "First Author <12+first@users.noreply.github.com>";
        for auditor in ["FIRST  author", "@First", "Other <12+first@users.noreply.github.com>"] {
            assert!(are_same(auditor, author), "{auditor}");
        }
        assert!(!are_same("Second Author <second@users.noreply.github.com>", author));
    }
}
