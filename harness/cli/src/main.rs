//! The `pinproof` command: arguments, progress and printing.

mod arguments;
mod dispatch;
mod progress;

use anyhow::{Context as _, Result};
use arguments::{Arguments, CacheCommand, Command};
use clap::Parser;
use pinproof_audit::{Audit, Context, Error, Replayed, Written};
use pinproof_mutate::hooks;
use pinproof_reports::{Evidence, Verdict, terminal, text};
use pinproof_scratch::Cache;
use progress::Bar;
use serde_json::json;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

const EXIT_NO_VERDICT: u8 = 2;
/// Schemas and grammars are read recursively, and users nest them deeply.
const STACK_BYTES: usize = 64 << 20;

/// What a command has to say, for people and for programs.
struct Answer {
    text: String,
    json: serde_json::Value,
    exit_code: u8,
}

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    if let Some((_, words)) = words.split_first().filter(|(first, _)| *first == hooks::COMMAND) {
        let ended = hooks::stand_in(words).inspect_err(|cause| _ = writeln!(io::stderr(), "pinproof: {cause}"));
        return ended.unwrap_or(EXIT_NO_VERDICT).into();
    }
    let arguments = Arguments::parse();
    // A closed pipe must not turn a verdict's exit code into another.
    ExitCode::from(match run(&arguments) {
        Ok(answer) => {
            let _ =
                write!(io::stdout(), "{}", if arguments.json { format!("{:#}\n", answer.json) } else { answer.text });
            answer.exit_code
        }
        Err(error) => {
            let message = format!("{error:#}");
            let _ = writeln!(io::stderr(), "error: {}", text::line(&message, 2000));
            if arguments.json {
                let _ = writeln!(io::stdout(), "{:#}", json!({ "error": message }));
            }
            if let Some(Error::Inconclusive(_)) = error.downcast_ref() {
                Verdict::Inconclusive.exit_code()
            } else {
                EXIT_NO_VERDICT
            }
        }
    })
}

fn run(arguments: &Arguments) -> Result<Answer> {
    match &arguments.command {
        Command::Audit(options) => verdict(audit(arguments, "audit", &options.request()?, || Ok(()))?.0),
        Command::Check(options) => {
            let request = options.request()?;
            let open = |path| dispatch::Update::open(path, &request.platform);
            let (written, update) =
                audit(arguments, "check", &request, || options.dispatch_evidence.as_deref().map(open).transpose())?;
            update.map(|update| update.write(&written, options.ops())).transpose()?;
            verdict(written)
        }
        Command::Mutate(options) => {
            let (request, mutation) = options.request()?;
            let output = request.claim_output("mutate")?;
            verdict(in_context(arguments, |context| {
                Ok(pinproof_audit::mutate(context, &request, &mutation, &output)?)
            })?)
        }
        Command::Accept { findings, reason, out, .. } => {
            in_context(arguments, |context| verdict(pinproof_audit::accept(context, findings, reason, out.as_deref())?))
        }
        Command::Replay { finding, config, out } => in_context(arguments, |context| {
            replayed(pinproof_audit::replay(context, finding, out.as_deref(), config.as_deref())?)
        }),
        Command::Cache { command } => in_context(arguments, |context| cache(command.as_ref(), context.cache)),
        Command::Init => in_context(arguments, |context| Ok(initialised(&pinproof_audit::init(context)?))),
        Command::Schema => {
            Ok(Answer { text: format!("{:#}\n", Evidence::schema()), json: Evidence::schema(), exit_code: 0 })
        }
    }
}

/// `prepare` runs once no earlier verdict is left, and before any time is spent.
fn audit<T>(
    arguments: &Arguments,
    command: &str,
    request: &Audit,
    prepare: impl FnOnce() -> Result<T>,
) -> Result<(Written, T)> {
    let output = request.claim_output(command)?;
    let prepared = prepare()?;
    Ok((in_context(arguments, |context| Ok(pinproof_audit::audit(context, request, &output)?))?, prepared))
}

/// Runs `work` with the cache, the progress line and the threads, and cleans up after a signal.
fn in_context<T: Send>(arguments: &Arguments, work: impl FnOnce(&Context) -> Result<T> + Send) -> Result<T> {
    let cache = Cache::for_user().context("cannot open the cache (PINPROOF_CACHE_DIR moves it)")?;
    let bar = Bar::new();
    let (leftovers, shown) = (cache.run_folder().to_owned(), bar.clone());
    pinproof_process::stop_on_signal(move || {
        shown.clear();
        pinproof_scratch::fixture::remove(&leftovers);
    })?;
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(arguments.jobs.map_or(0, |jobs| jobs.get().into()))
        .stack_size(STACK_BYTES)
        .build()?;
    let context = Context {
        subject: &pinproof_llama::Llama,
        checks: pinproof_suites::ALL,
        project_suites: &[],
        domain_of: pinproof_suites::domain_of,
        inspections_of: pinproof_suites::inspections,
        cache: &cache,
        progress: &bar,
    };
    let answer = pool.install(|| work(&context));
    bar.clear();
    answer
}

fn verdict(Written { evidence, report, .. }: Written) -> Result<Answer> {
    let here = std::env::current_dir()?;
    let text = terminal::summary(&evidence, &report.strip_prefix(here).unwrap_or(&report).to_string_lossy());
    Ok(Answer { text, exit_code: evidence.verdict.exit_code(), json: serde_json::to_value(evidence)? })
}

fn initialised(written: &[PathBuf]) -> Answer {
    let names: Vec<String> =
        written.iter().map(|path| path.strip_prefix(".").unwrap_or(path).display().to_string()).collect();
    let next = if names.len() > 1 { "Fill in the probe's `answer` and the inputs, then run" } else { "Run" };
    let text = format!("Wrote {}.\n{next} `pinproof audit`.\n", text::line(&names.join(" and "), 400));
    Answer { text, json: json!({ "written": names }), exit_code: 0 }
}

fn replayed(replayed: Replayed) -> Result<Answer> {
    let Replayed { finding, others, .. } = &replayed;
    let text = if replayed.reproduced {
        format!("{}\nREPRODUCED: {}.\n", terminal::finding(finding), finding.class.name())
    } else {
        let instead: String = others.iter().map(|other| terminal::finding(other) + "\n").collect();
        let now = if others.is_empty() { "the sides agree on its case" } else { "its case shows the above instead" };
        format!("{instead}NOT REPRODUCED: {}; {now}.\n", text::line(&finding.id, 40))
    };
    let verdict = if replayed.blocks { Verdict::Blocked } else { Verdict::Clear };
    Ok(Answer { text, exit_code: verdict.exit_code(), json: serde_json::to_value(replayed)? })
}

fn cache(command: Option<&CacheCommand>, cache: &Cache) -> Result<Answer> {
    let describe =
        |usage: pinproof_scratch::Usage| format!("{} files, {}", usage.files, indicatif::HumanBytes(usage.bytes));
    let removed = command.map(|prune| cache.prune(prune.age())).transpose()?;
    let (folder, usage) = (cache.root().display().to_string(), cache.usage());
    let pruned = removed.map(|removed| format!("Removed {}.\n", describe(removed))).unwrap_or_default();
    let text = format!("{pruned}{}: {}\n", text::line(&folder, 400), describe(usage));
    Ok(Answer { text, json: json!({ "folder": folder, "usage": usage, "removed": removed }), exit_code: 0 })
}
