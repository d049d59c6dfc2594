//! Comparing what two sides saw in one history, up to where their states part.

use super::trace::{Event, distance};
use pinproof_reports::Class;

/// How the name starts of a setting that the context reports.
const OF_CONTEXT: &str = "llama_";
const SOUND: &str = "keeps the rules";
const WRONG_LOGITS: &str = "gives other logits than a cold run";

#[derive(Clone, Debug, PartialEq)]
pub enum Topic {
    Setting(String),
    SavedSize {
        is_whole: bool,
    },
    SavedBytes,
    Rounding,
    /// Each side agrees with its own cold run, and not with the other side.
    Logits,
    /// Unlike answers that no rule fixes.
    Answers,
    /// A broken rule.
    Rules,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Contrast {
    pub topic: Topic,
    pub class: Class,
    /// `None` while the context is made.
    pub step: Option<usize>,
    /// The kind of outcome on each side, and the outcome itself.
    pub kinds: [String; 2],
    pub summaries: [String; 2],
}

impl Contrast {
    /// Whether nothing after it can be compared.
    pub fn is_last(&self) -> bool {
        matches!(self.topic, Topic::Logits | Topic::Answers | Topic::Rules)
    }

    /// Whether it is no second cause. Unlike contexts run out of room at different times, and hold unlike amounts.
    fn follows_from(&self, earlier: &Self) -> bool {
        matches!(&earlier.topic, Topic::Setting(name) if name.starts_with(OF_CONTEXT))
            && matches!(self.topic, Topic::Setting(_) | Topic::SavedSize { .. } | Topic::Answers)
    }
}

/// The first contrast of each topic.
pub fn compare(sides: [&[Event]; 2]) -> Vec<Contrast> {
    let mut found = Vec::<Contrast>::new();
    for contrast in contrasts(sides) {
        let follows = found.iter().any(|earlier| contrast.follows_from(earlier));
        let is_last = contrast.is_last();
        if !follows && found.iter().all(|earlier| earlier.topic != contrast.topic) {
            found.push(contrast);
        }
        if is_last {
            break;
        }
    }
    found
}

/// Where the comparison ends, if before the history does.
pub fn parting(sides: [&[Event]; 2]) -> Option<Contrast> {
    contrasts(sides).find(Contrast::is_last)
}

fn contrasts([base, head]: [&[Event]; 2]) -> impl Iterator<Item = Contrast> {
    let mut step = None;
    (0..base.len().max(head.len())).filter_map(move |place| {
        let events = [base.get(place), head.get(place)];
        if let [Some(Event::Step(number)), Some(Event::Step(_))] = events {
            step = Some(*number as usize);
        }
        contrast(events, step)
    })
}

/// The kind of fault and its description.
pub fn fault(event: Option<&Event>) -> Option<(&str, String)> {
    match event? {
        Event::Broken { how, detail } if detail.is_empty() => Some((how, how.clone())),
        Event::Broken { how, detail } => Some((how, format!("{how}: {detail}"))),
        Event::Logits { error: Some(error), bound, .. } if *error > 1.0 => {
            Some((WRONG_LOGITS, format!("{WRONG_LOGITS}: {:.0}% off", 100.0 * error * bound)))
        }
        _ => None,
    }
}

fn contrast(events: [Option<&Event>; 2], step: Option<usize>) -> Option<Contrast> {
    let make = |topic, class, kinds: [&str; 2], summaries| {
        Some(Contrast { topic, class, step, kinds: kinds.map(String::from), summaries })
    };
    let faults = events.map(fault);
    if faults.iter().any(Option::is_some) {
        let mut kinds = faults.each_ref().map(|fault| fault.as_ref().map_or(SOUND, |(kind, _)| kind));
        let mut is_unlike = false;
        match events {
            [Some(Event::Logits { error: Some(base), .. }), Some(Event::Logits { error: Some(head), .. })] => {
                // Rounding can put one fault on either side of the bound.
                kinds = if base.max(*head) <= 2.0 * base.min(*head) { [WRONG_LOGITS; 2] } else { kinds };
                is_unlike = *head > 2.0 * base;
            }
            [Some(Event::Broken { detail: base, .. }), Some(Event::Broken { detail: head, .. })] => {
                is_unlike = base != head
            }
            _ => {}
        }
        // Or a new fault could hide behind an old one of its kind.
        let otherwise = format!("{}, but otherwise", kinds[1]);
        kinds[1] = if is_unlike && kinds[0] == kinds[1] { &otherwise } else { kinds[1] };
        let class = if kinds[0] == kinds[1] {
            Class::Preexisting
        } else {
            Class::of_difference(kinds[0] != SOUND, kinds[1] != SOUND)
        };
        let summaries = [0, 1].map(|side| faults[side].as_ref().map_or(kinds[side].into(), |(_, text)| text.clone()));
        return make(Topic::Rules, class, kinds, summaries);
    }
    match events {
        [base, head] if base == head => None,
        [Some(Event::Setting { name, value: base }), Some(Event::Setting { name: other, value: head })]
            if name == other =>
        {
            let summaries = [base, head].map(|value| format!("{name} is {value}"));
            make(Topic::Setting(name.clone()), Class::Changed, ["one value", "another"], summaries)
        }
        [Some(Event::Saved { is_whole, size: base, .. }), Some(Event::Saved { size: head, .. })] if base != head => {
            let summaries = [base, head].map(|size| format!("saves {size} bytes"));
            make(Topic::SavedSize { is_whole: *is_whole }, Class::Changed, ["one size", "another"], summaries)
        }
        [Some(Event::Saved { digest: base, .. }), Some(Event::Saved { digest: head, .. })] => {
            let summaries = [base, head].map(|digest| format!("saves bytes with digest {:08x}", *digest as u32));
            make(Topic::SavedBytes, Class::Benign, ["some bytes", "as many others"], summaries)
        }
        [Some(Event::Logits { bound, sample: base, .. }), Some(Event::Logits { sample: head, .. })] => {
            let apart = distance(head, base);
            let summaries = [
                format!("logits start with {}", base[0]),
                format!("logits start with {}, and are {apart:.1e} of their length away", head[0]),
            ];
            // Each side may be a whole bound from the true values.
            let (topic, class) =
                if apart <= 2.0 * bound { (Topic::Rounding, Class::Benign) } else { (Topic::Logits, Class::Changed) };
            make(topic, class, ["some logits", "others"], summaries)
        }
        _ => {
            let kinds = events.map(|event| if let Some(Event::Answer { name, .. }) = event { name } else { "goes on" });
            let summaries = events.map(|event| match event {
                Some(Event::Answer { name, value }) => format!("{name}: {value}"),
                _ => "goes on".into(),
            });
            make(Topic::Answers, Class::Changed, kinds, summaries)
        }
    }
}

#[cfg(test)]
mod tests;
