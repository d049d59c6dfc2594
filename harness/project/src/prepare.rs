//! One side, made ready for a project's probe: copied, edited and set up.

use crate::config::{CONFIG_DIR, Oracle, Script, any_matches};
use crate::oracle::{self, Edited};
use crate::watch::Watch;
use crate::{Error, Result};
use pinproof_process::{Limits, confined, project_environment, telling_line};
use pinproof_scratch::build::{Executable, LineProtocol, Linkage};
use pinproof_scratch::{Cache, ContentId, IoContext, Kind, Manifest, fixture};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Output;

const SHELL: &str = "/bin/sh";
/// Below the folder that the commands run in. Some languages find a script's packages by where it lies.
const OWN_FILES: &str = ".pinproof/config";
const LINKED_SUBJECT: &str = ".pinproof/subject";
/// An opened file makes two events, and the kernel queues 16,384.
const MOST_WATCHED: usize = 7000;
const COMMAND_LIMITS: Limits = Limits { cpu_seconds: Some(3600) };

pub struct Tree<'a> {
    /// Every file of the side, in the cache.
    pub files: &'a Manifest,
    /// What messages call it.
    pub side: &'a str,
    /// The subject's libraries, if the suite links them.
    pub linkage: Option<&'a Linkage>,
    /// More variables for its commands.
    pub environment: &'a [(String, OsString)],
}

pub struct Prepared {
    pub executable: Executable,
    pub edited: Edited,
    watch: Watch,
}

/// A scratch copy on disk.
struct Copy<'a> {
    script: &'a Script,
    top: PathBuf,
    folder: PathBuf,
    temporary: PathBuf,
    linkage: Option<&'a Linkage>,
    environment: Vec<(String, OsString)>,
}

impl Prepared {
    /// It is noted which files the set-up and the probe open; those in `watched` first, as the kernel may allow only so many.
    pub fn new(script: &Script, tree: &Tree, watched: &BTreeSet<String>, cache: &Cache) -> Result<Self> {
        let edited = oracle::apply(script, tree.files, tree.side, cache)?;
        let copy = Copy::new(script, &edited.files, tree, cache)?;
        let lifted = edited.lifted.iter().map(|lifted| &lifted.to);
        // A link is left out: it is watched as its target, and may be read without opening that.
        let others = edited.files.0.iter().filter(|(_, entry)| !watched.is_empty() && entry.kind == Kind::File);
        let others = others.map(|(path, _)| path).take(MOST_WATCHED);
        let watch = Watch::new(&copy.top, watched.iter().chain(lifted).chain(others)).at(&copy.top)?;
        copy.set_up()?;
        let own = tree.files.filtered(|path| !path.starts_with(".pinproof/"));
        let executable = Executable {
            path: SHELL.into(),
            runner: Vec::new(),
            arguments: vec!["-c".into(), copy.expanded(&script.definition.run).into()],
            lines: Some(LineProtocol {
                side: tree.side.into(),
                answer_limit: script.definition.timeout.0,
                scratch: cache.run_folder().into(),
                hidden: vec![(copy.top.clone(), "<tree>"), (copy.temporary.clone(), "<tmp>")],
            }),
            sanitizer: None,
            service: None,
            inputs: ContentId::of_value(&(script.id, own)),
            read: BTreeSet::new(),
            examined: BTreeSet::new(),
            environment: copy.environment,
            folder: copy.folder,
        };
        Ok(Self { executable, edited, watch })
    }

    /// Takes the copy off the disk before the run ends.
    pub fn clear(&self) {
        self.executable.lines.iter().flat_map(|lines| &lines.hidden).for_each(|(folder, _)| fixture::remove(folder));
    }

    pub fn opened(&self) -> BTreeSet<String> {
        self.watch.opened()
    }

    /// The files of `tree` that the set-up or the probe may have read so far.
    pub fn read(&self, tree: &Manifest) -> BTreeSet<String> {
        let unopened = self.watch.unopened();
        tree.paths().filter(|path| !unopened.contains(path)).map(String::from).collect()
    }

