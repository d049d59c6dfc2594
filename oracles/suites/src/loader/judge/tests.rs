use super::*;
use pinproof_core::probe::Ending;
use pinproof_llama::backends::{Call, Stub};

/// What a loader does besides the rules.
type Quirk = fn(&Scene, &mut Side);

struct Side {
    listed: Vec<String>,
    registries: Vec<Registry>,
    ending: Ending,
}

const SOUND: Quirk = |_, _| ();
const THROWS: Quirk = |_, side| last(side, |registry| registry.threw = true);
const LOADS_NONE: Quirk = |_, side| last(side, |registry| registry.backends.clear());
const REVERSES: Quirk = |_, side| last(side, |registry| registry.backends.reverse());
const CRASHES: Quirk = |_, side| (side.registries, side.ending) = (Vec::new(), Ending::Crashed("abort".into()));

fn last(side: &mut Side, edit: fn(&mut Registry)) {
    side.registries.last_mut().into_iter().for_each(edit);
}

/// A backend that the rules do not cover is loaded like `blas`.
fn play(scene: &Scene, quirk: Quirk) -> Reply {
    let covered = rules::with_covered_names(scene);
    let listed: Vec<String> = covered.entries.iter().map(|(path, _)| path.clone()).collect();
    let mut side = Side { registries: rules::expected(&covered, &listed).unwrap(), listed, ending: Ending::Returned };
    quirk(scene, &mut side);
    let record =
        |own: &Registry| borsh::to_vec(&(1u8, own.threw, own.returned, &own.backends, &own.devices, own.lookups));
    let records = [borsh::to_vec(&(0u8, &side.listed))].into_iter().chain(side.registries.iter().map(record));
    Reply::new(side.ending, records.flat_map(|record| record.unwrap()).collect())
}

fn scene(names: &[&str]) -> Scene {
    let library =
        |name: &&str| (format!("cwd/libggml-{name}.so"), Content::Stub(Stub { score: Some(1), ..Stub::default() }));
    Scene { entries: names.iter().map(library).collect(), steps: vec![Step::LoadAll], ..Scene::default() }
}

fn judged(scene: &Scene, quirks: [Quirk; 2]) -> Option<Difference<Scene>> {
    let both = |scene: &Scene| quirks.map(|quirk| play(scene, quirk));
    differences(scene, &both(scene), |scene| Ok(both(scene))).unwrap().pop()
}

fn told(scene: &Scene, quirks: [Quirk; 2]) -> String {
    let line = |found: Difference<Scene>| {
        format!("{}: {} | {}", found.class.name(), found.signature.base, found.signature.head)
    };
    judged(scene, quirks).map(line).unwrap_or_default()
}

#[test]
fn each_way_of_breaking_the_rules_is_named() {
    let rows: [(Quirk, &str); 10] = [
        (THROWS, "throws"),
        (CRASHES, "crashes (abort)"),
        (LOADS_NONE, "loads fewer"),
        (REVERSES, "has another order"),
        (|_, side| last(side, |registry| registry.backends.push(7)), "loads more"),
        (|_, side| last(side, |registry| registry.backends.extend([7, 7])), "registers a backend twice"),
        (|_, side| last(side, |registry| registry.backends.iter_mut().for_each(|own| *own += 7)), "loads another file"),
        (|_, side| last(side, |registry| registry.devices.clear()), "has other devices"),
        (|_, side| last(side, |registry| registry.returned = 0), "returns another backend"),
        (|_, side| last(side, |registry| registry.lookups[0] = 7), "finds another device"),
    ];
    let scene = scene(&["blas", "cpu"]);
    for (quirk, kind) in rows {
        assert_eq!(told(&scene, [SOUND, quirk]), format!("regressed: keeps the rules | {kind}"));
        assert_eq!(told(&scene, [quirk, SOUND]), format!("fixed: {kind} | keeps the rules"));
        assert_eq!(told(&scene, [quirk, quirk]), format!("preexisting: {kind} | {kind}"));
    }
    assert_eq!(told(&scene, [SOUND; 2]), "");
}

#[test]
fn two_wrong_sides_differ_by_their_exceptions_or_else_are_changed() {
    let scene = scene(&["blas", "cpu"]);
    let throws_too: Quirk = |scene, side| [LOADS_NONE, THROWS].iter().for_each(|quirk| quirk(scene, side));
    let hangs: Quirk = |_, side| (side.registries, side.ending) = (Vec::new(), Ending::Exhausted);
    assert_eq!(told(&scene, [throws_too, LOADS_NONE]), "fixed: throws | loads fewer");
    assert_eq!(told(&scene, [throws_too, REVERSES]), "changed: throws | has another order");
    assert_eq!(told(&scene, [LOADS_NONE, REVERSES]), "changed: loads fewer | has another order");
    assert_eq!(told(&scene, [CRASHES, hangs]), "changed: crashes (abort) | exhausts time or memory");
    // What follows the last step is not judged.
    assert_eq!(told(&scene, [SOUND, |_, side| side.ending = Ending::Exhausted]), "");
}

