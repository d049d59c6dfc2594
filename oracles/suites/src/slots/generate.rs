//! Drawing a history.

use super::case::{Ask, CONVERSATIONS, Case, Damage, Manner, Prompt, Scales, Settings, Step};
use pinproof_core::Choices;
use pinproof_llama::models::Family;

pub fn case(choices: &mut Choices) -> Case {
    let family = [Family::Plain, Family::SlidingWindow, Family::Recurrent][choices.weighted(&[6, 2, 2])];
    of_model(choices, Some(family))
}

pub fn of_model(choices: &mut Choices, model: Option<Family>) -> Case {
    let server = Settings {
        slots: 1 + choices.weighted(&[5, 4, 1]) as u8,
        // Ours fit only our own models.
        adapters: choices.chance(75) && model.is_some(),
        ram_cache: choices.chance(30),
        kv_unified: choices.chance(30),
        flash_attn: choices.chance(30),
        swa_full: choices.chance(25) && model == Some(Family::SlidingWindow),
        // A shifted cache equals a cold run's only in the tiny models.
        cache_reuse: choices.chance(15) && model == Some(Family::Plain),
        small_batches: choices.chance(25),
    };
    // How far a server gets before it notices a cancellation, and in what order it takes two requests, differs
    // from run to run. What depends on that stays out of such a history.
    let is_hurried = choices.chance(45) && !server.ram_cache && model == Some(Family::Plain);
    let upgrade = choices.chance(15);
    let mut writer = Writer { server, is_hurried, last: Ask { slot: Some(0), ..Ask::PLAIN }, pages: [None; 2] };
    let opening = choices.span(|choices| writer.ask(choices));
    let rest = choices.list(1..=4, 62, |choices| writer.steps(choices));
    let steps: Vec<Step> = [opening].into_iter().chain(rest.concat()).collect();
    Case { model, server, upgrade: upgrade && steps.iter().any(|step| matches!(step, Step::Restore { .. })), steps }
}

struct Writer {
    server: Settings,
    is_hurried: bool,
    last: Ask,
    /// The request whose cache each page is meant to hold.
    pages: [Option<Ask>; 2],
}

fn scales(choices: &mut Choices) -> Scales {
    let all = [Scales::A, Scales::B, Scales::NONE, Scales::BOTH, Scales([1, 0]), Scales([-2, 0]), Scales([2, 1])];
    all[choices.weighted(&[6, 6, 2, 2, 2, 1, 1])]
}

impl Writer {
    /// Any step but a request is followed by one, which shows what it did.
    fn steps(&mut self, choices: &mut Choices) -> Vec<Step> {
        let Settings { adapters, ram_cache, slots, .. } = self.server;
        let (hurry, with_adapters) = (u32::from(self.is_hurried), u32::from(adapters));
        let weights = [30, 34, 5, 3, 9 * with_adapters, 30 * hurry, 70 * hurry * u32::from(slots > 1)];
        let mut steps = match choices.weighted(&[&weights[..], &[8 + 40 * u32::from(ram_cache)]].concat()) {
            0 => Vec::new(),
            1 => return self.page(choices),
            2 => vec![Step::Erase { slot: self.slot_near(choices, self.last) }],
            3 => vec![Step::Restart],
            4 => {
                self.last.lora = None;
                vec![Step::Defaults(scales(choices))]
            }
            5 => {
                let ask = self.follow(choices, self.last);
                vec![self.put(Ask { manner: Manner::Cancelled, ..ask })]
            }
            6 => {
                let first = Ask { slot: Some(self.slot_near(choices, self.last)), ..self.follow(choices, self.last) };
                let second = Ask { slot: first.slot.map(|slot| (slot + 1) % slots), ..self.other(choices, first) };
                return vec![self.put(Ask { manner: Manner::WithNext, ..first }), self.put(second)];
            }
            _ => {
                let (earlier, aside) = (self.last, self.other(choices, self.last));
                let back = self.resume(choices, earlier, aside);
                let back = Ask { slot: back.slot.filter(|_| self.is_hurried), ..back };
                return vec![self.put(Ask { slot: aside.slot.filter(|_| !ram_cache), ..aside }), self.put(back)];
            }
        };
        steps.push(self.ask(choices));
        steps
    }

