//! Playing a history against one side's server. Nothing here judges.

use super::case::{Ask, CONVERSATIONS, Case, Manner, Scales, Step};
use super::completion::{self, Completion, Conversations, WORDS};
use super::disk::{Disk, page_name};
use super::seen::{self, Failure, Fields, Files, Seen, Token, Turn, Weights};
use super::server::{Answer, Launch, Server, Trouble};
use borsh::BorshDeserialize;
use pinproof_core::probe::{Ending, Reply, Request, unbuilt_symbol};
use pinproof_core::{Error, Result};
use pinproof_scratch::build::Executable;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

const ANSWER_LIMIT: Duration = Duration::from_secs(2);
/// The user's model gets as long again for each so many bytes.
const BYTES_PER_LIMIT: u64 = 20 << 20;
const LOG_BYTES: u64 = 1500;
/// How many tokens are asked for: in turn, before hanging up, and where two requests are to overlap.
const LENGTHS: [usize; 3] = [3, 48, 40];

/// `given` takes the place of the files of each save in turn.
pub fn request(case: &Case, given: &[Files]) -> Request {
    Request::driven(&(case, given), ANSWER_LIMIT, drive)
}

/// A reply repeats its case, so that two can be judged by themselves.
pub fn read(reply: &Reply) -> Result<(Case, Vec<Seen>)> {
    Ok(borsh::from_slice(&reply.payload)?)
}

fn drive(executable: &Executable, request: &[u8], limit: Duration) -> Result<(Reply, String)> {
    let (case, given) = <(Case, Vec<Files>)>::try_from_slice(request)?;
    let (disk, log) = (Disk::new(&executable.folder, case.model)?, tempfile::tempfile_in(&executable.folder)?);
    let model = match case.model {
        Some(_) => disk.tiny_model(),
        None => pinproof_llama::users_model_of(executable).ok_or(Error::Usage("this case needs its --model".into()))?,
    };
    let limit = limit * (1 + (pinproof_llama::model_bytes(&model) / BYTES_PER_LIMIT) as u32);
    let stage = Stage { executable, case: &case, model, log: &log, limit, is_reordered: false };
    let seen = Player::play(stage, disk, given)?;

    let length = log.metadata()?.len();
    let mut end = vec![0; length.min(LOG_BYTES) as usize];
    log.read_exact_at(&mut end, length.saturating_sub(LOG_BYTES))?;
    let end = String::from_utf8_lossy(&end);
    if let Some(symbol) = unbuilt_symbol(&end) {
        return Err(Error::Unbuilt { program: executable.path.clone(), symbol: symbol.into() });
    }
    let ending = match seen.last() {
        Some(Seen::Failed(Failure::Died(how))) => Ending::Crashed(how.clone()),
        Some(Seen::Failed(Failure::Hung)) => Ending::Exhausted,
        _ => Ending::Returned,
    };
    let payload = borsh::to_vec(&(&case, seen))?;
    let whole_lines = end.split_once('\n').filter(|_| length > LOG_BYTES).map_or(&*end, |(_, rest)| rest);
    Ok((Reply::new(ending, payload), whole_lines.trim().into()))
}

struct Stage<'a> {
    executable: &'a Executable,
    case: &'a Case,
    model: PathBuf,
    log: &'a File,
    limit: Duration,
    is_reordered: bool,
}

impl Stage<'_> {
    fn start(&self, disk: &Disk) -> Answer<Server> {
        let Self { executable, case, model, log, limit, is_reordered } = self;
        Launch {
            executable,
            folder: disk.path(),
            model,
            settings: case.server,
            log,
            limit: *limit,
            is_reordered: *is_reordered,
        }
        .start()
    }

    fn conversations(&self, server: &mut Server) -> Answer<Conversations> {
        #[derive(Deserialize)]
        struct Tokenized {
            tokens: Vec<Token>,
        }
        if self.case.model.is_some() {
            return Ok(Conversations::of_tiny_model());
        }
        let Tokenized { tokens } = server.ask("/tokenize", Some(&json!({ "content": WORDS })))?;
        Conversations::of(tokens).ok_or(Trouble::Failed(Failure::Garbled("plain words give too few tokens".into())))
    }
}

struct Player<'a> {
    stage: Stage<'a>,
    server: Server,
    disk: Disk,
    given: std::vec::IntoIter<Files>,
    conversations: Conversations,
    defaults: Scales,
    /// The versions of the adapters' files that this server loaded.
    loaded: [u8; 2],
    seen: Vec<Seen>,
}

