//! Removing the cases that reach nothing of their own.

use crate::store::remove;
use crate::{Purpose, Saved, Store};
use pinproof_scratch::{Result, remove_abandoned_writes};
use std::collections::HashSet;
use std::hash::Hash;

impl Store {
    /// Takes cases with the coverage features that each has today, and removes every coverage case whose features
    /// all belong to regression cases or to smaller ones. A case that is not listed stays. Returns how many went.
    ///
    /// A case only ever gives way to those before it in one fixed order. So runs that minimise at the same time,
    /// each knowing other cases, cannot remove two cases in favour of each other.
    pub fn minimise<'a, Features: IntoIterator<Item: Hash + Eq>>(
        &self,
        suite: &str,
        measured: impl IntoIterator<Item = (&'a Saved, Features)>,
    ) -> Result<usize> {
        let shelf = self.shelf(suite, Purpose::Coverage);
        let may_go = |saved: &Saved| saved.path.parent() == Some(&shelf);
        let mut measured = Vec::from_iter(measured);
        // Cases of other stores justify nothing: this one may be used without them.
        measured.retain(|(saved, _)| may_go(saved) || saved.path.parent() == shelf.parent());
        measured.sort_by_cached_key(|(saved, _)| (may_go(saved), saved.entry.case.to_string().len(), &saved.path));
        measured.dedup_by_key(|(saved, _)| &saved.path);

        let (mut reached, mut removed) = (HashSet::new(), 0);
        for (saved, features) in measured {
            let (before, mut features) = (reached.len(), features.into_iter().peekable());
            // Every case that runs reaches something, so one without features was not measured.
            let is_measured = features.peek().is_some();
            reached.extend(features);
            if is_measured && reached.len() == before && may_go(saved) {
                removed += usize::from(remove(&saved.path)?);
            }
        }
        [self.shelf(suite, Purpose::Regression), shelf].iter().for_each(|shelf| remove_abandoned_writes(shelf));
        Ok(removed)
    }
}
