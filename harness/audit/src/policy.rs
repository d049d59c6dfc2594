//! Whose pinproof.toml counts. A change must not clear itself by editing the suites that judge it.

use crate::local_config::Local;
use crate::sides::Resolved;
use crate::{Context, Error, Result, approvals};
use pinproof_core::{Inspection, Timing};
use pinproof_project::config::{
    Config, DeclaredGate, Demand, FILE_NAME, Fault, Guards, Rule, Script, Store, any_matches, nearest,
};
use pinproof_project::suite::{Declared, ProjectSuite};
use pinproof_reports::{GUARDS, Gate};
use pinproof_scratch::ContentId;
use pinproof_scratch::build::{Platform, Toolchain};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The project's checks.
pub struct Policy {
    pub suites: Vec<ProjectSuite>,
    pub inspections: Vec<Box<dyn Inspection>>,
    pub guards: Guards,
    pub gates: Vec<DeclaredGate>,
    /// The gates that head adds and nobody has approved. They can fail, but they vouch for no file.
    pub untrusted_gates: BTreeSet<String>,
    pub rules: Vec<Rule>,
    pub timing: Timing,
    /// One for each check that head changes or removes.
    pub approvals: Vec<Gate>,
    /// A hash of the checks.
    pub id: ContentId,
    /// The runner's own file, if the checks come from one.
    pub path: Option<PathBuf>,
    /// The files that only say how to audit, and are no part of the change.
    pub own_files: BTreeSet<String>,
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
            let mut policy = Self { path: Some(local.path), ..Self::of(context, local.config)? };
            // The names in a file that lies elsewhere say nothing of the project's files.
            policy.own_files.retain(|_| !is_named);
            return Ok(policy);
        }
        let (base, is_repair) = match in_side(context, "base", &sides[0]) {
            Err(_) if is_approved => (Config::default(), true),
            Err(cause) => {
                return Err(Error::Usage(format!("{cause}. If head repairs that, pass --approve with its commit")));
            }
            Ok(base) => (base.unwrap_or_default(), false),
        };
        let head = in_side(context, "head", &sides[1])?.unwrap_or_default();
        let mut approvals = approvals::for_config(&base, &head, is_approved);
        approvals.extend(is_repair.then(|| approvals::approval(FILE_NAME, "base's cannot be read", true)));
        let is_new = |gate: &&DeclaredGate| !is_approved && base.gates.iter().all(|own| own.name != gate.name);
        let untrusted_gates = head.gates.iter().filter(is_new).map(|gate| gate.name.clone()).collect();
        let of_base = own_files(&base);
        let config = if is_approved { head } else { with_additions(base, head) };
        let mut policy = Self { approvals, untrusted_gates, ..Self::of(context, config)? };
        // Head must not take code out of its change by calling it a probe.
        let is_code = |path: &str| {
            let [base, head] = sides.each_ref().map(|side| &side.snapshot);
            let inner = head.subject_folder.as_ref().filter(|folder| !folder.is_empty());
            base.files.has(path) || inner.is_some_and(|folder| path.starts_with(folder)) || policy.has_in_paths(path)
        };
        let mut own = policy.own_files.clone();
        own.retain(|path| is_approved || of_base.contains(path) || !is_code(path));
        policy.own_files = &own | &of_base;
        Ok(policy)
    }

    pub fn of(context: &Context, config: Config) -> Result<Self> {
        let own_files = own_files(&config);
        let Config { scripts, guards, pins, gates, rules, timing, .. } = config;
        let of_suites: BTreeSet<_> = scripts.iter().map(|script| (&script.name, script.id)).collect();
        let of_gates: BTreeSet<_> = gates.iter().map(|gate| (&gate.name, gate.id)).collect();
        let of_rules: BTreeSet<_> = rules.iter().flat_map(Rule::pairs).collect();
        let of_guards =
            (Vec::from_iter(guards.paths.iter().map(|pattern| pattern.text())), &guards.test, &guards.equivalent);
        let id = ContentId::of_value(&(of_suites, of_gates, of_rules, of_guards, &pins));
        let id = timing.as_ref().map_or(id, |timing| ContentId::of_value(&(id, timing)));

        let inspections = (context.inspections_of)(&pins);
        let built_in =
            context.checks.iter().map(|check| check.name()).chain(inspections.iter().map(|check| check.name()));
        let built_in: Vec<&str> = built_in.chain([GUARDS]).collect();
        let known = || built_in.iter().copied().chain(scripts.iter().map(|script| script.name.as_str()));
        for (rule, name) in rules.iter().flat_map(|rule| rule.suites.iter().map(move |name| (rule, name))) {
            if known().all(|known| known != name) {
                let advice = nearest(name, known()).map(|meant| format!("; did you mean `{meant}`?"));
                return Err(rule
                    .mistake(name, &format!("there is no suite `{name}`{}", advice.unwrap_or_default()))
                    .into());
            }
        }
        let suites = scripts.into_iter().map(|script| suite(context, script, &built_in)).collect::<Result<_>>()?;
        let (untrusted_gates, approvals) = Default::default();
        let timing = timing.unwrap_or_default();
        Ok(Self {
            suites,
            inspections,
            guards,
            gates,
            untrusted_gates,
            rules,
            timing,
            approvals,
            id,
            path: None,
            own_files,
        })
    }

    /// Whether only the subject bears on a check, and not the project around it.
    pub fn is_of_subject(&self, check: &str) -> bool {
        match self.inspection(check) {
            Some(inspection) => inspection.builds(),
            None => self.suites.iter().all(|suite| suite.script.name != check),
        }
    }

    pub fn inspection(&self, name: &str) -> Option<&dyn Inspection> {
        self.inspections.iter().map(Box::as_ref).find(|inspection| inspection.name() == name)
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

    /// Whether a suite or a gate names a file in its `paths`.
    pub fn has_in_paths(&self, path: &str) -> bool {
        let of_suites = self.suites.iter().map(|suite| &suite.script.definition.paths);
        of_suites.chain(self.gates.iter().map(|gate| &gate.paths)).any(|paths| any_matches(paths, path))
    }
}