#[test]
fn each_side_may_break_a_tie_by_its_own_listing() {
    let lists_backwards: Quirk = |scene, side| {
        side.listed.reverse();
        side.registries = rules::expected(scene, &side.listed).unwrap();
    };
    let tie = scene(&["cpu-a", "cpu-b"]);
    assert_eq!(told(&tie, [SOUND, lists_backwards]), "");
    assert_eq!(told(&tie, [LOADS_NONE, lists_backwards]), "fixed: loads fewer | keeps the rules");
}

#[test]
fn a_backend_that_the_rules_lack_is_judged_by_one_that_they_have() {
    let newer = scene(&["zendnn"]);
    fn skips_newer(scene: &Scene, side: &mut Side) {
        if rules::with_covered_names(scene) != *scene {
            LOADS_NONE(scene, side);
        }
    }
    let both_throw_on_older: [Quirk; 2] = [
        |scene, side| {
            if rules::with_covered_names(scene) == *scene { THROWS(scene, side) } else { LOADS_NONE(scene, side) }
        },
        |scene, side| {
            if rules::with_covered_names(scene) == *scene {
                THROWS(scene, side)
            }
        },
    ];
    assert_eq!(told(&newer, [SOUND, LOADS_NONE]), "regressed: keeps the rules | loads fewer");
    assert_eq!(told(&newer, [SOUND, skips_newer]), "changed: loads more | loads fewer");
    assert_eq!(told(&newer, both_throw_on_older), "changed: loads fewer | loads more");
    let throws_on_newer: Quirk = |scene, side| {
        if rules::with_covered_names(scene) != *scene {
            THROWS(scene, side)
        }
    };
    assert_eq!(told(&newer, [throws_on_newer; 2]), "preexisting: throws | throws");
    let crashes_on_newer: Quirk = |scene, side| {
        if rules::with_covered_names(scene) != *scene {
            CRASHES(scene, side)
        }
    };
    assert_eq!(told(&newer, [SOUND, crashes_on_newer]), "regressed: returns | crashes (abort)");
}

fn with_defect(defect: Defect) -> Scene {
    let mut scene = scene(&["cpu"]);
    scene.entries[0].1 = Content::Stub(Stub { defect, ..Stub::default() });
    scene
}

#[test]
fn a_scene_is_narrowed_to_what_its_difference_needs() {
    let mut whole = Scene {
        modes: [("lib".into(), 0o500)].into(),
        variable: Some("/none".into()),
        executable: Executable::Long(300),
        ..scene(&["blas", "cpu"])
    };
    whole.steps = vec![Step::PastTheEnd, Step::LoadAll];
    let found = judged(&whole, [SOUND, LOADS_NONE]).unwrap();
    assert_eq!((found.case, &*found.signature.site), (scene(&["cpu"]), "sound libraries"));
    let throws_on_any: Quirk = |scene, side| {
        if !scene.entries.is_empty() {
            THROWS(scene, side)
        }
    };
    assert_eq!(
        judged(&with_defect(Defect::NullBackend), [SOUND, throws_on_any]).unwrap().case,
        with_defect(Defect::None)
    );
    // A smaller scene that shows something else is no smaller case of this.
    let reverses_or_throws: Quirk =
        |scene, side| if scene.entries.len() > 1 { REVERSES(scene, side) } else { THROWS(scene, side) };
    assert_eq!(judged(&whole, [SOUND, reverses_or_throws]).unwrap().case, scene(&["blas", "cpu"]));
}

#[test]
fn the_site_is_the_most_telling_thing_left() {
    let with_step = |step| Scene { steps: vec![step], ..scene(&["cpu"]) };
    for (scene, expected) in [
        (with_step(Step::Exit), "exiting"),
        (with_step(Step::PastTheEnd), "an index past the end"),
        (with_step(Step::Linked(Call::Register, String::new())), "a linked backend"),
        (with_step(Step::Unload(0)), "unloading"),
        (with_defect(Defect::OtherVersion), "a library of another version"),
        (with_defect(Defect::NullBackend), "a library that does not load"),
        (scene(&[]), "a path that is no library"),
    ] {
        assert_eq!(site(&scene), expected);
    }
}

#[test]
fn a_registry_is_described_by_what_is_unusual_in_it() {
    let plain = Registry { threw: false, returned: -1, backends: vec![0], devices: vec![0], lookups: [0; 6] };
    let described = |registry| describe(&scene(&["cpu"]), &registry).replace("cwd/libggml-", "");
    assert_eq!(described(plain.clone()), "has [cpu.so]");
    assert_eq!(
        described(Registry { threw: true, returned: 0, ..plain.clone() }),
        "throws, and has [cpu.so]; returns cpu.so"
    );
    assert_eq!(
        described(Registry { returned: STRAY, backends: Vec::new(), ..plain.clone() }),
        "has []; devices [cpu.so]; reads past the last"
    );
    assert!(described(Registry { lookups: [0, 0, 0, 0, 0, -1], ..plain }).ends_with("cpu.so, none"));
}
