//! The first step of a scene at which the sides part, or break the rules together.

use super::rules;
use pinproof_core::probe::Reply;
use pinproof_core::{Difference, Result, narrow};
use pinproof_llama::backends::{Content, Defect, Executable, Number, Played, Registry, STRAY, Scene, Step};
use pinproof_reports::{Class, Observation, Signature};

/// `play` gives both sides' replies to another scene.
pub fn differences(
    scene: &Scene,
    replies: &[Reply; 2],
    mut play: impl FnMut(&Scene) -> Result<[Reply; 2]>,
) -> Result<Vec<Difference<Scene>>> {
    let Some(mut found) = first_difference(scene, replies)? else { return Ok(Vec::new()) };
    // With a known backend in the place of one that the rules do not cover, they may tell which side is right.
    let covered = rules::with_covered_names(scene);
    if covered != *scene {
        let again = first_difference(&covered, &play(&covered)?)?;
        found = again.filter(|again| again.class != Class::Preexisting).unwrap_or(found);
    }
    narrow(found.case.clone(), simpler, |candidate| {
        let again = first_difference(&candidate, &play(&candidate)?)?;
        let same = again.filter(|again| (again.class, &again.signature) == (found.class, &found.signature));
        Ok(same.map(|same| found = same).map(|()| candidate))
    })?;
    found.signature.site = site(&found.case);
    Ok(vec![found])
}

/// Without its site.
fn first_difference(scene: &Scene, replies: &[Reply; 2]) -> Result<Option<Difference<Scene>>> {
    let played = [Played::read(&replies[0])?, Played::read(&replies[1])?];
    let expected = played.each_ref().map(|side| rules::expected(scene, &side.listed));
    let mut shared = None;
    for step in 0..scene.steps.len() {
        let got = played.each_ref().map(|side| side.registries.get(step));
        let due = expected.each_ref().map(|side| side.as_ref().map(|registries| &registries[step]));
        let is_wrong =
            [0, 1].map(|side| got[side].is_none_or(|got| got.threw || due[side].is_some_and(|due| due != got)));
        let is_alike = got[0] == got[1] && (got[0].is_some() || replies[0].ending == replies[1].ending);
        let difference = |class| {
            let kinds = [0, 1].map(|side| match (got[side], due[side].or(got[1 - side])) {
                (None, _) => replies[side].ending.describe(),
                (Some(got), other) => kind(got, other).into(),
            });
            let summary =
                |side: usize| Observation::new(got[side].map_or(kinds[side].clone(), |got| describe(scene, got)), "");
            Difference::new(
                Signature::new("registry", "", &kinds[0], &kinds[1]),
                class,
                scene.clone(),
                [0, 1].map(summary),
            )
        };
        // Two sides may list a folder in two orders, and each break a tie rightly.
        if !is_alike && (is_wrong != [false; 2] || played[0].listed == played[1].listed) {
            // Where only an exception tells them apart, what both get wrong besides is no matter.
            let calm = got.map(|got| got.map(|got| Registry { threw: false, ..got.clone() }));
            let threw = got.map(|got| got.is_some_and(|got| got.threw));
            let [base, head] = if calm[0] == calm[1] { threw } else { is_wrong };
            return Ok(Some(difference(Class::of_difference(base, head))));
        }
        shared = shared.or_else(|| is_wrong[0].then(|| difference(Class::Preexisting)));
    }
    Ok(shared)
}

/// How a registry differs from what it should be, or else from the other side's.
fn kind(got: &Registry, other: Option<&Registry>) -> &'static str {
    let sorted = |numbers: &[Number]| numbers.iter().copied().collect::<std::collections::BTreeSet<_>>();
    match other {
        _ if got.threw => "throws",
        Some(other) if got == other => "keeps the rules",
        _ if sorted(&got.backends).len() < got.backends.len() => "registers a backend twice",
        None => "returns",
        Some(other) if got.backends.len() > other.backends.len() => "loads more",
        Some(other) if got.backends.len() < other.backends.len() => "loads fewer",
        Some(other) if sorted(&got.backends) != sorted(&other.backends) => "loads another file",
        Some(other) if got.backends != other.backends => "has another order",
        Some(other) if got.devices != other.devices => "has other devices",
        Some(other) if got.returned != other.returned => "returns another backend",
        Some(_) => "finds another device",
    }
}

fn describe(scene: &Scene, registry: &Registry) -> String {
    let name = |number: &Number| {
        usize::try_from(*number).ok().and_then(|place| scene.entries.get(place)).map_or("none", |(path, _)| path)
    };
    let list = |numbers: &[Number]| numbers.iter().map(name).collect::<Vec<_>>().join(", ");
    let Registry { threw, returned, backends, devices, lookups } = registry;
    let mut parts = vec![format!("{}has [{}]", if *threw { "throws, and " } else { "" }, list(backends))];
    parts.extend((devices != backends).then(|| format!("devices [{}]", list(devices))));
    parts.extend((*returned >= 0).then(|| format!("returns {}", name(returned))));
    parts.extend((*returned == STRAY).then(|| "reads past the last".into()));
    let is_plain = lookups.iter().all(|number| Some(number) == backends.first()) || backends.is_empty();
    parts.extend(
        (!is_plain)
            .then(|| format!("CPU by name, device by name and type, started by both, and best: {}", list(lookups))),
    );
    parts.join("; ")
}

fn simpler(scene: &Scene) -> Vec<Scene> {
    let changed = |change: &dyn Fn(&mut Scene)| {
        let mut scene = scene.clone();
        change(&mut scene);
        scene
    };
    let steps = (0..scene.steps.len()).rev().map(|place| changed(&|scene| _ = scene.steps.remove(place)));
    let entries = (0..scene.entries.len()).map(|place| changed(&|scene| _ = scene.entries.remove(place)));
    let rest = [
        changed(&|scene| scene.modes.clear()),
        changed(&|scene| scene.variable = None),
        changed(&|scene| scene.executable = Executable::Plain),
    ];
    let mended = (0..scene.entries.len()).map(|place| {
        changed(&|scene| {
            if let Content::Stub(stub) = &mut scene.entries[place].1 {
                stub.defect = Defect::None;
            }
        })
    });
    steps.chain(entries).chain(rest).chain(mended).filter(|other| other != scene).collect()
}

/// The most telling thing that a narrowed scene still has.
fn site(scene: &Scene) -> String {
    let has = |is: &dyn Fn(&Content) -> bool| scene.entries.iter().any(|(_, content)| is(content));
    let has_defect = |defect: Defect| has(&|content| matches!(content, Content::Stub(stub) if stub.defect == defect));
    let sites = [
        (scene.steps.contains(&Step::Exit), "exiting"),
        (scene.steps.contains(&Step::PastTheEnd), "an index past the end"),
        (scene.steps.iter().any(|step| matches!(step, Step::Linked(..))), "a linked backend"),
        (!scene.executable.is_plain(), "the executable's path"),
        (scene.steps.iter().any(|step| matches!(step, Step::Unload(_))), "unloading"),
        (has_defect(Defect::OtherVersion), "a library of another version"),
        (
            has(&|content| matches!(content, Content::Stub(stub) if stub.defect != Defect::None)),
            "a library that does not load",
        ),
        (!scene.modes.is_empty(), "a folder's mode"),
        (!has(&|content| matches!(content, Content::Stub(_))), "a path that is no library"),
    ];
    sites.into_iter().find(|(holds, _)| *holds).map_or("sound libraries", |(_, site)| site).into()
}

#[cfg(test)]
mod tests;
