//! Acceptances: one small file for each finding that the user has declared intended.

use crate::approvals::approval;
use crate::here::{self, project_top};
use crate::probes::Probes;
use crate::sides::{self, Resolved};
use crate::{Context, Error, Result, stored};
use pinproof_core::{Accepted, Check};
use pinproof_reports::{Finding, Gate, InputHashes, Side};
use pinproof_scratch::build::Executable;
use pinproof_scratch::{ContentId, IoContext};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

pub const FOLDER: &str = ".pinproof/accepted/";

#[derive(Serialize, Deserialize)]
pub struct Acceptance {
    pub schema_version: u32,
    pub id: String,
    pub suite: String,
    pub title: String,
    pub reason: String,
    pub base: Side,
    pub head: Side,
    pub input_hashes: InputHashes,
    /// A hash of what the sides gave. For a check without cases, that is all there is to the finding.
    pub shown: Option<ContentId>,
}

pub fn shown_by(Finding { class, base, head, .. }: &Finding) -> ContentId {
    ContentId::of_value(&(class, [base, head].map(|side| (&side.summary, &side.detail))))
}

/// The acceptances in the working folder, each with its path in the repository.
pub struct Acceptances(Vec<(Acceptance, String)>);

impl Acceptance {
    pub fn write(&self) -> Result<()> {
        let folder = project_top().join(FOLDER);
        fs::create_dir_all(&folder).at(&folder)?;
        stored::write(&folder.join(format!("{}.json", self.id)), self)
    }
}

impl Acceptances {
    pub fn load() -> Result<Self> {
        let folder = project_top().join(FOLDER);
        let mut found = Vec::new();
        for entry in folder.exists().then(|| fs::read_dir(&folder).at(&folder)).transpose()?.into_iter().flatten() {
            let entry = entry.at(&folder)?;
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            if name.ends_with(".json") && !name.starts_with('.') {
                found.push((stored::read::<Acceptance>(&path, "an acceptance")?, format!("{FOLDER}{name}")));
            }
        }
        found.sort_by(|a, b| a.1.cmp(&b.1));
        Ok(Self(found))
    }

    /// This check's acceptances, with the probes of the trees that they were given for. Those whose
    /// trees can no longer be had or built are left out: they have lapsed.
    pub fn for_check(
        &self,
        context: &Context,
        check: &dyn Check,
        today: &[Executable; 2],
        probes: &mut Probes,
    ) -> Result<Vec<Accepted>> {
        let own = self.0.iter().map(|(acceptance, _)| acceptance).filter(|own| own.suite == check.name());
        let mut by_pair = Vec::<Vec<&Acceptance>>::new();
        for acceptance in own {
            match by_pair.iter_mut().find(|alike| alike[0].input_hashes == acceptance.input_hashes) {
                Some(alike) => alike.push(acceptance),
                None => by_pair.push(vec![acceptance]),
            }
        }
        let mut accepted = Vec::new();
        for alike in by_pair {
            let (pair, ids) = (alike[0], alike.iter().map(|own| own.id.clone()).collect());
            let hashes = [&pair.input_hashes.base, &pair.input_hashes.head];
            if today.iter().zip(hashes).all(|(probe, hash)| probe.inputs.to_string() == *hash) {
                accepted.push(Accepted { ids, sides: None });
                continue;
            }
            let mut probe = |side: &Side, hash: &str| -> Result<Option<Executable>> {
                if let Some(same) = today.iter().find(|probe| probe.inputs.to_string() == hash) {
                    return Ok(Some(same.clone()));
                }
                let Some(tree) = sides::as_it_was(context, side, context.project_suite(check).is_some()) else {
                    return Ok(None);
                };
                match probes.build(&[&tree], &[check]) {
                    // Today's edits may not fit an old tree.
                    Err(Error::Scratch(pinproof_scratch::Error::Source(_))) => Ok(None),
                    other => other.map(|()| probes.get(&tree, check).ok()),
                }
            };
            let sides = probe(&pair.base, hashes[0])?.zip(probe(&pair.head, hashes[1])?);
            accepted.extend(sides.map(|sides| Accepted { ids, sides: Some(sides.into()) }));
        }
        Ok(accepted)
    }

    pub fn of(&self, id: &str) -> Option<&Acceptance> {
        self.0.iter().map(|(acceptance, _)| acceptance).find(|acceptance| acceptance.id == id)
    }

    pub fn id(&self) -> ContentId {
        ContentId::of_value(&self.0)
    }

    pub fn id_for(&self, suite: &str) -> ContentId {
        ContentId::of_value(&Vec::from_iter(self.0.iter().filter(|(acceptance, _)| acceptance.suite == suite)))
    }

    pub fn cover_if_shown_alike(&self, finding: &mut Finding) {
        if let Some(acceptance) = self.of(&finding.id) {
            finding.accepted = acceptance.shown == Some(shown_by(finding));
            finding.note = (!finding.accepted).then(|| "accepted before, but the sides have changed here since".into());
        }
    }

    /// Adds the reason to an accepted finding, and to another says why its acceptance does not hold.
    pub fn explain(&self, finding: &mut Finding) {
        match self.of(&finding.id) {
            Some(acceptance) if finding.accepted => finding.reason = Some(acceptance.reason.clone()),
            Some(_) => {
                _ = finding
                    .note
                    .get_or_insert("its acceptance has lapsed: the accepted sources can no longer be had".into())
            }
            None => {}
        }
    }

    /// A change must not clear itself: an acceptance that it commits needs the runner's approval. One that
    /// the runner has made and not committed counts as it is.
    /// Each gate comes with the id of its finding.
    pub fn gates(
        &self,
        [base, head]: &[Resolved; 2],
        accepted: &BTreeSet<&str>,
        is_approved: bool,
    ) -> Result<Vec<(String, Gate)>> {
        let used = Vec::from_iter(self.0.iter().filter(|(acceptance, _)| accepted.contains(acceptance.id.as_str())));
        if used.is_empty() {
            return Ok(Vec::new());
        }
        // The acceptances come from the repository here, which need not be either side.
        let repository = here::repository();
        let tip = repository.as_ref().and_then(|repository| repository.commit("HEAD"));
        let (mut committed, mut trusted) = (Vec::new(), base.snapshot.files.clone());
        if let Some((repository, tip)) = repository.zip(tip.as_deref()) {
            committed.push(repository.list(tip)?);
            let is_base_here = base.record.commit.as_ref().is_some_and(|commit| repository.commit(commit).is_some());
            if let (false, Ok(fork)) = (is_base_here, repository.merge_base_with_default_branch(tip)) {
                trusted = repository.list(&fork)?;
            }
        }
        let is_being_edited = head.snapshot.is_folder() && (head.record.dirty || head.record.commit.is_none());
        committed.extend((!is_being_edited).then(|| head.snapshot.files.clone()));
        // A link or a submodule in the place of a folder brings in all that lies behind it.
        let is_new = |path: &str| {
            committed.iter().any(|files| files.0.get(path).is_some_and(|entry| trusted.0.get(path) != Some(entry)))
        };
        let waiting = used
            .into_iter()
            .filter(|(_, path)| Path::new(path).ancestors().any(|part| is_new(&part.to_string_lossy())));
        let gate = |path| approval(path, "head commits this acceptance", is_approved);
        Ok(waiting.map(|(acceptance, path)| (acceptance.id.clone(), gate(path))).collect())
    }
}