    /// Saves if need be, lets something happen in between, restores, and goes on from the page.
    fn page(&mut self, choices: &mut Choices) -> Vec<Step> {
        let (page, mut steps) = (choices.range(0..=1) as u8, Vec::new());
        if choices.chance(50) || self.pages[usize::from(page)].is_none() {
            steps.push(self.save(choices, page));
        }
        let harm = choices.maybe(30, |choices| {
            let percent = choices.pick(&[50, 0, 99, 1, 90]);
            let how = [Damage::Remove, Damage::Swap, Damage::Truncate(percent)];
            let how = how[choices.weighted(&[3, 3, 4 * u32::from(!self.is_hurried)])];
            (choices.weighted(&[45, 42, 9, 4]) as u8, how)
        });
        let needs_other_page = matches!(harm, Some((_, Damage::Swap)));
        if choices.chance(50) || needs_other_page {
            let ask = if choices.chance(35) { self.other(choices, self.last) } else { self.follow(choices, self.last) };
            let lora = if choices.chance(60) { self.lora(choices) } else { ask.lora };
            steps.push(self.put(Ask { lora, ..ask }));
        }
        steps.extend(needs_other_page.then(|| self.save(choices, 1 - page)));
        steps.extend(harm.map(|(file, how)| Step::Damage { page, file, how }));
        let rewrite = choices.maybe(12, |choices| Step::Rewrite { adapter: choices.range(0..=1) as u8 });
        let rewrite = rewrite.filter(|_| self.server.adapters);
        // Before the save, the file changes under a server that still has the old weights.
        let place = if choices.chance(30) { 0 } else { steps.len() };
        steps.splice(place..place, rewrite);
        let restart = if choices.chance(30) && self.server.adapters { Step::Reorder } else { Step::Restart };
        steps.extend((choices.chance(35) || rewrite.is_some()).then_some(restart));
        let saved = self.pages[usize::from(page)].unwrap_or(self.last);
        let slot = self.slot_near(choices, saved);
        let ask = self.resume(choices, saved, self.last);
        steps.extend([Step::Restore { slot, page }, self.put(Ask { slot: ask.slot.map(|_| slot), ..ask })]);
        steps
    }

    fn save(&mut self, choices: &mut Choices, page: u8) -> Step {
        self.pages[usize::from(page)] = Some(self.last);
        Step::Save { slot: self.slot_near(choices, self.last), page }
    }

    fn slot_near(&self, choices: &mut Choices, ask: Ask) -> u8 {
        let any = choices.maybe(20, |choices| choices.range(0..=u32::from(self.server.slots) - 1) as u8);
        any.or(ask.slot).unwrap_or(0)
    }

    fn lora(&self, choices: &mut Choices) -> Option<Scales> {
        (!choices.chance(20)).then(|| scales(choices)).filter(|_| self.server.adapters)
    }

    fn put(&mut self, ask: Ask) -> Step {
        self.last = Ask { manner: Manner::Plain, ..ask };
        Step::Ask(ask)
    }

    fn ask(&mut self, choices: &mut Choices) -> Step {
        let ask = self.follow(choices, self.last);
        let lora = if choices.chance(60) { self.lora(choices) } else { ask.lora };
        self.put(Ask { lora, ..ask })
    }

    /// The next turn of the same conversation, under the same adapters.
    fn follow(&self, choices: &mut Choices, earlier: Ask) -> Ask {
        let tokens = choices.pick(&[2, 1, 5, 12]);
        let cuts = 2 + 40 * u32::from(self.server.cache_reuse);
        let prompts = [Prompt::Continue(tokens), Prompt::Again, Prompt::Edit(tokens), Prompt::Cut(tokens)];
        let prompt = prompts[choices.weighted(&[60, 15, 18, cuts])];
        // After requests that ran together, the slot that was used last is a matter of chance.
        let slot = (!choices.chance(35) || self.is_hurried).then(|| self.slot_near(choices, earlier));
        Ask { prompt, slot, ..earlier }
    }

    fn other(&self, choices: &mut Choices, than: Ask) -> Ask {
        let conversation = (than.conversation + choices.range(1..=u32::from(CONVERSATIONS) - 1) as u8) % CONVERSATIONS;
        Ask { conversation, lora: self.lora(choices), ..self.follow(choices, than) }
    }

    /// Goes on from `earlier`: under its adapters, under those of the request in between, or under any.
    fn resume(&self, choices: &mut Choices, earlier: Ask, between: Ask) -> Ask {
        let lora = [earlier.lora, between.lora, self.lora(choices)][choices.weighted(&[5, 3, 2])];
        Ask { lora, ..self.follow(choices, earlier) }
    }
}
