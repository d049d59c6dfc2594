//! The `pinproof` command: arguments, progress and printing.

mod answers;
mod arguments;
mod dispatch;
mod fuzz_options;
mod options;
mod progress;
mod run_options;

use answers::{Answer, verdict};
use anyhow::{Context as _, Result};
use arguments::{Arguments, Command, FindingArguments};
use clap::Parser;
use pinproof_audit::{Audit, Context, Error, Merge, Written};
use pinproof_mutate::hooks;
use pinproof_reports::{Evidence, Verdict, text};
use pinproof_scratch::Cache;
use progress::Bar;
use serde_json::json;
use std::io::{self, Write};
use std::process::ExitCode;

const EXIT_NO_VERDICT: u8 = 2;

// libFuzzer's archive has its own `memcmp` and `strcmp`, which would slow every command. Named here, libc's come first.
#[expect(unsafe_code, reason = "it declares nothing")]
#[link(name = "c")]
unsafe extern "C" {}

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    if let Some((_, words)) = words.split_first().filter(|(first, _)| *first == hooks::COMMAND) {
        let ended = hooks::stand_in(words).inspect_err(|cause| _ = writeln!(io::stderr(), "pinproof: {cause}"));
        return ended.unwrap_or(EXIT_NO_VERDICT).into();
    }
    if words == [pinproof_fuzz::WORKER_COMMAND] {
        let _ = writeln!(io::stderr(), "error: {}", pinproof_fuzz::work(pinproof_suites::ALL));
        return EXIT_NO_VERDICT.into();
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
        Command::Audit(options) if options.dry_run => {
            in_context(arguments, |context| answers::intended(pinproof_audit::dry_run(context, &options.request()?)?))
        }
        Command::Audit(options) if options.split.build_only => prebuild(arguments, &options.request()?),
        Command::Check(options) if options.split.build_only => prebuild(arguments, &options.request()?),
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
            let claim = request.claim_output("mutate")?;
            verdict(in_context(arguments, |context| Ok(pinproof_audit::mutate(context, &request, &mutation, &claim)?))?)
        }
        Command::Fuzz(options) if options.split.build_only => in_context(arguments, |context| {
            answers::prebuilt(pinproof_audit::prebuild_fuzz(context, &options.request()?)?)
        }),
        Command::Fuzz(options) => {
            let request = options.request()?;
            let claim = request.claim_output("fuzz")?;
            verdict(in_context(arguments, |context| Ok(pinproof_audit::fuzz(context, &request, &claim)?))?)
        }
        Command::Merge { shards, state, out } => {
            let merge = Merge::claim(shards, out.as_deref())?;
            verdict(in_context(arguments, |context| Ok(pinproof_audit::merge(context, &merge, state.as_deref())?))?)
        }
        Command::Accept { findings, reason, out, .. } => {
            in_context(arguments, |context| verdict(pinproof_audit::accept(context, findings, reason, out.as_deref())?))
        }
        Command::Replay(FindingArguments { finding, config, out }) => in_context(arguments, |context| {
            answers::replayed(pinproof_audit::replay(context, finding, out.as_deref(), config.as_deref())?)
        }),
        Command::Bisect(FindingArguments { finding, config, out }) => in_context(arguments, |context| {
            answers::bisected(pinproof_audit::bisect(context, finding, out.as_deref(), config.as_deref())?)
        }),
        Command::Verify(options) => {
            let (request, verification) = options.request()?;
            in_context(arguments, |context| {
                answers::verified(pinproof_audit::verify(context, &request, &verification)?)
            })
        }
        Command::Attest(options) => {
            in_context(arguments, |context| answers::attested(pinproof_audit::attest(context, &options.request())?))
        }
        Command::Report { evidence, format } => in_context(arguments, |context| {
            Ok(answers::report(&pinproof_audit::read_evidence(evidence.as_deref(), context.cache)?, format))
        }),
        Command::Cache { command } => in_context(arguments, |context| answers::cache(command.as_ref(), context.cache)),
        Command::Init => in_context(arguments, |context| Ok(answers::initialised(&pinproof_audit::init(context)?))),
        Command::Completions { shell } => answers::completions(*shell),
        Command::Schema => {
            Ok(Answer { text: format!("{:#}\n", Evidence::schema()), json: Evidence::schema(), exit_code: 0 })
        }
    }
}

fn prebuild(arguments: &Arguments, request: &Audit) -> Result<Answer> {
    in_context(arguments, |context| answers::prebuilt(pinproof_audit::prebuild(context, request)?))
}

/// `prepare` runs once no earlier verdict is left, and before any time is spent.
fn audit<T>(
    arguments: &Arguments,
    command: &str,
    request: &Audit,
    prepare: impl FnOnce() -> Result<T>,
) -> Result<(Written, T)> {
    let claim = request.claim_output(command)?;
    let prepared = prepare()?;
    Ok((in_context(arguments, |context| Ok(pinproof_audit::audit(context, request, &claim)?))?, prepared))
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
        .stack_size(pinproof_core::STACK_BYTES)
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