/// A request that is ready to be sent.
struct Asking {
    ask: Ask,
    prompt: Vec<Token>,
    body: Value,
}

#[derive(Deserialize)]
struct Counted {
    #[serde(alias = "n_saved", alias = "n_restored", alias = "n_erased")]
    tokens: u32,
}

fn observed(answer: Answer<Seen>) -> Result<Seen> {
    match answer {
        Ok(seen) => Ok(seen),
        Err(Trouble::Refused(status)) => Ok(Seen::Refused(status)),
        Err(Trouble::Failed(failure)) => Ok(Seen::Failed(failure)),
        Err(Trouble::Ours(cause)) => Err(cause.into()),
    }
}

impl<'a> Player<'a> {
    fn play(stage: Stage<'a>, disk: Disk, given: Vec<Files>) -> Result<Vec<Seen>> {
        let started = stage.start(&disk).and_then(|mut server| Ok((stage.conversations(&mut server)?, server)));
        let (conversations, server) = match started {
            Ok(started) => started,
            Err(trouble) => return Ok(vec![observed(Err(trouble))?]),
        };
        let (steps, given, seen) = (&stage.case.steps, given.into_iter(), vec![Seen::Nothing]);
        let mut player =
            Self { stage, server, disk, given, conversations, defaults: Scales::BOTH, loaded: [0; 2], seen };
        while player.seen.len() <= steps.len() + 1 && !player.seen.iter().any(|seen| matches!(seen, Seen::Failed(_))) {
            let answers = match &steps[player.seen.len() - 1..] {
                [] => vec![player.run_cold().map(|()| Seen::Nothing)],
                [Step::Ask(one), Step::Ask(other), ..] if player.can_overlap(one, other) => {
                    player.overlap([*one, *other])
                }
                [step, ..] => vec![player.take(*step)],
            };
            player.seen.extend(answers.into_iter().map(observed).collect::<Result<Vec<_>>>()?);
        }
        Ok(player.seen)
    }

    fn take(&mut self, step: Step) -> Answer<Seen> {
        Ok(match step {
            Step::Ask(ask) if ask.manner == Manner::Cancelled => self.cancel(ask)?,
            Step::Ask(ask) => {
                let asking = self.prepare(ask, Manner::Plain);
                let completion = self.server.ask("/completion", Some(&asking.body))?;
                self.turn(asking, &completion)
            }
            Step::Defaults(scales) => {
                self.server
                    .ask::<IgnoredAny>("/lora-adapters", Some(&completion::lora(scales.0, self.stage.is_reordered)))?;
                self.defaults = scales;
                Seen::Nothing
            }
            Step::Save { slot, page } => {
                let before = self.disk.contents()?;
                let tokens = self.act("save", slot, page)?;
                let mut files = self.disk.saved(page, &before)?;
                self.given.next().map(|given| self.disk.replace(page, &given)).transpose()?;
                files.values_mut().filter(|_| !self.stage.case.upgrade).for_each(Vec::clear);
                Seen::Saved { tokens, files }
            }
            Step::Restore { slot, page } => Seen::Restored { tokens: self.act("restore", slot, page)? },
            Step::Erase { slot } => Seen::Erased { tokens: self.act("erase", slot, 0)? },
            Step::Restart | Step::Reorder => {
                self.run_cold()?;
                self.stage.is_reordered ^= step == Step::Reorder;
                self.server.stop()?;
                self.server = self.stage.start(&self.disk)?;
                (self.defaults, self.loaded) = (Scales::BOTH, self.disk.versions);
                Seen::Nothing
            }
            Step::Damage { page, file, how } => self.disk.damage(page, file, how)?.map_or(Seen::Nothing, Seen::Damaged),
            Step::Rewrite { adapter } => self.disk.rewrite_adapter(adapter).map(|()| Seen::Nothing)?,
        })
    }

    fn act(&mut self, action: &str, slot: u8, page: u8) -> Answer<u32> {
        let path = format!("/slots/{}?action={action}", self.stage.case.server.slot(slot));
        Ok(self.server.ask::<Counted>(&path, Some(&json!({ "filename": page_name(page) })))?.tokens)
    }

