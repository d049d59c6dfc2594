//! Branches and their commits: where they fork, who wrote them, and what lies between two.

use super::Repository;
use crate::{Error, Result};

impl Repository {
    /// The first of the usual names that exists.
    pub fn default_branch(&self) -> Result<String> {
        let branches = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
        let found = branches.into_iter().find(|branch| self.commit(branch).is_some());
        found.map(String::from).ok_or_else(|| {
            let (names, fetch) = (branches.join(", "), self.advice_to_fetch("main"));
            Error::Source(format!("none of {names} exists; {fetch} with your default branch, or pass --base"))
        })
    }

    /// Where `head` left the default branch.
    pub fn merge_base_with_default_branch(&self, head: &str) -> Result<String> {
        self.merge_base(&self.default_branch()?, head)
    }

    pub fn merge_base(&self, branch: &str, head: &str) -> Result<String> {
        self.text(&["merge-base", "--end-of-options", branch, head]).map_err(|_| {
            let fetch = self.advice_to_fetch(branch);
            Error::Source(match (self.commit(branch), self.is_shallow()) {
                (None, _) => format!("there is no branch {branch} here; {fetch}, or pass --base"),
                (_, true) => format!("this shallow clone has no merge base with {branch}; {fetch}, or pass --base"),
                (_, false) => format!("no merge base with {branch}: the histories are unrelated; pass --base"),
            })
        })
    }

    /// A clone of one branch fetches no other unless it is told where to put it.
    fn advice_to_fetch(&self, branch: &str) -> String {
        let deepen = if self.is_shallow() { " --unshallow" } else { "" };
        let name = branch.strip_prefix("origin/").unwrap_or(branch);
        let refspec =
            if self.commit(branch).is_some() { String::new() } else { format!(" {name}:refs/remotes/origin/{name}") };
        format!("run `git fetch{deepen} origin{refspec}`")
    }

    /// The files that differ between two commits only in whether they are executable.
    pub fn mode_changes(&self, base: &str, head: &str) -> Result<Vec<String>> {
        let listing = self.text(&["diff-tree", "-r", "-z", "--no-renames", "--end-of-options", base, head])?;
        let fields: Vec<&str> = listing.split_terminator('\0').collect();
        let has_same_content = |change: &&[&str]| change[0].split(' ').nth(2) == change[0].split(' ').nth(3);
        Ok(fields.chunks_exact(2).filter(has_same_content).map(|change| change[1].into()).collect())
    }

    /// Whether a commit has been rewritten away: no branch has it any more.
    pub fn has_dropped(&self, commit: &str) -> bool {
        self.text(&["for-each-ref", "--count=1", &format!("--contains={commit}"), "refs/heads"])
            .is_ok_and(|refs| refs.is_empty())
    }

    /// The user as git would name them in a commit.
    pub fn user(&self) -> Option<String> {
        let [name, email] = ["user.name", "user.email"].map(|key| self.text(&["config", "--get", key]).ok());
        let parts: Vec<String> = name.into_iter().chain(email.map(|email| format!("<{email}>"))).collect();
        (!parts.is_empty()).then(|| parts.join(" "))
    }

    /// The authors and co-authors of what `head` has and `base` lacks, each as "Name <address>".
    pub fn authors(&self, base: &str, head: &str) -> Result<Vec<String>> {
        let format = "--format=%an <%ae>%n%aN <%aE>%n%(trailers:key=Co-authored-by,valueonly)";
        let log = self.text(&["log", "--no-show-signature", format, "--end-of-options", &format!("{base}..{head}")])?;
        Ok(log.lines().filter(|line| !line.is_empty()).map(String::from).collect())
    }

    /// The commits that `head` has and `base` lacks, along first parents and from the oldest; each with its other parents.
    pub fn line(&self, base: &str, head: &str) -> Result<Vec<(String, Vec<String>)>> {
        let range = format!("{base}..{head}");
        let listing =
            self.text(&["rev-list", "--first-parent", "--reverse", "--parents", "--end-of-options", &range])?;
        let commit = |line: &str| {
            let mut ids = line.split(' ').map(String::from);
            Some((ids.next()?, ids.skip(1).collect()))
        };
        Ok(listing.lines().filter_map(commit).collect())
    }

    /// A commit's subject line and its author.
    pub fn summary(&self, commit: &str) -> Result<(String, String)> {
        let told = self.text(&["log", "--no-show-signature", "-1", "--format=%an%n%s", "--end-of-options", commit])?;
        let (author, subject) = told.split_once('\n').unwrap_or((&told, ""));
        Ok((subject.into(), author.into()))
    }

    /// Whether `later` is `earlier`, or descends from it.
    pub fn descends(&self, later: &str, earlier: &str) -> bool {
        self.text(&["merge-base", "--is-ancestor", "--end-of-options", earlier, later]).is_ok()
    }

    /// Whether its history is cut off, so that two commits may seem unrelated and not be.
    pub fn is_shallow(&self) -> bool {
        self.text(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer == "true")
    }
}