fn own_files(config: &Config) -> BTreeSet<String> {
    let probes = config.scripts.iter().flat_map(|script| &script.probe_files);
    let scripts = config.gates.iter().filter_map(DeclaredGate::command).flat_map(|command| &command.scripts);
    let patches = config.guards.mutants.iter().filter_map(|mutant| match &mutant.fault {
        Fault::Patch { path, .. } => Some(path),
        Fault::Replace { .. } => None,
    });
    probes.chain(scripts).chain(patches).cloned().chain([FILE_NAME.into()]).collect()
}

/// Base's checks, and those that head adds. What head adds gets none of the runner's variables, which may be secrets.
fn with_additions(base: Config, mut head: Config) -> Config {
    // An approval holds the verdict, so head's own declarations can show what it would be.
    head.guards.paths.extend(base.guards.paths);
    (head.guards.test, head.guards.env) = (base.guards.test.or(head.guards.test), base.guards.env);
    head.scripts.retain(|own| base.scripts.iter().all(|other| other.name != own.name));
    head.scripts.iter_mut().for_each(|script| script.definition.env.clear());
    head.scripts.extend(base.scripts);
    head.gates.retain(|own| base.gates.iter().all(|other| other.name != own.name));
    for gate in &mut head.gates {
        if let Demand::Command(command) = &mut gate.demand {
            command.env.clear();
        }
    }
    head.gates.extend(base.gates);
    head.pins.retain(|own| base.pins.iter().all(|other| other.name != own.name));
    head.pins.extend(base.pins);
    head.rules.extend(base.rules);
    head.timing = match head.timing {
        Some(own) => Some(base.timing.unwrap_or_default().tightened_by(&own)),
        None => base.timing,
    };
    head
}

fn suite(context: &Context, script: Script, built_in: &[&str]) -> Result<ProjectSuite> {
    if built_in.contains(&script.name.as_str()) {
        return Err(script
            .mistake("", format!("`{}` is a built-in suite; give yours another name", script.name))
            .into());
    }
    let domain = match (context.domain_of)(&script)? {
        Some(domain) => domain,
        None => Box::new(Declared::new(&script, context.cache)?),
    };
    Ok(ProjectSuite::new(script, domain))
}