    fn prepare(&mut self, ask: Ask, manner: Manner) -> Asking {
        let (settings, prompt) = (self.stage.case.server, self.conversations.next_prompt(ask.conversation, ask.prompt));
        let (slot, lora) = (ask.slot.map(|slot| settings.slot(slot)), ask.lora.filter(|_| settings.adapters));
        let body = self.conversations.request(
            &prompt,
            LENGTHS[manner as usize],
            slot,
            lora.map(|scales| completion::lora(scales.0, self.stage.is_reordered)),
        );
        Asking { ask, prompt, body }
    }

    fn weights(&self, ask: Ask) -> Weights {
        let scales = if self.stage.case.server.adapters { ask.lora.unwrap_or(self.defaults) } else { Scales::NONE }.0;
        Weights { scales, versions: [0, 1].map(|adapter| if scales[adapter] == 0 { 0 } else { self.loaded[adapter] }) }
    }

    fn turn(&mut self, Asking { ask, prompt, .. }: Asking, completion: &Completion) -> Seen {
        let (reply, cache_n) = (completion.reply(), Some(completion.cache_n(&prompt)));
        self.conversations.hear(ask.conversation, seen::tokens(&reply));
        Seen::Turn(Turn {
            slot: completion.id_slot,
            prompt,
            weights: self.weights(ask),
            cache_n,
            reply,
            fields: completion.fields(),
            cold: None,
        })
    }

    /// It names its slot, since a stream may not tell which one it got. It ends when every slot is idle again.
    fn cancel(&mut self, ask: Ask) -> Answer<Seen> {
        #[derive(Deserialize)]
        struct Slot {
            is_processing: bool,
        }
        let slot = self.stage.case.server.slot(ask.slot.unwrap_or(0));
        let Asking { prompt, mut body, .. } = self.prepare(Ask { slot: Some(slot), ..ask }, Manner::Cancelled);
        body["stream"] = true.into();
        self.server.read::<IgnoredAny>(self.server.first_token("/completion", &body))?;
        let started = Instant::now();
        while self.server.ask::<Vec<Slot>>("/slots", None)?.iter().any(|slot| slot.is_processing) {
            if started.elapsed() > self.stage.limit {
                return Err(Trouble::Failed(Failure::Hung));
            }
        }
        Ok(Seen::Turn(Turn {
            slot,
            prompt,
            weights: self.weights(ask),
            cache_n: None,
            reply: Vec::new(),
            fields: Fields::new(),
            cold: None,
        }))
    }

    fn can_overlap(&self, one: &Ask, other: &Ask) -> bool {
        let slots = [one, other].map(|ask| ask.slot.map(|slot| self.stage.case.server.slot(slot)));
        (one.manner, other.manner) == (Manner::WithNext, Manner::Plain)
            && one.conversation % CONVERSATIONS != other.conversation % CONVERSATIONS
            && matches!(slots, [Some(one), Some(other)] if one != other)
    }

    fn overlap(&mut self, asks: [Ask; 2]) -> Vec<Answer<Seen>> {
        let askings = asks.map(|ask| self.prepare(ask, Manner::WithNext));
        let server = &self.server;
        let exchanges = std::thread::scope(|scope| {
            let sent =
                askings.each_ref().map(|asking| scope.spawn(|| server.exchange("/completion", Some(&asking.body))));
            sent.map(|sent| sent.join().expect("an exchange does not panic"))
        });
        let mut answers = Vec::new();
        for (asking, exchange) in askings.into_iter().zip(exchanges) {
            answers.push(self.server.read(exchange).map(|completion| self.turn(asking, &completion)));
            if let [Err(Trouble::Failed(_))] = answers[..] {
                break;
            }
        }
        answers
    }

    /// Asks each of this server's turns again, without the cache and with every scale spelt out. That spoils the
    /// slots, so it comes last.
    fn run_cold(&mut self) -> Answer<()> {
        for seen in &mut self.seen {
            let Seen::Turn(turn @ Turn { cache_n: Some(_), cold: None, .. }) = seen else { continue };
            let scales =
                self.stage.case.server.adapters.then(|| completion::lora(turn.weights.scales, self.stage.is_reordered));
            let mut body = self.conversations.request(&turn.prompt, turn.reply.len().max(1), Some(0), scales);
            body["cache_prompt"] = false.into();
            let completion: Completion = self.server.ask("/completion", Some(&body))?;
            if completion.cache_n(&turn.prompt) > 0 {
                return Err(Trouble::Failed(Failure::Garbled(
                    "it reuses the cache although `cache_prompt` is off".into(),
                )));
            }
            turn.cold = Some(completion.reply());
        }
        Ok(())
    }
}
