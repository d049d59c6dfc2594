//! Running a gate's command on a checkout of head that is its own.

use crate::Result;
use crate::config::{CONFIG_DIR, GateCommand};
use crate::watch::Watch;
use pinproof_process::{Family, Limits, Usage, confined, project_environment};
use pinproof_scratch::source::Snapshot;
use pinproof_scratch::{Cache, IoContext, fixture};
use std::collections::BTreeSet;
use std::fs;

pub struct GateRun {
    /// How it failed, if it did.
    pub failure: Option<String>,
    pub log: String,
    /// Those of the watched files that it opened.
    pub opened: BTreeSet<String>,
}

impl GateCommand {
    /// `base` is the commit that the command may compare with.
    pub fn run(
        &self,
        head: &Snapshot,
        base: Option<&str>,
        watched: &BTreeSet<String>,
        cache: &Cache,
    ) -> Result<GateRun> {
        let place = cache.new_folder()?.canonicalize().at(cache.root())?;
        // Its own files lie beside the checkout, which stays as clean as head is.
        let [top, own, temporary] = ["tree", "config", "tmp"].map(|name| place.join(name));
        [&top, &own, &temporary].into_iter().try_for_each(|folder| fs::create_dir(folder).at(folder))?;
        let remarks = head.check_out(&top, cache)?;
        self.files.lay_out(cache, &own)?;

        let watch = Watch::new(&top, watched.iter()).at(&top)?;
        let mut shell = confined("/bin/sh", Limits { cpu_seconds: None });
        shell.args(["-c", &self.run.replace(CONFIG_DIR, "../config")]).current_dir(&top);
        shell.envs(project_environment(&top, &temporary, cache.root(), &self.env));
        shell.envs(base.map(|commit| ("PINPROOF_BASE", commit)));
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        let most =
            Usage { cpu: self.timeout * cores, idle: self.timeout, memory_bytes: u64::MAX, processes: usize::MAX };
        let ended = Family::default().run(shell, &most)?;
        let failure = match ended.status {
            Ok(status) => (!status.success()).then(|| format!("it ended with {status}")),
            Err(_) => Some(format!("it outlasted its timeout of {}", humantime::format_duration(self.timeout))),
        };
        let log = remarks.into_iter().chain([ended.output.replace(&*top.to_string_lossy(), "<tree>")]);
        let ran = GateRun { failure, log: Vec::from_iter(log).join("\n"), opened: watch.opened() };
        fixture::remove(&place);
        Ok(ran)
    }
}
