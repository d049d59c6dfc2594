//! `merge`: one output folder from those of all the shards of a run.

use super::header::{Header, check_whole};
use super::{FILE, Work};
use crate::night::Night;
use crate::output::{MERGE, Output, Written};
use crate::receipts::{self, Receipts};
use crate::since::Since;
use crate::{Context, Error, Result, stored};
use pinproof_reports::{AttestedRun, Evidence, GateKind};
use pinproof_scratch::IoContext;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

const WHAT: &str = "a shard's results";

/// The shards' folders, and the folder that is to hold the whole.
pub struct Merge {
    folders: Vec<PathBuf>,
    output: Output,
}

impl Merge {
    /// Removes an earlier verdict before all else, so that a refusal leaves none. No shard's results are touched.
    pub fn claim(named: &[PathBuf], out: Option<&Path>) -> Result<Self> {
        if let Some(out) = out.filter(|out| out.join(FILE).exists()) {
            return Err(Error::Usage(format!("--out {} holds a shard; merge into another folder", out.display())));
        }
        let output = Output::open(out, MERGE)?;
        output.clear()?;
        // As with `merge * --out all`, the second time.
        let is_own = |folder: &PathBuf| folder.canonicalize().ok() == output.folder().canonicalize().ok();
        let folder_of = |path: &PathBuf| path.parent().filter(|_| path.is_file()).unwrap_or(path).to_owned();
        let folders = Vec::from_iter(named.iter().map(folder_of).filter(|folder| !is_own(folder)));
        if folders.is_empty() {
            return Err(Error::Usage("name the output folder of each shard".into()));
        }
        Ok(Self { folders, output })
    }
}

/// `state` is that of a night's shards, if it is no longer where they had it.
pub fn merge(context: &Context, Merge { folders, output }: &Merge, state: Option<&Path>) -> Result<Written> {
    context.progress.stage("merging", 0);
    let shards = folders.iter().map(|folder| Ok((folder.as_path(), open(folder)?.0)));
    let mut shards = shards.collect::<Result<Vec<_>>>()?;
    shards.sort_by_key(|(_, header)| header.shard.number);
    check_whole(&shards)?;

    let works = shards.par_iter().map(|(folder, header)| read(folder, header));
    let mut work = works.try_reduce_with(Work::merged).expect("there is a shard")?;
    let cpus = BTreeSet::from_iter(shards.iter().map(|(_, header)| header.cpu.as_str()));
    work.evidence_mut().environment.cpu = Vec::from_iter(cpus).join("; ");
    work.evidence_mut().shard = None;
    let shifts = Vec::from_iter(shards.iter().filter_map(|(folder, header)| Some((*folder, header.shift.as_ref()?))));
    if state.is_some() && shifts.is_empty() {
        return Err(Error::Usage("--state is for the shards of `fuzz --state`, and these ran without it".into()));
    }
    let night = (!shifts.is_empty()).then(|| Night::rejoin(state, &shifts)).transpose()?;
    shards.iter().try_for_each(|(folder, _)| output.take_files_of(folder))?;

    let mut evidence = match work {
        Work::Mutate(tried) => tried.into_evidence(),
        Work::Audit(mut gathered) => {
            output.remember_as_last_run(context.cache)?;
            settle_receipts(&mut gathered.evidence, output)?;
            let (first, header) = &shards[0];
            let since = header.since.as_ref().map(|copy| Since::keep(&first.join(copy), output)).transpose()?;
            gathered.into_evidence(context, since.as_ref())?
        }
    };
    for saved in evidence.mutants.iter_mut().filter_map(|mutant| mutant.saved.as_mut()) {
        *saved = output.own_copy_of_case(Path::new(saved)).display().to_string();
    }
    let Some(night) = night else { return output.write(evidence) };
    night.name_sides(&mut evidence);
    night.close(context, evidence, output)
}

/// A shard's header, and its file from there on.
fn open(folder: &Path) -> Result<(Header, BufReader<File>)> {
    let path = folder.join(FILE);
    let mut file = match File::open(&path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            let why = match () {
                () if !folder.exists() => "there is no such folder",
                () if Output::evidence_at(folder).exists() => "its run had no --shard",
                () => "no run with --shard has finished there",
            };
            return Err(Error::Usage(format!("{} is not a shard: {why}", folder.display())));
        }
        file => BufReader::new(file.at(&path)?),
    };
    let mut line = Vec::new();
    file.read_until(b'\n', &mut line).at(&path)?;
    Ok((stored::parse(&line, &path, WHAT)?, file))
}

fn read(folder: &Path, checked: &Header) -> Result<Work> {
    let (path, (header, mut file), mut line) = (folder.join(FILE), open(folder)?, Vec::new());
    file.read_until(b'\n', &mut line).at(&path)?;
    let damaged = |cause: String| Error::Usage(format!("{} is not {WHAT}: {cause}; run it again", path.display()));
    let work: Work = serde_json::from_slice(&line).map_err(|cause| damaged(cause.to_string()))?;
    let is_same = header.run == checked.run && work.evidence().shard == Some(checked.shard);
    if is_same { Ok(work) } else { Err(damaged("it has changed".into())) }
}

/// `attest` may have recorded a result since the first shard ran.
fn settle_receipts(evidence: &mut Evidence, output: &Output) -> Result<()> {
    let Some(head) = receipts::name_of(&evidence.head) else { return Ok(()) };
    let audit = AttestedRun::of(evidence);
    for gate in evidence.gates.iter_mut().filter(|gate| gate.kind == GateKind::Receipt) {
        let latest = Receipts::around(output.folder()).latest(&gate.name, head)?;
        let later = latest.filter(|latest| gate.receipt.as_ref().is_none_or(|own| own.time < latest.time));
        later.into_iter().for_each(|receipt| gate.settle_in(&audit, receipt));
    }
    Ok(())
}