    /// Runs head's tests on a new copy of this oracle. Returns whether they pass, and what they print.
    pub fn run_tests(&self, script: &Script, oracle: &Oracle, head: &Tree, cache: &Cache) -> Result<(bool, String)> {
        let tests = head.files.filtered(|path| any_matches(&oracle.test_files, path));
        if tests.0.is_empty() {
            return Err(
                script.mistake("test", "`test_files` matches nothing in head; name the tests and their helpers")
            );
        }
        let mut files = self.edited.files.clone();
        files.mount("", &tests);
        let copy = Copy::new(script, &files, head, cache)?;
        match copy.set_up() {
            Err(Error::Build { log, .. }) => Ok((false, log)),
            other => other
                .and_then(|()| copy.run(oracle.test.as_deref().unwrap_or_default()))
                .map(|output| (output.status.success(), printed(&output))),
        }
    }
}

fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stderr[..], &output.stdout].concat()).into_owned()
}

impl<'a> Copy<'a> {
    fn new(script: &'a Script, files: &Manifest, tree: &Tree<'a>, cache: &Cache) -> Result<Self> {
        let (dir, linkage) = (script.definition.folder(), tree.linkage);
        if files.below(&dir).0.is_empty() {
            return Err(script.mistake("dir", format!("a side has no files in `{dir}`; name a folder of the project")));
        }
        // The side's own `.pinproof` could hold a link that leads our files elsewhere.
        let mut files = files.filtered(|path| !std::path::Path::new(path).starts_with(format!("{dir}.pinproof")));
        files.mount(&format!("{dir}{OWN_FILES}/"), &script.files);
        let top = cache.new_folder()?.canonicalize().at(cache.root())?;
        files.lay_out(cache, &top)?;
        let folder: PathBuf = top.join(dir).components().collect();
        std::fs::create_dir_all(folder.join(OWN_FILES)).at(&folder)?;

        let temporary = cache.new_folder()?.canonicalize().at(cache.root())?;
        let linked = linkage.map(|linkage| ("LD_LIBRARY_PATH".into(), linkage.library_path.clone()));
        let mut environment = project_environment(&folder, &temporary, cache.root(), &script.definition.env);
        environment.extend(linked.into_iter().chain(tree.environment.iter().cloned()));
        linkage
            .map(|linkage| std::os::unix::fs::symlink(&linkage.folder, folder.join(LINKED_SUBJECT)).at(&folder))
            .transpose()?;
        Ok(Self { script, top, folder, temporary, linkage, environment })
    }

    /// Every path in it is relative and plain, so it needs no quotes.
    fn expanded(&self, command: &str) -> String {
        let command = command.replace(CONFIG_DIR, OWN_FILES);
        let Some(Linkage { include_folders, libraries, .. }) = self.linkage else { return command };
        let words = |flag: &str, paths: &[String]| {
            paths.iter().map(|path| format!("{flag}{LINKED_SUBJECT}/{path}")).collect::<Vec<_>>().join(" ")
        };
        command.replace("{cflags}", &words("-I", include_folders)).replace("{libs}", &words("", libraries))
    }

    fn run(&self, command: &str) -> Result<Output> {
        let mut shell = confined(SHELL, COMMAND_LIMITS);
        shell.args(["-c", &self.expanded(command)]).envs(self.environment.iter().cloned()).current_dir(&self.folder);
        Ok(pinproof_process::run(&mut shell, b"")?)
    }

    fn set_up(&self) -> Result<()> {
        let Some(output) = self.script.definition.setup.as_ref().map(|setup| self.run(setup)).transpose()? else {
            return Ok(());
        };
        if output.status.success() {
            return Ok(());
        }
        let log = printed(&output).replace(&*self.top.to_string_lossy(), "<tree>");
        Err(Error::of_tool(
            output.status,
            format!("its `setup` ended with {}: {}", output.status, telling_line(&log)),
            log,
        ))
    }
}
