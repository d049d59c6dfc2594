//! What one side's cache may hold at each step, and so whether each of its answers keeps the rules.

use super::case::{Ask, Case, Damage, Manner, Step};
use super::disk::shown;
use super::seen::{Failure, Fields, Pick, Seen, Token, Turn, Weights, distance, tokens};
use pinproof_core::probe::Ending;
use pinproof_llama::models::Family;

pub const RESTORES: &str = "restores it";
pub const REFUSES: &str = "refuses it";

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Sound,
    /// It costs time, and the answers are right.
    Wasteful,
    Wrong,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub check: &'static str,
    pub site: String,
    pub standing: Standing,
    pub kind: String,
    pub summary: String,
    /// What must be equal on both sides, beside the kind.
    pub value: String,
    pub turn: Option<Turned>,
}

#[derive(Clone, Debug)]
pub struct Turned {
    pub slot: u8,
    pub cache_n: u32,
    pub reply: Vec<Pick>,
    pub fields: Fields,
    /// How far it is from its cold run, as a multiple of the bound.
    pub error: Option<f32>,
}

#[derive(Clone, Debug, Default)]
struct Content {
    tokens: Vec<Token>,
    weights: Weights,
    /// How it came into its slot, as a finding's site.
    origin: String,
    /// Whether the server surely has it whole, and so should use it.
    is_sure: bool,
    /// A cancelled turn left an unknown number of tokens after these.
    is_open: bool,
}

#[derive(Clone, Default)]
struct Page {
    content: Content,
    /// What was done to its files.
    harm: Option<String>,
}

const TURN: &str = "an earlier turn";

struct Ledger<'a> {
    case: &'a Case,
    slots: Vec<Content>,
    /// What has left a slot, and may be in the RAM cache.
    displaced: Vec<Content>,
    pages: [Option<Page>; 2],
    /// How often each adapter's file has been rewritten.
    versions: [u8; 2],
    /// The last request was sent together with the next.
    awaits_partner: bool,
}

/// One for each that was seen.
pub fn outcomes(case: &Case, seen: &[Seen]) -> Vec<Outcome> {
    let slots = vec![Content::default(); case.server.slots.max(1).into()];
    let mut ledger = Ledger {
        case,
        slots,
        displaced: Vec::new(),
        pages: Default::default(),
        versions: [0; 2],
        awaits_partner: false,
    };
    let outcome = |(place, seen): (usize, &Seen)| match place.checked_sub(1).map(|step| case.steps.get(step)) {
        None => plain("starting", seen),
        Some(None) => plain("a completion without the cache", seen),
        Some(Some(step)) => ledger.take(*step, seen),
    };
    seen.iter().enumerate().map(outcome).collect()
}

fn sound(check: &'static str, site: &str, kind: &str) -> Outcome {
    let (kind, standing) = (kind.to_owned(), Standing::Sound);
    Outcome { check, site: site.into(), standing, summary: kind.clone(), kind, value: String::new(), turn: None }
}

/// Of a request that a server has no reason to refuse.
fn plain(site: &str, seen: &Seen) -> Outcome {
    let wrong = |kind: &str| Outcome { standing: Standing::Wrong, ..sound("server", site, kind) };
    match seen {
        Seen::Refused(status) => wrong(&format!("refuses with status {status}")),
        Seen::Failed(Failure::Died(how)) => wrong(&Ending::Crashed(how.clone()).describe()),
        Seen::Failed(Failure::Hung) => Outcome { summary: "hangs".into(), ..wrong(&Ending::Exhausted.describe()) },
        Seen::Failed(Failure::Garbled(cause)) => {
            Outcome { summary: format!("breaks the interface: {cause}"), ..wrong("breaks the interface") }
        }
        _ => sound("server", site, "works"),
    }
}

fn counted(check: &'static str, site: &str, verb: &str, count: u32, content: &Content) -> Outcome {
    let value = if content.is_open { String::new() } else { count.to_string() };
    Outcome {
        summary: format!("{verb} {value} tokens").replace("  ", " "),
        value,
        ..sound(check, site, &format!("{verb} it"))
    }
}

fn shared(content: &Content, prompt: &[Token]) -> u32 {
    content.tokens.iter().zip(prompt).take_while(|(one, other)| one == other).count() as u32
}

