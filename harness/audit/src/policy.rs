//! Whose pinproof.toml counts. A change must not clear itself by editing the suites that judge it.

use crate::sides::Resolved;
use crate::{Context, Error, Result, project_top};
use pinproof_project::config::{Config, DeclaredMutant, FILE_NAME, Fault, Guards, Script, Store};
use pinproof_project::suite::{Declared, ProjectSuite};
use pinproof_reports::{GUARDS, Gate, GateKind, GateStatus};
use pinproof_scratch::build::{Platform, Toolchain};
use pinproof_scratch::git::Repository;
use pinproof_scratch::{IoContext, Manifest};
use std::path::{Path, PathBuf};

/// The project's suites.
#[derive(Default)]
pub struct Policy {
    pub suites: Vec<ProjectSuite>,
    pub guards: Guards,
    /// One for each suite that head changes or removes.
    pub gates: Vec<Gate>,
    /// The runner's own file, if the suites come from one.
    pub path: Option<PathBuf>,
    /// Whether that file lies elsewhere, so that its names say nothing of the project's files.
    is_elsewhere: bool,
}

/// A pinproof.toml on this machine.
pub struct Local {
    pub config: Config,
    path: PathBuf,
    /// It is the runner's own: named with `--config`, or not committed.
    pub is_trusted: bool,
}

impl Local {
    /// The named file, or else the one at the top of this project.
    pub fn find(context: &Context, named: Option<&Path>) -> Result<Option<Self>> {
        let shown = named.map_or_else(project_top, Path::to_owned);
        let shown = if shown.is_dir() { shown.join(FILE_NAME) } else { shown };
        if named.is_none() && !shown.exists() {
            return Ok(None);
        }
        let path = shown.canonicalize().at(&shown)?;

        let (folder, name) =
            (path.parent().unwrap_or(&path).to_owned(), path.file_name().unwrap_or_default().to_string_lossy());
        let (store, shown) = (Store::Folder(folder), shown.to_string_lossy());
        let config = Config::read(&store, &name, shown.trim_start_matches("./"), context.cache)?;
        // An empty file would silently switch off the suites in the trees.
        let config = config.filter(|config| {
            named.is_none() || config.base.is_some() || !config.scripts.is_empty() || !config.guards.is_empty()
        });
        let config = config.ok_or_else(|| Error::Usage(format!("{shown} declares nothing; add a [suite.NAME]")))?;
        let mut files = store.files_at(&name, context.cache)?;
        config.scripts.iter().for_each(|script| files.mount("", &script.files));
        Ok(Some(Self { is_trusted: named.is_some() || !is_committed(&files)?, config, path }))
    }
}

/// A link or a submodule in a file's place brings in what lies behind it.
fn is_committed(files: &Manifest) -> Result<bool> {
    let tip = Repository::around(Path::new(".")).and_then(|repository| Some((repository.commit("HEAD")?, repository)));
    let Some((commit, repository)) = tip else { return Ok(false) };
    let committed = repository.list(&commit)?;
    let is_behind_link = |path: &str| {
        let entries = Path::new(path).ancestors().filter_map(|part| committed.0.get(&*part.to_string_lossy()));
        entries.into_iter().any(|entry| entry.kind != pinproof_scratch::Kind::File)
    };
    // A stray file beside committed ones, such as a cache, does not make them the runner's own.
    let is_as_committed =
        |path: &str| if committed.has(path) { !repository.is_edited(path) } else { path != FILE_NAME };
    Ok(files
        .0
        .iter()
        .all(|(path, entry)| committed.0.get(path) == Some(entry) || is_behind_link(path) || is_as_committed(path)))
}

pub fn in_side(context: &Context, role: &str, side: &Resolved) -> Result<Option<Config>> {
    Ok(Config::read(&Store::Side(&side.snapshot), FILE_NAME, &format!("{FILE_NAME} of {role}"), context.cache)?)
}