impl Ledger<'_> {
    fn place(&self, slot: u8) -> usize {
        self.case.server.slot(slot).into()
    }

    fn put(&mut self, slot: u8, content: Content) -> Content {
        let place = self.place(slot);
        let old = std::mem::replace(&mut self.slots[place], content);
        // What is wrong with a page stays that page's fault.
        let origin = if old.origin == TURN { "the RAM cache".into() } else { old.origin.clone() };
        self.displaced.extend(self.case.server.ram_cache.then(|| Content { origin, ..old.clone() }));
        old
    }

    fn take(&mut self, step: Step, seen: &Seen) -> Outcome {
        match (step, seen) {
            (Step::Ask(ask), Seen::Turn(turn)) => self.turn(ask, turn),
            (Step::Ask(_), _) => plain("a completion", seen),
            (Step::Save { slot, page }, Seen::Saved { tokens, files }) => {
                let mut content = self.slots[self.place(slot)].clone();
                content.tokens.truncate(*tokens as usize);
                let mut outcome = counted("save", "a slot", "saves", *tokens, &content);
                outcome.summary += &format!(" in {}", Vec::from_iter(files.keys().map(|name| shown(name))).join(", "));
                self.pages[usize::from(page % 2)] = Some(Page { content, harm: None });
                outcome
            }
            (Step::Restore { slot, page }, Seen::Restored { .. } | Seen::Refused(_)) => self.restore(slot, page, seen),
            (Step::Erase { slot }, Seen::Erased { tokens }) => {
                let old = self.put(slot, Content { origin: "an erased slot".into(), ..Content::default() });
                counted("erase", "a slot", "erases", *tokens, &old)
            }
            (Step::Damage { page, file, how }, Seen::Damaged(name)) => {
                self.damage(page, file, how, name);
                plain("its files", seen)
            }
            (Step::Restart | Step::Reorder, _) => {
                self.slots.fill(Content::default());
                self.displaced.clear();
                plain("restarting", seen)
            }
            (Step::Rewrite { adapter }, _) => {
                self.versions[usize::from(adapter % 2)] += 1;
                plain("its files", seen)
            }
            (Step::Defaults(_), _) => plain("setting the default adapters", seen),
            (Step::Save { .. }, _) => plain("a save", seen),
            (Step::Restore { .. }, _) => plain("a restore", seen),
            (Step::Erase { .. }, _) => plain("an erasure", seen),
            (Step::Damage { .. }, _) => plain("its files", seen),
        }
    }

    fn damage(&mut self, page: u8, file: u8, how: Damage, name: &str) {
        let harm = match how {
            Damage::Remove => "missing",
            Damage::Truncate(_) => "truncated",
            Damage::Swap => "another page's",
        };
        if (file, how) == (0, Damage::Swap) {
            self.pages.swap(0, 1);
        }
        let harmed =
            self.pages.iter_mut().enumerate().filter(|(own, _)| how == Damage::Swap || *own == usize::from(page % 2));
        for page in harmed.filter_map(|(_, page)| page.as_mut()) {
            page.harm.get_or_insert(format!("a page whose {} is {harm}", shown(name)));
        }
    }

    fn restore(&mut self, slot: u8, page: u8, seen: &Seen) -> Outcome {
        let Page { content, harm } = self.pages[usize::from(page % 2)]
            .clone()
            .unwrap_or(Page { harm: Some("a page that was never saved".into()), ..Page::default() });
        let Weights { scales, versions } = content.weights;
        let is_stale = (0..2).any(|adapter| scales[adapter] != 0 && versions[adapter] != self.versions[adapter]);
        let doubt = harm
            .or(is_stale.then(|| "a page whose adapter file was rewritten".into()))
            .or(content.tokens.is_empty().then(|| "an empty page".into()));
        let site = doubt.clone().unwrap_or("a page".into());
        if let Seen::Restored { tokens } = seen {
            let outcome = counted("restore", &site, "restores", *tokens, &content);
            let origin = doubt.clone().unwrap_or("a restored page".into());
            self.put(slot, Content { origin, is_sure: content.is_sure && doubt.is_none(), ..content });
            return outcome;
        }
        // A refusal may empty the slot or leave it alone.
        let place = self.place(slot);
        self.slots[place].is_sure = false;
        self.slots[place].origin = "a slot after a refused restore".into();
        let standing = if doubt.is_none() { Standing::Wasteful } else { Standing::Sound };
        let (value, summary) = (format!("{seen:?}"), plain(&site, seen).kind);
        Outcome { standing, value, summary, ..sound("restore", &site, REFUSES) }
    }

    fn turn(&mut self, ask: Ask, turn: &Turn) -> Outcome {
        let mut outcome =
            turn.cache_n.map_or(sound("server", "a completion", "works"), |cache_n| self.judge(ask, turn, cache_n));
        let is_second = std::mem::replace(&mut self.awaits_partner, ask.manner == Manner::WithNext);
        if (is_second || self.awaits_partner)
            && outcome.standing == Standing::Wrong
            && !outcome.site.contains("other adapters")
        {
            outcome.site = "two requests at once".into();
        }
        // The last token of a reply is never decoded.
        let decoded = tokens(&turn.reply).into_iter().take(turn.reply.len().saturating_sub(1));
        let (tokens, is_open) = (turn.prompt.iter().copied().chain(decoded).collect(), turn.cache_n.is_none());
        // With a RAM cache, a server may move idle slots there.
        self.slots.iter_mut().for_each(|other| other.is_sure &= !self.case.server.ram_cache);
        let origin = if is_open { "a cancelled turn" } else { TURN }.into();
        self.put(turn.slot, Content { tokens, weights: turn.weights, origin, is_sure: true, is_open });
        outcome
    }

    /// How many tokens the server should not decode again. A window or a recurrent state cannot be wound back.
    fn owed(&self, own: &Content, turn: &Turn) -> u32 {
        let (common, most) = (shared(own, &turn.prompt), turn.prompt.len() as u32 - 1);
        let is_extended = common as usize == own.tokens.len() && common <= most && !own.is_open;
        let can_reuse =
            own.is_sure && own.weights == turn.weights && (self.case.model == Some(Family::Plain) || is_extended);
        if can_reuse { common.min(most) } else { 0 }
    }

    fn site(&self, source: Option<&Content>, ask: Ask, turn: &Turn) -> String {
        let Some(Content { origin, weights, .. }) = source else { return "no cache".into() };
        let relation = match (weights.scales == turn.weights.scales, weights.versions == turn.weights.versions) {
            _ if !self.case.server.adapters => "",
            (true, true) => " under the same adapters",
            (true, false) => " under an adapter's earlier weights",
            (false, _) if origin == TURN && ask.lora.is_none() => " under other adapters, with no lora field",
            (false, _) => " under other adapters",
        };
        format!("{origin}{relation}")
    }

    fn judge(&self, ask: Ask, turn: &Turn, cache_n: u32) -> Outcome {
        let own = &self.slots[self.place(turn.slot)];
        // With `cache_reuse`, what follows a difference counts too.
        let reach = |content: &Content| match shared(content, &turn.prompt) {
            1.. if self.case.server.cache_reuse => content.tokens.len() as u32,
            common => common,
        };
        let held = || [own].into_iter().chain(self.displaced.iter().rev()).chain(&self.slots);
        let sources = || held().filter(|content| reach(content) >= cache_n.max(1));
        let is_fit = |content: &&Content| content.weights == turn.weights;
        let is_foreign = cache_n > 0 && !sources().any(|content| is_fit(&content));
        let gap = turn.cold.as_ref().map(|cold| distance(&turn.reply, cold));
        let (owed, error) = (self.owed(own, turn), gap.map(|gap| gap / self.case.bound()));

        let (standing, kind, source) = if is_foreign || error > Some(1.0) {
            // A server knows least of a page's adapters, so that is the likeliest culprit.
            let foreign =
                sources().filter(|content| !is_fit(content)).min_by_key(|content| !content.origin.contains("page"));
            let source = foreign.or(sources().next()).filter(|_| cache_n > 0);
            (Standing::Wrong, "answers wrongly", source.or((cache_n > 0 && !own.origin.is_empty()).then_some(own)))
        } else if cache_n < owed {
            (Standing::Wasteful, "drops the cache", Some(own))
        } else {
            let source = sources().find(is_fit).filter(|_| cache_n > 0);
            (Standing::Sound, "answers rightly", source.or(sources().next()))
        };
        let remark = match (standing, gap, &turn.cold) {
            (Standing::Wasteful, ..) => format!(", though it holds {owed} of the tokens"),
            (Standing::Wrong, Some(gap), Some(cold)) if error > Some(1.0) => {
                let what = if tokens(cold) == tokens(&turn.reply) { "probabilities" } else { "tokens" };
                format!(" and wrong {what}: {gap:.1} in log-probability from a cold run")
            }
            (Standing::Wrong, ..) => ", though it holds no such cache under these adapters".into(),
            (.., None) => String::new(),
            _ => " and the tokens of a cold run".into(),
        };
        Outcome {
            standing,
            summary: format!("cache_n {cache_n}{remark}"),
            value: cache_n.to_string(),
            turn: Some(Turned {
                slot: turn.slot,
                cache_n,
                reply: turn.reply.clone(),
                fields: turn.fields.clone(),
                error,
            }),
            ..sound("cache", &self.site(source, ask, turn), kind)
        }
    }
}