impl Policy {
    /// The runner's file; else base's suites and those that head adds; else this project's, for sides that are older.
    pub fn choose(
        context: &Context,
        local: Option<Local>,
        is_named: bool,
        sides: &[Resolved; 2],
        is_approved: bool,
    ) -> Result<Self> {
        let is_of_this_project = sides[1].is_of_this_project();
        let lacks_own = sides.iter().all(|side| !side.snapshot.files.has(FILE_NAME));
        if let Some(local) = local.filter(|local| is_named || (is_of_this_project && (local.is_trusted || lacks_own))) {
            return Ok(Self {
                suites: suites(context, local.config.scripts)?,
                guards: local.config.guards,
                gates: Vec::new(),
                path: Some(local.path),
                is_elsewhere: is_named,
            });
        }
        let declared = |role, side| {
            Ok::<_, Error>(
                in_side(context, role, side)?.map(|config| (config.scripts, config.guards)).unwrap_or_default(),
            )
        };
        let ((base, base_guards), (mut head, mut guards)) =
            (declared("base", &sides[0])?, declared("head", &sides[1])?);

        let altered = base.iter().filter(|own| !head.iter().any(|other| other.name == own.name && other.id == own.id));
        let mut gates: Vec<Gate> =
            altered.map(|script| approval(format!("{FILE_NAME}: suite.{}", script.name), is_approved)).collect();
        gates.extend(
            base_guards.is_weakened_by(&guards).then(|| approval(format!("{FILE_NAME}: {GUARDS}"), is_approved)),
        );
        if !is_approved {
            // The gate holds the verdict, so head's own declarations can show what it would be.
            guards.paths.extend(base_guards.paths);
            (guards.test, guards.env) = (base_guards.test.or(guards.test), base_guards.env);
            head.retain(|own| base.iter().all(|other| other.name != own.name));
            head.extend(base);
        }
        Ok(Self { suites: suites(context, head)?, guards, gates, path: None, is_elsewhere: false })
    }

    /// A project without the subject needs no C++ compiler.
    pub fn toolchain(
        &self,
        sides: &[Resolved; 2],
        cmake_options: Vec<String>,
        platform: Platform,
    ) -> Result<Toolchain> {
        let has_subject = sides.iter().any(|side| side.snapshot.subject_folder.is_some());
        let is_needed = has_subject || self.suites.iter().any(|suite| suite.script.definition.loader.is_some());
        Ok(if is_needed { Toolchain::detect(cmake_options, platform)? } else { Toolchain::without_compilers() })
    }

    /// A probe that `run` starts from the tree itself is each side's own, so head could edit it to hide a change.
    pub fn probe_gates(&self, [base, head]: &[Resolved; 2], is_approved: bool) -> Vec<Gate> {
        let named = self.suites.iter().flat_map(|suite| {
            let (run, folder) = (&suite.script.definition.run, suite.script.definition.folder());
            run.split_whitespace()
                .map(move |word| format!("{folder}{}", word.trim_matches(['"', '\'']).trim_start_matches("./")))
        });
        let entries = |path: &String| base.snapshot.files.0.get(path).zip(head.snapshot.files.0.get(path));
        let edited = named.filter(|path| entries(path).is_some_and(|(base, head)| base != head));
        edited.map(|path| approval(path, is_approved)).collect()
    }

    /// Whether a file only says how to audit.
    pub fn owns(&self, path: &str) -> bool {
        let is_probe = |suite: &ProjectSuite| suite.script.probe_files.iter().any(|own| own == path);
        let is_patch = |mutant: &DeclaredMutant| matches!(&mutant.fault, Fault::Patch { path: own, .. } if own == path);
        !self.is_elsewhere
            && (path == FILE_NAME || self.guards.mutants.iter().any(is_patch) || self.suites.iter().any(is_probe))
    }
}

fn approval(name: String, is_approved: bool) -> Gate {
    Gate::new(name, GateKind::Approval, if is_approved { GateStatus::Passed } else { GateStatus::Pending }, "")
}

fn suites(context: &Context, scripts: Vec<Script>) -> Result<Vec<ProjectSuite>> {
    let suite = |script: Script| {
        if context.check(&script.name).is_ok() || script.name == GUARDS {
            return Err(script
                .mistake("", format!("`{}` is a built-in suite; give yours another name", script.name))
                .into());
        }
        let domain = match (context.domain_of)(&script)? {
            Some(domain) => domain,
            None => Box::new(Declared::new(&script, context.cache)?),
        };
        Ok(ProjectSuite::new(script, domain))
    };
    scripts.into_iter().map(suite).collect()
}
